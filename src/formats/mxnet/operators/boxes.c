// Detection. Boxes are the last axis of a tensor, and results keep their inputs' number of rows.
#include <float.h>
#include <math.h>

#include "formats/mxnet/operators/operators.h"
#include "ops/gather.h"
#include "ops/match.h"
#include "ops/shape.h"
#include "ops/suppress.h"
#include "ops/unary.h"

enum { CORNERS, CENTRE }; // the second is a centre and a size
static const char *const FORMATS[] = {"corner", "center", NULL};

static tz_value *columns(tz_translation *t, tz_value *rows, int64_t first, int64_t count) {
    return tz_cut(t, rows, 2, first, first + count);
}

static tz_value *joined(tz_translation *t, tz_value *left, tz_value *right) {
    return tz_concat(t, (tz_value *[]){left, right}, 2, 2);
}

static tz_value *converted(tz_translation *t, tz_value *boxes, int from, int to) {
    if (from == to)
        return boxes;
    tz_value *first = columns(t, boxes, 0, 2), *second = columns(t, boxes, 2, 2);
    second = to == CORNERS ? tz_linear(t, second, 0.5F, 0) : second;
    tz_value *sum = tz_add(t, first, second);
    return to == CORNERS ? joined(t, tz_subtract(t, first, second), sum)
                         : joined(t, tz_linear(t, sum, 0.5F, 0), tz_subtract(t, second, first));
}

// The offsets move the anchors' centres by shares of their sizes, and scale those by exponentials.
static tz_value *decoded(tz_translation *t, tz_value *offsets, tz_value *anchors,
                         const float *gains, float most_growth) {
    offsets = tz_multiply(t, offsets, tz_constant(t, &(tazza_shape){1, {4}}, gains));
    tz_value *sizes = columns(t, anchors, 2, 2), *growth = columns(t, offsets, 2, 2);
    tz_value *centres = tz_multiply(t, columns(t, offsets, 0, 2), sizes);
    centres = tz_add(t, centres, columns(t, anchors, 0, 2));
    growth = most_growth > 0 ? tz_clip(t, growth, -INFINITY, most_growth) : growth;
    sizes = tz_multiply(t, TZ_DO(t, &tz_op_exp, NULL, growth), sizes);
    return converted(t, joined(t, centres, sizes), CENTRE, CORNERS);
}

void tz_mxnet_box_decode(tz_translation *t) {
    const float gains[] = {tz_float_setting(t, "std0", 1), tz_float_setting(t, "std1", 1),
                           tz_float_setting(t, "std2", 1), tz_float_setting(t, "std3", 1)};
    tz_value *offsets = tz_mxnet_input(t, 0, 3), *anchors = tz_mxnet_input(t, 1, 3);
    anchors = converted(t, anchors, tz_choice_setting(t, "format", FORMATS, CENTRE), CENTRE);
    tz_give(t, 0,
            TZ_DO(t, &tz_op_stop_gradient, NULL,
                  decoded(t, offsets, anchors, gains, tz_float_setting(t, "clip", -1))));
}

// Boxes in order of merit, N x K x 4. The other values are N x K x 1.
typedef struct contest {
    tz_value *boxes, *valid;
    tz_value *classes;   // NULL if all boxes compete
    int64_t class_count; // 0 if it is not known
    float overlap;
} contest;

// Gives the scores N x groups x K. Each class is a group of its own if there is room. Otherwise
// those that share one are moved apart, at the cost of a few bits of their coordinates.
static tz_value *grouped_scores(tz_translation *t, contest *c) {
    enum { USUAL_CLASSES = 128, MOST_SCORES = 1 << 22 };
    const tz_size *boxes = tz_dimension(t, c->boxes, 1);
    tz_value *scores =
        tz_subtract(t, tz_mxnet_number(t, boxes), tz_mxnet_positions(t, boxes, 1, 3));
    scores = tz_multiply(t, c->valid, scores);
    if (!c->classes)
        return tz_move_axis(t, scores, 2, 1);
    const int64_t groups = tz_min(c->class_count ? c->class_count : USUAL_CLASSES,
                                  tz_max(MOST_SCORES / tz_span(t, c->boxes, 0, 2)->now, 1));
    tz_value *turns =
        TZ_DO(t, &tz_op_floor, NULL, tz_divide(t, c->classes, tz_scalar(t, (float)groups)));
    if (groups != c->class_count) {
        tz_value *sizes =
            tz_where(t, c->valid, TZ_DO(t, &tz_op_abs, NULL, c->boxes), tz_scalar(t, 0));
        tz_value *reach = tz_reduce(t, sizes, TZ_MAXIMUM_OF, tz_axes_between(1, 3), true);
        reach = tz_clip(t, tz_linear(t, reach, 2, 0), 0, sqrtf(FLT_MAX));
        c->boxes = tz_add(t, c->boxes, tz_multiply(t, turns, reach));
    }
    tz_value *own = tz_add(t, c->classes, tz_linear(t, turns, (float)-groups, 0));
    tz_value *member =
        tz_equal(t, tz_move_axis(t, own, 2, 1), tz_mxnet_positions(t, tz_size_of(t, groups), 1, 3));
    return tz_multiply(t, member, tz_move_axis(t, scores, 2, 1));
}

