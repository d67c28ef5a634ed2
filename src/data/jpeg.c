#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

#include "data/image.h"

#define QUOTED(x) #x
#define TEXT_OF(x) QUOTED(x)

const char *tz_jpeg_version(void) {
    return "libjpeg-turbo " TEXT_OF(LIBJPEG_TURBO_VERSION);
}

typedef struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
} decoder;

static void give_up(j_common_ptr jpeg) {
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    tz_error_set("cannot decode the JPEG image: %s", reason);
    longjmp(((decoder *)jpeg)->escape, 1);
}

// The library calls lost pixels a warning, and paints them grey.
static void hear_warning(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        give_up(jpeg);
}

// Adobe's programs store the inks inverted, which is how they come from the library.
static void convert_inks(const uint8_t *inks, const tz_image *image, uint8_t *row) {
    for (int x = 0; x < image->width; x++, inks += 4, row += image->channels) {
        int light[3];
        for (int c = 0; c < 3; c++)
            light[c] = (inks[2 - c] * inks[3] + 127) / 255;
        if (image->channels == 1)
            light[0] = (114 * light[0] + 587 * light[1] + 299 * light[2] + 500) / 1000;
        for (int c = 0; c < tz_min(image->channels, 3); c++)
            row[c] = (uint8_t)light[c];
    }
}

static tazza_status read_pixels(j_decompress_ptr jpeg, tz_arena *arena, int channels,
                                tz_image *image) {
    jpeg_read_header(jpeg, TRUE);
    const bool inked = jpeg->num_components == 4;
    channels = channels ? channels : jpeg->num_components == 1 ? 1 : 3;
    jpeg->out_color_space = inked ? JCS_CMYK : channels == 1 ? JCS_GRAYSCALE : JCS_EXT_BGR;
    TZ_TRY(tz_image_allocate(arena, jpeg->image_height, jpeg->image_width, channels, image));
    uint8_t *inks = TZ_NEW(arena, uint8_t, inked ? 4 * image->width : 0);
    TZ_TRY(tz_arena_status(arena));
    jpeg_start_decompress(jpeg);
    for (int64_t y = 0; y < image->height; y++) {
        uint8_t *row = image->pixels + y * image->width * channels;
        jpeg_read_scanlines(jpeg, inked ? &inks : &row, 1);
        if (inked)
            convert_inks(inks, image, row);
    }
    return TAZZA_OK;
}

static tazza_status decode(decoder *d, tz_arena *arena, tz_bytes file, int channels,
                           tz_image *image) {
    if (setjmp(d->escape))
        return TAZZA_ERROR_INVALID;
    jpeg_create_decompress(&d->jpeg);
    jpeg_mem_src(&d->jpeg, file.data, (unsigned long)file.size);
    return read_pixels(&d->jpeg, arena, channels, image);
}

tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    decoder d = {0};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = give_up;
    d.errors.emit_message = hear_warning;
    const tazza_status status = decode(&d, arena, file, channels, image);
    jpeg_destroy_decompress(&d.jpeg);
    return status;
}
