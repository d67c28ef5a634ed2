// Operators that cut, join and pick.
#include <math.h>

#include "formats/onnx/operators/operators.h"
#include "ops/gather.h"
#include "ops/shape.h"

static bool concat_sizes(tz_translation *t) {
    tz_sizes all = {0};
    TZ_EACH (i, t->operation->inputs) {
        tz_operand *part = tz_operand_at(t, i);
        if (part && (!tz_has_sizes(part) ||
                     all.count + tz_shape_count(&part->shape) > TZ_LONGEST_SIZE_LIST))
            return false;
        const tz_sizes own = tz_sizes_of(t, part);
        TZ_EACH (j, own)
            tz_sizes_add(t, &all, own.items[j]);
    }
    tz_give_sizes(t, 0, &all, 1);
    return true;
}

// The rows after a counted part move up to follow those that it really has.
static void close_the_gap(tz_translation *t, tz_value *joined, const tz_operand *first) {
    const tz_size *bound = tz_dimension(t, first->value, 0), *total = tz_dimension(t, joined, 0);
    tz_value *places = tz_iota(t, total), *count = first->rows.lengths;
    tz_value *gap = tz_subtract(t, tz_size_numbers(t, &(tz_sizes){1, {bound}}, 1), count);
    tz_value *all = tz_size_numbers(t, &(tz_sizes){1, {total}}, 1);
    places = tz_add(t, places, tz_multiply(t, tz_at_least(t, places, count), gap));
    places = tz_minimum(t, places, tz_linear(t, all, 1, -1));
    tz_give_counted(t, 0, tz_gather(t, joined, 0, places), tz_subtract(t, all, gap), 0);
    if (t->outputs[0])
        t->outputs[0]->fewest_rows = first->fewest_rows + total->now - bound->now;
}

void tz_onnx_concat(tz_translation *t) {
    if (tz_onnx_rank(t) == 1 && concat_sizes(t))
        return;
    tz_value **parts = TZ_NEW(&t->arena, tz_value *, t->operation->inputs.count);
    int count = 0, counted = 0;
    for (int i = 0; parts && i < t->operation->inputs.count; i++) {
        parts[count] = tz_input(t, i);
        counted += parts[count] && t->inputs[i]->rows.lengths;
        count += parts[count] != NULL;
    }
    const int axis = tz_onnx_axis(t, 0, tz_rank_of(count ? parts[0] : NULL));
    tz_value *joined = count ? tz_concat(t, parts, count, axis) : NULL;
    t->keeps_rows = axis > 0 && counted == count;
    if (axis == 0 && counted == 1 && t->inputs[0]->rows.lengths &&
        t->inputs[0]->rows.time_axis == 0)
        close_the_gap(t, joined, t->inputs[0]);
    else
        tz_give(t, 0, joined);
}

static int step_at(tz_translation *t, const tz_sizes *steps, int index) {
    return index < steps->count
               ? (int)tz_min(tz_max(tz_pin(t, steps->items[index]), -INT32_MAX), INT32_MAX)
               : 1;
}

static void slice_sizes(tz_translation *t, int64_t start, int64_t end, int step) {
    const tz_sizes all = tz_sizes_of(t, t->inputs[0]);
    const tz_range places = tz_stride_bounds(start, end, step, all.count);
    tz_sizes sizes = {0};
    for (int64_t i = places.begin; all.count && (step > 0 ? i < places.end : i > places.end);
         i += step)
        tz_sizes_add(t, &sizes, all.items[i]);
    tz_give_sizes(t, 0, &sizes, 1);
}

static bool starts_at_zero(const tz_sizes *starts, int step) {
    return starts->count == 1 && starts->items[0]->kind == TZ_SIZE_CONSTANT &&
           starts->items[0]->now == 0 && step == 1;
}

static void keep_first_rows(tz_translation *t, const tz_operand *x, int64_t most) {
    tz_value *kept = tz_cut(t, x->value, x->rows.time_axis, 0, most);
    t->handled_rows = true;
    if (most <= x->fewest_rows)
        tz_give(t, 0, kept);
    else
        tz_give_counted(t, 0, kept, tz_clip(t, x->rows.lengths, 0, (float)most), x->rows.time_axis);
}

// Tensors cannot be empty, but Concat can pass over a part that would be.
static bool gives_nothing(tz_translation *t, int index, tz_value *x, int axis, const tz_size *start,
                          const tz_size *end, int step) {
    const tz_range places =
        tz_stride_bounds(start->now, end->now, step, tz_shape_of(x)->dims[axis]);
    if (!x || (step > 0 ? places.begin < places.end : places.begin > places.end))
        return false;
    t->net->is_pinned = t->net->pins_batch = true;
    tz_operand nothing = {*tz_shape_of(x), t->kind};
    nothing.shape.dims[axis] = 0;
    tz_give_operand(t, index, tz_arena_copy(&t->arena, &nothing, sizeof nothing));
    return true;
}

