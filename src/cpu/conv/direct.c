// Direct convolution, forward and for the input's gradient: one product for each band, whose rows
// are pixels and whose runs are taps.
#include "cpu/conv/conv.h"

// One axis of the result. With a stride, the input's gradient falls into phases: every stride-th
// pixel is reached by the same taps, from neighbouring pixels of the source.
typedef struct axis {
    int size, phases;
    int result_step, source_step; // between neighbours in a phase
    int kernel, dilation, pad;
    bool reversed;
} axis;

static axis axis_of(const tz_conv *conv, int which) {
    const tz_conv_attributes *window = &conv->sizes.window;
    const bool paired = which == TZ_HEIGHT && conv->bands.paired_row; // two rows then count as one
    const int stride = window->stride[which];
    axis a = {.size = which == TZ_HEIGHT ? conv->result_height : conv->result_width,
              .kernel = conv->sizes.kernel[which],
              .dilation = window->dilation[which],
              .pad = window->pad_before[which],
              .reversed = conv->pass == TZ_CONV_GRAD_INPUT};
    a.result_step = a.reversed ? stride : 1;
    a.source_step = a.reversed ? 1 : stride;
    if (paired) {
        a.size = (a.size + 1) / 2;
        a.source_step *= 2;
    }
    a.phases = (int)tz_min(a.result_step, a.size);
    return a;
}

static int phase_size(const axis *a, int phase) {
    return (int)tz_ceil_div(a->size - phase, a->result_step);
}

// Whether the tap reaches the phase, and if so from where in the source for its first pixel.
static bool reaches(const axis *a, int phase, int tap, int *source) {
    const int64_t shift = (int64_t)tap * a->dilation - a->pad;
    *source = (int)(a->reversed ? (phase - shift) / a->result_step : shift);
    return (phase - shift) % a->result_step == 0;
}

// The source pixels that the first pixels of all phases read.
static tz_range window_of(const axis *a) {
    tz_range window = {INT32_MAX, INT32_MIN};
    for (int phase = 0; phase < a->phases; phase++) {
        for (int tap = 0, source = 0; tap < a->kernel; tap++)
            if (reaches(a, phase, tap, &source))
                window = (tz_range){tz_min(window.begin, source), tz_max(window.end, source + 1)};
    }
    return window.begin < window.end ? window : (tz_range){0, 1};
}

void tz_direct_plan(tz_conv *conv, int threads) {
    const axis down = axis_of(conv, TZ_HEIGHT), across = axis_of(conv, TZ_WIDTH);
    const tz_range rows = window_of(&down), columns = window_of(&across);
    const tz_filters *f = &conv->filters;
    tz_bands *b = &conv->bands;
    b->top = (int)rows.begin;
    b->left = (int)columns.begin;
    b->strips = phase_size(&down, 0);
    b->advance = down.source_step;
    conv->result_advance = b->paired_row ? 2 : down.result_step;
    b->strip_rows = (int)(rows.end - rows.begin);
    const int64_t pixels = phase_size(&across, 0);
    b->strip_columns = (int)((pixels - 1) * across.source_step + columns.end - columns.begin);

    // A band and its results stay in cache, but are long enough to repay a pass over the filters.
    const int64_t source_floats = tz_min(b->advance, b->height) * b->strip_columns * b->channels;
    const int64_t result_floats =
        (int64_t)conv->result_advance * across.size * conv->result_channels;
    const int64_t panel_floats = f->taps * tz_tap_floats(f), cache = conv->cpu->cache_floats;
    const int64_t fewest_pixels = f->panels * panel_floats > cache / 4 ? 192 : 24;
    // A dilated window is tall, and a short band would copy mostly what its neighbours copy too.
    const int64_t fewest_strips =
        tz_max(tz_ceil_div(fewest_pixels, pixels), b->strip_rows / b->advance / 4);
    tz_bands_plan(b, tz_max(cache / 8 / (source_floats + result_floats), fewest_strips));

    const double vectors =
        (double)(f->taps * f->depth) * (double)tz_vectors(conv, f->columns) / f->group_panels;
    const double load_bound = tz_vectors(conv, f->panel) == 1 ? 1.2 : 1;
    tz_conv_share(conv, threads, (double)pixels * vectors * load_bound,
                  6 * (double)tz_vectors(conv, source_floats),
                  vectors * tz_conv_filter_cost(conv, f->panels * panel_floats));
}

typedef struct phase {
    int strips, pixels; // in an image, and in a strip
    int32_t *source_rows, *result_rows;
    tz_run *runs;
    int run_count;
} phase;

typedef struct direct {
    tz_conv conv;
    phase *phases;
    int phase_count, run_length;
} direct;

void tz_direct_pack(const tz_call *call, int part, const tz_filter_block *block) {
    const tz_conv *conv = call->state;
    if (conv->pairs)
        tz_filters_pack_pairs(&conv->filters, conv->pairs, call->inputs[1]->data, block,
                              tz_part_scratch(call, part) + conv->unpaired);
    else
        tz_filters_pack(&conv->filters, call->inputs[1]->data, block);
}

static void pack_block(const tz_call *call, int part, int64_t number, float *packed) {
    const tz_filters *f = &((const tz_conv *)call->state)->filters;
    const tz_filter_block block = tz_filter_block_at(f, number, packed, f->taps, tz_tap_floats(f));
    tz_direct_pack(call, part, &block);
}

