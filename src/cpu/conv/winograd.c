// Winograd convolution in all three passes. Each thread takes a chunk of tiles at a time through
// the input transform, one small product for each plane, and the output transform, all in its own
// cache. The input's gradient is a convolution with the filters turned round. The weights' gradient
// multiplies the planes of the input by those of the output's gradient, and sums over tiles.
//
// With a dilation, a tile takes every so many pixels. With a stride, the pixels within one stride
// count as more channels of a smaller image, on which the kernel is smaller too.
#include <math.h>

#include "cpu/conv/conv.h"

enum { MOST_TILES = 128 };

// A strip is a row of tiles, or with a dilation so many rows that lie between each other.
typedef struct tiling {
    int side, planes;
    int height, width;                  // of a tile of the result
    int kernel[2], depth;               // on the smaller image
    int across, strip_tiles;            // in a row of tiles, and in a strip
    int chunk;                          // the most tiles taken at a time
    int64_t source_pitch, result_pitch; // from one tile to the next in a plane
    int64_t filter_plane;               // from one plane to the next in a panel of filters
} tiling;

static int64_t pitch_of(int64_t channels) {
    return channels % 128 == 0 ? tz_odd_lines(channels) : tz_round_up(channels, TZ_LINE_FLOATS);
}

static int64_t filter_floats(const tz_conv *conv, const tiling *t) {
    return (int64_t)conv->filters.panels * t->planes * t->filter_plane;
}

static tiling tiling_of(const tz_conv *conv, int side) {
    const int *stride = conv->sizes.window.stride, *dilation = conv->sizes.window.dilation;
    const int64_t row_channels = (int64_t)stride[TZ_WIDTH] * conv->bands.channels;
    tiling t = {.side = side,
                .planes = side * side,
                .depth = stride[0] * stride[1] * conv->filters.depth,
                .source_pitch = pitch_of((stride[TZ_HEIGHT] - 1) * row_channels +
                                         tz_round_up(row_channels, TZ_LINE_FLOATS)),
                .result_pitch = pitch_of(conv->result_channels)};
    for (int axis = 0; axis < 2; axis++)
        t.kernel[axis] = (int)tz_ceil_div(conv->sizes.kernel[axis], stride[axis]);
    t.height = side + 1 - t.kernel[TZ_HEIGHT];
    t.width = side + 1 - t.kernel[TZ_WIDTH];
    t.filter_plane = tz_odd_lines((int64_t)t.depth * conv->filters.panel);
    const int span = t.width * dilation[TZ_WIDTH];
    t.across = conv->result_width / span * dilation[TZ_WIDTH] +
               (int)tz_min(conv->result_width % span, dilation[TZ_WIDTH]);
    t.strip_tiles = t.across * dilation[TZ_HEIGHT];
    // Filters that do not stay in cache are better paid for by a long chunk than by a cached one.
    const int64_t cache = conv->cpu->cache_floats;
    const int64_t fitting = cache / 4 / (t.planes * (t.source_pitch + t.result_pitch));
    const int64_t fewest = filter_floats(conv, &t) > cache / 2 ? 64 : 16;
    t.chunk = (int)tz_min(tz_max(fitting, fewest), MOST_TILES);
    return t;
}

static bool applies(const tz_conv *conv, int side) {
    enum { LARGEST_STEP = 64 };
    const tz_conv_attributes *window = &conv->sizes.window;
    bool fits = !conv->filters.depthwise;
    for (int axis = 0; axis < 2; axis++) {
        const int stride = window->stride[axis], dilation = window->dilation[axis];
        const int64_t kernel = tz_ceil_div(conv->sizes.kernel[axis], stride);
        fits &= kernel >= 2 && kernel < side && stride <= LARGEST_STEP && dilation <= LARGEST_STEP;
        fits &= stride == 1 ||
                (dilation == 1 && window->groups == 1 && conv->pass != TZ_CONV_GRAD_INPUT);
    }
    return fits;
}

