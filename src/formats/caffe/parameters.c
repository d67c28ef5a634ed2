// A layer's blobs: their fillers, their rates, and the two ways in which they are shared.
#include <math.h>

#include "formats/caffe/layer.h"
#include "ops/shape.h"

enum { CONSTANT, UNIFORM, GAUSSIAN, POSITIVE_UNITBALL, XAVIER, MSRA, BILINEAR };
enum { FAN_IN, FAN_OUT, AVERAGE };

tz_caffe_filler tz_caffe_filler_of(tz_proto *m, float value) {
    static const char *const types[] = {"constant", "uniform", "gaussian", "positive_unitball",
                                        "xavier",   "msra",    "bilinear", NULL};
    static const char *const norms[] = {"FAN_IN", "FAN_OUT", "AVERAGE", NULL};

    tz_caffe_filler filler = {.type = tz_proto_choice(m, "type", 1, types, CONSTANT)};
    filler.value = tz_proto_float(m, "value", 2, value);
    filler.min = tz_proto_float(m, "min", 3, 0);
    filler.max = tz_proto_float(m, "max", 4, 1);
    filler.mean = tz_proto_float(m, "mean", 5, 0);
    filler.std = tz_proto_float(m, "std", 6, 1);
    filler.sparse = tz_proto_int(m, "sparse", 7, -1, -1);
    filler.variance_norm = tz_proto_choice(m, "variance_norm", 8, norms, FAN_IN);
    if (filler.sparse >= 0 && filler.type != GAUSSIAN)
        tz_proto_fail(m->file, m->line, TAZZA_ERROR_INVALID,
                      "only a gaussian filler can be sparse");
    if (filler.type == GAUSSIAN ? filler.std < 0
                                : filler.type == UNIFORM && filler.min > filler.max)
        tz_proto_fail(m->file, m->line, TAZZA_ERROR_INVALID,
                      "the filler's std or its range is negative");
    return filler;
}

tz_caffe_filler tz_layer_filler(tz_caffe_layer *layer, const char *name, uint32_t number,
                                float when_absent) {
    tz_proto_field *field = tz_proto_one(layer->settings, name, number);
    return tz_caffe_filler_of(tz_proto_open(layer->settings, field), field ? 0 : when_absent);
}

tz_filler tz_layer_resolve_filler(tz_caffe_layer *layer, const tz_caffe_filler *f,
                                  const tazza_shape *shape) {
    const double count = (double)tz_shape_count(shape);
    const double first = shape->rank > 0 ? (double)shape->dims[0] : 1;
    const double fan_in = count / first;
    const double fan_out = shape->rank > 1 ? count / (double)shape->dims[1] : count;
    const double fans[] = {
        [FAN_IN] = fan_in, [FAN_OUT] = fan_out, [AVERAGE] = (fan_in + fan_out) / 2};
    switch (f->type) {
    case UNIFORM:
        return (tz_filler){TZ_FILL_UNIFORM, (f->min + f->max) / 2, (f->max - f->min) / 2, 0};
    case GAUSSIAN:
        return (tz_filler){TZ_FILL_NORMAL, f->mean, f->std,
                           f->sparse < 0 ? 0 : (float)(1 - f->sparse / first)};
    case POSITIVE_UNITBALL:
        return (tz_filler){.kind = TZ_FILL_UNIT_SUM};
    case XAVIER:
        return (tz_filler){TZ_FILL_UNIFORM, .spread = (float)sqrt(3 / fans[f->variance_norm])};
    case MSRA:
        return (tz_filler){TZ_FILL_NORMAL, .spread = (float)sqrt(2 / fans[f->variance_norm])};
    case BILINEAR:
        if (shape->rank != 4 || shape->dims[2] != shape->dims[3])
            (void)TZ_LAYER_INVALID(layer, "the bilinear filler needs square filters, not %s",
                                   TZ_SHAPE(shape));
        return (tz_filler){.kind = TZ_FILL_BILINEAR};
    default:
        return (tz_filler){TZ_FILL_CONSTANT, .center = f->value};
    }
}

// The `param` block of the layer's next blob, empty if it has none.
static tz_proto *next_spec(tz_caffe_layer *layer) {
    int passed = layer->next_spec++;
    TZ_PROTO_EACH (field, layer->message, "param", 6)
        if (passed-- == 0)
            return tz_proto_open(layer->message, field);
    return tz_proto_open(layer->message, NULL);
}