// 1 for each box that no better one suppresses, and 0 for the others.
static tz_value *survivors(tz_translation *t, contest c) {
    tz_value *starts = columns(t, c.boxes, 0, 2); // a box that is inside out overlaps nothing
    c.boxes = joined(t, starts, tz_maximum(t, columns(t, c.boxes, 2, 2), starts));
    tz_value *scores = grouped_scores(t, &c);
    tz_value *rows = TZ_DO(t, &tz_op_suppress, (&(tz_suppress_attributes){c.overlap, 0.5F, -1}),
                           c.boxes, scores);
    const tz_size *all = tz_span(t, c.boxes, 0, 2);
    if (all->now >= 1 << FLT_MANT_DIG)
        tz_unsupported(t, "suppression is not supported among %g boxes", (double)all->now);
    rows = tz_slice(t, rows, 0, tz_size_of(t, 0), all, 1);
    tz_value *places = tz_multiply(t, tz_mxnet_select(t, rows, 1, 0),
                                   tz_mxnet_number(t, tz_dimension(t, c.boxes, 1)));
    // The rows that are padding mark a spare flag at the end.
    places = tz_clip(t, tz_add(t, places, tz_mxnet_select(t, rows, 1, 2)), -1, INFINITY);
    tz_value *flags =
        tz_filled(t, &(tz_sizes){1, {tz_size_do(t, TZ_SIZE_SUM, all, tz_size_of(t, 1))}}, 0);
    flags = TZ_DO(t, &tz_op_scatter_elements, (&(tz_scatter_attributes){{0, true}}), flags, places,
                  tz_filled(t, &(tz_sizes){1, {all}}, 1));
    return TZ_DO(t, &tz_op_reshape_like, NULL, tz_cut(t, flags, 0, 0, -1), c.valid);
}

static tz_value *order_by(tz_translation *t, tz_value *keys, int most) {
    return tz_largest(t, keys, 1, most < 0 ? INT32_MAX : most).indices;
}

static tz_value *rows_or_none(tz_translation *t, tz_value *kept, tz_value *rows) {
    return tz_where(t, kept, rows, tz_scalar(t, -1));
}

// To as many rows as `like` has.
static tz_value *padded(tz_translation *t, tz_value *rows, tz_value *like, float value) {
    return tz_pad(
        t, rows, (tz_pad_attributes){1, .value = value}, tz_size_of(t, 0),
        tz_size_do(t, TZ_SIZE_DIFFERENCE, tz_dimension(t, like, 1), tz_dimension(t, rows, 1)));
}

static tz_value *field(tz_translation *t, tz_value *rows, const char *name, int fallback,
                       int count) {
    const int first = tz_int_setting(t, name, fallback, 0);
    if (rows && first > tz_shape_of(rows)->dims[2] - count)
        return tz_refuse(t, "'%s' of %d does not fit rows of %d", name, first,
                         (int)tz_shape_of(rows)->dims[2]);
    return columns(t, rows, first, count);
}

static tz_value *validity(tz_translation *t, tz_value *rows, bool has_classes) {
    tz_value *valid = tz_greater(t, field(t, rows, "score_index", 1, 1),
                                 tz_scalar(t, tz_float_setting(t, "valid_thresh", 0)));
    if (!has_classes)
        return valid;
    tz_value *background = tz_scalar(t, tz_float_setting(t, "background_id", -1));
    return tz_multiply(t, valid, tz_unequal(t, field(t, rows, "id_index", 0, 1), background));
}

// The rows with other coordinates.
static tz_value *with_boxes(tz_translation *t, tz_value *rows, tz_value *boxes) {
    const int64_t first = tz_int_setting(t, "coord_start", 2, 0),
                  width = tz_shape_of(rows)->dims[2];
    boxes = first > 0 ? joined(t, columns(t, rows, 0, first), boxes) : boxes;
    return first + 4 < width ? joined(t, boxes, columns(t, rows, first + 4, width)) : boxes;
}