bool tz_winograd_plan(tz_conv *conv, int side, int threads) {
    if (!applies(conv, side))
        return false;
    const tz_conv_attributes *window = &conv->sizes.window;
    const int *kernel = conv->sizes.kernel, *stride = window->stride, *dilation = window->dilation;
    const tz_filters *f = &conv->filters;
    const tiling t = tiling_of(conv, side);
    const bool reversed = conv->pass == TZ_CONV_GRAD_INPUT;
    tz_bands *b = &conv->bands;
    conv->side = side;
    conv->result_advance = t.height * dilation[0];
    b->top =
        reversed ? window->pad_before[0] - (kernel[0] - 1) * dilation[0] : -window->pad_before[0];
    b->left =
        reversed ? window->pad_before[1] - (kernel[1] - 1) * dilation[1] : -window->pad_before[1];
    b->strips = (int)tz_ceil_div(conv->result_height, conv->result_advance);
    b->advance = conv->result_advance * stride[0];
    b->strip_rows = side * dilation[0] * stride[0];
    b->strip_columns = ((t.across - 1) / dilation[1] * t.width + side) * dilation[1] * stride[1];
    b->copied = true;
    tz_bands_plan(b, t.chunk / t.strip_tiles);

    const double transform = tz_winograd_cost(side);
    const double vectors = (double)tz_vectors(conv, f->columns) / f->group_panels;
    const double filter_vectors = (double)t.planes * t.depth * vectors;
    const double load_bound = tz_vectors(conv, f->panel) == 1 ? 1.2 : 1;
    const double traffic = tz_conv_traffic_cost(conv, filter_floats(conv, &t));
    const double tile = filter_vectors * (load_bound + traffic / t.chunk / 2) +
                        vectors * (transform + 2 * t.planes);
    const double spread =
        (double)(stride[0] * tz_vectors(conv, (int64_t)stride[1] * b->channels)) * transform * 1.25;
    tz_conv_share(conv, threads, t.strip_tiles * tile, t.strip_tiles * spread,
                  filter_vectors * tz_conv_filter_cost(conv, filter_floats(conv, &t)));
    return b->buffer_floats <= INT32_MAX;
}

typedef struct winograd {
    tz_conv conv;
    tiling tiling;
    int64_t plane_floats; // from one plane of a chunk to the next
    int64_t planes, taps; // in a part's scratch: a chunk, and a block of filters
} winograd;

// Between a block of filters, as an image of one tile for each place within a stride, and planes.
static void transform_filters(const winograd *w, const tz_filter_block *taps,
                              const tz_filter_block *planes,
                              tz_winograd_evaluate_routine *routine) {
    const tz_filters *f = &w->conv.filters;
    const int *kernel = w->conv.sizes.kernel, *stride = w->conv.sizes.window.stride;
    const bool turned = w->conv.pass == TZ_CONV_GRAD_INPUT;
    const int64_t step = turned ? -taps->tap_stride : taps->tap_stride;
    for (int64_t place = 0; place < (int64_t)stride[0] * stride[1]; place++) {
        const int64_t row = place / stride[1], column = place % stride[1];
        const tz_tile tile = {
            (int32_t)((turned ? f->taps - 1 : row * kernel[1] + column) * taps->tap_stride),
            (int16_t)tz_ceil_div(kernel[0] - row, stride[0]),
            (int16_t)tz_ceil_div(kernel[1] - column, stride[1])};
        routine(&(tz_winograd){.side = w->tiling.side,
                               .height = w->tiling.kernel[0],
                               .width = w->tiling.kernel[1],
                               .of_filters = true,
                               .tiles = &tile,
                               .tile_count = 1,
                               .channels = (int)(taps->depth.end - taps->depth.begin) * f->panel,
                               .image = taps->packed,
                               .row_stride = step * stride[0] * kernel[1],
                               .pixel_stride = step * stride[1],
                               .planes = planes->packed + place * tz_tap_floats(f),
                               .plane_stride = planes->tap_stride});
    }
}

static int64_t block_tap_stride(const tz_filters *f) {
    return tz_odd_lines((int64_t)TZ_FILTER_BLOCK_DEPTH * f->panel);
}

static void pack_block(const tz_call *call, int part, int64_t number, float *packed) {
    const winograd *w = call->state;
    const tz_filters *f = &w->conv.filters;
    const tz_filter_block planes =
        tz_filter_block_at(f, number, packed, w->tiling.planes, w->tiling.filter_plane);
    const tz_filter_block taps = {planes.panel, planes.depth, tz_part_scratch(call, part) + w->taps,
                                  block_tap_stride(f)};
    tz_filters_pack(f, call->inputs[1]->data, &taps);
    transform_filters(w, &taps, &planes, f->routines->winograd_evaluate);
}

// Takes a part's sums back from planes to taps, which are fewer for other cores to fetch.
static void finish_gradient(const tz_call *call, int part, tz_range panels, float *sums) {
    const winograd *w = call->state;
    const tz_filters *f = &w->conv.filters;
    const tz_range blocks = tz_filter_blocks_of(f, panels);
    for (int64_t number = blocks.begin; number < blocks.end; number++) {
        const tz_filter_block planes =
            tz_filter_block_at(f, number, sums, w->tiling.planes, w->tiling.filter_plane);
        const tz_filter_block taps = tz_filter_block_at(
            f, number, tz_conv_gradient(&w->conv, call, part), f->taps, tz_tap_floats(f));
        transform_filters(w, &taps, &planes, f->routines->winograd_interpolate);
    }
}

