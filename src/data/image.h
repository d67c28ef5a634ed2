// Pictures, decoded to the same pixels as OpenCV gives Caffe.
#ifndef TAZZA_DATA_IMAGE_H
#define TAZZA_DATA_IMAGE_H

#include "base/file.h"

enum { TZ_MOST_PIXELS = 1 << 28 };

// Rows of pixels, each grey or blue, green and red.
typedef struct tz_image {
    int height, width, channels;
    uint8_t *pixels;
} tz_image;

bool tz_is_image(tz_bytes file);

// `channels` is 1, 3, or 0 for whichever the file has. Transparency is dropped. A file that is
// damaged or cut short is refused.
tazza_status tz_image_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);

// Resizes as OpenCV's INTER_LINEAR does. A side of 0 follows the other in proportion, and two keep
// the size.
tazza_status tz_image_fit(tz_arena *arena, int height, int width, tz_image *image);

// For the decoders: checks the size and makes room for the pixels.
tazza_status tz_image_allocate(tz_arena *arena, int64_t height, int64_t width, int channels,
                               tz_image *image);
tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);
tazza_status tz_png_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);

// The libraries' versions, or NULL in a build without them.
const char *tz_jpeg_version(void);
const char *tz_png_version(void);

#endif
