// Choosing a model's outputs, and compiling it for them.
#include "api/handles.h"

void tz_model_close_session(tazza_model *model) {
    tz_session_close(&model->session);
    model->has_run = false;
}

// The blobs that can be had and that only the user's own code reads, or nothing does. None if the
// net has any other kind of problem.
static tz_blobs blobs_before_own_code(tz_arena *arena, const tz_net *net, const tz_layer **first) {
    tz_blobs blobs = {0};
    bool *wanted = TZ_NEW(arena, bool, net->blobs.count);
    for (int n = 0; wanted && n < net->layers.count; n++) {
        const tz_layer *layer = &net->layers.items[n];
        if (net->problem || (layer->problem && !layer->runs_elsewhere))
            return blobs;
        *first = *first || !layer->problem ? *first : layer;
        for (int i = 0; !layer->built && i < layer->bottoms.count; i++)
            if (tz_map_get(&net->blob_index, layer->bottoms.items[i]) >= 0)
                wanted[tz_map_get(&net->blob_index, layer->bottoms.items[i])] = true;
    }
    for (int b = 0; wanted && *first && b < net->blobs.count; b++) {
        const tz_blob *blob = &net->blobs.items[b];
        if (blob->value && blob->value->producer && (wanted[b] || !blob->consumed))
            TZ_PUSH(arena, blobs, blob);
    }
    return blobs;
}

static tz_blobs results_of(tz_arena *arena, const tazza_model *model) {
    const tz_net *net = &model->net;
    const tz_layer *own_code = NULL;
    tz_blobs blobs = blobs_before_own_code(arena, net, &own_code);
    if (own_code && blobs.count)
        tz_note(&model->context->notes, "%s; these are the blobs before it", own_code->problem);
    const tz_blob *last = net->blobs.count ? &net->blobs.items[net->blobs.count - 1] : NULL;
    if (last && last->value && last->consumed && tz_blob_is_detections(last) &&
        tz_net_check(net) == TAZZA_OK)
        TZ_PUSH(arena, blobs, last);
    return blobs;
}

static tazza_status open_session(tazza_model *model, tz_arena *arena) {
    tz_session_request request = {&model->net};
    if (model->choice.tells_most)
        request.blobs = results_of(arena, model);
    TZ_EACH (i, model->choice.names) {
        const tz_blob *blob = NULL;
        TZ_TRY(tz_net_find_blob(&model->net, model->choice.names.items[i], &blob));
        TZ_PUSH(arena, request.blobs, blob);
    }
    request.with_loss = request.blobs.count == 0;
    if (request.with_loss)
        TZ_TRY(tz_natural_outputs(arena, &model->net, &request.blobs));
    TZ_TRY(tz_arena_status(arena));
    return tz_session_open(&model->session, &model->machine, &request);
}

tazza_status tz_model_open_session(tazza_model *model) {
    tz_arena arena = {0};
    const tazza_status status = open_session(model, &arena);
    tz_arena_free(&arena);
    if (status != TAZZA_OK)
        tz_model_close_session(model);
    return status;
}

static void forget_choice(tazza_model *model) {
    tz_model_close_session(model);
    tz_arena_free(&model->choice.arena);
    model->choice = (tz_choice){0};
}

// A definition's net is compiled only once its inputs are known.
static tazza_status choose(tazza_model *model, const char *const *names, int count,
                           bool tells_most) {
    forget_choice(model);
    tz_choice *choice = &model->choice;
    choice->tells_most = tells_most;
    for (int i = 0; i < count; i++)
        TZ_PUSH(&choice->arena, choice->names, tz_arena_format(&choice->arena, "%s", names[i]));
    tazza_status status = tz_arena_status(&choice->arena);
    if (status == TAZZA_OK && !model->definition.format)
        status = tz_model_open_session(model);
    if (status != TAZZA_OK)
        forget_choice(model);
    return status;
}

tazza_status tazza_model_choose_outputs(tazza_model *model, const char *const *names, int count) {
    return choose(model, names, count, false);
}

tazza_status tazza_model_choose_results(tazza_model *model) {
    return choose(model, NULL, 0, true);
}