// Some tiles of a band, ready to be transformed on either side.
typedef struct chunk {
    tz_tile source_tiles[MOST_TILES], result_tiles[MOST_TILES];
    tz_winograd source, result;
} chunk;

static void list_tiles(const winograd *w, tz_band band, tz_range tiles, chunk *c) {
    const tz_conv *conv = &w->conv;
    const tiling *t = &w->tiling;
    const int64_t height = conv->result_height, width = conv->result_width;
    const int *stride = conv->sizes.window.stride, *dilation = conv->sizes.window.dilation;
    c->source.tile_count = c->result.tile_count = (int)(tiles.end - tiles.begin);
    for (int i = 0; i < c->source.tile_count;) {
        const int64_t line = (tiles.begin + i) / t->across, strip = line / dilation[0],
                      image = strip / band.strips;
        const int64_t top = strip % band.strips * conv->result_advance + line % dilation[0];
        const int64_t below = tz_max(height - (int64_t)band.strip * conv->result_advance - top, 0);
        const int64_t rows = tz_min(t->height, tz_ceil_div(below, dilation[0]));
        const int64_t source =
            image * conv->bands.image_stride + top * stride[0] * conv->bands.row_stride;
        const int64_t result = rows ? (image * height + top) * width : 0;
        for (int x = (int)((tiles.begin + i) % t->across);
             x < t->across && i < c->source.tile_count; x++, i++) {
            const bool dense = dilation[1] == 1; // which saves the divisions
            const int left =
                dense ? x * t->width : x / dilation[1] * dilation[1] * t->width + x % dilation[1];
            c->source_tiles[i] = (tz_tile){
                .offset = (int32_t)(source + (int64_t)left * stride[1] * conv->bands.channels)};
            c->result_tiles[i] = (tz_tile){
                (int32_t)((result + left) * conv->result_channels), (int16_t)rows,
                (int16_t)tz_min(t->width,
                                dense ? width - left : tz_ceil_div(width - left, dilation[1]))};
        }
    }
}

// The pixels within a stride are neighbours along a row, so each of its rows takes one call.
static void spread(const winograd *w, const chunk *c) {
    tz_winograd job = c->source;
    for (int row = 0; row < w->conv.sizes.window.stride[TZ_HEIGHT]; row++) {
        w->conv.cpu->routines->winograd_spread(&job);
        job.image += w->conv.bands.row_stride;
        job.planes += job.channels;
    }
}

static void convolve_chunk(const winograd *w, const chunk *c, tz_range panels, const float *filters,
                           bool far) {
    const tiling *t = &w->tiling;
    const tz_filters *f = &w->conv.filters;
    const int64_t first_column = tz_panel_columns(f, panels).begin;
    tz_product product = {.rows = c->source.tile_count,
                          .run_length = t->depth,
                          .batches = t->planes,
                          .a_row_stride = t->source_pitch,
                          .a_step = 1,
                          .a_batch_stride = w->plane_floats,
                          .panel = f->panel,
                          .b_panel_stride = t->planes * t->filter_plane,
                          .b_step = f->panel,
                          .b_batch_stride = t->filter_plane,
                          .c_row_stride = t->result_pitch,
                          .c_batch_stride = w->plane_floats,
                          .ahead = c->source.ahead};
    spread(w, c);
    for (int64_t panel = panels.begin, end = 0; panel < panels.end; panel = end) {
        end = tz_min(tz_round_up(panel + 1, f->group_panels), panels.end);
        const tz_range columns = tz_panel_columns(f, (tz_range){panel, end});
        product.columns = (int)(columns.end - columns.begin);
        product.a = c->source.planes + tz_panel_source(f, panel);
        product.b = filters + panel * product.b_panel_stride;
        product.next_b = far ? product.b : NULL;
        product.c = c->result.planes + columns.begin - first_column;
        f->routines->product(&product);
    }
    f->routines->winograd_interpolate(&c->result);
}

static void sum_chunk(const winograd *w, const chunk *c, tz_range panels, float *filters,
                      bool accumulate) {
    const tiling *t = &w->tiling;
    const tz_filters *f = &w->conv.filters;
    const int64_t first_column = tz_panel_columns(f, panels).begin;
    tz_product product = {.rows = t->depth,
                          .run_length = c->source.tile_count,
                          .batches = t->planes,
                          .accumulate = accumulate,
                          .a_row_stride = 1,
                          .a_step = t->source_pitch,
                          .a_batch_stride = w->plane_floats,
                          .panel = f->panel,
                          .b_step = t->result_pitch,
                          .b_batch_stride = w->plane_floats,
                          .c_row_stride = f->panel,
                          .c_batch_stride = t->filter_plane,
                          .ahead = c->source.ahead};
    spread(w, c);
    f->routines->winograd_evaluate(&c->result);
    for (int64_t panel = panels.begin; panel < panels.end; panel++) {
        const tz_range columns = tz_panel_columns(f, (tz_range){panel, panel + 1});
        product.columns = (int)(columns.end - columns.begin);
        product.a = c->source.planes + tz_panel_source(f, panel);
        product.b = c->result.planes + columns.begin - first_column;
        product.c = filters + panel * t->planes * t->filter_plane;
        f->routines->product(&product);
    }
}

