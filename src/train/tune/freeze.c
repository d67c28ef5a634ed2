#include "train/tune/freeze.h"

#include <string.h>

#include "base/text.h"

static bool matches(const char *pattern, const char *name) {
    const char *star = NULL, *resumed = NULL;
    while (*name) {
        if (*pattern == '*') {
            star = pattern++;
            resumed = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (star) {
            pattern = star + 1;
            name = ++resumed;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

// Some exporters give meaningful names to the weights alone.
static bool is_called(const tz_layer *layer, const char *pattern) {
    bool called = matches(pattern, layer->name);
    TZ_EACH (i, layer->parameters)
        called |= matches(pattern, layer->parameters.items[i]->name);
    return called;
}

static tazza_status choose(tz_subject *s, const char *pattern, bool with_earlier, tz_map *frozen) {
    const tz_net *net = &s->whole;
    tz_speller speller = {.typed = pattern};
    bool found = false, has_weights = false;
    for (int n = net->layers.count - 1; n >= 0; n--) {
        const tz_layer *layer = &net->layers.items[n];
        const bool chosen = (found && with_earlier) || is_called(layer, pattern);
        if (chosen && layer->parameters.count)
            tz_map_put(&s->arena, frozen, layer->name, 0);
        found |= chosen;
        has_weights |= chosen && layer->parameters.count;
    }
    if (found)
        return has_weights ? TAZZA_OK
                           : TZ_INVALID("%s: '%s' has no weights to freeze", net->path, pattern);
    TZ_EACH (n, net->layers)
        tz_speller_offer(&speller, net->layers.items[n].name);
    return TZ_INVALID(
        "%s has no layer or weight '%s' to freeze ('tazza inspect' lists the layers)%s", net->path,
        pattern, tz_speller_hint(&speller));
}

static bool is_among(const char *name, tz_names names) {
    TZ_EACH (i, names)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

tazza_status tz_choose_frozen(tz_subject *s, const tazza_training *training, const tz_head *head,
                              tz_map *frozen) {
    const tz_names patterns = tz_split(&s->arena, training->freeze ? training->freeze : "", ',');
    TZ_EACH (i, patterns)
        TZ_TRY(choose(s, patterns.items[i], false, frozen));
    if (training->freeze_until)
        TZ_TRY(choose(s, training->freeze_until, true, frozen));
    if (training->head_only && !head->parts.count)
        return TZ_INVALID("%s has no head that Tazza can find; name the layers to freeze", s->path);
    TZ_EACH (n, s->whole.layers) {
        const tz_layer *layer = &s->whole.layers.items[n];
        if (training->head_only && layer->parameters.count && !is_among(layer->name, head->layers))
            tz_map_put(&s->arena, frozen, layer->name, 0);
        const bool is_frozen = tz_map_get(frozen, layer->name) >= 0;
        const bool is_new = !s->has_weights || tz_map_get(&s->afresh, layer->name) >= 0;
        if (is_frozen && is_new)
            return TZ_INVALID("%s starts without weights, so it cannot be frozen", layer->place);
        if (layer->parameters.count && (is_frozen || is_new))
            tz_map_put(&s->arena, &s->norms, layer->name, is_frozen);
    }
    return tz_arena_status(&s->arena);
}

void tz_freeze(tz_net *net, const tz_map *frozen) {
    net->all_gradients &= frozen->count == 0;
    TZ_EACH (n, net->layers) {
        const tz_layer *layer = &net->layers.items[n];
        for (int i = 0; i < layer->parameters.count && tz_map_get(frozen, layer->name) >= 0; i++)
            layer->parameters.items[i]->rate_scale = 0;
    }
}
