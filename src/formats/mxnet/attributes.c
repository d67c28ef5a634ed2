// A node's attributes, all of which are strings as Python prints its values.
#include <math.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "formats/mxnet/operators/operators.h"
#include "formats/mxnet/symbol.h"

static const char *const HOLDERS[] = {"param", "attr", "attrs"};
static const char SPACES[] = " \t\r\n";

json_t *tz_mxnet_holder_of(const json_t *node, const char *key) {
    for (int i = 0; i < TZ_COUNT(HOLDERS); i++)
        if (json_object_get(json_object_get(node, HOLDERS[i]), key))
            return json_object_get(node, HOLDERS[i]);
    return NULL;
}

static bool parse_item(const char *text, double *number) {
    char *end = NULL;
    const bool yes = tz_same_ignoring_case(text, "True"), none = strcmp(text, "None") == 0;
    *number = tz_parse_double(text, &end);
    if (end != text)
        return !end[*end == 'L'];
    *number = none ? (double)NAN : yes;
    return yes || none || tz_same_ignoring_case(text, "False");
}

// Without the spaces and the brackets around them.
static tz_names items_of(tz_arena *arena, const char *text) {
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    const size_t bracket = length > 1 && strchr("([", *text) && strchr(")]", text[length - 1]);
    return tz_split(arena, tz_arena_text(arena, text + bracket, length - 2 * bracket), ',');
}

tz_numbers tz_mxnet_parse_numbers(tz_arena *arena, const char *text) {
    const tz_names items = items_of(arena, text ? text : "");
    tz_numbers numbers = {0};
    TZ_EACH (i, items) {
        double number = 0;
        if (!parse_item(items.items[i], &number))
            return (tz_numbers){0};
        TZ_PUSH(arena, numbers, number);
    }
    return numbers;
}

// These are for the executor and the optimiser, and old files write them without underscores.
static bool is_hidden(const char *key) {
    static const char *const HIDDEN[] = {"ctx_group", "lr_mult", "wd_mult", "force_mirroring",
                                         "mirror_stage"};
    bool hidden = strncmp(key, "__", 2) == 0;
    for (int i = 0; i < TZ_COUNT(HIDDEN); i++)
        hidden |= tz_ends_with(key, HIDDEN[i]);
    return hidden;
}

// None mostly is, but some operators take an axis of None to mean all axes, and not their default.
// Before 0.9.5 argmax wrote -1 for that.
static bool is_default(const tz_definition *definition, const tz_operation *operation,
                       const char *key, const char *text) {
    const bool is_axis = strcmp(key, "axis") == 0 || strcmp(key, "dim") == 0;
    const tz_operator *type = is_axis ? tz_mxnet_operator(operation->type) : NULL;
    tz_importer *import = type ? type->import : NULL;
    if (strcmp(text, "None") == 0)
        return import != tz_mxnet_sort && import != tz_mxnet_concat && import != tz_mxnet_pick;
    return import == tz_mxnet_arg_extreme && definition->version < TZ_MXNET_0_9_5 &&
           strcmp(text, "-1") == 0;
}

tazza_status tz_mxnet_read_settings(tz_definition *definition, const json_t *node,
                                    tz_operation *operation) {
    tz_arena *arena = &definition->arena;
    for (int i = 0; i < TZ_COUNT(HOLDERS); i++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach(json_object_get(node, HOLDERS[i]), key, value) {
            const char *text = json_string_value(value);
            if (!text)
                return TZ_INVALID("its attribute '%s' must be a string, in quotes", key);
            if (is_hidden(key) || !items_of(arena, text).count ||
                is_default(definition, operation, key, text))
                continue;
            tz_setting setting = {tz_definition_keep(definition, key),
                                  tz_mxnet_parse_numbers(arena, text)};
            TZ_PUSH(arena, setting.texts, tz_definition_keep(definition, text));
            TZ_PUSH(arena, operation->settings, setting);
        }
    }
    return TAZZA_OK;
}
