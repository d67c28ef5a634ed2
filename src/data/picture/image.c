#include "data/picture/image.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

tz_picture_format tz_format_of_contents(tz_bytes file) {
    if (file.size >= 3 && memcmp(file.data, "\xFF\xD8\xFF", 3) == 0)
        return TZ_JPEG;
    return file.size >= 4 && memcmp(file.data, "\x89PNG", 4) == 0 ? TZ_PNG : TZ_NOT_A_PICTURE;
}

tz_picture_format tz_format_of_name(const char *path) {
    if (tz_ends_with(path, ".jpg") || tz_ends_with(path, ".jpeg"))
        return TZ_JPEG;
    return tz_ends_with(path, ".png") ? TZ_PNG : TZ_NOT_A_PICTURE;
}

tazza_status tz_image_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    const tz_picture_format format = tz_format_of_contents(file);
    if (format == TZ_NOT_A_PICTURE)
        return TZ_INVALID("not a JPEG or PNG image");
    return (format == TZ_JPEG ? tz_jpeg_decode : tz_png_decode)(arena, file, channels, image);
}

tazza_status tz_image_read(tz_arena *arena, const char *path, int channels, tz_image *image) {
    tz_bytes file;
    TZ_TRY(tz_file_read(arena, path, TZ_PICTURE_FILE_LIMIT, &file));
    TZ_TRY(tz_error_in(tz_image_decode(arena, file, channels, image), path));
    return tz_image_turn_upright(arena, file, image);
}

tazza_status tz_image_encode(tz_arena *arena, const tz_image *image, tz_picture_format format,
                             tz_bytes *file) {
    return (format == TZ_JPEG ? tz_jpeg_encode : tz_png_encode)(arena, image, file);
}

tazza_status tz_image_write(const char *path, const tz_image *image) {
    if (tz_format_of_name(path) == TZ_NOT_A_PICTURE)
        return TZ_INVALID("the name of a picture must end in .png or .jpg, and '%s' does not",
                          path);
    tz_arena arena = {0};
    tz_bytes file = {0};
    tazza_status status =
        tz_error_in(tz_image_encode(&arena, image, tz_format_of_name(path), &file), path);
    if (status == TAZZA_OK)
        status = tz_file_write(path, &file, 1);
    tz_arena_free(&arena);
    return status;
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

tazza_status tz_image_extend(tz_arena *arena, int border, tz_image *image) {
    const tz_image from = *image;
    TZ_TRY(tz_image_allocate(arena, from.height + 2LL * border, from.width + 2LL * border,
                             from.channels, image));
    uint8_t *target = image->pixels;
    for (int y = -border; y < from.height + border; y++) {
        for (int x = -border; x < from.width + border; x++, target += from.channels) {
            const int64_t pixel = tz_min(tz_max(y, 0), from.height - 1) * from.width +
                                  tz_min(tz_max(x, 0), from.width - 1);
            memcpy(target, from.pixels + pixel * from.channels, (size_t)from.channels);
        }
    }
    return TAZZA_OK;
}
