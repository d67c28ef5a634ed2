// Pooling over regions, and sharing them out among the levels of a feature pyramid.
#include <limits.h>
#include <math.h>

#include "formats/caffe2/operators/rows.h"
#include "ops/sample.h"
#include "ops/shape.h"
#include "ops/unary.h"

// Regions without an image's index are in the first.
static tz_value *with_images(tz_translation *t, tz_value *regions) {
    const bool lacks = tz_rank_of(regions) == 2 && tz_shape_of(regions)->dims[1] == 4;
    return tz_pad(t, tz_caffe2_held(t, regions, 1), (tz_pad_attributes){1}, tz_size_of(t, lacks),
                  tz_size_of(t, 0));
}

static tz_value *read_regions(tz_translation *t) {
    return with_images(t, tz_label_input(t, 1, &(tazza_shape){2, {1, TZ_REGION_FLOATS}},
                                         (tz_net_input){.valid = {0, 1}}));
}

void tz_caffe2_roi_align(tz_translation *t) {
    const tz_roi_align_attributes roi = {
        {tz_int_setting(t, "pooled_h", 1, 1), tz_int_setting(t, "pooled_w", 1, 1)},
        (int)tz_max(tz_int_setting(t, "sampling_ratio", 0, INT_MIN), 0),
        tz_float_setting(t, "spatial_scale", 1),
        tz_flag_setting(t, "aligned", false)};
    tz_value *x = tz_caffe2_image(t, 0);
    tz_caffe2_give_image(t, TZ_DO(t, &tz_op_roi_align, &roi, x, read_regions(t)));
}

void tz_caffe2_roi_pool(tz_translation *t) {
    const tz_roi_attributes roi = {
        {tz_int_setting(t, "pooled_h", 1, 1), tz_int_setting(t, "pooled_w", 1, 1)},
        tz_float_setting(t, "spatial_scale", 1)};
    tz_value *x = tz_caffe2_image(t, 0);
    tz_caffe2_give_image(t, TZ_DO(t, &tz_op_roi_pool, &roi, x, read_regions(t)));
}

void tz_caffe2_batch_permutation(tz_translation *t) {
    tz_value *x = tz_input(t, 0);
    tz_value *order = tz_label_input(t, 1, &(tazza_shape){1, {tz_shape_of(x)->dims[0]}},
                                     (tz_net_input){.kind = TZ_WHOLE});
    tz_rows_give(t, 0, tz_gather(t, x, 0, order), tz_rows_count(t, 1));
}

// The best regions of all levels. The inputs are the regions of each, and then the scores of each.
static tz_value *collect(tz_translation *t, tz_value **count) {
    const int inputs = t->operation->inputs.count,
              most = tz_int_setting(t, "rpn_post_nms_topN", 2000, INT_MIN);
    if (inputs % 2)
        return tz_refuse(t, "each level needs regions and scores");
    tz_value *real = NULL, *regions = tz_rows_joined(t, 0, inputs / 2, &real);
    tz_value *scores = tz_rows_joined(t, inputs / 2, inputs, &real);
    scores = tz_rows_masked(t, real, tz_flattened(t->graph, scores, 0, tz_rank_of(scores)));
    const tz_best best = tz_largest(t, scores, 0, most > 0 ? most : INT_MAX);
    *count = tz_reduce(t, tz_rows_unmasked(t, best.values), TZ_SUM_OF, 1, false);
    return tz_gather(t, regions, 0, best.indices);
}

// A region goes up a level each time that its side doubles.
static tz_value *levels_of(tz_translation *t, tz_value *regions) {
    tz_value *size = tz_rows_size_of_boxes(t, tz_rows_columns(t, regions, 1, TZ_REGION_FLOATS));
    tz_value *width = tz_rows_column(t, size, 0);
    tz_value *side = tz_power(
        t, tz_clip(t, tz_multiply(t, width, tz_rows_column(t, size, 1)), 0, INFINITY), 0.5F);
    side = tz_linear(t, side, 1 / tz_float_setting(t, "roi_canonical_scale", 224), 1e-6F);
    tz_value *level = tz_linear(t, TZ_DO(t, &tz_op_log, NULL, side), 1 / logf(2),
                                tz_float_setting(t, "roi_canonical_level", 4));
    return TZ_DO(t, &tz_op_floor, NULL, level);
}

// Gives each level's regions from output `first` on, and then where each region is among those.
static void distribute(tz_translation *t, tz_value *regions, tz_value *count, int first) {
    const int lowest = tz_int_setting(t, "roi_min_level", 2, 0),
              highest = tz_int_setting(t, "roi_max_level", 5, lowest);
    if (t->operation->outputs.count - first - 2 != highest - lowest) {
        tz_refuse(t, "the outputs do not match the levels from %d to %d", lowest, highest);
        return;
    }
    tz_value *real = tz_rows_real(t, regions, count);
    tz_value *levels = tz_clip(t, levels_of(t, regions), (float)lowest, (float)highest);
    for (int i = 0; i <= highest - lowest; i++)
        tz_rows_give_flagged(
            t, first + i, regions,
            tz_multiply(t, real, tz_equal(t, levels, tz_scalar(t, (float)(lowest + i)))));
    tz_value *order =
        tz_largest(t, tz_rows_masked(t, real, tz_linear(t, levels, -1, 0)), 0, INT_MAX).indices;
    t->kind = TZ_WHOLE;
    tz_rows_give(t, first + highest - lowest + 1,
                 tz_largest(t, tz_linear(t, order, -1, 0), 0, INT_MAX).indices, count);
}

void tz_caffe2_fpn_proposals(tz_translation *t) {
    const bool collects = t->type->variant & TZ_CAFFE2_COLLECTS;
    tz_value *count = tz_rows_count(t, 0);
    tz_value *regions = collects ? collect(t, &count) : with_images(t, tz_input(t, 0));
    if (collects)
        tz_rows_give(t, 0, regions, count);
    if (t->type->variant & TZ_CAFFE2_DISTRIBUTES)
        distribute(t, regions, count, collects);
}
