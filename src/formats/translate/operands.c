#include <string.h>

#include "formats/translate/translation.h"
#include "ops/arithmetic.h"
#include "ops/shape.h"

const tazza_shape *tz_shape_of(const tz_value *value) {
    static const tazza_shape scalar = {0, {1, 1, 1, 1, 1, 1, 1, 1}};
    return value ? &value->declared.shape : &scalar;
}

tz_operand *tz_operand_at(const tz_translation *t, int index) {
    tz_operand *operand = index < t->operation->inputs.count ? t->inputs[index] : NULL;
    return operand && !operand->blocked && tz_shape_count(&operand->shape) > 0 ? operand : NULL;
}

static tz_operand *new_operand(tz_translation *t, tz_operand contents) {
    tz_operand *operand = tz_arena_copy(&t->arena, &contents, sizeof contents);
    tz_adopt(t, tz_arena_status(&t->arena));
    return operand;
}

tz_operand *tz_stored_operand(tz_translation *t, tz_stored *stored) {
    return new_operand(
        t, (tz_operand){stored->weight.variable.tensor.shape, stored->kind, .stored = stored});
}

static tz_parameter *add_parameter(tz_translation *t, const char *name, const tazza_shape *shape,
                                   tz_weight *shared) {
    tz_parameter *parameter = NULL;
    return tz_ok(t) && tz_adopt(t, tz_net_add_parameter(t->net, name, shape, shared, &parameter))
               ? parameter
               : NULL;
}

static void make_constant(tz_translation *t, tz_parameter *parameter) {
    parameter->rate_scale = parameter->decay_scale = 0;
    parameter->is_statistic = true;
    tz_follows(t, parameter->value);
    if (tz_ok(t) && parameter->weight->state == TZ_LOADED)
        t->knowledge.items[parameter->value->id] =
            (tz_knowledge){0, parameter->weight->variable.tensor.data};
}

tz_value *tz_constant(tz_translation *t, const tazza_shape *shape, const float *numbers) {
    tz_parameter *parameter = add_parameter(t, "(constant)", shape, NULL);
    if (!parameter)
        return NULL;
    memcpy(parameter->weight->variable.tensor.data, numbers,
           (size_t)tz_bytes_of(&parameter->weight->variable.tensor));
    parameter->weight->state = TZ_LOADED;
    make_constant(t, parameter);
    return parameter->value;
}

tz_value *tz_scalar(tz_translation *t, float number) {
    return tz_constant(t, &(tazza_shape){0}, &number);
}

static tz_value *stored_value(tz_translation *t, tz_stored *stored) {
    const tazza_shape *shape = &stored->weight.variable.tensor.shape;
    tz_parameter *parameter =
        add_parameter(t, *stored->name ? stored->name : "(constant)", shape, &stored->weight);
    if (!parameter)
        return NULL;
    parameter->filler = stored->filler;
    parameter->rate_scale = stored->rate_scale;
    parameter->decay_scale = stored->decay_scale;
    if (stored->kind != TZ_REAL || stored->rate_scale == 0)
        make_constant(t, parameter);
    if (t->layer && stored->kind == TZ_REAL && *stored->name && shape->rank > 0) {
        TZ_PUSH(&t->net->arena, t->layer->parameters, parameter);
        TZ_PUSH(&t->net->arena, t->layer->shapes, *shape);
    }
    return parameter->value;
}

tz_value *tz_value_of(tz_translation *t, tz_operand *operand) {
    if (!operand || !tz_ok(t))
        return NULL;
    if (operand->open) {
        t->waits = true;
        return tz_refuse(t, "nothing gives the shape of '%s'", operand->open);
    }
    if (!operand->value)
        operand->value = operand->stored ? stored_value(t, operand->stored)
                                         : tz_size_numbers(t, operand->sizes, operand->shape.rank);
    return operand->value;
}

static tazza_shape without_ones(const tazza_shape *shape) {
    tazza_shape kept = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            kept.dims[kept.rank++] = shape->dims[axis];
    return kept;
}

static void invent(tz_translation *t, tz_operand *operand, const tazza_shape *shape,
                   tz_filler filler) {
    tz_stored *stored = tz_definition_find(t->definition, operand->open);
    if (!tz_adopt(t, tz_shape_check(shape)))
        return;
    if ((!stored || !tz_shape_equal(&stored->weight.variable.tensor.shape, shape)) &&
        !tz_adopt(t, tz_definition_store(t->definition, operand->open, shape, &stored)))
        return;
    stored->is_invented = true;
    stored->filler = filler;
    *operand = (tz_operand){*shape, .stored = stored};
}

