#include "train/tune/diet.h"

#include <inttypes.h>
#include <string.h>

#include "compile/compile.h"
#include "data/feed.h"
#include "data/survey.h"
#include "ops/conv.h"
#include "ops/shape.h"
#include "ops/transpose.h"
#include "train/tune/objective.h"

enum { USUAL_BATCH = 32 };

static tazza_status count(tz_diet *diet, const char *path, tz_portion *portion,
                          const tz_notes *notes) {
    tz_source *source = &portion->source;
    tz_census census;
    source->place = "the data";
    source->batch = 1;
    source->transform.scale = 1;
    TZ_TRY(tz_source_at(&diet->arena, tz_arena_format(&diet->arena, "%s", path), source));
    const tz_names known = diet->training.source.classes;
    source->classes = source->kind == TZ_CLASS_FOLDERS ? known : (tz_names){0};
    TZ_TRY(tz_take_census(&diet->arena, source, notes, &census));
    source->classes = census.names;
    for (int i = 0; i < tz_min(known.count, census.names.count); i++)
        if (strcmp(known.items[i], census.names.items[i]) != 0)
            return TZ_INVALID("label %d is '%s' in the training data and '%s' in '%s'; import both "
                              "with the same --labels",
                              i, known.items[i], census.names.items[i], path);
    portion->samples = census.samples;
    diet->classes = tz_max(diet->classes, census.classes);
    if (census.samples == 0)
        return TZ_INVALID("'%s' has no samples%s", path,
                          source->split.share > 0 ? " beside those that are held out" : "");
    TZ_TRY(tz_probe_source(&diet->arena, source));
    return source->label_field ? TAZZA_OK : TZ_INVALID("the records of '%s' have no labels", path);
}

tazza_status tz_diet_open(tz_diet *diet, const tazza_training *training, const tz_notes *notes) {
    tz_source *own = &diet->training.source, *other = &diet->validation.source;
    if (training->holdout >= 1 || (training->validation && training->holdout > 0))
        return TZ_INVALID(
            "the share that is held out must be below 1, and does not go with validation data");
    // The same samples are held out whatever the seed, so that runs can be compared.
    own->split.share = training->validation ? 0 : training->holdout < 0 ? 0.1F : training->holdout;
    TZ_TRY(count(diet, training->data, &diet->training, notes));
    *other = (tz_source){.whole_epochs = true, .split = own->split};
    other->split.is_held_out = own->split.share > 0;
    if (training->validation || other->split.is_held_out)
        TZ_TRY(count(diet, training->validation ? training->validation : training->data,
                     &diet->validation, training->validation ? notes : &(tz_notes){0}));
    own->shuffle = true;
    return TAZZA_OK;
}

tazza_status tz_portion_set_batch(tz_diet *diet, tz_portion *portion, int batch) {
    portion->source.batch = (int)tz_min(batch, portion->samples);
    return portion->samples ? tz_probe_source(&diet->arena, &portion->source) : TAZZA_OK;
}

static tazza_status find_mouths(tz_diet *diet, const tz_net *net) {
    tz_scores scores;
    TZ_TRY(tz_scores_of(net, &diet->training.source, &scores));
    const bool *needed = tz_needed_values(&diet->arena, &net->graph, (tz_values){&scores.value, 1});
    tz_message names = {0};
    for (int i = 0; needed && i < net->inputs.count; i++) {
        const tz_value *input = net->graph.inputs.items[i];
        if (net->inputs.items[i].role != TZ_FROM_USER || !needed[input->id])
            continue;
        TZ_PUSH(
            &diet->arena, diet->mouths,
            (tz_mouth){tz_arena_format(&diet->arena, "%s", input->name), input->declared.shape});
        tz_message_add(&names, "%s'%s'", names.length ? ", " : " (", input->name);
    }
    TZ_TRY(tz_arena_status(&diet->arena));
    const tz_source *source = &diet->training.source;
    if (diet->mouths.count != source->label_field)
        return TZ_INVALID("%s has %d inputs%s%s, but '%s' has data for %d", net->path,
                          diet->mouths.count, names.text, names.length ? ")" : "", source->path,
                          source->label_field);
    return TAZZA_OK;
}