// How many planes the source's lie ahead of the result's. When that is one, each product writes
// over the plane that the one before it has just read, which is still in the nearest cache.
static int planes_ahead(const winograd *w) {
    return w->conv.pass == TZ_CONV_GRAD_WEIGHT || w->conv.filters.groups > 1 ? w->tiling.planes : 1;
}

static void start_chunks(const winograd *w, float *scratch, tz_range columns, chunk *c) {
    const tz_conv *conv = &w->conv;
    const tiling *t = &w->tiling;
    const int *stride = conv->sizes.window.stride, *dilation = conv->sizes.window.dilation;
    c->source =
        (tz_winograd){.side = t->side,
                      .tiles = c->source_tiles,
                      .channels = conv->bands.channels * stride[1],
                      .image = scratch,
                      .row_stride = conv->bands.row_stride * stride[0] * dilation[0],
                      .pixel_stride = (int64_t)conv->bands.channels * stride[1] * dilation[1],
                      .planes = scratch + w->planes + planes_ahead(w) * w->plane_floats,
                      .plane_stride = w->plane_floats,
                      .tile_stride = t->source_pitch};
    c->result = (tz_winograd){.side = t->side,
                              .height = t->height,
                              .width = t->width,
                              .tiles = c->result_tiles,
                              .channels = (int)(columns.end - columns.begin),
                              .row_stride =
                                  (int64_t)conv->result_width * conv->result_channels * dilation[0],
                              .pixel_stride = (int64_t)conv->result_channels * dilation[1],
                              .planes = scratch + w->planes,
                              .plane_stride = w->plane_floats,
                              .tile_stride = t->result_pitch};
}

static void bands_part(const void *job, int part, int parts) {
    (void)parts;
    tz_conv_walk walk = tz_conv_walk_of(job, part);
    const tz_call *call = walk.job->call;
    const winograd *w = call->state;
    const bool gradient = w->conv.pass == TZ_CONV_GRAD_WEIGHT;
    float *filters = tz_conv_filters(&w->conv, call, part);
    chunk c;
    start_chunks(w, tz_part_scratch(call, part), walk.columns, &c);
    c.source.ahead = c.result.ahead = &walk.ahead;
    while (tz_conv_walk_on(&walk)) {
        c.result.image = walk.result + walk.columns.begin;
        const int64_t tiles = (int64_t)walk.band.images * walk.band.strips * w->tiling.strip_tiles;
        const int chunks = (int)tz_ceil_div(tiles, w->tiling.chunk);
        for (int i = 0; i < chunks; i++) {
            list_tiles(w, walk.band, tz_share(tiles, i, chunks), &c);
            if (gradient)
                sum_chunk(w, &c, walk.panels, filters, !walk.first || i > 0);
            else
                convolve_chunk(w, &c, walk.panels, filters, tz_conv_filters_are_far(&walk));
        }
    }
    if (gradient)
        finish_gradient(call, part, walk.panels, filters);
}

void tz_winograd_bind(const tz_conv *conv, const tz_binding *binding, tz_kernel *kernel) {
    static const char *const names[] = {"winograd 4x4", "winograd 6x6", "winograd 8x8"};
    winograd w = {.conv = *conv, .tiling = tiling_of(conv, conv->side)};
    const tiling *t = &w.tiling;
    int64_t *used = &w.conv.part_floats;
    w.plane_floats = tz_odd_lines(t->chunk * tz_max(t->source_pitch, t->result_pitch));
    w.planes = tz_claim(used, (t->planes + planes_ahead(&w)) * w.plane_floats);
    w.taps = tz_claim(used, conv->filters.taps * block_tap_stride(&conv->filters));
    w.conv.packed_panel_floats = t->planes * t->filter_plane;
    if (conv->pass == TZ_CONV_GRAD_WEIGHT)
        w.conv.own_filters = tz_claim(used, tz_conv_part_panels(conv) * w.conv.packed_panel_floats);
    w.conv.part = bands_part;
    w.conv.pack_block = pack_block;
    *kernel = (tz_kernel){.name = names[t->side / 2 - 2], .packing = t->side};
    tz_conv_complete(&w.conv, sizeof w, binding, kernel);
}
