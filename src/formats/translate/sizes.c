#include <math.h>

#include "formats/translate/translation.h"
#include "ops/shape.h"

static const tz_size *keep(tz_translation *t, tz_size size) {
    static const tz_size one = {TZ_SIZE_CONSTANT, 1, 1};
    const tz_size *kept = tz_arena_copy(&t->arena, &size, sizeof size);
    tz_adopt(t, tz_arena_status(&t->arena));
    return kept ? kept : &one;
}

const tz_size *tz_size_of(tz_translation *t, int64_t number) {
    return keep(t, (tz_size){TZ_SIZE_CONSTANT, number, 1});
}

const tz_size *tz_size_near(tz_translation *t, double number) {
    return tz_size_of(
        t, (int64_t)fmin(fmax(number, (double)-TZ_LARGEST_SIZE), (double)TZ_LARGEST_SIZE));
}

const tz_size *tz_dimension(tz_translation *t, tz_value *value, int axis) {
    if (!value || axis >= tz_rank_of(value))
        return tz_size_of(t, 1);
    const int64_t now = tz_shape_of(value)->dims[axis];
    return tz_follows(t, value) & TZ_FOLLOWS_SHAPES
               ? keep(t, (tz_size){TZ_SIZE_DIMENSION, now, 1, value, axis})
               : tz_size_of(t, now);
}

static bool is_constant(const tz_size *size, int64_t number) {
    return size->kind == TZ_SIZE_CONSTANT && size->now == number;
}

static bool is_idle(tz_size_kind kind, const tz_size *operand, const tz_size *other) {
    if (kind == TZ_SIZE_MOST)
        return other->kind == TZ_SIZE_DIMENSION && is_constant(operand, 1);
    return kind <= TZ_SIZE_QUOTIENT && is_constant(operand, kind >= TZ_SIZE_PRODUCT);
}

const tz_size *tz_size_do(tz_translation *t, tz_size_kind kind, const tz_size *a,
                          const tz_size *b) {
    const int64_t now = tz_size_apply(kind, a->now, b->now);
    if (a->kind == TZ_SIZE_CONSTANT && b->kind == TZ_SIZE_CONSTANT)
        return tz_size_of(t, now);
    if (is_idle(kind, b, a))
        return a;
    if (kind != TZ_SIZE_DIFFERENCE && kind != TZ_SIZE_QUOTIENT && is_idle(kind, a, b))
        return b;
    const tz_size *size =
        keep(t, (tz_size){kind, now, a->terms + b->terms + 1, .operands = {a, b}});
    return size->terms <= TZ_MOST_TERMS / TAZZA_MAX_RANK ? size : tz_size_of(t, tz_pin(t, size));
}

const tz_size *tz_span(tz_translation *t, tz_value *value, int first, int end) {
    tz_sizes sizes = tz_dimensions(t, value);
    sizes.count = (int)tz_min(sizes.count, end);
    return tz_product_of(t, &sizes, first);
}

const tz_size *tz_product_of(tz_translation *t, const tz_sizes *sizes, int first) {
    const tz_size *product = tz_size_of(t, 1);
    for (int i = first; i < sizes->count; i++)
        product = tz_size_do(t, TZ_SIZE_PRODUCT, product, sizes->items[i]);
    return product;
}

tz_sizes tz_dimensions(tz_translation *t, tz_value *value) {
    tz_sizes sizes = {0};
    for (int axis = 0; axis < tz_rank_of(value); axis++)
        tz_sizes_add(t, &sizes, tz_dimension(t, value, axis));
    return sizes;
}

void tz_sizes_add(tz_translation *t, tz_sizes *sizes, const tz_size *size) {
    if (sizes->count < TZ_LONGEST_SIZE_LIST)
        sizes->items[sizes->count++] = size;
    else
        tz_refuse(t, "a list of sizes is longer than the limit of %d", TZ_LONGEST_SIZE_LIST);
}

// NOLINTNEXTLINE(misc-no-recursion): a size has few terms
int64_t tz_pin(tz_translation *t, const tz_size *size) {
    t->net->is_pinned |= size->kind != TZ_SIZE_CONSTANT;
    t->net->pins_batch |= size->kind == TZ_SIZE_DIMENSION && !tz_is_side(size->value, size->axis);
    for (int i = 0; size->kind > TZ_SIZE_DIMENSION && i < 2; i++)
        tz_pin(t, size->operands[i]);
    return size->now;
}

