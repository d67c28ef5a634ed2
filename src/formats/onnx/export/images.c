// Operators that resample images, or regions of them.
#include "formats/onnx/export/exporters.h"
#include "ops/resize.h"
#include "ops/roi.h"
#include "ops/sample.h"

static tz_edge *new_side(tz_export *e, const tz_new_size *to, const tz_value *like, int axis) {
    tz_draft *d = e->draft;
    if (like || tz_is_fixed(e, tz_result_of(e), 2 + axis))
        return tz_emit_size(e, like ? like : tz_result_of(e), 2 + axis);
    tz_edge *side = tz_emit_size(e, tz_source_at(e, 0), 2 + axis);
    side = tz_emit_reckoned(d, TZ_SIZE_DIFFERENCE, side, TZ_WHOLES(d, 1));
    side = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, side, TZ_WHOLES(d, to->shrink));
    side = tz_emit_reckoned(d, TZ_SIZE_PRODUCT, side, TZ_WHOLES(d, to->zoom[axis]));
    return tz_emit_reckoned(d, TZ_SIZE_SUM, side, TZ_WHOLES(d, to->extra[axis]));
}

// Resize would find the pixels in floats, and miss one whose place is just a whole number.
static tz_edge *nearest_by_index(tz_export *e, tz_edge *const *sides) {
    tz_draft *d = e->draft;
    tz_edge *y = tz_edge_at(e, 0);
    for (int i = 0; i < 2; i++) {
        tz_edge *old = tz_emit_size(e, tz_source_at(e, 0), 2 + i);
        tz_edge *places =
            TZ_EMIT(d, "Div", TZ_EMIT(d, "Mul", tz_emit_range(d, sides[i]), old), sides[i]);
        y = tz_with_int(d, TZ_EMIT(d, "Gather", y, places), "axis", 2 + i);
    }
    return y;
}

tz_edge *tz_export_resize(tz_export *e) {
    static const char *const origins[] = {[TZ_NEAREST_BELOW] = "asymmetric",
                                          [TZ_LINEAR_CORNERS] = "align_corners",
                                          [TZ_LINEAR_EDGES] = "half_pixel"};
    tz_draft *d = e->draft;
    const tz_resize_attributes *resize = e->attributes;
    const tz_value *x = tz_source_at(e, 0), *like = tz_source_at(e, 1);
    const bool nearest = resize->interpolation == TZ_NEAREST_BELOW;
    float scales[] = {1, 1, 0, 0};
    tz_edge *sides[2], *y = NULL;
    for (int i = 0; i < 2; i++) {
        const int64_t before = x->declared.shape.dims[2 + i];
        const int64_t after = tz_result_of(e)->declared.shape.dims[2 + i];
        const bool is_fixed = tz_is_fixed(e, x, 2 + i) && tz_is_fixed(e, tz_result_of(e), 2 + i);
        const int64_t factor = is_fixed && after % before == 0
                                   ? after / before
                                   : e->survey->findings[tz_result_of(e)->id][2 + i].factor;
        scales[2 + i] = (float)factor;
        sides[i] = new_side(e, &resize->to, like, i);
    }
    if (scales[2] > 0 && scales[3] > 0) {
        y = TZ_EMIT(d, "Resize", tz_edge_at(e, 0), NULL,
                    tz_emit_reals(d, (tazza_shape){1, {4}}, scales));
    } else if (nearest) {
        return nearest_by_index(e, sides);
    } else {
        tz_edge *samples = tz_emit_size(e, x, 0), *channels = tz_emit_size(e, x, 1);
        y = TZ_EMIT(d, "Resize", tz_edge_at(e, 0), NULL, NULL,
                    TZ_SIZES(d, samples, channels, sides[0], sides[1]));
    }
    tz_with_text(d, y, "coordinate_transformation_mode", origins[resize->interpolation]);
    tz_with_text(d, y, "mode", nearest ? "nearest" : "linear");
    return nearest ? tz_with_text(d, y, "nearest_mode", "floor") : y;
}