// Nets for large pictures start with a stride.
static bool starts_gently(const tz_net *net) {
    TZ_EACH (n, net->graph.nodes)
        if (net->graph.nodes.items[n]->op == &tz_op_conv)
            return ((const tz_conv_attributes *)net->graph.nodes.items[n]->attributes)->stride[0] ==
                   1;
    return true;
}

// A model that leaves its size open takes that of small pictures, if it can be meant for them.
static void try_stored_size(tz_diet *diet, tz_subject *subject, tazza_shape *wanted) {
    enum { LARGEST_SIDE = 128 };
    const tazza_shape *stored = &diet->training.source.record;
    const int64_t channels = subject->has_weights ? wanted->dims[0] : stored->dims[0],
                  *d = stored->dims;
    if (tz_max(d[1], d[2]) > LARGEST_SIDE ||
        (subject->has_weights && !starts_gently(&subject->whole)))
        return;
    tz_subject_give_shape(subject, diet->mouths.items[0].name,
                          diet->is_channels_last ? &(tazza_shape){4, {1, d[1], d[2], channels}}
                                                 : &(tazza_shape){4, {1, channels, d[1], d[2]}});
    tz_net trial = {0};
    if (tz_subject_build(subject, TZ_FOR_VALIDATION, NULL, &trial) == TAZZA_OK)
        *wanted = (tazza_shape){3, {channels, d[1], d[2]}};
    tz_net_free(&trial);
}

// Channels x height x width. A model may take those in another order, or as one row.
static tazza_shape wanted_picture(tz_diet *diet, tz_subject *subject, const tz_net *net) {
    const tazza_shape *shape = &diet->mouths.items[0].shape;
    const int64_t *d = shape->dims;
    tazza_shape wanted = diet->training.source.record;
    if (shape->rank != 4) {
        const int64_t channels =
            tz_shape_span(shape, 1, shape->rank) / tz_shape_span(&wanted, 1, 3);
        wanted.dims[0] = channels == 1 || channels == 3 ? channels : wanted.dims[0];
        return wanted;
    }
    diet->is_channels_last = tz_is_channels_last(shape) && d[1] != wanted.dims[0];
    wanted = diet->is_channels_last ? (tazza_shape){3, {d[3], d[1], d[2]}}
                                    : (tazza_shape){3, {d[1], d[2], d[3]}};
    if (net->has_assumed_shapes)
        try_stored_size(diet, subject, &wanted);
    return wanted;
}

static const tz_transform *own_transform(const tz_net *whole, const char *name) {
    TZ_EACH (i, whole->inputs)
        if (whole->inputs.items[i].transform &&
            strcmp(whole->graph.inputs.items[i]->name, name) == 0)
            return whole->inputs.items[i].transform;
    return NULL;
}

static bool speaks_of_pictures(const tazza_training *t) {
    const tazza_image_options *o = &t->pictures;
    return t->has_size || t->has_mean || t->order || t->augment || o->crop_height ||
           o->scale != 0 || o->std[0] != 0;
}

tazza_status tz_diet_fit(tz_diet *diet, tz_subject *subject, const tazza_training *training,
                         const tz_net *net) {
    tz_source *own = &diet->training.source, *other = &diet->validation.source;
    TZ_TRY(find_mouths(diet, net));
    if (own->is_image) {
        const tazza_shape wanted = wanted_picture(diet, subject, net);
        TZ_TRY(tz_prepare_pictures(subject, training, own, &wanted,
                                   own_transform(&subject->whole, diet->mouths.items[0].name),
                                   &diet->preparation));
        own->transform = tz_transform_of(&diet->preparation, own, true);
        other->transform = tz_transform_of(&diet->preparation, other, false);
    } else if (speaks_of_pictures(training)) {
        return TZ_INVALID("the records of '%s' are no pictures, so they are not prepared as such",
                          own->path);
    }
    const int batch = training->batch < 0 ? USUAL_BATCH : training->batch;
    TZ_TRY(tz_portion_set_batch(diet, &diet->training, batch));
    return tz_portion_set_batch(diet, &diet->validation, batch);
}