bool tz_has_sizes(const tz_operand *operand) {
    return operand && (operand->sizes ||
                       (operand->stored && operand->kind != TZ_REAL &&
                        operand->stored->weight.state == TZ_LOADED && operand->shape.rank <= 1 &&
                        tz_shape_count(&operand->shape) <= TZ_LONGEST_SIZE_LIST));
}

tz_sizes tz_sizes_of(tz_translation *t, tz_operand *operand) {
    tz_sizes sizes = {0};
    if (!operand || operand->sizes)
        return operand ? *operand->sizes : sizes;
    const float *numbers = tz_has_sizes(operand) ? operand->stored->weight.variable.tensor.data
                                                 : tz_numbers_of(t, tz_value_of(t, operand));
    for (int64_t i = 0; numbers && tz_ok(t) && i < tz_shape_count(&operand->shape); i++)
        tz_sizes_add(t, &sizes, tz_size_near(t, numbers[i]));
    return sizes;
}

typedef struct program {
    tz_term terms[TZ_MOST_TERMS];
    tz_value *inputs[TZ_MOST_TERMS];
    int term_count, input_count;
} program;

// NOLINTNEXTLINE(misc-no-recursion): a size has few terms
static int add_term(program *p, const tz_size *size) {
    tz_term term = {size->kind, size->kind == TZ_SIZE_DIMENSION ? size->axis : size->now};
    if (size->kind == TZ_SIZE_DIMENSION) {
        while (term.operands[0] < p->input_count && p->inputs[term.operands[0]] != size->value)
            term.operands[0]++;
        p->inputs[term.operands[0]] = size->value;
        p->input_count += term.operands[0] == p->input_count;
    }
    for (int i = 0; size->kind > TZ_SIZE_DIMENSION && i < 2; i++)
        term.operands[i] = add_term(p, size->operands[i]);
    p->terms[p->term_count] = term;
    return p->term_count++;
}

static tz_value *sizes_node(tz_translation *t, const tz_size *const *items, int count,
                            bool is_shape) {
    if (count > TAZZA_MAX_RANK)
        return tz_refuse(t, "a tensor has %d axes, and the limit is %d", count, TAZZA_MAX_RANK);
    program p = {0};
    tz_sizes_attributes sizes = {.count = count, .is_shape = is_shape};
    for (int i = 0; i < count; i++)
        sizes.results[i] = add_term(&p, items[i]);
    if (p.input_count == 0) // a node needs an input
        p.inputs[p.input_count++] = t->anchor = t->anchor ? t->anchor : tz_scalar(t, 0);
    sizes.term_count = p.term_count;
    sizes.terms = tz_arena_copy(&t->net->arena, p.terms, (size_t)p.term_count * sizeof(tz_term));
    tz_adopt(t, tz_arena_status(&t->net->arena));
    return tz_output(tz_graph_add(t->graph, &(tz_node){.op = &tz_op_sizes,
                                                       .attributes = &sizes,
                                                       .inputs = p.inputs,
                                                       .input_count = p.input_count}),
                     0);
}

tz_value *tz_shape_value(tz_translation *t, const tz_sizes *sizes) {
    return sizes_node(t, sizes->items, sizes->count, true);
}

tz_value *tz_bounds_value(tz_translation *t, const tz_size *first, const tz_size *second) {
    return sizes_node(t, (const tz_size *[]){first, second}, 2, false);
}

tz_value *tz_size_numbers(tz_translation *t, const tz_sizes *sizes, int rank) {
    tz_value *parts[TZ_LONGEST_SIZE_LIST / TAZZA_MAX_RANK];
    float numbers[TZ_LONGEST_SIZE_LIST];
    bool constant = true;
    TZ_EACH (i, *sizes) {
        constant &= sizes->items[i]->kind == TZ_SIZE_CONSTANT;
        numbers[i] = (float)sizes->items[i]->now;
    }
    if (constant)
        return tz_constant(t, &(tazza_shape){rank, {sizes->count}}, numbers);
    tz_node joined = {.op = &tz_op_concat, .attributes = &(int){0}, .inputs = parts};
    for (int first = 0; first < sizes->count; first += TAZZA_MAX_RANK)
        parts[joined.input_count++] =
            TZ_DO(t, &tz_op_size_values, NULL,
                  sizes_node(t, sizes->items + first,
                             (int)tz_min(TAZZA_MAX_RANK, sizes->count - first), false));
    tz_value *all =
        joined.input_count == 1 ? parts[0] : tz_output(tz_graph_add(t->graph, &joined), 0);
    return rank ? all : TZ_DO(t, &tz_op_reshape, (&(tz_reshape_attributes){0, 1}), all);
}
