// Detectron's operators that move boxes and choose among them. A box is its least x and y, and then
// its greatest, along the last axis.
#include <float.h>
#include <limits.h>
#include <math.h>

#include "formats/caffe2/operators/rows.h"
#include "ops/shape.h"
#include "ops/suppress.h"
#include "ops/unary.h"

static tz_value *beside(tz_translation *t, tz_value *a, tz_value *b) {
    return tz_concat(t, (tz_value *[]){a, b}, 2, tz_axis(t, -1, tz_rank_of(a)));
}

static tz_value *floor_of(tz_translation *t, tz_value *x) {
    return TZ_DO(t, &tz_op_floor, NULL, x);
}

// `limits` is the width and the height of the image.
static tz_value *moved(tz_translation *t, tz_value *boxes, tz_value *deltas, tz_value *limits) {
    const float edge = tz_rows_edge(t), largest_growth = logf(1000.0F / 16);
    tz_value *size = tz_rows_size_of_boxes(t, boxes);
    tz_value *centre =
        tz_multiply(t, tz_linear(t, tz_rows_columns(t, deltas, 0, 2), 1, 0.5F), size);
    centre = tz_add(t, centre, tz_rows_columns(t, boxes, 0, 2));
    tz_value *growth = tz_clip(t, tz_rows_columns(t, deltas, 2, 4), -INFINITY, largest_growth);
    tz_value *half =
        tz_linear(t, tz_multiply(t, TZ_DO(t, &tz_op_exp, NULL, growth), size), 0.5F, 0);
    tz_value *low = tz_subtract(t, centre, half);
    tz_value *high = tz_linear(t, tz_add(t, centre, half), 1,
                               tz_flag_setting(t, "correct_transform_coords", true) ? -edge : 0);
    boxes = beside(t, low, high);
    return tz_clip(t, tz_minimum(t, boxes, tz_linear(t, beside(t, limits, limits), 1, -edge)), 0,
                   INFINITY);
}

// The survivors' places among all the boxes, which are groups x boxes x 4, best first in each
// group.
typedef struct survivors {
    tz_value *groups, *places, *count;
} survivors;

static survivors suppress(tz_translation *t, tz_suppress_attributes rule, tz_value *boxes,
                          tz_value *scores) {
    const float edge = tz_rows_edge(t);
    boxes = tz_add(t, boxes, tz_constant(t, &(tazza_shape){1, {4}}, (float[]){0, 0, edge, edge}));
    rule.most = rule.most > 0 ? rule.most : -1;
    const tz_node *node =
        TZ_ADD(t->graph, &tz_op_suppress, &rule, boxes, tz_unsqueeze(t, scores, 1));
    tz_value *rows = tz_clip(t, tz_output(node, 0), 0, INFINITY),
             *groups = tz_rows_column(t, rows, 0);
    tz_value *each = tz_size_numbers(t, &(tz_sizes){1, {tz_dimension(t, boxes, 1)}}, 0);
    tz_value *starts = tz_multiply(t, groups, each);
    return (survivors){groups, tz_add(t, starts, tz_rows_column(t, rows, 2)), tz_output(node, 1)};
}

// Of a tensor whose first two axes count as one.
static tz_value *picked(tz_translation *t, tz_value *x, tz_value *places) {
    return tz_gather(t, tz_flattened(t->graph, x, 0, 2), 0, places);
}

// A row for each image: its height, its width and the scale that it was given.
static tz_value *read_image_sizes(tz_translation *t, int64_t images) {
    tz_value *sizes = tz_label_input(t, 2, &(tazza_shape){2, {images, 3}},
                                     (tz_net_input){.valid = {1, 2}, .is_image_size = true});
    if (sizes && (tz_rank_of(sizes) != 2 || tz_shape_of(sizes)->dims[1] != 3))
        return tz_refuse(t, "'%s' must have a height, a width and a scale for each image, not %s",
                         t->operation->inputs.items[2], TZ_SHAPE(tz_shape_of(sizes)));
    return sizes;
}

static tz_value *width_and_height(tz_translation *t, tz_value *sizes) {
    return beside(t, tz_rows_columns(t, sizes, 1, 2), tz_rows_columns(t, sizes, 0, 1));
}