static tazza_shape shape_in_model(const tz_diet *diet, const tz_source *source, int field) {
    const tazza_shape *own = &diet->mouths.items[field].shape, *fed = &source->fields[field];
    const int64_t *d = fed->dims;
    if (diet->is_channels_last)
        return (tazza_shape){4, {d[0], d[2], d[3], d[1]}};
    const int64_t size = tz_shape_span(fed, 1, fed->rank);
    if (own->rank == 2 && fed->rank != 2)
        return (tazza_shape){2, {d[0], size}};
    return own->rank > 0 && own->rank != fed->rank && size == tz_shape_span(own, 1, own->rank)
               ? *own
               : *fed;
}

static int field_of(const tz_diet *diet, const tz_source *source, const tz_net *net, int input) {
    TZ_EACH (field, diet->mouths)
        if (strcmp(diet->mouths.items[field].name, net->graph.inputs.items[input]->name) == 0)
            return field;
    return net->inputs.items[input].field ? net->inputs.items[input].field : source->label_field;
}

void tz_diet_give_shapes(const tz_diet *diet, const tz_source *source, int batch,
                         tz_subject *subject) {
    const tz_net *whole = &subject->whole;
    TZ_EACH (i, whole->inputs) {
        if (whole->inputs.items[i].role != TZ_FROM_USER)
            continue;
        const int field = field_of(diet, source, whole, i);
        tazza_shape shape = field < diet->mouths.count ? shape_in_model(diet, source, field)
                                                       : source->fields[field];
        shape.dims[0] = batch;
        tz_subject_give_shape(subject, whole->graph.inputs.items[i]->name, &shape);
    }
}

// The input takes the field's shape, and a node before all others gives it the model's.
static void adapt(tz_graph *graph, tz_value *input, const tazza_shape *fed, bool channels_last) {
    static const int order[TAZZA_MAX_RANK] = {0, 2, 3, 1};
    tz_reshape_attributes reshape = {0, fed->rank, input->declared.shape};
    reshape.shape.dims[0] = 0;
    input->declared.shape = *fed;
    graph->origin = (tz_origin){input->name, input->name, TZ_FORWARD};
    tz_node *added = channels_last ? TZ_ADD(graph, &tz_op_transpose, order, input)
                                   : TZ_ADD(graph, &tz_op_reshape, &reshape, input);
    if (!added)
        return;
    for (int n = added->index; n > 0; n--) {
        tz_node *node = graph->nodes.items[n] = graph->nodes.items[n - 1];
        node->index = n;
        for (int i = 0; i < node->input_count; i++)
            node->inputs[i] = node->inputs[i] == input ? added->outputs[0] : node->inputs[i];
    }
    graph->nodes.items[added->index = 0] = added;
}

tazza_status tz_diet_attach(const tz_diet *diet, const tz_source *source, tz_net *net) {
    if (net->sources.count)
        return TZ_UNSUPPORTED("%s: a layer with data of its own needs a solver file",
                              net->sources.items[0].place);
    TZ_PUSH(&net->arena, net->sources, *source);
    TZ_EACH (i, net->inputs) {
        if (net->inputs.items[i].role != TZ_FROM_USER)
            continue;
        const int field = field_of(diet, source, net, i);
        net->inputs.items[i] = (tz_net_input){TZ_FROM_SOURCE, 0, field};
        tz_value *input = net->graph.inputs.items[i];
        if (field < diet->mouths.count &&
            (diet->is_channels_last || input->declared.shape.rank != source->fields[field].rank))
            adapt(&net->graph, input, &source->fields[field], diet->is_channels_last);
    }
    TZ_TRY(tz_graph_status(&net->graph));
    return tz_arena_status(&net->arena);
}
