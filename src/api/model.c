#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "train/evaluate.h"
#include "train/timing.h"

static tazza_status load(tazza_model *model, const char *path, const tazza_selection *selection) {
    const tz_caffe_options options = tz_options_of(&model->arena, selection);
    model->training = options.state.training;
    TZ_TRY(tz_caffe_read_net(path, &options, &model->net));
    model->given = TZ_NEW(&model->arena, tazza_tensor, model->net.inputs.count);
    TZ_TRY(tz_arena_status(&model->arena));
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
    tz_arena_free(&model->timing_arena);
    tz_arena_free(&model->arena);
    free(model);
}

tazza_status tazza_model_load_weights(tazza_model *model, const char *path) {
    const tz_net *net = &model->net;
    TZ_TRY(tz_caffe_read_weights(path, &net, 1));
    model->has_weights = true;
    model->has_run = false;
    return TAZZA_OK;
}

// What a Data layer does to its records, with a mean image reduced to its mean colour.
static void copy_transform(const tz_source *source, tazza_image_options *image) {
    image->scale = source->scale;
    image->width = source->pad_width ? 0 : image->width;
    const float *mean = source->mean.data;
    const int64_t count = mean ? tz_count(&source->mean) : 0;
    for (int c = 0; c < tz_min(image->channels, 3) && mean; c++) {
        const int64_t area = tz_max(count / image->channels, 1);
        double sum = 0;
        for (int64_t i = 0; i < area; i++)
            sum += mean[(c * area + i) % count];
        image->mean[c] = (float)(sum / (double)area);
    }
}

bool tazza_model_input_at(const tazza_model *model, int index, tazza_input *input) {
    TZ_EACH (i, model->net.inputs) {
        const tz_net_input *about = &model->net.inputs.items[i];
        const tz_value *value = model->net.graph.inputs.items[i];
        if (!tz_input_is_named(about) || index-- != 0)
            continue;
        const tazza_shape *shape = &value->declared.shape;
        *input = (tazza_input){value->name, *shape, about->role == TZ_FROM_SOURCE};
        if (shape->rank == 4)
            input->image = (tazza_image_options){(int)shape->dims[1], (int)shape->dims[2],
                                                 (int)shape->dims[3]};
        if (shape->rank == 4 && input->from_database &&
            model->net.sources.items[about->source].kind == TZ_RECORDS)
            copy_transform(&model->net.sources.items[about->source], &input->image);
        return true;
    }
    return false;
}

tazza_status tazza_model_set_input(tazza_model *model, const char *name,
                                   const tazza_tensor *tensor) {
    TZ_TRY(tz_shape_check(&tensor->shape));
    const tz_net *net = &model->net;
    tz_speller speller = {.typed = name ? name : ""};
    tz_message names = {0};
    TZ_EACH (i, net->inputs) {
        const char *own = net->graph.inputs.items[i]->name;
        if (!tz_input_is_named(&net->inputs.items[i]))
            continue;
        if (!name || strcmp(name, own) == 0) {
            model->given[i] = *tensor;
            return TAZZA_OK;
        }
        tz_speller_offer(&speller, own);
        tz_message_add(&names, "%s'%s'", names.length ? ", " : "", own);
    }
    TZ_TRY(tz_net_check(net));
    return TZ_INVALID("%s has no input '%s' (it has %s)%s", net->path, speller.typed, names.text,
                      tz_speller_hint(&speller));
}

static tazza_status choose_outputs(tazza_model *model, tz_arena *arena, const char *const *names,
                                   int count) {
    tz_session_request request = {.net = &model->net, .with_loss = count == 0};
    if (count == 0)
        TZ_TRY(tz_natural_outputs(arena, &model->net, &request.blobs));
    for (int i = 0; i < count; i++) {
        const tz_blob *blob = NULL;
        TZ_TRY(tz_net_find_blob(&model->net, names[i], &blob));
        TZ_PUSH(arena, request.blobs, blob);
    }
    TZ_TRY(tz_arena_status(arena));
    return tz_session_open(&model->session, &model->machine, &request);
}

tazza_status tazza_model_choose_outputs(tazza_model *model, const char *const *names, int count) {
    tz_session_close(&model->session);
    model->has_run = false;
    tz_arena arena = {0};
    const tazza_status status = choose_outputs(model, &arena, names, count);
    tz_arena_free(&arena);
    if (status != TAZZA_OK)
        tz_session_close(&model->session);
    return status;
}

static tazza_status settle_weights(const tazza_model *model) {
    const tz_net *net = &model->net;
    tz_message missing = {0};
    TZ_EACH (i, net->parameters) {
        const tz_weight_state state = net->parameters.items[i]->weight->state;
        if ((model->has_weights ? state != TZ_LOADED : state == TZ_UNSET) &&
            tz_executor_needs_variable(model->session.executor, i))
            tz_message_add(&missing, "%s%s", missing.length ? ", " : "",
                           net->parameters.items[i]->name);
    }
    if (!missing.length)
        return TAZZA_OK;
    if (model->has_weights)
        return TZ_INVALID("the weights have nothing for these blobs of %s: %s", net->path,
                          missing.text);
    tz_note(&model->context->notes,
            "no weights were given, so the layers have their fillers' values");
    tz_net_fill(net, 0);
    return TAZZA_OK;
}

static tazza_status prepare(tazza_model *model) {
    if (!model->session.executor)
        TZ_TRY(tazza_model_choose_outputs(model, NULL, 0));
    if (!model->has_run)
        TZ_TRY(settle_weights(model));
    model->has_run = false;
    TZ_EACH (i, model->net.inputs)
        if (model->given[i].data)
            tz_session_give(&model->session, i, &model->given[i].shape, model->given[i].data);
    return TAZZA_OK;
}

tazza_status tazza_model_run(tazza_model *model) {
    TZ_TRY(prepare(model));
    TZ_TRY(tz_session_run(&model->session, NULL));
    model->has_run = true;
    return TAZZA_OK;
}

bool tazza_model_output_at(const tazza_model *model, int index, tazza_score *output) {
    if (!model->has_run || index < 0 || index >= model->session.blobs.count)
        return false;
    *output = model->session.scores[index];
    return true;
}

tazza_status tazza_model_test(tazza_model *model, int batches, tazza_event_callback *callback,
                              void *user) {
    if (batches < 1)
        return TZ_INVALID("a test needs at least one batch");
    TZ_TRY(prepare(model));
    const tazza_event about = {.samples = tz_batch_size(&model->net),
                               .display = true,
                               .name = model->net.name,
                               .batches = batches};
    tazza_action action = TAZZA_CONTINUE;
    TZ_TRY(tz_evaluate(&model->session, &(tz_listener){callback, user}, about, &action));
    return action == TAZZA_STOP ? TZ_FAIL(TAZZA_ERROR_STOPPED, "the test was stopped") : TAZZA_OK;
}

tazza_status tazza_model_time(tazza_model *model, int iterations, tazza_timing *timing) {
    if (iterations < 0)
        return TZ_INVALID("the number of iterations cannot be negative");
    TZ_TRY(tz_net_check(&model->net));
    if (model->training && !model->net.loss)
        tz_note(&model->context->notes,
                "the net has no loss, so its outputs' sum stands in for one");
    tz_arena_free(&model->timing_arena);
    return tz_time_net(&model->timing_arena, &model->machine, &model->net, model->training,
                       iterations, timing);
}
