#include "cpu/conv/bands.h"

#include <string.h>

static int64_t rows_read(const tz_bands *bands, int strips) {
    return (int64_t)(strips - 1) * bands->advance + bands->strip_rows;
}

void tz_bands_plan(tz_bands *b, int64_t wanted_strips) {
    b->copied |= b->fetch || b->top < 0 || b->left < 0 ||
                 b->top + rows_read(b, b->strips) > b->height ||
                 b->left + b->strip_columns > b->width;
    wanted_strips = tz_max(wanted_strips, 1);
    b->band_images = (int)tz_min(wanted_strips / b->strips, b->images);
    b->band_strips = (int)tz_ceil_div(b->strips, tz_ceil_div(b->strips, wanted_strips));
    b->row_stride = (int64_t)(b->copied ? b->strip_columns : b->width) * b->pitch;
    b->image_stride = b->row_stride * (b->copied ? rows_read(b, b->band_strips) : b->height);
    // The spare line lets a routine read whole vectors at the last pixel.
    b->buffer_floats = b->copied ? tz_max(b->band_images, 1) * b->image_stride + TZ_LINE_FLOATS : 0;
}

bool tz_next_band(const tz_bands *bands, tz_range *remaining, tz_band *band) {
    const int64_t left = remaining->end - remaining->begin;
    if (left <= 0)
        return false;
    *band = (tz_band){.image = (int)(remaining->begin / bands->strips),
                      .images = 1,
                      .strip = (int)(remaining->begin % bands->strips)};
    band->strips = (int)tz_min(tz_min(bands->band_strips, bands->strips - band->strip), left);
    if (band->strips == bands->strips && bands->band_images > 1) {
        const int64_t whole = left / bands->strips;
        band->images = (int)tz_ceil_div(whole, tz_ceil_div(whole, bands->band_images));
    }
    remaining->begin += (int64_t)band->images * band->strips;
    return true;
}

static const float *row_at(const tz_bands *b, const float *image, int64_t row, int64_t column) {
    return row >= 0 && row < b->height ? image + (row * b->width + column) * b->channels : NULL;
}

static void copy_row(const tz_bands *b, const tz_prologue *prologue, const float *image,
                     int64_t row, float *target) {
    const int64_t first = tz_min(tz_max(-b->left, 0), b->strip_columns);
    const int64_t end = tz_max(tz_min(b->width - b->left, b->strip_columns), first);
    const size_t pixel = (size_t)b->pitch * sizeof(float);
    const tz_fetch job = {*prologue,
                          end - first,
                          b->channels,
                          row_at(b, image, row, b->left + first),
                          b->paired_row ? row_at(b, image, row + b->paired_row, b->left + first)
                                        : NULL,
                          target + first * b->pitch,
                          b->channels,
                          b->pitch};
    if (end == first || (!job.source && !job.second)) {
        memset(target, 0, (size_t)b->strip_columns * pixel);
        return;
    }
    if (first > 0)
        memset(target, 0, (size_t)first * pixel);
    if (b->fetch)
        b->fetch(&job);
    else if (job.source)
        memcpy(job.target, job.source, (size_t)job.pixels * pixel);
    if (end < b->strip_columns)
        memset(target + end * b->pitch, 0, (size_t)(b->strip_columns - end) * pixel);
}

const float *tz_band_fetch(const tz_bands *b, tz_band band, const tz_prologue *prologue,
                           const float *source, float *buffer) {
    const int64_t source_row = (int64_t)b->width * b->channels;
    const int64_t top = b->top + (int64_t)band.strip * b->advance;
    source += (int64_t)band.image * b->height * source_row;
    if (!b->copied)
        return source + top * source_row + (int64_t)b->left * b->channels;
    for (int image = 0; image < band.images; image++, source += b->height * source_row)
        for (int64_t row = 0; row < rows_read(b, band.strips); row++)
            if (b->advance <= b->strip_rows || row % b->advance < b->strip_rows)
                copy_row(b, prologue, source, top + row,
                         buffer + image * b->image_stride + row * b->row_stride);
    return buffer;
}

tz_range tz_band_source(const tz_bands *b, tz_band band) {
    const int64_t row = (int64_t)b->width * b->channels, image = row * b->height;
    const int64_t top = b->top + (int64_t)band.strip * b->advance;
    const int64_t first = tz_min(tz_max(top, 0), b->height);
    const int64_t end =
        tz_min(tz_max(top + rows_read(b, band.strips) + b->paired_row, first), b->height);
    return (tz_range){band.image * image + first * row,
                      (band.image + band.images - 1) * image + end * row};
}

tz_range tz_band_pixels(tz_band band, int height, int width, int advance) {
    const int64_t first = (int64_t)band.image * height + (int64_t)band.strip * advance;
    const int64_t end = (int64_t)(band.image + band.images - 1) * height +
                        tz_min((int64_t)(band.strip + band.strips) * advance, height);
    return (tz_range){first * width, end * width};
}