void tz_onnx_slice(tz_translation *t) {
    const tz_sizes starts = tz_onnx_list(t, "starts", 1), axes = tz_onnx_list(t, "axes", 3),
                   steps = tz_sizes_of(t, tz_operand_at(t, 4));
    const tz_operand *operand = t->inputs[0], *limit = tz_operand_at(t, 2);
    const int first_axis = tz_axis(t, axes.count ? tz_pin(t, axes.items[0]) : 0, tz_onnx_rank(t));
    const bool keeps_front = starts_at_zero(&starts, step_at(t, &steps, 0));
    if (keeps_front && limit && limit->value && !operand->rows.lengths &&
        tz_follows(t, limit->value) & TZ_FOLLOWS_DATA) {
        tz_value *x = tz_input(t, 0),
                 *size = tz_size_numbers(t, &(tz_sizes){1, {tz_dimension(t, x, first_axis)}}, 1);
        tz_give_counted(t, 0, x, tz_minimum(t, tz_clip(t, limit->value, 0, INFINITY), size),
                        first_axis);
        return;
    }
    const tz_sizes ends = tz_onnx_list(t, "ends", 2);
    if (ends.count != starts.count || (axes.count && axes.count != starts.count))
        tz_refuse(t, "there are %d starts, %d ends and %d axes", starts.count, ends.count,
                  axes.count);
    if (!tz_ok(t))
        return;
    if (tz_has_sizes(operand) && starts.count == 1 && step_at(t, &steps, 0) != 0) {
        slice_sizes(t, tz_pin(t, starts.items[0]), tz_pin(t, ends.items[0]), step_at(t, &steps, 0));
    } else if (keeps_front && operand->rows.lengths && operand->rows.time_axis == first_axis &&
               ends.items[0]->now > 0) {
        keep_first_rows(t, operand, tz_pin(t, ends.items[0]));
    } else {
        tz_value *x = tz_input(t, 0);
        t->keeps_rows = true;
        TZ_EACH (i, starts) {
            const int axis = tz_axis(t, axes.count ? tz_pin(t, axes.items[i]) : i, tz_onnx_rank(t));
            t->keeps_rows &= axis != operand->rows.time_axis;
            if (starts.count == 1 &&
                gives_nothing(t, 0, x, axis, starts.items[i], ends.items[i], step_at(t, &steps, i)))
                return;
            x = tz_slice(t, x, axis, starts.items[i], ends.items[i], step_at(t, &steps, i));
        }
        tz_give(t, 0, x);
    }
}

void tz_onnx_split(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_onnx_axis(t, 0, tz_rank_of(x)), parts = t->operation->outputs.count;
    const tz_sizes sizes = tz_onnx_list(t, "split", 1);
    const tz_size *whole = tz_dimension(t, x, axis), *start = tz_size_of(t, 0);
    const tz_size *even =
        tz_size_do(t, TZ_SIZE_QUOTIENT, tz_size_do(t, TZ_SIZE_SUM, whole, tz_size_of(t, parts - 1)),
                   tz_size_of(t, parts));
    if (sizes.count && sizes.count != parts)
        tz_refuse(t, "there are %d sizes for %d outputs", sizes.count, parts);
    t->keeps_rows = axis > 0;
    for (int i = 0; i < parts && tz_ok(t); i++) {
        const tz_size *end = sizes.count
                                 ? tz_size_do(t, TZ_SIZE_SUM, start, sizes.items[i])
                                 : tz_size_do(t, TZ_SIZE_PRODUCT, even, tz_size_of(t, i + 1));
        if (!gives_nothing(t, i, x, axis, start, end, 1))
            tz_give(t, i, tz_slice(t, x, axis, start, end, 1));
        start = end;
    }
    if (sizes.count && start->now != whole->now)
        tz_refuse(t, "the sizes do not add up to axis %d of %s", axis, TZ_SHAPE(tz_shape_of(x)));
}

void tz_onnx_pad(tz_translation *t) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    const tz_sizes pads = tz_onnx_list(t, "pads", 1), axes = tz_sizes_of(t, tz_operand_at(t, 3));
    tz_pad_attributes how = {.mode = (tz_pad_mode)tz_choice_setting(t, "mode", modes, 0),
                             (float)tz_number_input(t, 2, tz_number_setting(t, "value", 0))};
    const int count = axes.count ? axes.count : tz_onnx_rank(t);
    tz_value *x = tz_input(t, 0);
    if (pads.count != 2 * count)
        tz_refuse(t, "there are %d pads for %d axes", pads.count, count);
    for (int i = 0; i < count && tz_ok(t); i++) {
        how.axis = axes.count ? tz_axis(t, tz_pin(t, axes.items[i]), tz_onnx_rank(t)) : i;
        x = tz_pad(t, x, how, pads.items[i], pads.items[count + i]);
    }
    tz_give(t, 0, x);
}

