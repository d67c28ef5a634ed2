// What any of the convolution algorithms runs inside: the packing of the filters, the walk over
// the bands, and the gathering of the filters' gradient.
#include "cpu/conv/conv.h"

static tz_range share_of_blocks(const tz_filters *f, int part, int parts) {
    return tz_share(tz_filter_blocks_of(f, (tz_range){0, f->panels}).end, part, parts);
}

static void pack_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_conv *conv = call->state;
    const tz_range blocks = share_of_blocks(&conv->filters, part, parts);
    for (int64_t number = blocks.begin; number < blocks.end; number++)
        conv->pack_block(call, part, number, call->packed);
}

static void pack(const tz_call *call) {
    const tz_conv *conv = call->state;
    const int64_t floats = conv->filters.panels * conv->packed_panel_floats;
    tz_parallel_for(call->workers, tz_parts_for(tz_grid_parts(&conv->grid), floats), pack_part,
                    call);
}

float *tz_conv_filters(const tz_conv *conv, const tz_call *call, int part) {
    if (call->packed)
        return call->packed;
    const tz_range panels = tz_grid_columns(&conv->grid, part);
    // The parts before this one have as much scratch as the panels before these would need.
    float *packed =
        tz_part_scratch(call, part) + conv->own_filters - panels.begin * conv->packed_panel_floats;
    const tz_range blocks = tz_filter_blocks_of(&conv->filters, panels);
    for (int64_t n = blocks.begin; n < blocks.end && conv->pass != TZ_CONV_GRAD_WEIGHT; n++)
        conv->pack_block(call, part, n, packed);
    return packed;
}

tz_conv_walk tz_conv_walk_of(const tz_fused_job *job, int part) {
    const tz_conv *conv = job->call->state;
    const tz_range panels = tz_grid_columns(&conv->grid, part);
    return (tz_conv_walk){job, part, panels, tz_panel_columns(&conv->filters, panels),
                          tz_grid_rows(&conv->grid, part)};
}

static tz_range pixels_of(const tz_conv *conv, tz_band band) {
    return tz_band_pixels(band, conv->result_height, conv->result_width, conv->result_advance);
}

static void add_pixels(tz_conv_walk *walk, const float *tensor, tz_range pixels) {
    const int64_t channels = walk->columns.end - walk->columns.begin;
    // A part with only some of the channels would fetch the other parts' lines too.
    if (tensor && channels == ((const tz_conv *)walk->job->call->state)->result_channels)
        tz_lookahead_add(&walk->ahead, tensor + pixels.begin * channels,
                         (pixels.end - pixels.begin) * channels);
}

static void add_operands(tz_conv_walk *walk, tz_range pixels) {
    const float *const *operands = walk->job->finish.operands;
    add_pixels(walk, operands[TZ_ADDEND], pixels);
    add_pixels(walk, operands[TZ_GATE], pixels);
    if (operands[TZ_PARTNER] != operands[TZ_GATE])
        add_pixels(walk, operands[TZ_PARTNER], pixels);
}

static bool finishes_afterwards(const tz_conv *conv) {
    return !conv->products_finish && conv->pass != TZ_CONV_GRAD_WEIGHT;
}

// While this band is computed: what its epilogue will read afterwards, and all of the next band.
static void look_ahead(tz_conv_walk *walk, const float *source, const float *result) {
    const tz_conv *conv = walk->job->call->state;
    walk->ahead = (tz_lookahead){0};
    if (finishes_afterwards(conv))
        add_operands(walk, walk->pixels);
    tz_range later = walk->remaining_strips;
    tz_band next;
    if (tz_next_band(&conv->bands, &later, &next)) {
        const tz_range floats = tz_band_source(&conv->bands, next), pixels = pixels_of(conv, next);
        tz_lookahead_add(&walk->ahead, source + floats.begin, floats.end - floats.begin);
        if (!finishes_afterwards(conv))
            add_operands(walk, pixels);
        const tz_finish *finish = &walk->job->finish;
        if (walk->job->has_work && finish->source != result)
            add_pixels(walk, finish->source, pixels);
        if (finish->operands[TZ_ADDEND] != result)
            add_pixels(walk, result, pixels);
    }
    const double panels = (double)(walk->panels.end - walk->panels.begin);
    const double strips = (double)walk->band.images * walk->band.strips;
    const double cost = strips * (panels * conv->costs.cell + conv->costs.row);
    tz_lookahead_pace(&walk->ahead, 0.7 * cost); // early, so that the last lines have arrived
}