// Each anchor at each pixel of the scores, in their order.
static tz_value *spread_anchors(tz_translation *t, tz_value *scores) {
    const int64_t count = tz_shape_of(scores)->dims[1];
    const float stride = 1 / tz_float_setting(t, "spatial_scale", 1.0F / 16);
    if (tz_operand_at(t, 3) && tz_operand_at(t, 3)->shape.dims[1] == 5)
        return tz_unsupported(t, "rotated boxes are not supported");
    tz_value *all = tz_statistic_input(t, 3, &(tazza_shape){2, {count, 4}}, 0);
    const tz_sizes shape = {4,
                            {tz_size_of(t, count), tz_dimension(t, scores, 2),
                             tz_dimension(t, scores, 3), tz_size_of(t, 4)}};
    all = tz_broadcast(t, tz_replace_axes(t, all, 1, 1, (tazza_shape){2, {1, 1}}), &shape);
    for (int axis = 1; axis <= 2; axis++) {
        const float across = axis == 2 ? stride : 0, down = stride - across;
        tz_value *steps =
            tz_tile(t, tz_unsqueeze(t, tz_iota(t, shape.items[axis]), 1), 1, shape.items[3]);
        steps = tz_multiply(
            t, steps,
            tz_constant(t, &(tazza_shape){1, {4}}, (float[]){across, down, across, down}));
        all = tz_add(t, all, axis == 1 ? tz_unsqueeze(t, steps, 1) : steps);
    }
    return tz_flattened(t->graph, all, 0, 3);
}

// Whether boxes are large enough, and have their centres inside the image.
static tz_value *are_fit(tz_translation *t, tz_value *boxes, tz_value *sizes) {
    tz_value *size = tz_rows_size_of_boxes(t, boxes);
    tz_value *centre = tz_add(t, tz_rows_columns(t, boxes, 0, 2), tz_linear(t, size, 0.5F, 0));
    tz_value *least =
        tz_linear(t, tz_rows_columns(t, sizes, 2, 3), tz_float_setting(t, "min_size", 16), 0);
    tz_value *is_large = tz_at_least(t, size, least);
    tz_value *fit = tz_multiply(t, is_large, tz_less(t, centre, width_and_height(t, sizes)));
    return tz_multiply(t, tz_rows_column(t, fit, 0), tz_rows_column(t, fit, 1));
}

void tz_caffe2_generate_proposals(tz_translation *t) {
    tz_value *scores = tz_caffe2_held(t, tz_input(t, 0), 1), *deltas = tz_input(t, 1);
    tazza_shape needed = *tz_shape_of(scores);
    needed.dims[1] *= 4;
    tz_value *anchors = spread_anchors(t, scores), *sizes = read_image_sizes(t, needed.dims[0]);
    if (needed.rank != 4 || !tz_shape_equal(&needed, tz_shape_of(deltas)) ||
        tz_shape_of(sizes)->dims[0] != needed.dims[0])
        tz_refuse(t, "the scores %s, the deltas %s and the image sizes %s do not match",
                  TZ_SHAPE(tz_shape_of(scores)), TZ_SHAPE(tz_shape_of(deltas)),
                  TZ_SHAPE(tz_shape_of(sizes)));
    // By the sizes of the scores, so that the three cannot come to differ.
    const tz_size *images = tz_dimension(t, scores, 0), *four = tz_size_of(t, 4);
    deltas = tz_reshape(
        t, deltas,
        &(tz_sizes){4,
                    {images, tz_size_of(t, needed.dims[1] / 4), four, tz_span(t, scores, 2, 4)}});
    deltas = tz_flattened(t->graph, tz_move_axis(t, deltas, 2, 3), 1, 3);
    sizes = tz_reshape(t, sizes, &(tz_sizes){3, {images, tz_size_of(t, 1), tz_size_of(t, 3)}});

    const int candidates = tz_int_setting(t, "pre_nms_topN", 6000, INT_MIN);
    const tz_best best =
        tz_largest(t, tz_as_matrix(t, scores, 1), 1, candidates > 0 ? candidates : INT_MAX);
    deltas =
        tz_gather_elements(t, deltas, 1, tz_tile(t, tz_unsqueeze(t, best.indices, 2), 2, four));
    tz_value *limits = floor_of(t, width_and_height(t, sizes));
    tz_value *boxes = moved(t, tz_gather(t, anchors, 0, best.indices), deltas, limits);
    boxes = TZ_DO(t, &tz_op_stop_gradient, NULL, boxes);
    const tz_suppress_attributes rule = {tz_float_setting(t, "nms_thresh", 0.7F), -FLT_MAX,
                                         tz_int_setting(t, "post_nms_topN", 300, INT_MIN)};
    const survivors kept =
        suppress(t, rule, boxes, tz_rows_masked(t, are_fit(t, boxes, sizes), best.values));
    tz_value *owners = tz_unsqueeze(t, kept.groups, 1);
    tz_rows_give(t, 0, beside(t, owners, picked(t, boxes, kept.places)), kept.count);
    tz_rows_give(t, 1, picked(t, best.values, kept.places), kept.count);
}

