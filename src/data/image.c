#include "data/image.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_jpeg(tz_bytes file) {
    return file.size >= 3 && memcmp(file.data, "\xFF\xD8\xFF", 3) == 0;
}

bool tz_is_image(tz_bytes file) {
    return is_jpeg(file) || (file.size >= 4 && memcmp(file.data, "\x89PNG", 4) == 0);
}

tazza_status tz_image_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    if (!tz_is_image(file))
        return TZ_INVALID("not a JPEG or PNG image");
    return (is_jpeg(file) ? tz_jpeg_decode : tz_png_decode)(arena, file, channels, image);
}

tazza_status tz_image_allocate(tz_arena *arena, int64_t height, int64_t width, int channels,
                               tz_image *image) {
    if (height < 1 || width < 1 || tz_size_product(height, width) > TZ_MOST_PIXELS)
        return TZ_INVALID("an image of %" PRId64 "x%" PRId64 " is outside the limit of %d pixels",
                          width, height, TZ_MOST_PIXELS);
    *image = (tz_image){(int)height, (int)width, channels,
                        TZ_NEW(arena, uint8_t, height * width * channels)};
    return image->pixels ? TAZZA_OK : TAZZA_ERROR_MEMORY;
}

// The two source pixels on either side of a result pixel's centre.
typedef struct neighbours {
    int64_t first, second;
    float share; // of the second
} neighbours;

static neighbours neighbours_of(int position, int source_size, int result_size) {
    const double centre = fmax((position + 0.5) * source_size / result_size - 0.5, 0);
    const int64_t first = (int64_t)centre;
    return (neighbours){first, tz_min(first + 1, source_size - 1), (float)(centre - (double)first)};
}

static float blend(const uint8_t *row, neighbours across, int channels) {
    const float left = row[across.first * channels], right = row[across.second * channels];
    return left + (right - left) * across.share;
}

static tazza_status resize(tz_arena *arena, const tz_image *source, int height, int width,
                           tz_image *result) {
    const tz_image from = *source;
    TZ_TRY(tz_image_allocate(arena, height, width, from.channels, result));
    const int64_t stride = (int64_t)from.width * from.channels;
    uint8_t *target = result->pixels;
    for (int y = 0; y < height; y++) {
        const neighbours down = neighbours_of(y, from.height, height);
        for (int x = 0; x < width; x++) {
            const neighbours across = neighbours_of(x, from.width, width);
            for (int c = 0; c < from.channels; c++) {
                const float top =
                    blend(from.pixels + down.first * stride + c, across, from.channels);
                const float bottom =
                    blend(from.pixels + down.second * stride + c, across, from.channels);
                *target++ = (uint8_t)lroundf(top + (bottom - top) * down.share);
            }
        }
    }
    return TAZZA_OK;
}

tazza_status tz_image_fit(tz_arena *arena, int height, int width, tz_image *image) {
    const double aspect = (double)image->width / image->height;
    const double wanted_height = height ? height : width ? round(width / aspect) : image->height;
    const double wanted_width = width ? width : round(wanted_height * aspect);
    if (wanted_height == image->height && wanted_width == image->width)
        return TAZZA_OK;
    return resize(arena, image, (int)fmin(fmax(wanted_height, 1), INT32_MAX),
                  (int)fmin(fmax(wanted_width, 1), INT32_MAX), image);
}
