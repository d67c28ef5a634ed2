#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "train/evaluate.h"
#include "train/sinks.h"
#include "train/timing.h"

static tazza_status load(tazza_model *model, const char *path, const tazza_selection *selection) {
    const tz_caffe_options options = tz_options_of(&model->arena, selection);
    model->training = options.state.training;
    TZ_TRY(tz_caffe_read_net(path, &options, &model->net));
    TZ_EACH (i, model->net.notes)
        tz_note(&model->context->notes, "%s", model->net.notes.items[i]);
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
    tz_arena_free(&model->request_arena);
    tz_arena_free(&model->timing_arena);
    tz_arena_free(&model->arena);
    free(model);
}

void tazza_model_set_weight_options(tazza_model *model, const tazza_weight_options *options) {
    model->weight_options = *options;
}

tazza_status tazza_model_load_weights(tazza_model *model, const char *path) {
    tz_net *net = &model->net;
    const int parameters = net->parameters.count;
    const tazza_status status = tz_caffe_read_weights(
        path, (tz_nets){&net, 1}, &model->weight_options, &model->context->notes);
    if (net->parameters.count != parameters) { // what was compiled is then out of date
        tz_session_close(&model->session);
        model->has_run = false;
    }
    TZ_TRY(status);
    model->has_weights = true;
    model->has_run = false;
    return TAZZA_OK;
}

// What a Data layer does to its records outside training.
static void copy_transform(const tz_transform *t, const tazza_shape *record,
                           tazza_image_options *image) {
    image->scale = t->scale;
    image->width = t->pad_width ? 0 : image->width;
    if (t->crop[0] && record && record->dims[1] >= t->crop[0] && record->dims[2] >= t->crop[1]) {
        image->height = (int)record->dims[1];
        image->width = (int)record->dims[2];
        image->crop_height = t->crop[0];
        image->crop_width = t->crop[1];
    }
    if (t->mean.data && t->mean.shape.rank > 1)
        image->mean_image = (tazza_tensor){t->mean.shape, t->mean.data};
    for (int c = 0; c < 3 && t->mean.data && t->mean.shape.rank == 1; c++)
        image->mean[c] = tz_floats(&t->mean)[c % tz_count(&t->mean)];
}

static tazza_image_options image_options_of(const tz_net *net, const tz_net_input *about,
                                            const int64_t *dims) {
    tazza_image_options image = {(int)dims[1], (int)dims[2], (int)dims[3]};
    if (about->transform)
        copy_transform(about->transform,
                       about->role == TZ_FROM_SOURCE ? &net->sources.items[about->source].record
                                                     : NULL,
                       &image);
    // Such a net is made for any size, and these are the ones that Faster R-CNN uses.
    TZ_EACH (i, net->inputs) {
        if (net->inputs.items[i].is_image_size) {
            image.short_side = 600;
            image.long_side = 1000;
        }
    }
    return image;
}

bool tazza_model_input_at(const tazza_model *model, int index, tazza_input *input) {
    TZ_EACH (i, model->net.inputs) {
        const tz_net_input *about = &model->net.inputs.items[i];
        const tz_value *value = model->net.graph.inputs.items[i];
        if (!tz_input_is_named(about) || index-- != 0)
            continue;
        const tazza_shape *shape = &value->declared.shape;
        *input =
            (tazza_input){value->name, *shape, about->role == TZ_FROM_SOURCE, about->is_image_size};
        if (shape->rank == 4)
            input->image = image_options_of(&model->net, about, shape->dims);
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

static tz_session_request *new_request(tazza_model *model) {
    tz_session_close(&model->session);
    tz_arena_free(&model->request_arena);
    model->has_run = false;
    model->request = (tz_session_request){.net = &model->net};
    return &model->request;
}

// `status` is that of making the request.
static tazza_status open_session(tazza_model *model, tazza_status status) {
    status = status == TAZZA_OK ? tz_arena_status(&model->request_arena) : status;
    status = status == TAZZA_OK ? tz_session_open(&model->session, &model->machine, &model->request)
                                : status;
    if (status != TAZZA_OK)
        new_request(model)->net = NULL;
    return status;
}

tazza_status tazza_model_choose_outputs(tazza_model *model, const char *const *names, int count) {
    tz_session_request *request = new_request(model);
    request->with_loss = count == 0;
    tazza_status status =
        count == 0 ? tz_natural_outputs(&model->request_arena, &model->net, &request->blobs)
                   : TAZZA_OK;
    for (int i = 0; i < count && status == TAZZA_OK; i++) {
        const tz_blob *blob = NULL;
        status = tz_net_find_blob(&model->net, names[i], &blob);
        TZ_PUSH(&model->request_arena, request->blobs, blob);
    }
    return open_session(model, status);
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

tazza_status tazza_model_choose_results(tazza_model *model) {
    const tz_net *net = &model->net;
    tz_session_request *request = new_request(model);
    const tz_layer *own_code = NULL;
    request->blobs = blobs_before_own_code(&model->request_arena, net, &own_code);
    if (own_code && request->blobs.count)
        tz_note(&model->context->notes, "%s; these are the blobs before it", own_code->problem);
    const tz_blob *last = net->blobs.count ? &net->blobs.items[net->blobs.count - 1] : NULL;
    if (last && last->value && last->consumed && tz_blob_is_detections(last) &&
        tz_net_check(net) == TAZZA_OK)
        TZ_PUSH(&model->request_arena, request->blobs, last);
    return request->blobs.count ? open_session(model, TAZZA_OK)
                                : tazza_model_choose_outputs(model, NULL, 0);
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
    if (!missing.length && model->has_weights)
        tz_net_report_statistics(net, &model->context->notes);
    if (!missing.length)
        return TAZZA_OK;
    if (model->has_weights)
        return TZ_INVALID("the weights have nothing for these blobs of %s: %s", net->path,
                          missing.text);
    tz_note(&model->context->notes,
            "no weights were given, so the layers have their fillers' values");
    tz_net_make_up_weights(net);
    return TAZZA_OK;
}

static tazza_status prepare(tazza_model *model) {
    if (!model->session.executor)
        TZ_TRY(model->request.net ? open_session(model, TAZZA_OK)
                                  : tazza_model_choose_outputs(model, NULL, 0));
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
    tz_sunk sunk = {0};
    tazza_status status = tz_sinks_gather(&sunk, &model->session);
    if (status == TAZZA_OK)
        status = tz_sinks_write(&sunk, &model->session);
    tz_arena_free(&sunk.arena);
    model->has_run = status == TAZZA_OK;
    return status;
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