tz_edge *tz_export_unpool(tz_export *e) {
    tz_draft *d = e->draft;
    for (int axis = 2; axis < 4; axis++) // the places of another size would not suit a fixed result
        if (tz_is_fixed(e, tz_result_of(e), axis))
            tz_fixed_size(e, tz_source_at(e, 0), axis);
    tz_edge *samples = tz_emit_size(e, tz_source_at(e, 0), 0);
    tz_edge *channels = tz_emit_size(e, tz_source_at(e, 0), 1);
    tz_edge *height = new_side(e, e->attributes, NULL, 0),
            *width = new_side(e, e->attributes, NULL, 1);
    tz_edge *planes =
        TZ_SIZES(d, samples, channels, tz_emit_reckoned(d, TZ_SIZE_PRODUCT, height, width));
    tz_edge *places = TZ_RESHAPE_TO(d, tz_edge_at(e, 1), 0, 0, -1);
    tz_edge *y = tz_emit_scatter(d, planes, places, TZ_RESHAPE_TO(d, tz_edge_at(e, 0), 0, 0, -1));
    return TZ_RESHAPE(d, y, TZ_WHOLES(d, 0), TZ_WHOLES(d, 0), height, width);
}

tz_edge *tz_export_reorg(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_reorg_attributes *reorg = e->attributes;
    const tz_value *x = tz_source_at(e, 0);
    if (reorg->to_wide)
        return tz_with_int(d, TZ_EMIT(d, "DepthToSpace", tz_edge_at(e, 0)), "blocksize",
                           reorg->stride);
    tz_edge *same = TZ_WHOLES(d, 0), *rest = TZ_WHOLES(d, -1),
            *stride = TZ_WHOLES(d, reorg->stride);
    tz_edge *height = tz_emit_size(e, x, 2), *width = tz_emit_size(e, x, 3);
    tz_edge *y = TZ_RESHAPE(d, tz_edge_at(e, 0), same, rest, height, stride, width, stride);
    y = TZ_TRANSPOSE(e, y, 0, 3, 5, 1, 2, 4);
    height = tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, height, stride);
    return TZ_RESHAPE(d, y, same, rest, height,
                      tz_emit_reckoned(d, TZ_SIZE_QUOTIENT, width, stride));
}

tz_edge *tz_export_grid_sample(tz_export *e) {
    static const char *const modes[] = {"bilinear", "nearest", "bicubic"};
    static const char *const outsides[] = {"zeros", "border", "reflection"};
    tz_draft *d = e->draft;
    const tz_grid_sample_attributes *sample = e->attributes;
    if (tz_axes_of(tz_source_at(e, 0)) != 4)
        return tz_export_refuse(e, "opset %d samples only images of 4 axes", TZ_ONNX_OPSET);
    tz_edge *y = TZ_EMIT(d, "GridSample", tz_edge_at(e, 0), tz_edge_at(e, 1));
    tz_with_text(d, y, "mode", modes[sample->mode]);
    tz_with_text(d, y, "padding_mode", outsides[sample->outside]);
    return tz_with_int(d, y, "align_corners", sample->align_corners);
}

static tz_edge *regions_of(tz_export *e) {
    return tz_axes_of(tz_source_at(e, 1)) == 2
               ? tz_edge_at(e, 1)
               : TZ_RESHAPE_TO(e->draft, tz_edge_at(e, 1), -1, TZ_REGION_FLOATS);
}

static tz_edge *column_of(tz_draft *d, tz_edge *regions, int column) {
    return tz_emit_gather(d, "Gather", regions, tz_emit_real(d, (float)column), 1);
}

// A half goes away from zero.
static tz_edge *rounded(tz_draft *d, tz_edge *x) {
    tz_edge *size = TZ_EMIT(d, "Floor", tz_emit_by(d, "Add", TZ_EMIT(d, "Abs", x), 0.5F));
    return TZ_EMIT(d, "Mul", TZ_EMIT(d, "Sign", x), size);
}