static void refuse_rotation(tz_translation *t) {
    if (tz_flag_setting(t, "rotated", false))
        tz_unsupported(t, "rotated boxes are not supported");
}

// A table with a row for each image, and in it whether each of the indices is that image's.
static tz_value *by_image(tz_translation *t, tz_value *indices, const tz_size *images) {
    return tz_equal(t, tz_tile(t, tz_unsqueeze(t, indices, 0), 0, images),
                    tz_unsqueeze(t, tz_iota(t, images), 1));
}

static tz_value *weighted_deltas(tz_translation *t, tz_value *deltas) {
    const tz_numbers given = tz_list_setting(t, "weights");
    float weights[4] = {1, 1, 1, 1};
    if (given.count && given.count != 4)
        return tz_refuse(t, "'weights' must have 4 numbers, not %d", given.count);
    TZ_EACH (i, given)
        weights[i] = (float)given.items[i];
    deltas = tz_replace_axes(t, deltas, 1, 2, (tazza_shape){2, {-1, 4}});
    return tz_divide(t, deltas, tz_constant(t, &(tazza_shape){1, {4}}, weights));
}

void tz_caffe2_bbox_transform(tz_translation *t) {
    refuse_rotation(t);
    tz_value *regions = tz_caffe2_held(t, tz_input(t, 0), 1), *deltas = tz_input(t, 1);
    tz_value *count = tz_rows_count(t, 0);
    tz_value *all_sizes = read_image_sizes(t, 1);
    tz_limit_input(t, regions, (tz_range){0, 1});
    const int64_t *dims = tz_shape_of(regions)->dims;
    if (tz_rank_of(regions) != 2 || tz_rank_of(deltas) != 2 || dims[1] < 4 || dims[1] > 5 ||
        dims[0] != tz_shape_of(deltas)->dims[0])
        tz_refuse(t, "the regions %s and the deltas %s do not match",
                  TZ_SHAPE(tz_shape_of(regions)), TZ_SHAPE(tz_shape_of(deltas)));
    tz_value *images = dims[1] == 5
                           ? tz_rows_column(t, regions, 0)
                           : tz_filled(t, &(tz_sizes){1, {tz_dimension(t, regions, 0)}}, 0);
    tz_value *sizes = tz_unsqueeze(t, tz_gather(t, all_sizes, 0, images), 1);
    tz_value *scales = tz_rows_columns(t, sizes, 2, 3);
    tz_value *limits =
        floor_of(t, tz_linear(t, tz_divide(t, width_and_height(t, sizes), scales), 1, 0.5F));
    tz_value *boxes =
        tz_divide(t, tz_unsqueeze(t, tz_rows_columns(t, regions, -4, INT_MAX), 1), scales);
    boxes = moved(t, boxes, weighted_deltas(t, deltas), limits);
    boxes = tz_flag_setting(t, "apply_scale", true) ? tz_multiply(t, boxes, scales) : boxes;
    tz_rows_give(t, 0, tz_flattened(t->graph, boxes, 1, 3), count);
    tz_value *members = by_image(t, images, tz_dimension(t, all_sizes, 0));
    members = tz_multiply(t, members, tz_rows_real(t, regions, count));
    tz_give(t, 1, tz_reduce(t, members, TZ_SUM_OF, 1U << 1, false));
}