// The survivors come first, by falling score.
void tz_mxnet_box_nms(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, -2);
    const int most = tz_int_setting(t, "topk", -1, INT32_MIN);
    const int from = tz_choice_setting(t, "in_format", FORMATS, CORNERS),
              to = tz_choice_setting(t, "out_format", FORMATS, CORNERS);
    const bool has_classes = tz_int_setting(t, "id_index", -1, INT32_MIN) >= 0;
    if (!tz_ok(t) || most == 0) {
        tz_give(t, 0, x);
        return;
    }
    tz_value *all = tz_flattened(t->graph, x, 0, tz_rank_of(x) - 2),
             *valid = validity(t, all, has_classes);
    tz_value *keys =
        tz_where(t, valid, field(t, all, "score_index", 1, 1), tz_scalar(t, -INFINITY));
    tz_value *rows = tz_mxnet_gather_along(t, all, 1, order_by(t, keys, most));
    tz_value *boxes = field(t, rows, "coord_start", 2, 4);
    contest c = {converted(t, boxes, from, CORNERS), validity(t, rows, has_classes),
                 .overlap = tz_float_setting(t, "overlap_thresh", 0.5F)};
    if (has_classes && !tz_flag_setting(t, "force_suppress", false))
        c.classes = tz_truncate(t, field(t, rows, "id_index", 0, 1));
    tz_value *kept = survivors(t, c);
    if (from != to) { // MXNet leaves a box as it is if its first number is negative
        tz_value *stays = tz_less(t, columns(t, boxes, 0, 1), tz_scalar(t, 0));
        rows = with_boxes(t, rows, tz_where(t, stays, boxes, converted(t, boxes, from, to)));
    }
    rows = tz_mxnet_gather_along(t, rows_or_none(t, kept, rows), 1, order_by(t, kept, -1));
    tz_give(t, 0, TZ_DO(t, &tz_op_reshape_like, NULL, padded(t, rows, all, -1), x));
}

static void read_floats(tz_translation *t, const char *name, int count, float *numbers) {
    const tz_numbers given = tz_list_setting(t, name);
    if (given.count && given.count != count)
        tz_refuse(t, "'%s' must have %d numbers, not %d", name, count, given.count);
    for (int i = 0; i < count && i < given.count; i++)
        numbers[i] = (float)given.items[i];
}

static void read_variances(tz_translation *t, float *variances) {
    for (int i = 0; i < 4; i++)
        variances[i] = i < 2 ? 0.1F : 0.2F;
    read_floats(t, "variances", 4, variances);
}

// Half the width or the height of each anchor of one pixel: all sizes at the first ratio, and then
// the other ratios at the first size.
static tz_value *anchor_extents(tz_translation *t, bool across) {
    const tz_numbers one = {&(double){1}, 1};
    const tz_numbers sizes = tz_has_setting(t, "sizes") ? tz_list_setting(t, "sizes") : one,
                     ratios = tz_has_setting(t, "ratios") ? tz_list_setting(t, "ratios") : one;
    const int count = sizes.count + ratios.count - 1;
    float *extents = tz_ok(t) ? TZ_NEW(&t->arena, float, count) : NULL;
    if (!extents)
        return NULL;
    for (int i = 0; i < count; i++) {
        const double root = sqrt(ratios.items[tz_max(i - sizes.count + 1, 0)]);
        extents[i] = (float)(sizes.items[i < sizes.count ? i : 0] * (across ? root : 1 / root) / 2);
    }
    return tz_constant(t, &(tazza_shape){2, {count, 1}}, extents);
}

void tz_mxnet_multibox_prior(tz_translation *t) {
    tz_value *x = tz_mxnet_input(t, 0, 4), *boxes = tz_scalar(t, 0);
    float steps[2] = {-1, -1}, offsets[2] = {0.5F, 0.5F};
    read_floats(t, "steps", 2, steps);
    read_floats(t, "offsets", 2, offsets);
    tz_value *height = tz_mxnet_number(t, tz_dimension(t, x, 2));
    for (int i = 0; i < 2; i++) { // down and then across, in H x W x anchors x corners
        const tz_size *side = tz_dimension(t, x, 2 + i);
        tz_value *pixels = tz_mxnet_number(t, side);
        tz_value *centres = tz_linear(t, tz_mxnet_positions(t, side, i, 4), 1, offsets[i]);
        centres = steps[0] > 0 && steps[1] > 0 ? tz_linear(t, centres, steps[i], 0)
                                               : tz_divide(t, centres, pixels);
        const float across = (float)i, down = 1 - across;
        tz_value *signs =
            tz_constant(t, &(tazza_shape){1, {4}}, (float[]){-across, -down, across, down});
        tz_value *extents = tz_multiply(t, anchor_extents(t, i), signs);
        extents = tz_multiply(t, extents, tz_divide(t, height, pixels));
        centres = tz_multiply(t, centres, TZ_DO(t, &tz_op_abs, NULL, signs));
        boxes = tz_add(t, boxes, tz_add(t, centres, extents));
    }
    boxes = tz_replace_axes(t, boxes, 0, 3, (tazza_shape){2, {1, -1}});
    tz_give(t, 0, tz_flag_setting(t, "clip", false) ? tz_clip(t, boxes, 0, 1) : boxes);
}