void tz_onnx_gather(tz_translation *t) {
    const int axis = tz_onnx_axis(t, 0, tz_onnx_rank(t));
    if (tz_has_sizes(t->inputs[0]) && tz_has_sizes(t->inputs[1])) {
        const tz_sizes all = tz_sizes_of(t, t->inputs[0]);
        tz_sizes picked = tz_sizes_of(t, t->inputs[1]);
        TZ_EACH (i, picked)
            picked.items[i] = all.items[tz_axis(t, tz_pin(t, picked.items[i]), all.count)];
        tz_give_sizes(t, 0, &picked, t->inputs[1]->shape.rank);
        return;
    }
    tz_value *x = tz_input(t, 0);
    t->keeps_rows = !t->inputs[0]->rows.lengths || axis > t->inputs[0]->rows.time_axis;
    tz_give(t, 0, tz_gather(t, x, axis, tz_input(t, 1)));
}

void tz_onnx_gather_elements(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_give(t, 0, tz_gather_elements(t, x, tz_onnx_axis(t, 0, tz_rank_of(x)), tz_input(t, 1)));
}

void tz_onnx_scatter_elements(tz_translation *t) {
    static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};
    const tz_scatter_attributes scatter = {
        {tz_onnx_axis(t, 0, tz_onnx_rank(t)), true},
        (tz_scattering)tz_choice_setting(t, "reduction", reductions, TZ_REPLACE)};
    tz_value *table = tz_input(t, 0), *indices = tz_input(t, 1);
    tz_give(t, 0, TZ_DO(t, &tz_op_scatter_elements, &scatter, table, indices, tz_input(t, 2)));
}

// The axes that are indexed become one, and the batch's axes count as indexed by their own places.
void tz_onnx_gather_nd(tz_translation *t) {
    enum { EXACT_IN_FLOATS = 1 << 24 };
    tz_value *x = tz_input(t, 0), *indices = tz_input(t, 1), *flat = NULL;
    const int batch_axes = tz_int_setting(t, "batch_dims", 0, 0),
              last = tz_axis(t, -1, tz_rank_of(indices));
    const int64_t indexed = batch_axes + tz_shape_of(indices)->dims[last];
    if (batch_axes > last || indexed > tz_rank_of(x))
        tz_refuse(t, "the indices %s do not fit %s", TZ_SHAPE(tz_shape_of(indices)),
                  TZ_SHAPE(tz_shape_of(x)));
    else if (tz_shape_span(tz_shape_of(x), 0, (int)indexed) > EXACT_IN_FLOATS)
        tz_unsupported(t, "GatherND is supported over at most %d places", EXACT_IN_FLOATS);
    for (int axis = 0; axis < indexed && tz_ok(t); axis++) {
        tz_value *size = tz_size_numbers(t, &(tz_sizes){1, {tz_dimension(t, x, axis)}}, 0),
                 *place = NULL;
        if (axis < batch_axes) {
            place = TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, last - 1 - axis}),
                          tz_iota(t, tz_dimension(t, x, axis)));
        } else {
            place = tz_gather(t, indices, last, tz_scalar(t, (float)(axis - batch_axes)));
            place = tz_gather(t, tz_iota(t, tz_dimension(t, x, axis)), 0, place); // which checks it
        }
        flat = axis ? tz_add(t, place, tz_multiply(t, flat, size)) : place;
    }
    t->keeps_rows = !t->inputs[0]->rows.lengths;
    if (tz_ok(t))
        tz_give(t, 0, tz_gather(t, tz_flattened(t->graph, x, 0, (int)indexed), 0, flat));
}

void tz_onnx_trilu(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    const int axis = tz_axis(t, -2, tz_rank_of(x));
    tz_value *rows = tz_unsqueeze(t, tz_iota(t, tz_dimension(t, x, axis)), 1);
    rows = tz_operand_at(t, 1) ? tz_add(t, rows, tz_input(t, 1)) : rows;
    tz_value *columns = tz_iota(t, tz_dimension(t, x, axis + 1));
    tz_value *dropped =
        (tz_flag_setting(t, "upper", true) ? tz_less : tz_greater)(t, columns, rows);
    tz_give(t, 0, tz_where(t, dropped, tz_scalar(t, 0), x));
}

void tz_onnx_one_hot(tz_translation *t) {
    const int rank = tz_onnx_rank(t) + 1, axis = tz_onnx_axis(t, -1, rank);
    const double depth = tz_number_input(t, 1, 1);
    tz_value *indices = tz_unsqueeze(t, tz_truncate(t, tz_input(t, 0)), axis),
             *values = tz_input(t, 2);
    indices =
        tz_add(t, indices, tz_linear(t, tz_less(t, indices, tz_scalar(t, 0)), (float)depth, 0));
    tz_value *classes = TZ_DO(t, &tz_op_unsqueeze, ((int[]){0, rank - 1 - axis}),
                              tz_iota(t, tz_size_near(t, depth)));
    tz_value *hot = tz_equal(t, indices, classes), *on = tz_cut(t, values, 0, 1, 2);
    t->kind = t->inputs[2]->kind;
    tz_give(t, 0, tz_where(t, hot, on, tz_cut(t, values, 0, 0, 1)));
}