tz_value *tz_weight_input(tz_translation *t, int index, const tazza_shape *shape,
                          tz_filler filler) {
    tz_operand *operand = tz_operand_at(t, index);
    if (operand && operand->open && tz_ok(t))
        invent(t, operand, shape, filler);
    if (operand && operand->stored && operand->stored->weight.state == TZ_UNSET)
        operand->stored->filler = filler;
    tz_value *value = tz_value_of(t, operand);
    if (!value || tz_shape_equal(tz_shape_of(value), shape))
        return value;
    const tazza_shape has = without_ones(tz_shape_of(value)), needs = without_ones(shape);
    if (!tz_shape_equal(&has, &needs))
        return tz_refuse(t, "'%s' is %s, where %s is needed", t->operation->inputs.items[index],
                         TZ_SHAPE(tz_shape_of(value)), TZ_SHAPE(shape));
    return TZ_DO(t, &tz_op_reshape, (&(tz_reshape_attributes){0, tz_rank_of(value), *shape}),
                 value);
}

tz_value *tz_statistic_input(tz_translation *t, int index, const tazza_shape *shape,
                             float neutral) {
    tz_value *value = tz_weight_input(t, index, shape, (tz_filler){.center = neutral});
    for (int i = t->net->parameters.count - 1; value && i >= 0; i--) {
        tz_parameter *parameter = t->net->parameters.items[i];
        if (parameter->value == tz_viewed(value)) {
            parameter->rate_scale = parameter->decay_scale = 0;
            parameter->is_statistic = true;
            break;
        }
    }
    return value;
}

static tz_value *add_input(tz_translation *t, const char *name, const tz_tensor *declared,
                           tz_net_input about) {
    tz_value *value = tz_graph_input(t->graph, name, declared);
    if (value)
        TZ_PUSH(&t->net->arena, t->net->inputs, about);
    return tz_adopt(t, tz_arena_status(&t->net->arena)) ? value : NULL;
}

tz_value *tz_label_input(tz_translation *t, int index, const tazza_shape *shape,
                         tz_net_input about) {
    tz_operand *operand = tz_operand_at(t, index);
    if (operand && operand->open && tz_ok(t)) {
        const tz_given *given = tz_given_for(t->request->given, operand->open);
        shape = given ? &given->tensor.shape : shape;
        tz_value *value = add_input(t, operand->open, &(tz_tensor){.shape = *shape}, about);
        if (value)
            *operand = (tz_operand){*shape, .value = value};
    }
    tz_value *value = tz_value_of(t, operand);
    if (about.valid.end)
        tz_limit_input(t, value, about.valid);
    return value;
}

tz_value *tz_random_key_input(tz_translation *t) {
    TZ_EACH (i, t->net->inputs)
        if (t->net->inputs.items[i].role == TZ_RANDOM_KEY)
            return t->graph->inputs.items[i];
    return add_input(t, "(random key)", &(tz_tensor){TZ_I64}, (tz_net_input){TZ_RANDOM_KEY});
}

void tz_limit_input(tz_translation *t, const tz_value *value, tz_range whole_numbers) {
    if (value)
        tz_net_limit_input(t->net, value, whole_numbers);
}

void tz_add_loss(tz_translation *t, tz_value *scalar) {
    tz_value *sum = tz_add_to(t->graph, t->net->loss, scalar);
    t->net->loss = tz_ok(t) ? sum : t->net->loss;
}

bool tz_wants(const tz_translation *t, int index) {
    return index < t->operation->outputs.count && *t->operation->outputs.items[index];
}

void tz_give_operand(tz_translation *t, int index, tz_operand *operand) {
    if (tz_wants(t, index))
        t->outputs[index] = operand;
}

void tz_give(tz_translation *t, int index, tz_value *value) {
    if (value)
        tz_give_operand(t, index,
                        new_operand(t, (tz_operand){*tz_shape_of(value), t->kind, value}));
}

void tz_give_counted(tz_translation *t, int index, tz_value *value, tz_value *count, int axis) {
    t->handled_rows = true;
    if (value && tz_shape_span(tz_shape_of(value), 0, axis) != 1)
        tz_unsupported(t,
                       "the length of axis %d of %s depends on the data, which only the first axis "
                       "above 1 may",
                       axis, TZ_SHAPE(tz_shape_of(value)));
    if (value && count)
        tz_give_operand(t, index,
                        new_operand(t, (tz_operand){*tz_shape_of(value), t->kind, value,
                                                    .rows = {tz_flattened(t->graph, count, 0,
                                                                          tz_rank_of(count)),
                                                             axis, TZ_NO_AXIS}}));
}

void tz_give_sizes(tz_translation *t, int index, const tz_sizes *sizes, int rank) {
    const tz_sizes *kept = tz_arena_copy(&t->arena, sizes, sizeof *sizes);
    tz_give_operand(t, index,
                    new_operand(t, (tz_operand){{rank, {sizes->count}},
                                                t->kind == TZ_TRUTH ? TZ_TRUTH : TZ_WHOLE,
                                                .sizes = kept}));
}
