// Chooses the convolution algorithm by a model of its arithmetic and its memory traffic.
#include "cpu/conv/conv.h"

#include <math.h>

static tz_conv problem_of(const tz_cpu *cpu, const tz_binding *binding) {
    const tz_op *op = binding->call->node->op;
    tz_conv conv = {.cpu = cpu, .sizes = tz_conv_sizes_of(binding->call)};
    const tz_node *node = binding->call->node;
    const bool sums = op == &tz_op_conv_grad_weight || op == &tz_op_pointwise_grad_weight;
    conv.pass = op == &tz_op_conv ? TZ_CONV_FORWARD
                : sums            ? TZ_CONV_GRAD_WEIGHT
                                  : TZ_CONV_GRAD_INPUT;
    const tz_conv_sizes *s = &conv.sizes;
    const bool reversed = conv.pass == TZ_CONV_GRAD_INPUT;
    const int *source = reversed ? s->output : s->input, *result = reversed ? s->input : s->output;
    conv.filters = tz_filters_of(cpu->routines, s, reversed);
    conv.bands = (tz_bands){.images = s->images,
                            .height = source[0],
                            .width = source[1],
                            .channels = reversed ? s->filters : s->channels};
    conv.bands.pitch = conv.bands.channels;
    if (tz_epilogue_operand(node, TZ_SOURCE_SCALE))
        conv.bands.fetch = cpu->routines->fetch;
    conv.result_height = result[0];
    conv.result_width = result[1];
    conv.result_channels = reversed ? s->channels : s->filters;
    conv.constant_weights = binding->constant_weights && conv.pass != TZ_CONV_GRAD_WEIGHT;
    return conv;
}

double tz_conv_traffic_cost(const tz_conv *conv, int64_t buffer_floats) {
    const int64_t cache = conv->cpu->cache_floats;
    const double per_line = buffer_floats <= cache / 2 ? 2 : buffer_floats <= 8 * cache ? 6 : 14;
    return per_line * conv->cpu->routines->lanes / TZ_LINE_FLOATS;
}

double tz_conv_filter_cost(const tz_conv *conv, int64_t filter_floats) {
    const double traffic = tz_conv_traffic_cost(conv, filter_floats);
    return conv->constant_weights ? traffic : 5 * traffic + 14;
}

void tz_conv_share(tz_conv *conv, int threads, double cell, double strip, double panel) {
    conv->costs = (tz_grid_costs){.rows = (int64_t)conv->bands.images * conv->bands.strips,
                                  .columns = conv->filters.panels,
                                  .cell = cell,
                                  .row = strip,
                                  .column = panel};
    conv->grid = tz_grid_choose(&conv->costs, threads);
}

// The weights' gradient pairs each row of pixels with the next, and the other passes pair channels.
// Pairing the few channels of a picture costs more than it saves.
static void use_pairs(tz_conv *conv) {
    enum { FEWEST_PAIRED = 5 };
    tz_filters *f = &conv->filters;
    const bool sums = conv->pass == TZ_CONV_GRAD_WEIGHT;
    if (!conv->cpu->pairs || f->depthwise ||
        (sums ? conv->result_height == 1
              : conv->bands.channels < FEWEST_PAIRED || f->depth == 1 ||
                    (f->groups > 1 && f->depth % 2)))
        return;
    conv->pairs = conv->cpu->pairs;
    conv->bands.fetch = sums ? conv->pairs->pair_pixels : conv->pairs->pair_channels;
    if (sums) {
        conv->bands.paired_row = conv->sizes.window.stride[TZ_HEIGHT];
    } else {
        conv->bands.pitch = (conv->bands.channels + 1) / 2;
        f->depth = (f->depth + 1) / 2;
    }
}

static void bind_best(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_conv problem = problem_of(cpu, binding);
    tz_conv best = problem;
    use_pairs(&best);
    tz_direct_plan(&best, binding->threads);
    bool winograd = false;
    for (int side = 4; side <= TZ_WINOGRAD_LARGEST; side += 2) {
        tz_conv other = problem;
        if ((cpu->winograd_side == 0 || cpu->winograd_side == side) &&
            tz_winograd_plan(&other, side, binding->threads) &&
            (other.grid.cost < best.grid.cost || cpu->winograd_side == side)) {
            best = other;
            winograd = true;
        }
    }
    tz_claim(&best.part_floats, best.bands.buffer_floats);
    if (winograd)
        tz_winograd_bind(&best, binding, kernel);
    else if (best.pass == TZ_CONV_GRAD_WEIGHT)
        tz_direct_bind_grad_weight(&best, binding, kernel);
    else
        tz_direct_bind(&best, binding, kernel);
}

// Each part has its own band and its own sums. Where those are so large that many parts would take
// far more memory than the layer itself, there are fewer parts.
void tz_bind_conv(const tz_cpu *cpu, const tz_binding *binding, tz_kernel *kernel) {
    const tz_call *call = binding->call;
    const int64_t operands =
        tz_bytes_of(call->inputs[0]) + tz_bytes_of(call->inputs[1]) + tz_bytes_of(call->outputs[0]);
    const int64_t caches =
        binding->threads * tz_max(cpu->cache_floats, 1 << 18) * (int64_t)sizeof(float);
    bind_best(cpu, binding, kernel);
    for (tz_binding fewer = *binding;
         kernel->scratch_bytes + kernel->parts * kernel->part_bytes > 6 * operands + 4 * caches &&
         fewer.threads > 2;) {
        fewer.threads = (fewer.threads + 1) / 2;
        bind_best(cpu, &fewer, kernel);
    }
}
