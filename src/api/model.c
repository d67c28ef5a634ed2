// A model's inputs, and running, testing and timing it.
#include <string.h>

#include "api/handles.h"
#include "train/evaluate.h"
#include "train/sinks.h"
#include "train/timing.h"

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
                                            const tazza_shape *shape) {
    const bool last = tz_is_channels_last(shape);
    const int64_t *dims = shape->dims;
    tazza_image_options image = {(int)dims[last ? 3 : 1], (int)dims[2 - last], (int)dims[3 - last],
                                 net->red_first};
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

static bool has_filters(const tz_net *net) {
    TZ_EACH (i, net->parameters)
        if (net->parameters.items[i]->value->declared.shape.rank == 4)
            return true;
    return false;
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
        input->is_assumed = model->net.has_assumed_shapes && !model->companion.has_pictures;
        input->is_rank_open = about->is_shapeless && shape->rank > 2 && !has_filters(&model->net);
        if (shape->rank == 4)
            input->image = image_options_of(&model->net, about, shape);
        if (i == 0 && model->companion.has_pictures)
            input->image = model->companion.pictures;
        input->image.channels_last = tz_is_channels_last(shape);
        return true;
    }
    return false;
}

const char *tazza_model_labels(const tazza_model *model) {
    return model->companion.labels;
}

tazza_status tz_model_find_input(const tazza_model *model, const char *name, int *index) {
    const tz_net *net = &model->net;
    TZ_EACH (i, net->inputs) {
        *index = i;
        if (tz_input_is_named(&net->inputs.items[i]) &&
            (!name || strcmp(name, net->graph.inputs.items[i]->name) == 0))
            return TAZZA_OK;
    }
    tz_speller speller = {.typed = name ? name : ""};
    tz_message names = {0};
    tazza_input input;
    for (int i = 0; tazza_model_input_at(model, i, &input); i++) {
        tz_speller_offer(&speller, input.name);
        tz_message_add(&names, "%s'%s'", names.length ? ", " : "", input.name);
    }
    // An input that takes its shape from the others may be one that has not been reached yet.
    *index = -1;
    if (name && net->lacks && tz_definition_reads(&model->definition, name) &&
        tz_map_get(&net->blob_index, name) < 0)
        return TAZZA_OK;
    if (!net->lacks)
        TZ_TRY(tz_net_check(net));
    return TZ_INVALID("%s has no input '%s' (it has %s)%s", net->path, speller.typed, names.text,
                      tz_speller_hint(&speller));
}

tazza_status tazza_model_set_input(tazza_model *model, const char *name,
                                   const tazza_tensor *tensor) {
    TZ_TRY(tz_shape_check(&tensor->shape));
    int index = 0;
    TZ_TRY(tz_model_find_input(model, name, &index));
    name = name ? name : model->net.graph.inputs.items[index]->name;
    tz_given *given = tz_given_for(model->wanted.given, name);
    if (given)
        given->tensor = *tensor;
    else
        TZ_PUSH(&model->arena, model->wanted.given,
                (tz_given){tz_arena_format(&model->arena, "%s", name), *tensor});
    return tz_arena_status(&model->arena);
}

static const tazza_tensor *given_at(const tazza_model *model, int index) {
    const tz_given *given =
        tz_input_is_named(&model->net.inputs.items[index])
            ? tz_given_for(model->wanted.given, model->net.graph.inputs.items[index]->name)
            : NULL;
    return given && given->tensor.data ? &given->tensor : NULL;
}

// Whether a definition's net was made for other inputs. One that has run is kept for other sizes
// while it can take them, since its weights are packed.
static bool is_outdated(const tazza_model *model) {
    const tz_net *net = &model->net;
    bool outdated = net->lacks != NULL;
    for (int i = 0; model->definition.format && i < net->inputs.count; i++) {
        const tazza_tensor *given = given_at(model, i);
        const tz_tensor *declared = &net->graph.inputs.items[i]->declared;
        const float *pinned = net->inputs.items[i].pinned_to;
        if (given && !tz_shape_equal(&given->shape, &declared->shape))
            outdated |=
                !model->has_fitted || net->is_pinned || given->shape.rank != declared->shape.rank;
        else if (given && pinned)
            outdated |= memcmp(pinned, given->data, (size_t)tz_bytes_of(declared)) != 0;
    }
    return outdated;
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

tazza_status tz_model_prepare(tazza_model *model) {
    if (is_outdated(model))
        TZ_TRY(tz_model_translate(model));
    if (!model->session.executor)
        TZ_TRY(tz_model_open_session(model));
    if (!model->has_run)
        TZ_TRY(settle_weights(model));
    model->has_run = false;
    TZ_EACH (i, model->net.inputs) {
        const tazza_tensor *given = given_at(model, i);
        if (given)
            tz_session_give(&model->session, i, &given->shape, given->data);
    }
    return TAZZA_OK;
}

static tazza_status run(tazza_model *model) {
    TZ_TRY(tz_model_prepare(model));
    tazza_status status = tz_session_run(&model->session, NULL);
    if (status == TAZZA_ERROR_INVALID && model->has_fitted && model->definition.format) {
        model->has_fitted = false;
        if (is_outdated(model)) {
            TZ_TRY(tz_model_prepare(model));
            status = tz_session_run(&model->session, NULL);
        }
    }
    model->has_fitted = status == TAZZA_OK;
    return status;
}

tazza_status tazza_model_run(tazza_model *model) {
    TZ_TRY(run(model));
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
    TZ_TRY(tz_model_prepare(model));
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
    if (model->wanted.training && !model->net.loss)
        tz_note(&model->context->notes,
                "the net has no loss, so its outputs' sum stands in for one");
    tz_arena_free(&model->timing_arena);
    return tz_time_net(&model->timing_arena, &model->machine, &model->net, model->wanted.training,
                       iterations, timing);
}
