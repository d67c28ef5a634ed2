// Finds input shapes that a model accepts, by trying those that models usually have.
#include "base/text.h"
#include "formats/translate/translate.h"

enum { MOST_GUESSES = 160 };

typedef struct guesses {
    tazza_shape shapes[MOST_GUESSES];
    int count;
} guesses;

static const int SIDES[] = {224, 299, 227, 112, 32, 28, 512, 416, 300,
                            256, 384, 128, 96,  64, 48, 16,  8,   1};

static void offer(guesses *g, tazza_shape shape) {
    for (int i = 0; i < g->count; i++)
        if (tz_shape_equal(&g->shapes[i], &shape))
            return;
    if (g->count < MOST_GUESSES)
        g->shapes[g->count++] = shape;
}

// The weights that are read first tell the most about the input.
static const tazza_shape *first_weights(const tz_definition *definition, int rank) {
    TZ_EACH (n, definition->operations) {
        const tz_names *inputs = &definition->operations.items[n].inputs;
        const tz_stored *stored =
            inputs->count > 1 ? tz_definition_find(definition, inputs->items[1]) : NULL;
        const tazza_shape *shape = stored ? &stored->weight.variable.tensor.shape : NULL;
        if (stored && stored->is_invented)
            return NULL;
        if (shape && shape->rank == rank && (rank == 2 || shape->dims[0] > 1))
            return shape;
    }
    return NULL;
}

static void list_guesses(const tz_definition *definition, guesses *g) {
    const tazza_shape *filters = first_weights(definition, 4),
                      *matrix = first_weights(definition, 2);
    const int64_t channels[] = {filters ? filters->dims[1] : 3, 3, 1};
    for (int c = 0; c < TZ_COUNT(channels); c++) {
        for (int i = 0; i + 1 < TZ_COUNT(SIDES); i++)
            offer(g, (tazza_shape){4, {1, channels[c], SIDES[i], SIDES[i]}});
        for (int i = 0; i + 1 < TZ_COUNT(SIDES); i++)
            offer(g, (tazza_shape){4, {1, SIDES[i], SIDES[i], channels[c]}});
    }
    for (int axis = 1; matrix && axis >= 0; axis--)
        offer(g, (tazza_shape){2, {1, matrix->dims[axis]}});
    offer(g, (tazza_shape){2, {1, 32}});
}

static bool has_shapeless_input(const tz_net *net) {
    TZ_EACH (i, net->inputs)
        if (net->inputs.items[i].lacks_shape)
            return true;
    return false;
}

tazza_status tz_translate(tz_definition *definition, const tz_translation_request *request,
                          tz_net *net) {
    tz_assumption plain = {SIDES[0]};
    TZ_TRY(tz_translate_assuming(definition, request, &plain, net));
    const bool shapeless = net->lacks && has_shapeless_input(net);
    if (!plain.needed || (!shapeless && tz_net_check(net) != TAZZA_ERROR_INVALID))
        return TAZZA_OK;
    guesses g = {0};
    if (shapeless)
        list_guesses(definition, &g);
    tz_message first = {0};
    for (int i = 0; i < (shapeless ? g.count : TZ_COUNT(SIDES)); i++) {
        tz_net_free(net);
        tz_assumption trial = {SIDES[shapeless ? 0 : i], shapeless ? &g.shapes[i] : NULL, true};
        const tazza_status status = tz_translate_assuming(definition, request, &trial, net);
        if (status != TAZZA_ERROR_INVALID)
            return status;
        if (i == 0 && shapeless)
            tz_message_add(&first, "\nWith %s, for one: %s", TZ_SHAPE(&g.shapes[0]),
                           tz_error_message());
    }
    tz_net_free(net);
    TZ_TRY(tz_translate_assuming(definition, request, &plain, net));
    if (net->lacks)
        net->lacks = tz_arena_format(&net->arena, "%s%s", net->lacks, first.text);
    return TAZZA_OK;
}
