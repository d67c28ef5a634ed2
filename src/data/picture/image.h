// Pictures, with the same pixels as OpenCV gives Caffe.
#ifndef TAZZA_DATA_PICTURE_IMAGE_H
#define TAZZA_DATA_PICTURE_IMAGE_H

#include "base/file.h"
#include "formats/source.h"

enum { TZ_MOST_PIXELS = 1 << 28, TZ_PICTURE_FILE_LIMIT = 1 << 30 };

// Rows of pixels, each grey or blue, green and red.
typedef struct tz_image {
    int height, width, channels;
    uint8_t *pixels;
} tz_image;

typedef enum { TZ_NOT_A_PICTURE, TZ_JPEG, TZ_PNG } tz_picture_format;

tz_picture_format tz_format_of_contents(tz_bytes file);
tz_picture_format tz_format_of_name(const char *path);

// `channels` is 1, 3, or 0 for whichever the file has. Transparency is dropped. A file that is
// damaged or cut short is refused.
tazza_status tz_image_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);
// Turns a decoded picture as its file's EXIF orientation says.
tazza_status tz_image_turn_upright(tz_arena *arena, tz_bytes file, tz_image *image);
// Both, from a file whose name goes into any error.
tazza_status tz_image_read(tz_arena *arena, const char *path, int channels, tz_image *image);

tazza_status tz_image_encode(tz_arena *arena, const tz_image *image, tz_picture_format format,
                             tz_bytes *file);
// In the format that the name's ending gives.
tazza_status tz_image_write(const char *path, const tz_image *image);

// Replaces `image`, as OpenCV would resize it.
tazza_status tz_image_resize(tz_arena *arena, int height, int width, tz_resampling method,
                             tz_image *image);
// Of a new height and width, a 0 follows the other in proportion, and two keep the old size.
void tz_complete_size(int old_height, int old_width, int size[2]);
// Resizes to such a size with TZ_LINEAR.
tazza_status tz_image_fit(tz_arena *arena, int height, int width, tz_image *image);
// Repeats the outermost pixels so many times.
tazza_status tz_image_extend(tz_arena *arena, int border, tz_image *image);

// Checks the size and makes room for the pixels.
tazza_status tz_image_allocate(tz_arena *arena, int64_t height, int64_t width, int channels,
                               tz_image *image);

// The codecs. Their libraries' versions are NULL in a build without them.
tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);
tazza_status tz_png_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image);
tazza_status tz_jpeg_encode(tz_arena *arena, const tz_image *image, tz_bytes *file);
tazza_status tz_png_encode(tz_arena *arena, const tz_image *image, tz_bytes *file);
const char *tz_jpeg_version(void);
const char *tz_png_version(void);

#endif