// Bins x pixels x regions: each pixel's share in the mean of each bin, along one axis.
static tz_edge *bin_weights(tz_export *e, tz_edge *regions, int axis) {
    tz_draft *d = e->draft;
    const tz_roi_attributes *roi = e->attributes;
    tz_edge *start = tz_emit_by(d, "Mul", rounded(d, column_of(d, regions, 2 - axis)), roi->scale);
    tz_edge *stop = tz_emit_by(d, "Add", rounded(d, column_of(d, regions, 4 - axis)), 1);
    tz_edge *step = TZ_EMIT(d, "Sub", tz_emit_by(d, "Mul", stop, roi->scale), start);
    step = tz_emit_by(d, "Div", tz_emit_by(d, "Max", step, 0.1F), (float)roi->bins[axis]);
    tz_edge *edges = tz_emit_along(d, tz_emit_iota(d, TZ_WHOLES(d, roi->bins[axis] + 1)), 0, 3);
    edges = TZ_EMIT(d, "Add", TZ_EMIT(d, "Mul", edges, step), start);
    tz_edge *pixels = tz_emit_iota(d, tz_emit_size(e, tz_source_at(e, 0), 2 + axis));
    pixels = tz_emit_along(d, pixels, 1, 3);
    tz_edge *after = tz_emit_flags(d, "Greater", tz_emit_by(d, "Add", pixels, 1),
                                   tz_emit_part(d, edges, 0, 0, -1));
    tz_edge *before = tz_emit_flags(d, "Less", pixels, tz_emit_part(d, edges, 0, 1, INT32_MAX));
    tz_edge *inside = TZ_EMIT(d, "Mul", after, before);
    return TZ_EMIT(d, "Div", inside,
                   tz_emit_by(d, "Max", tz_emit_reduce(d, "ReduceSum", inside, 2, true), 1));
}

// A product takes each bin's mean across, for all regions in all images, and a sum takes it down.
static tz_edge *position_sensitive(tz_export *e, tz_edge *regions) {
    tz_draft *d = e->draft;
    const tz_roi_attributes *roi = e->attributes;
    const tz_value *x = tz_source_at(e, 0);
    tz_edge *same = TZ_WHOLES(d, 0), *rest = TZ_WHOLES(d, -1), *height = tz_emit_size(e, x, 2);
    tz_edge *width = tz_emit_size(e, x, 3), *down = TZ_WHOLES(d, roi->bins[0]);
    tz_edge *y = TZ_RESHAPE(d, tz_edge_at(e, 0), same, rest, down, TZ_WHOLES(d, roi->bins[1]),
                            height, width);
    y = TZ_EMIT(d, "MatMul", y, bin_weights(e, regions, 1));
    y = TZ_EMIT(d, "Mul", y, TZ_EMIT(d, "Unsqueeze", bin_weights(e, regions, 0), TZ_WHOLES(d, 1)));
    y = tz_emit_reduce(d, "ReduceSum", y, 1U << 4, false);
    tz_edge *images = tz_emit_along(d, tz_emit_iota(d, tz_emit_size(e, x, 0)), 0, 5);
    tz_edge *own = tz_emit_flags(d, "Equal", images, TZ_EMIT(d, "Floor", column_of(d, regions, 0)));
    return TZ_TRANSPOSE(e, tz_emit_reduce(d, "ReduceSum", TZ_EMIT(d, "Mul", y, own), 1, false), 3,
                        0, 1, 2);
}

tz_edge *tz_export_roi_pool(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_roi_attributes *roi = e->attributes;
    if (roi->position_sensitive)
        return position_sensitive(e, regions_of(e));
    tz_edge *y = TZ_EMIT(d, "MaxRoiPool", tz_edge_at(e, 0), regions_of(e));
    return tz_with_float(d, tz_with_ints(d, y, "pooled_shape", roi->bins, 2), "spatial_scale",
                         roi->scale);
}

tz_edge *tz_export_roi_align(tz_export *e) {
    tz_draft *d = e->draft;
    const tz_roi_align_attributes *roi = e->attributes;
    tz_edge *regions = regions_of(e), *boxes = tz_emit_part(d, regions, 1, 1, TZ_REGION_FLOATS);
    tz_edge *images = tz_emit_cast(d, column_of(d, regions, 0), TZ_ONNX_INT64);
    tz_edge *y = TZ_EMIT(d, "RoiAlign", tz_edge_at(e, 0), boxes, images);
    tz_with_int(d, tz_with_int(d, y, "output_height", roi->bins[0]), "output_width", roi->bins[1]);
    tz_with_float(d, tz_with_int(d, y, "sampling_ratio", roi->samples), "spatial_scale",
                  roi->scale);
    tz_with_text(d, y, "mode", roi->maximum ? "max" : "avg");
    return tz_with_text(d, y, "coordinate_transformation_mode",
                        roi->centred ? "half_pixel" : "output_half_pixel");
}