// For each image, whether each row is one of its own. Those of one image follow each other.
static tz_value *read_members(tz_translation *t, tz_value *scores) {
    tz_value *lengths = tz_input(t, 2);
    tz_value *real = tz_rows_real(t, scores, tz_rows_count(t, 0));
    if (!lengths)
        return tz_unsqueeze(t, real, 0);
    tz_value *ends =
        tz_unsqueeze(t, TZ_DO(t, &tz_op_running_sum, &(tz_running_sum_attributes){0}, lengths), 1);
    const tz_size *images = tz_dimension(t, lengths, 0);
    tz_value *rows =
        tz_tile(t, tz_unsqueeze(t, tz_iota(t, tz_dimension(t, scores, 0)), 0), 0, images);
    return by_image(t, tz_reduce(t, tz_at_least(t, rows, ends), TZ_SUM_OF, 1, false), images);
}

// The boxes of each class but the background: classes x rows x 4.
static tz_value *read_class_boxes(tz_translation *t, int64_t classes) {
    tz_value *boxes =
        tz_replace_axes(t, tz_as_matrix(t, tz_input(t, 1), 1), 1, 2, (tazza_shape){2, {-1, 4}});
    boxes = tz_move_axis(t, boxes, 1, 0);
    if (tz_flag_setting(t, "cls_agnostic_bbox_reg", false))
        return tz_tile(t, boxes, 0, tz_size_of(t, classes));
    return tz_cut(t, boxes, 0, tz_flag_setting(t, "input_boxes_include_bg_cls", true),
                  TZ_LARGEST_SIZE);
}

// Keeps the best few of each image, in the order that they had, and gives how many those are.
static tz_value *limit_each_image(tz_translation *t, survivors *kept, tz_value *scores,
                                  tz_value *members, int most) {
    members = tz_multiply(t, members, tz_rows_real(t, kept->places, kept->count));
    const tz_best best =
        tz_largest(t, tz_rows_masked(t, members, scores), 1, most > 0 ? most : INT_MAX);
    tz_value *real = tz_rows_unmasked(t, best.values);
    tz_value *earliness =
        tz_flattened(t->graph, tz_rows_masked(t, real, tz_linear(t, best.indices, -1, 0)), 0, 2);
    tz_value *rows = picked(t, best.indices, tz_largest(t, earliness, 0, INT_MAX).indices);
    tz_value *lengths = tz_reduce(t, real, TZ_SUM_OF, 1U << 1, false);
    *kept = (survivors){tz_gather(t, kept->groups, 0, rows), tz_gather(t, kept->places, 0, rows),
                        tz_reduce(t, lengths, TZ_SUM_OF, 1, false)};
    return lengths;
}

void tz_caffe2_box_with_nms_limit(tz_translation *t) {
    refuse_rotation(t);
    if (tz_flag_setting(t, "soft_nms_enabled", false))
        tz_unsupported(t, "soft NMS is not supported");
    // Each class of each image is a group.
    tz_value *scores = tz_caffe2_held(t, tz_as_matrix(t, tz_input(t, 0), 1), 1);
    tz_value *members = read_members(t, scores);
    const tz_size *images = tz_dimension(t, members, 0);
    const int64_t classes = tz_shape_of(scores)->dims[1] - 1;
    const int first = tz_flag_setting(t, "input_boxes_include_bg_cls", true);
    tz_value *boxes = tz_tile(t, read_class_boxes(t, classes), 0, images);
    scores =
        tz_tile(t, tz_move_axis(t, tz_cut(t, scores, 1, first, first + classes), 1, 0), 0, images);
    const tz_suppress_attributes rule = {tz_float_setting(t, "nms", 0.3F),
                                         tz_float_setting(t, "score_thresh", 0.05F),
                                         tz_int_setting(t, "detections_per_im", 100, INT_MIN)};
    survivors kept =
        suppress(t, rule, boxes,
                 tz_rows_masked(t, tz_repeat(t, members, 0, tz_size_of(t, classes)), scores));
    tz_value *divisor = tz_scalar(t, (float)classes);
    members = by_image(t, floor_of(t, tz_divide(t, kept.groups, divisor)), images);
    tz_give(t, 3, limit_each_image(t, &kept, picked(t, scores, kept.places), members, rule.most));
    tz_rows_give(t, 0, picked(t, scores, kept.places), kept.count);
    tz_rows_give(t, 1, picked(t, boxes, kept.places), kept.count);
    tz_rows_give(t, 2,
                 tz_linear(t, tz_modulo(t, kept.groups, divisor), 1,
                           tz_flag_setting(t, "output_classes_include_bg_cls", true)),
                 kept.count);
}