// The first `most` places hold the best rows. MXNet leaves the later ones as they were before it
// sorted, and gives those and the suppressed ones a class of -1.
static tz_value *suppress_in_place(tz_translation *t, tz_value *rows, tz_value *order, contest c) {
    const int asked = tz_int_setting(t, "nms_topk", -1, INT32_MIN), most = asked > 0 ? asked : -1;
    tz_value *ranking = order_by(t, columns(t, rows, 1, 1), most);
    tz_value *best = tz_mxnet_gather_along(t, rows, 1, ranking), *classes = columns(t, best, 0, 1);
    c.boxes = columns(t, best, 2, 4);
    c.valid = tz_greater(t, classes, tz_scalar(t, -1));
    c.classes = tz_flag_setting(t, "force_suppress", false) ? NULL : classes;
    classes = padded(t, rows_or_none(t, survivors(t, c), classes), rows, -1);
    ranking = padded(t, ranking, rows, -1);
    order = tz_where(t, tz_less(t, ranking, tz_scalar(t, 0)), order, ranking);
    return joined(t, classes, tz_mxnet_gather_along(t, columns(t, rows, 1, 5), 1, order));
}

// A row is a class, its probability and a box.
void tz_mxnet_multibox_detection(tz_translation *t) {
    tz_value *probabilities = tz_mxnet_input(t, 0, 3), *offsets = tz_mxnet_input(t, 1, 2);
    tz_value *anchors = converted(t, tz_mxnet_input(t, 2, 3), CORNERS, CENTRE);
    if (tz_int_setting(t, "background_id", 0, INT32_MIN) != 0)
        tz_unsupported(t, "a background other than class 0 is not supported");
    float variances[4];
    read_variances(t, variances);
    tz_value *boxes = decoded(t, tz_replace_axes(t, offsets, 1, 2, (tazza_shape){2, {-1, 4}}),
                              anchors, variances, 0);
    boxes = tz_flag_setting(t, "clip", true) ? tz_clip(t, boxes, 0, 1) : boxes;
    tz_value *objects = tz_move_axis(t, tz_cut(t, probabilities, 1, 1, TZ_LARGEST_SIZE), 1, 2);
    const tz_best best = tz_largest(t, objects, 2, 1);
    tz_value *valid =
        tz_at_least(t, best.values, tz_scalar(t, tz_float_setting(t, "threshold", 0.01F)));
    tz_value *rows = rows_or_none(
        t, valid, tz_concat(t, (tz_value *[]){best.indices, best.values, boxes}, 3, 2));
    tz_value *order = order_by(t, valid, -1);
    const float overlap = tz_float_setting(t, "nms_threshold", 0.5F); // which is already too much
    const contest c = {.class_count = tz_shape_of(objects)->dims[2],
                       .overlap = nextafterf(overlap, 0)};
    rows = overlap > 0 && overlap <= 1 ? suppress_in_place(t, rows, order, c)
                                       : tz_mxnet_gather_along(t, rows, 1, order);
    tz_give(t, 0, TZ_DO(t, &tz_op_stop_gradient, NULL, rows));
}

void tz_mxnet_multibox_target(tz_translation *t) {
    enum { USUAL_OBJECTS = 8, LABEL_WIDTH = 5 };
    tz_match_attributes rule = {tz_float_setting(t, "overlap_threshold", 0.5F),
                                tz_float_setting(t, "negative_mining_ratio", -1),
                                tz_float_setting(t, "negative_mining_thresh", 0.5F),
                                tz_float_setting(t, "ignore_label", -1)};
    read_variances(t, rule.variances);
    tz_value *anchors = tz_mxnet_input(t, 0, 3), *scores = tz_mxnet_input(t, 2, 3);
    const tazza_shape usual = {3, {tz_shape_of(scores)->dims[0], USUAL_OBJECTS, LABEL_WIDTH}};
    tz_value *objects = tz_label_input(t, 1, &usual, (tz_net_input){.valid = {0, 1}});
    const tz_node *node =
        TZ_ADD(t->graph, &tz_op_match, &rule, anchors, objects, tz_softmax(t, scores, 1, 2));
    for (int i = 0; i < tz_op_match.outputs; i++)
        tz_give(t, i, tz_output(node, i));
}
