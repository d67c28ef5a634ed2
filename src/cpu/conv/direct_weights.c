// The weights' gradient, directly: the forward product with its two lists exchanged, so that its
// rows are taps and its depth is pixels. Each row of the grid sums into its own copy.
#include "cpu/conv/conv.h"

typedef struct gradient {
    tz_conv conv;
    int32_t *rows;           // taps and channels; or, when depthwise, pixels
    tz_run *runs;            // strips; or, when depthwise, taps
    int64_t packed_gradient; // in a part's scratch
} gradient;

// One panel of the band's result, with each strip's two rows as pairs.
static void pair_rows(const tz_conv_walk *walk, const tz_product *product, float *packed) {
    const tz_conv *conv = walk->job->call->state;
    const int64_t width = conv->result_width, row_floats = width * conv->result_channels;
    for (int64_t image = 0; image < walk->band.images; image++) {
        for (int64_t strip = 0; strip < walk->band.strips;
             strip++, packed += width * product->panel) {
            const float *row = product->b + (image * conv->result_height + 2 * strip) * row_floats;
            const bool both = 2 * (walk->band.strip + strip) + 1 < conv->result_height;
            conv->pairs->pair_pixels(&(tz_fetch){.pixels = width,
                                                 .channels = product->columns,
                                                 .source = row,
                                                 .second = both ? row + row_floats : NULL,
                                                 .target = packed,
                                                 .source_pitch = conv->result_channels,
                                                 .target_pitch = product->panel});
        }
    }
}

static void add_band(tz_conv_walk *walk, int64_t panel) {
    const tz_call *call = walk->job->call;
    const gradient *g = call->state;
    const tz_conv *conv = &g->conv;
    const tz_filters *f = &conv->filters;
    const tz_range columns = tz_panel_columns(f, (tz_range){panel, panel + 1});
    const int pixel_count = (int)(walk->pixels.end - walk->pixels.begin);
    tz_product product = {.columns = (int)(columns.end - columns.begin),
                          .runs = g->runs,
                          .accumulate = !walk->first,
                          .a = walk->source + tz_panel_source(f, panel),
                          .a_rows = g->rows,
                          .b = walk->result + columns.begin,
                          .panel = f->panel,
                          .b_step = f->panel,
                          .c = tz_conv_gradient(conv, call, walk->part) +
                               panel * f->taps * tz_tap_floats(f),
                          .c_row_stride = f->panel,
                          .ahead = &walk->ahead};
    if (f->depthwise) {
        product.rows = pixel_count;
        product.run_count = f->taps;
        f->routines->depthwise_taps(&product);
        return;
    }
    float *packed = tz_part_scratch(call, walk->part) + g->packed_gradient;
    if (conv->pairs) {
        pair_rows(walk, &product, packed);
        product.b = packed;
    } else if (conv->result_channels != f->panel || product.columns != f->panel) {
        f->routines->copy_rows(product.b, conv->result_channels, pixel_count, product.columns,
                               packed, f->panel);
        product.b = packed;
    }
    product.rows = f->taps * f->depth;
    product.run_count = walk->band.images * walk->band.strips;
    product.run_length = conv->result_width;
    product.a_step = (int64_t)conv->sizes.window.stride[TZ_WIDTH] * conv->bands.pitch;
    if (product.a_step * conv->result_width == conv->bands.row_stride * conv->bands.advance &&
        conv->bands.row_stride * conv->bands.advance * conv->bands.strips ==
            conv->bands.image_stride) {
        product.run_length *= product.run_count; // the pixels are evenly spaced throughout
        product.runs = NULL;
    }
    tz_conv_product(conv)(&product);
}

static void sum_part(const void *job, int part, int parts) {
    (void)parts;
    tz_conv_walk walk = tz_conv_walk_of(job, part);
    while (tz_conv_walk_on(&walk))
        for (int64_t panel = walk.panels.begin; panel < walk.panels.end; panel++)
            add_band(&walk, panel);
}

static int32_t tap_offset(const tz_conv *conv, int64_t tap) {
    const int *dilation = conv->sizes.window.dilation, width = conv->sizes.kernel[TZ_WIDTH];
    return (int32_t)(tap / width * dilation[TZ_HEIGHT] * conv->bands.row_stride +
                     tap % width * dilation[TZ_WIDTH] * conv->bands.pitch);
}

static int32_t pixel_offset(const tz_conv *conv, int64_t pixel) {
    const tz_bands *b = &conv->bands;
    const int64_t strip = pixel / conv->result_width, x = pixel % conv->result_width;
    return (int32_t)(strip / b->strips * b->image_stride +
                     strip % b->strips * b->advance * b->row_stride +
                     x * conv->sizes.window.stride[TZ_WIDTH] * b->pitch);
}

void tz_direct_bind_grad_weight(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel) {
    const tz_filters *f = &conv->filters;
    const int64_t strips = tz_max(conv->bands.band_images, 1) * conv->bands.band_strips;
    const int64_t width = conv->result_width;
    const int64_t rows = f->depthwise ? strips * width : (int64_t)f->taps * f->depth;
    const int64_t runs = f->depthwise ? f->taps : strips;
    gradient g = {*conv, TZ_NEW(binding->arena, int32_t, rows),
                  TZ_NEW(binding->arena, tz_run, runs), 0};
    if (!g.rows || !g.runs)
        return;
    for (int64_t i = 0; i < rows; i++)
        g.rows[i] = f->depthwise ? pixel_offset(conv, i)
                                 : tap_offset(conv, i / f->depth) + (int32_t)(i % f->depth);
    for (int64_t i = 0; i < runs; i++)
        g.runs[i] = f->depthwise
                        ? (tz_run){tap_offset(conv, i), (int32_t)(i * f->panel)}
                        : (tz_run){pixel_offset(conv, i * width), (int32_t)(i * width * f->panel)};

    g.packed_gradient = tz_claim(&g.conv.part_floats, f->depthwise ? 0 : strips * width * f->panel);
    g.conv.part = sum_part;
    *kernel = (tz_kernel){.name = f->depthwise  ? "depthwise"
                                  : conv->pairs ? "direct bf16"
                                                : "direct"};
    tz_conv_complete(&g.conv, sizeof g, binding, kernel);
}
