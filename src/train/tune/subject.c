#include "train/tune/subject.h"

#include "base/text.h"
#include "data/feed.h"
#include "data/saved.h"
#include "formats/caffe/draft.h"
#include "formats/caffe2/caffe2.h"
#include "formats/translate/translate.h"

static tazza_status read_prototxt(tz_subject *s) {
    if (tz_ends_with(s->path, ".caffemodel")) // the reader of nets explains what is wrong
        return tz_caffe_read_net(s->path, &s->options, &s->whole);
    return tz_proto_read_text(&s->arena, s->path, &s->prototxt);
}

// A Caffe2 init net may have just fillers, or constants for the biases.
static bool has_trained_weights(const tz_definition *d) {
    TZ_EACH (i, d->stored) {
        const tz_stored *stored = d->stored.items[i];
        if (stored->weight.state == TZ_LOADED && stored->rate_scale != 0 &&
            stored->weight.variable.tensor.shape.rank > 1)
            return true;
    }
    return false;
}

tazza_status tz_subject_open(tz_subject *s, const tazza_training *training,
                             const tz_source *source) {
    tz_arena *arena = &s->arena;
    const tazza_selection *selection = &training->selection;
    s->path = tz_arena_format(arena, "%s", training->model);
    s->weights = training->weights ? tz_arena_format(arena, "%s", training->weights) : NULL;
    s->options =
        (tz_caffe_options){{true, selection->level != 0, selection->level,
                            tz_split(arena, selection->stages ? selection->stages : "", ',')},
                           tz_probe_source,
                           .source = source,
                           .norms = &s->norms};
    TZ_TRY(tz_parse_shapes(arena, selection->shapes, &s->options.given));
    if (!tz_ends_with(s->path, ".caffemodel"))
        TZ_TRY(tz_saved_read_model(&s->definition, s->path));
    if (!s->definition.format)
        TZ_TRY(read_prototxt(s));
    else if (s->weights)
        TZ_TRY(tz_saved_read_weights(&s->definition, s->weights));
    TZ_TRY(tz_companion_read(arena, s->path, &s->companion));
    s->has_weights = s->prototxt ? s->weights != NULL : has_trained_weights(&s->definition);
    TZ_TRY(tz_subject_build(s, TZ_WITH_OWN_LOSS, NULL, &s->whole));
    TZ_EACH (g, s->options.given) {
        const char *name = s->options.given.items[g].name;
        const int blob = tz_map_get(&s->whole.blob_index, name);
        if (blob < 0 && !tz_definition_reads(&s->definition, name))
            return TZ_INVALID("%s has no input '%s'", s->path, name);
    }
    return TAZZA_OK;
}

void tz_subject_close(tz_subject *s) {
    tz_net_free(&s->whole);
    tz_definition_free(&s->definition);
    tz_arena_free(&s->arena);
}

bool tz_subject_is(const tz_subject *s, const tz_format *format) {
    return s->definition.format == format;
}

const char *tz_subject_format(const tz_subject *s) {
    return s->definition.format ? s->definition.format->name : "Caffe";
}

void tz_subject_deploy(tz_subject *s, const char *result) {
    tz_definition *d = &s->definition;
    TZ_EACH (n, d->operations) {
        const tz_setting *is_test = tz_operation_setting(&d->operations.items[n], "is_test");
        if (is_test && is_test->numbers.count)
            is_test->numbers.items[0] = 1;
    }
    if (!s->whole.loss || !tz_subject_is(s, &tz_caffe2_format))
        return;
    d->outputs.count = 0;
    TZ_PUSH(&d->arena, d->outputs, (tz_port){tz_definition_keep(d, result)});
}

void tz_subject_give_shape(tz_subject *s, const char *input, const tazza_shape *shape) {
    tz_given *known = tz_given_for(s->options.given, input);
    if (known)
        known->tensor.shape = *shape;
    else
        TZ_PUSH(&s->arena, s->options.given,
                (tz_given){tz_arena_format(&s->arena, "%s", input), {*shape}});
}

static tazza_status build_prototxt(tz_subject *s, tz_net_use use, const tz_net *first,
                                   tz_net *net) {
    tz_caffe_options options = s->options;
    tz_proto *tree = s->prototxt;
    options.share_with = first;
    options.state.training = use <= TZ_FOR_ANOTHER_LOSS;
    options.norms = options.state.training ? options.norms : NULL;
    options.source = use == TZ_FOR_SAVING ? NULL : options.source;
    if (use != TZ_WITH_OWN_LOSS)
        TZ_TRY(tz_caffe_deploy(s->prototxt, &s->whole, &options, &tree));
    return tz_caffe_import_net(tree, &options, net);
}

tazza_status tz_subject_build(tz_subject *s, tz_net_use use, const tz_net *first, tz_net *net) {
    TZ_TRY(tz_arena_status(&s->arena));
    const tz_translation_request request = {use <= TZ_FOR_ANOTHER_LOSS, s->options.given,
                                            &s->norms};
    TZ_TRY(s->prototxt ? build_prototxt(s, use, first, net)
                       : tz_translate(&s->definition, &request, net));
    return tz_net_check(net);
}

tazza_status tz_subject_load(const tz_subject *s, tz_nets nets, const tazza_weight_options *options,
                             const tz_notes *notes) {
    nets.left_out = &s->afresh;
    if (!s->prototxt || !s->weights)
        return TAZZA_OK;
    const tazza_status status = tz_caffe_read_weights(s->weights, nets, options, notes);
    if (status != TAZZA_ERROR_INVALID || !s->whole.inputs.count ||
        !s->whole.inputs.items[0].transform)
        return status;
    const tz_value *input = s->whole.graph.inputs.items[0];
    return TZ_INVALID("%s\nThe data has made the input %s; if the weights are for another shape, "
                      "give that, as in --shape %s=1x3x32x32",
                      tz_error_message(), TZ_SHAPE(&input->declared.shape), input->name);
}

tazza_status tz_subject_write(const tz_subject *s, const tz_net *for_saving, tz_arena *arena,
                              const char *prefix, tz_names *paths) {
    if (!s->prototxt)
        return s->definition.format->write(&s->definition, arena, prefix, paths);
    const char *model = tz_arena_format(arena, "%s.prototxt", prefix),
               *weights = tz_arena_format(arena, "%s.caffemodel", prefix);
    TZ_PUSH(arena, *paths, model);
    TZ_PUSH(arena, *paths, weights);
    tz_proto *tree = NULL;
    TZ_TRY(tz_caffe_deploy(s->prototxt, &s->whole, &s->options, &tree));
    TZ_TRY(tz_caffe_write_net(tree, model));
    return tz_caffe_write_weights(weights, for_saving, false);
}
