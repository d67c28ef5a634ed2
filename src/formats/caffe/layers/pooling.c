// Pooling, and spatial pyramid pooling.
#include <float.h>

#include "formats/caffe/layers/window.h"
#include "ops/arithmetic.h"
#include "ops/shape.h"
#include "ops/unary.h"

enum { MAX, AVE, STOCHASTIC };

static int read_method(tz_proto *m, uint32_t number) {
    static const char *const methods[] = {"MAX", "AVE", "STOCHASTIC", NULL};
    return tz_proto_choice(m, "pool", number, methods, MAX);
}

// Outside training, stochastic pooling is the mean weighted by the values themselves.
static tz_value *expected_draw(tz_graph *graph, const tz_pool_attributes *pool, tz_value *x) {
    tz_value *squares = TZ_APPLY(graph, &tz_op_average_pool, pool, tz_multiplied(graph, x, x));
    tz_value *sums = TZ_APPLY(graph, &tz_op_average_pool, pool, x);
    sums = TZ_APPLY(graph, &tz_op_relu, &(float){0}, sums);
    return tz_multiplied(graph, squares, TZ_APPLY(graph, &tz_op_reciprocal_or_zero, NULL, sums));
}

static tz_value *add_pool(tz_caffe_layer *layer, int method, tz_pool_attributes pool) {
    tz_value *x = layer->bottoms[0];
    if (method != STOCHASTIC)
        return TZ_APPLY(layer->graph, method == MAX ? &tz_op_max_pool : &tz_op_average_pool, &pool,
                        x);
    if (!layer->training)
        return expected_draw(layer->graph, &pool, x);
    pool.stream = (uint64_t)layer->graph->nodes.count;
    return TZ_APPLY(layer->graph, &tz_op_random_pool, &pool, x, tz_layer_random_key(layer));
}

static bool rounds_up(tz_caffe_layer *layer) {
    static const char *const roundings[] = {"CEIL", "FLOOR", NULL};
    const tz_proto_field *own = tz_proto_one(layer->settings, "round_mode", 13);
    const bool up = tz_field_choice(layer->settings, own, roundings, 0) == 0;
    const bool fork_up = tz_proto_bool(layer->settings, "ceil_mode", 0, up);
    if (own && fork_up != up)
        (void)TZ_LAYER_INVALID(layer, "round_mode and ceil_mode disagree");
    return fork_up;
}

tazza_status tz_import_pooling(tz_caffe_layer *layer) {
    const int method = read_method(layer->settings, 1);
    tz_pool_attributes pool = {.bins = tz_proto_bool(layer->settings, "global_pooling", 12, false),
                               .count_padding = true};
    tz_layer_sizes(layer, (tz_size_fields){"kernel_size", "kernel_h", "kernel_w", 2, 5, 6, 0, 1}, 2,
                   pool.kernel);
    tz_layer_sizes(layer, (tz_size_fields){"stride", "stride_h", "stride_w", 3, 7, 8, 1, 1}, 2,
                   pool.stride);
    tz_layer_sizes(layer, (tz_size_fields){"pad", "pad_h", "pad_w", 4, 9, 10, 0, 0}, 2,
                   pool.pad_before);
    pool.pad_after[0] = pool.pad_before[0];
    pool.pad_after[1] = pool.pad_before[1];
    const bool padded = pool.pad_before[0] || pool.pad_before[1];
    if (rounds_up(layer))
        pool.rounding = padded ? TZ_ROUND_UP_INSIDE : TZ_ROUND_UP;
    if (pool.bins && (pool.kernel[0] || padded || pool.stride[0] != 1 || pool.stride[1] != 1))
        return TZ_LAYER_INVALID(layer, "global_pooling takes no kernel_size, pad or stride");
    if (!pool.bins && pool.kernel[0] == 0)
        return TZ_LAYER_INVALID(layer, "pooling_param needs a kernel_size, or global_pooling");
    if (padded && (pool.pad_before[0] >= pool.kernel[0] || pool.pad_before[1] >= pool.kernel[1]))
        return TZ_LAYER_INVALID(layer, "the pad must be smaller than the kernel");
    if (layer->top_count > 1 && method != MAX)
        return TZ_LAYER_INVALID(layer, "only MAX pooling has a second top");
    if (method == STOCHASTIC || layer->top_count > 1)
        tz_layer_keep_samples_apart(layer, 1);
    const tz_value *unmasked = layer->bottoms[0];
    const int padded_axis = tz_layer_slide(layer, &pool, method == MAX ? -FLT_MAX : 0);
    if (method == AVE && padded_axis >= 0 && tz_overhangs(&pool, padded_axis))
        tz_layer_refuse_padding(layer, "an average needs round_mode: FLOOR there");
    TZ_TRY(tz_layer_status(layer));
    tz_value *y = add_pool(layer, method, pool);
    if (y && layer->top_count > 1)
        layer->tops[1] = TZ_APPLY(layer->graph, &tz_op_to_float, NULL, y->producer->outputs[1]);
    layer->padded_tops = layer->top_count;
    // Padding must stay small enough for zero times it to be zero.
    return tz_layer_give(
        layer, method == MAX && layer->bottoms[0] != unmasked ? tz_layer_mask(layer, y, 0) : y);
}

tazza_status tz_import_spp(tz_caffe_layer *layer) {
    enum { MOST_LEVELS = 16 };
    tz_proto *m = layer->settings;
    const int levels =
        (int)tz_field_integer(m, tz_proto_one(m, "pyramid_height", 1), 0, 1, MOST_LEVELS);
    const int method = read_method(m, 2);
    if (levels == 0)
        return TZ_LAYER_INVALID(layer, "spp_param needs a pyramid_height");
    TZ_TRY(tz_layer_keep_samples_apart(layer, 1));
    tz_value *parts[MOST_LEVELS];
    for (int level = 0; level < levels; level++) {
        parts[level] = add_pool(layer, method,
                                (tz_pool_attributes){.bins = 1 << level, .count_padding = true});
        parts[level] = levels > 1 ? tz_flattened(layer->graph, parts[level], 1, 4) : parts[level];
    }
    const tz_node concat = {
        .op = &tz_op_concat, .attributes = &(int){1}, .inputs = parts, .input_count = levels};
    return tz_layer_give(layer, tz_output(tz_graph_add(layer->graph, &concat), 0));
}
