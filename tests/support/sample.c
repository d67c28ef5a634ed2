#include <math.h>

#include "ops/pool.h"
#include "support/cases.h"

const test_case *case_at(int index) {
    const test_case *const lists[] = {image_cases, layer_cases, sequence_cases, tensor_cases};
    for (int i = 0; i < TZ_COUNT(lists); i++)
        for (const test_case *c = lists[i]; c->name; c++)
            if (index-- == 0)
                return c;
    return NULL;
}

void sample_free(sample *s) {
    for (int i = 0; i < MOST_OPERANDS; i++)
        tz_variable_release(&s->variables[i]);
    tz_graph_free(&s->graph);
}

float *data_of(const sample *s, const tz_value *value) {
    TZ_EACH (i, s->graph.inputs)
        if (s->graph.inputs.items[i] == value)
            return s->inputs[i].data;
    return value->variable->tensor.data;
}

tz_value *add_constant(sample *s, tz_tensor tensor) {
    tensor.data = tz_arena_alloc(&s->graph.arena, 1, (size_t)tz_bytes_of(&tensor));
    s->inputs[s->graph.inputs.count] = tensor;
    return tz_graph_input(&s->graph, "input", &tensor);
}

static tz_value *randomise(sample *s, tz_value *value) {
    OK(tz_graph_status(&s->graph));
    float *data = data_of(s, value);
    for (int64_t i = 0; i < tz_count(&value->declared); i++)
        data[i] = roll_normal(&s->dice);
    TZ_PUSH(&s->graph.arena, s->sources, value);
    return value;
}

tz_value *add_input(sample *s, tazza_shape shape) {
    return randomise(s, add_constant(s, (tz_tensor){.shape = shape}));
}

tz_value *add_variable(sample *s, tazza_shape shape) {
    tz_variable *variable = &s->variables[s->graph.variables.count];
    OK(tz_variable_init(variable, &shape));
    return randomise(s, tz_graph_variable(&s->graph, variable));
}

tz_value *add_weights(sample *s, tazza_shape shape) {
    return FLIP() ? add_variable(s, shape) : add_input(s, shape);
}

tz_value *add_spaced_input(sample *s, tazza_shape shape, float offset) {
    tz_value *value = add_input(s, shape);
    float *data = data_of(s, value);
    const int count = (int)tz_shape_count(&shape), middle = count / 2;
    for (int i = 0; i < count; i++) {
        const int other = ROLL(0, i);
        data[i] = data[other];
        data[other] = 0.1F * ((float)(i - middle) + offset);
    }
    return value;
}

int some_channels(sample *s) {
    return s->small ? ROLL(1, 4) : FLIP() ? ROLL(1, 20) : FLIP() ? 16 * ROLL(1, 5) : ROLL(21, 90);
}

tazza_shape some_shape(sample *s, int lowest_rank, int highest_rank) {
    tazza_shape shape = {.rank = ROLL(lowest_rank, highest_rank)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 1 ? some_channels(s)
                                     : ROLL(1, s->small         ? 4
                                               : shape.rank > 2 ? 11
                                                                : 300);
    return shape;
}

tz_value *either_layout(sample *s, tz_value *x) {
    const tz_pool_attributes identity = {.kernel = {1, 1}, .stride = {1, 1}};
    return x->declared.shape.rank == 4 && FLIP() ? APPLY(&tz_op_average_pool, &identity, x) : x;
}

tz_value *some_tensor(sample *s, int lowest_rank) {
    return either_layout(s, add_input(s, some_shape(s, lowest_rank, 4)));
}

tz_value *whole_numbers(sample *s, tazza_shape shape, int lowest, int highest) {
    tz_value *value = add_constant(s, (tz_tensor){.shape = shape});
    for (int64_t i = 0; i < tz_shape_count(&shape); i++)
        data_of(s, value)[i] = (float)ROLL(lowest, highest);
    return value;
}

tz_value *positive_input(sample *s, tazza_shape shape) {
    tz_value *value = add_input(s, shape);
    for (int64_t i = 0; i < tz_shape_count(&shape); i++)
        data_of(s, value)[i] = 1 + fabsf(data_of(s, value)[i]);
    return value;
}

tz_value *spaced_tensor(sample *s, int lowest_rank) {
    return either_layout(s, add_spaced_input(s, some_shape(s, lowest_rank, 4), 0.5F));
}
