#include "formats/given.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "graph/tensor.h"

tz_given *tz_given_for(tz_givens givens, const char *name) {
    for (int i = givens.count - 1; i >= 0; i--)
        if (strcmp(givens.items[i].name, name) == 0)
            return &givens.items[i];
    return NULL;
}

static bool parse_shape(const char *text, tazza_shape *shape) {
    for (char *end = NULL; shape->rank < TAZZA_MAX_RANK; text = end + 1) {
        shape->dims[shape->rank++] = strtoll(text, &end, 10);
        if (end == text || (*end != 'x' && *end != 'X'))
            return end != text && !*end;
    }
    return false;
}

tazza_status tz_parse_shapes(tz_arena *arena, const char *text, tz_givens *givens) {
    const tz_names items = tz_split(arena, text ? text : "", ',');
    TZ_EACH (i, items) {
        const char *item = items.items[i], *equals = strrchr(item, '=');
        tz_given given = {tz_arena_text(arena, item, equals ? (size_t)(equals - item) : 0)};
        if (!equals || !parse_shape(equals + 1, &given.tensor.shape))
            return TZ_INVALID("a shape is written as in data=1x3x224x224, not '%s'", item);
        TZ_TRY(tz_error_in(tz_shape_check(&given.tensor.shape), given.name));
        TZ_PUSH(arena, *givens, given);
    }
    return tz_arena_status(arena);
}
