// Loading models and their weights, and fitting a definition's net to its inputs.
#include <stdlib.h>

#include "api/handles.h"
#include "base/random.h"
#include "data/saved.h"
#include "formats/caffe2/caffe2.h"

static void pass_notes_on(tazza_model *model) {
    for (; model->notes_passed < model->net.notes.count; model->notes_passed++)
        tz_note(&model->context->notes, "%s", model->net.notes.items[model->notes_passed]);
}

static void drop_net(tazza_model *model) {
    tz_model_close_session(model);
    tz_net_free(&model->net);
    model->net.lacks = "the model could not be built for its inputs";
    model->has_fitted = false;
}

tazza_status tz_model_translate(tazza_model *model) {
    drop_net(model);
    tz_net net = {0};
    const tazza_status status = tz_translate(&model->definition, &model->wanted, &net);
    if (status == TAZZA_OK)
        model->net = net;
    else
        tz_net_free(&net);
    pass_notes_on(model);
    return status;
}

static tazza_status check_shapes_are_used(const tazza_model *model) {
    tazza_status status = TAZZA_OK;
    for (int i = 0; i < model->wanted.given.count && status == TAZZA_OK; i++)
        status = tz_model_find_input(model, model->wanted.given.items[i].name, &(int){0});
    return status;
}

static tazza_status load(tazza_model *model, const char *path, const tazza_selection *selection) {
    tz_caffe_options options = tz_options_of(&model->arena, selection);
    model->wanted.training = options.state.training;
    TZ_TRY(
        tz_parse_shapes(&model->arena, selection ? selection->shapes : NULL, &model->wanted.given));
    options.given = model->wanted.given;
    if (tz_ends_with(path, ".params"))
        return TZ_INVALID("%s holds weights; the symbol's .json is needed too, and comes first",
                          path);
    if (!tz_ends_with(path, ".caffemodel"))
        TZ_TRY(tz_saved_read_model(&model->definition, path));
    TZ_TRY(model->definition.format ? tz_model_translate(model)
                                    : tz_caffe_read_net(path, &options, &model->net));
    pass_notes_on(model);
    TZ_TRY(tz_companion_read(&model->arena, path, &model->companion));
    if (model->companion.path)
        tz_note(&model->context->notes, "%s says how this model's data is prepared and named",
                model->companion.path);
    model->has_weights = model->definition.has_weights;
    TZ_TRY(check_shapes_are_used(model));
    return tz_context_machine(model->context, &model->machine);
}

tazza_status tazza_model_load(tazza_model **model, tazza_context *context, const char *path,
                              const tazza_selection *selection) {
    *model = calloc(1, sizeof **model);
    if (!*model)
        return TZ_OUT_OF_MEMORY();
    (*model)->context = context;
    const tazza_status status = load(*model, path, selection);
    if (status != TAZZA_OK) {
        tazza_model_free(*model);
        *model = NULL;
    }
    return status;
}

void tazza_model_free(tazza_model *model) {
    if (!model)
        return;
    tz_session_close(&model->session);
    tz_workers_free(model->machine.workers);
    tz_net_free(&model->net);
    tz_definition_free(&model->definition);
    tz_arena_free(&model->choice.arena);
    tz_arena_free(&model->timing_arena);
    tz_arena_free(&model->export_arena);
    tz_arena_free(&model->arena);
    free(model);
}

void tazza_model_set_weight_options(tazza_model *model, const tazza_weight_options *options) {
    model->weight_options = *options;
}

// A Caffe2 init net may have only rules for some weights, and those then count as given.
static void draw_weights(const tz_definition *definition) {
    TZ_EACH (i, definition->stored) {
        tz_stored *stored = definition->stored.items[i];
        if (stored->is_invented || stored->weight.state != TZ_UNSET)
            continue;
        tz_fill(&stored->filler, tz_random_key_of_name(0, stored->name),
                &stored->weight.variable.tensor);
        stored->weight.state = TZ_LOADED;
    }
}

static tazza_status load_named_weights(tazza_model *model, const char *path) {
    drop_net(model);
    TZ_TRY(tz_saved_read_weights(&model->definition, path));
    if (model->definition.format == &tz_caffe2_format)
        draw_weights(&model->definition);
    return tz_model_translate(model);
}

tazza_status tazza_model_load_weights(tazza_model *model, const char *path) {
    tz_net *net = &model->net;
    const int parameters = net->parameters.count;
    const tazza_status status =
        model->definition.format
            ? load_named_weights(model, path)
            : tz_caffe_read_weights(path, (tz_nets){&net, 1}, &model->weight_options,
                                    &model->context->notes);
    if (net->parameters.count != parameters) // what was compiled is then out of date
        tz_model_close_session(model);
    TZ_TRY(status);
    model->has_weights = true;
    model->has_run = false;
    return TAZZA_OK;
}