static void convolve_band(tz_conv_walk *walk, const float *filters, int64_t panel) {
    const direct *d = walk->job->call->state;
    const tz_band band = walk->band;
    const tz_filters *f = &d->conv.filters;
    const tz_range columns = tz_panel_columns(f, (tz_range){panel, panel + 1});
    tz_product product = {.columns = (int)(columns.end - columns.begin),
                          .run_length = d->run_length,
                          .a = walk->source + tz_panel_source(f, panel),
                          .a_step = 1,
                          .b = filters + panel * d->conv.packed_panel_floats,
                          .panel = f->panel,
                          .b_step = f->panel,
                          .c = walk->result + columns.begin,
                          .ahead = &walk->ahead};
    if (tz_conv_filters_are_far(walk))
        product.next_b = filters + (panel + 1 < walk->panels.end ? panel + 1 : walk->panels.begin) *
                                       d->conv.packed_panel_floats;
    tz_finish_product(walk->job, walk->part, columns.begin, &product);
    for (const phase *p = d->phases; p < d->phases + d->phase_count; p++) {
        product.rows = band.images * (int)tz_min(band.strips, p->strips - band.strip) * p->pixels;
        product.runs = p->runs;
        product.run_count = p->run_count;
        product.a_rows = p->source_rows;
        product.c_rows = p->result_rows;
        if (product.rows > 0)
            (f->depthwise ? f->routines->depthwise : tz_conv_product(&d->conv))(&product);
        product.next_b = NULL;
    }
}

static void convolve_part(const void *job, int part, int parts) {
    (void)parts;
    tz_conv_walk walk = tz_conv_walk_of(job, part);
    const float *filters = tz_conv_filters(walk.job->call->state, walk.job->call, part);
    while (tz_conv_walk_on(&walk))
        for (int64_t panel = walk.panels.begin; panel < walk.panels.end; panel++)
            convolve_band(&walk, filters, panel);
}

// One run covers `merged` taps of a row.
static void list_runs(const tz_conv *conv, const axis axes[2], const int at[2], int merged,
                      phase *p) {
    const tz_bands *b = &conv->bands;
    for (int i = 0, row = 0; i < axes[0].kernel; i++) {
        for (int j = 0, column = 0; j < axes[1].kernel; j += merged) {
            if (!reaches(&axes[0], at[0], i, &row) || !reaches(&axes[1], at[1], j, &column))
                continue;
            p->runs[p->run_count++] = (tz_run){
                (int32_t)((row - b->top) * b->row_stride + (int64_t)(column - b->left) * b->pitch),
                (int32_t)((i * axes[1].kernel + j) * tz_tap_floats(&conv->filters))};
        }
    }
}

static void list_evenly(int32_t *offsets, int64_t count, int64_t first, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        offsets[i] = (int32_t)(first + i * step);
}

// A shorter band uses the start of the same lists.
static void list_pixels(const tz_conv *conv, const axis axes[2], const int at[2], const phase *p) {
    const tz_bands *b = &conv->bands;
    int64_t count = 0;
    for (int64_t image = 0; image < tz_max(b->band_images, 1); image++) {
        for (int64_t strip = 0; strip < tz_min(b->band_strips, p->strips); strip++) {
            const int64_t row = image * axes[0].size + strip * axes[0].result_step + at[0];
            list_evenly(p->result_rows + count, p->pixels,
                        (row * axes[1].size + at[1]) * conv->result_channels,
                        (int64_t)axes[1].result_step * conv->result_channels);
            list_evenly(p->source_rows + count, p->pixels,
                        image * b->image_stride + strip * b->advance * b->row_stride,
                        (int64_t)axes[1].source_step * b->pitch);
            count += p->pixels;
        }
    }
}

void tz_direct_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel) {
    const axis axes[2] = {axis_of(conv, TZ_HEIGHT), axis_of(conv, TZ_WIDTH)};
    const tz_filters *f = &conv->filters;
    const bool adjacent =
        !axes[1].reversed && axes[1].dilation == 1 && f->depth == conv->bands.pitch;
    const int merged = adjacent ? axes[1].kernel : 1;
    direct d = {.conv = *conv,
                .phase_count = axes[0].phases * axes[1].phases,
                .run_length = merged * f->depth};
    d.phases = TZ_NEW(binding->arena, phase, d.phase_count);
    tz_run *runs = TZ_NEW(binding->arena, tz_run, f->taps); // each tap reaches one phase at most
    for (int i = 0; i < d.phase_count && d.phases && runs; i++) {
        const int at[2] = {i / axes[1].phases, i % axes[1].phases};
        phase *p = &d.phases[i];
        *p = (phase){phase_size(&axes[0], at[0]), phase_size(&axes[1], at[1]), .runs = runs};
        const int64_t rows =
            tz_max(conv->bands.band_images, 1) * conv->bands.band_strips * p->pixels;
        p->source_rows = TZ_NEW(binding->arena, int32_t, rows);
        p->result_rows = TZ_NEW(binding->arena, int32_t, rows);
        if (!p->source_rows || !p->result_rows)
            return;
        list_pixels(conv, axes, at, p);
        list_runs(conv, axes, at, merged, p);
        runs += p->run_count;
    }
    d.conv.packed_panel_floats = f->taps * tz_tap_floats(f);
    d.conv.products_finish = true;
    d.conv.part = convolve_part;
    d.conv.pack_block = pack_block;
    *kernel = (tz_kernel){.name = f->depthwise  ? "depthwise"
                                  : conv->pairs ? "direct bf16"
                                                : "direct",
                          .packing = conv->pairs != NULL};
    kernel->overwrites_addend =
        f->depthwise || d.conv.packed_panel_floats <= TZ_PRODUCT_BLOCK_FLOATS;
    tz_conv_complete(&d.conv, sizeof d, binding, kernel);
}