bool tz_conv_walk_on(tz_conv_walk *walk) {
    const tz_call *call = walk->job->call;
    const tz_conv *conv = call->state;
    walk->first = !walk->source;
    if (!walk->first && finishes_afterwards(conv))
        tz_finish_rows(walk->job, walk->part, walk->pixels, walk->columns);
    if (!tz_next_band(&conv->bands, &walk->remaining_strips, &walk->band))
        return false;
    const float *source = call->inputs[call->node->op->source]->data;
    float *result =
        (call->node->op == &tz_op_conv_grad_weight ? call->inputs[1] : call->outputs[0])->data;
    walk->source = tz_band_fetch(&conv->bands, walk->band, &walk->job->prologue, source,
                                 tz_part_scratch(call, walk->part));
    walk->pixels = pixels_of(conv, walk->band);
    walk->result = result + walk->pixels.begin * conv->result_channels;
    if (conv->pass == TZ_CONV_GRAD_WEIGHT)
        tz_finish_rows(walk->job, walk->part, walk->pixels, walk->columns);
    look_ahead(walk, source, result);
    return true;
}

static const tz_tensor *filter_gradient(const tz_call *call) {
    return call->outputs[tz_own_outputs(call->node) - 1];
}

static void gather_part(const void *job, int part, int parts) {
    const tz_call *call = job;
    const tz_conv *conv = call->state;
    const tz_filters *f = &conv->filters;
    const tz_range blocks = share_of_blocks(f, part, parts);
    // The sum goes into the copy that this core most likely made.
    const int copies = conv->grid.row_parts, own = (int)((int64_t)part * copies / parts);
    float *total = (float *)call->scratch + conv->gradients + own * conv->gradient_floats;
    for (int64_t number = blocks.begin; number < blocks.end; number++) {
        const tz_filter_block block =
            tz_filter_block_at(f, number, total, f->taps, tz_tap_floats(f));
        const tz_range floats = {0, (block.depth.end - block.depth.begin) * f->panel};
        for (int copy = 0; copy < copies; copy++) {
            for (int tap = 0; tap < f->taps && copy != own; tap++) {
                float *sum = block.packed + tap * block.tap_stride;
                const float *term = sum + (copy - own) * conv->gradient_floats;
                f->routines->map(&(tz_map_job){TZ_MAP_ADD, .a = sum, .b = term, .result = sum},
                                 floats);
            }
        }
        tz_filters_unpack(f, &block, filter_gradient(call)->data);
    }
}

static tazza_status run(const tz_call *call) {
    const tz_conv *conv = call->state;
    TZ_TRY(tz_run_fused(call, conv->cpu->routines, tz_grid_parts(&conv->grid), conv->part));
    if (conv->pass != TZ_CONV_GRAD_WEIGHT)
        return TAZZA_OK;
    return tz_run_parts(call, tz_count(filter_gradient(call)) * conv->grid.row_parts, gather_part);
}

// Fetching what another core has just written can cost as much as fetching from memory, so filters
// that change with every step are packed by each part that uses them, unless they are large.
static bool packs_for_itself(const tz_conv *conv) {
    return !conv->constant_weights &&
           (conv->grid.row_parts == 1 ||
            tz_conv_part_panels(conv) * conv->packed_panel_floats <= conv->cpu->cache_floats);
}

void tz_conv_complete(tz_conv *conv, size_t state_size, const tz_binding *binding,
                      tz_kernel *kernel) {
    const tz_filters *f = &conv->filters;
    const int parts = tz_grid_parts(&conv->grid);
    int64_t floats = tz_epilogue_scratch(binding->call, parts);
    if (conv->pass == TZ_CONV_GRAD_WEIGHT) {
        conv->gradient_floats =
            tz_round_up(f->panels * (f->taps * tz_tap_floats(f)), TZ_LINE_FLOATS);
        conv->gradients = tz_claim(&floats, conv->grid.row_parts * conv->gradient_floats);
    } else if (packs_for_itself(conv)) {
        conv->own_filters =
            tz_claim(&conv->part_floats, tz_conv_part_panels(conv) * conv->packed_panel_floats);
    } else {
        kernel->pack = pack;
        kernel->packed_bytes = f->panels * conv->packed_panel_floats * (int64_t)sizeof(float);
    }
    if (conv->pairs && conv->pass != TZ_CONV_GRAD_WEIGHT)
        conv->unpaired = tz_claim(&conv->part_floats, tz_unpaired_floats(f));
    kernel->parts = parts;
    kernel->part_bytes = tz_max(conv->part_floats, TZ_LINE_FLOATS) * (int64_t)sizeof(float);
    kernel->run = run;
    kernel->scratch_bytes = floats * (int64_t)sizeof(float);
    kernel->state = tz_arena_copy(binding->arena, conv, state_size);
}