static tazza_status check_shared(tz_caffe_layer *layer, const tz_parameter *other,
                                 const tazza_shape *shape, bool permissive) {
    const tazza_shape *theirs = &other->weight->variable.tensor.shape;
    const bool as_large =
        tz_shape_check(shape) == TAZZA_OK && tz_shape_count(theirs) == tz_shape_count(shape);
    if (permissive ? as_large : tz_shape_equal(theirs, shape))
        return TAZZA_OK;
    return TZ_LAYER_INVALID(layer, "blob %d is %s, but it is shared with %s, which is %s%s",
                            layer->record->parameters.count, TZ_SHAPE(shape), other->name,
                            TZ_SHAPE(theirs),
                            as_large ? "; share_mode: PERMISSIVE allows that" : "");
}

// The same blob of the same layer in the net that this one shares its weights with, or NULL.
static const tz_parameter *counterpart(const tz_caffe_layer *layer) {
    const tz_net *other = layer->options->share_with;
    const int found = other ? tz_map_get(&other->layer_index, layer->record->name) : -1;
    const int index = layer->record->parameters.count;
    if (found < 0 || index >= other->layers.items[found].parameters.count)
        return NULL;
    return other->layers.items[found].parameters.items[index];
}

static tz_parameter *new_parameter(tz_caffe_layer *layer, const tazza_shape *shape,
                                   const tz_caffe_filler *filler) {
    tz_net *net = layer->net;
    const tz_parameter *other = counterpart(layer);
    const char *name = tz_arena_format(&net->arena, "%s[%d]", layer->record->name,
                                       layer->record->parameters.count);
    tz_parameter *parameter = NULL;
    if (tz_layer_adopt(layer, tz_net_add_parameter(net, name, shape, other ? other->weight : NULL,
                                                   &parameter)) != TAZZA_OK)
        return NULL;
    parameter->filler = tz_layer_resolve_filler(layer, filler, shape);
    return parameter;
}

// Any of the layers that share a blob may give a multiplier, as long as they agree.
static void take_multiplier(tz_caffe_layer *layer, tz_proto *spec, const char *name,
                            uint32_t number, float *multiplier, bool *given) {
    const tz_proto_field *field = tz_proto_one(spec, name, number);
    const float value = tz_field_float(spec, field, *multiplier);
    if (*given && value != *multiplier)
        (void)TZ_LAYER_INVALID(layer, "%s is %g here, but %g where the shared blob first appears",
                               name, value, *multiplier);
    *multiplier = value;
    *given |= field != NULL;
}

static tz_parameter *next_parameter(tz_caffe_layer *layer, const tazza_shape *shape,
                                    const tz_caffe_filler *filler) {
    static const char *const modes[] = {"STRICT", "PERMISSIVE", NULL};
    if (tz_layer_status(layer) != TAZZA_OK)
        return NULL;
    tz_net *net = layer->net;
    tz_proto *spec = next_spec(layer);
    const char *name = tz_proto_string(spec, "name", 1, "");
    const bool permissive = tz_proto_choice(spec, "share_mode", 2, modes, 0) == 1;
    const int shared = *name ? tz_map_get(layer->shared_parameters, name) : -1;
    tz_parameter *parameter =
        shared >= 0 ? net->parameters.items[shared] : new_parameter(layer, shape, filler);
    if (!parameter || check_shared(layer, parameter, shape, permissive) != TAZZA_OK)
        return NULL;
    if (shared < 0 && *name)
        tz_map_put(&net->arena, layer->shared_parameters, name, net->parameters.count - 1);
    take_multiplier(layer, spec, "lr_mult", 3, &parameter->rate_scale, &parameter->rate_given);
    take_multiplier(layer, spec, "decay_mult", 4, &parameter->decay_scale, &parameter->decay_given);
    TZ_PUSH(&net->arena, layer->record->parameters, parameter);
    TZ_PUSH(&net->arena, layer->record->shapes, *shape);
    return tz_layer_status(layer) == TAZZA_OK ? parameter : NULL;
}

tz_value *tz_layer_parameter(tz_caffe_layer *layer, const tazza_shape *shape,
                             const tz_caffe_filler *filler) {
    const tz_parameter *parameter = next_parameter(layer, shape, filler);
    if (!parameter || tz_shape_equal(shape, &parameter->value->declared.shape))
        return parameter ? parameter->value : NULL;
    const tz_reshape_attributes own_shape = {0, parameter->value->declared.shape.rank, *shape};
    return TZ_APPLY(layer->graph, &tz_op_reshape, &own_shape, parameter->value);
}

tz_value *tz_layer_statistic(tz_caffe_layer *layer, const tazza_shape *shape, float neutral) {
    tz_parameter *parameter = next_parameter(layer, shape, &(tz_caffe_filler){.type = CONSTANT});
    if (!parameter)
        return NULL;
    parameter->rate_scale = 0;
    parameter->rate_given = false;
    parameter->is_statistic = true;
    parameter->neutral = neutral;
    return parameter->value;
}
