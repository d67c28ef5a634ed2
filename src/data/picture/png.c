#include <png.h>
#include <string.h>

#include "data/picture/image.h"

const char *tz_png_version(void) {
    return "libpng " PNG_LIBPNG_VER_STRING;
}

static void give_up(png_structp png, png_const_charp reason) {
    tz_error_set("cannot decode the PNG image: %s", reason);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp reason) {
    (void)png, (void)reason;
}

static void supply_bytes(png_structp png, png_bytep target, size_t size) {
    tz_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "the file is cut short");
    memcpy(target, rest->data, size);
    *rest = (tz_bytes){rest->data + size, rest->size - size};
}

// libpng's simpler interface would correct for gamma, which OpenCV does not.
static tazza_status read_pixels(png_structp png, png_infop info, tz_arena *arena, int channels,
                                tz_image *image) {
    png_read_info(png, info);
    const bool coloured = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR;
    channels = channels ? channels : coloured ? 3 : 1;
    TZ_TRY(tz_image_allocate(arena, png_get_image_height(png, info), png_get_image_width(png, info),
                             channels, image));
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_bgr(png);
    if (coloured && channels == 1)
        png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!coloured && channels == 3)
        png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, image->pixels + y * image->width * channels, NULL);
    return TAZZA_OK;
}

static tazza_status decode(png_structp png, png_infop info, tz_arena *arena, int channels,
                           tz_image *image) {
    if (setjmp(png_jmpbuf(png)))
        return TAZZA_ERROR_INVALID;
    return read_pixels(png, info, arena, channels, image);
}

tazza_status tz_png_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, ignore_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &file, supply_bytes);
    tazza_status status = TAZZA_ERROR_MEMORY;
    if (info)
        status = decode(png, info, arena, channels, image);
    else
        (void)TZ_OUT_OF_MEMORY();
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

tazza_status tz_png_encode(tz_arena *arena, const tz_image *image, tz_bytes *file) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)image->width,
                     .height = (png_uint_32)image->height,
                     .format = image->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_BGR};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    uint8_t *bytes = TZ_NEW(arena, uint8_t, size);
    if (!bytes)
        return TAZZA_ERROR_MEMORY;
    if (!png_image_write_to_memory(&png, bytes, &size, false, image->pixels, 0, NULL))
        return TZ_INVALID("cannot encode the PNG image: %s", png.message);
    *file = (tz_bytes){bytes, size};
    return TAZZA_OK;
}
