#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jerror.h>
#include <jpeglib.h>

#include "data/picture/image.h"

#define QUOTED(x) #x
#define TEXT_OF(x) QUOTED(x)

const char *tz_jpeg_version(void) {
    return "libjpeg-turbo " TEXT_OF(LIBJPEG_TURBO_VERSION);
}

typedef struct trouble {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
} trouble;

typedef struct decoder {
    struct jpeg_decompress_struct jpeg;
    trouble errors;
} decoder;

static void give_up(j_common_ptr jpeg) {
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    tz_error_set("cannot %s the JPEG image: %s", jpeg->is_decompressor ? "decode" : "encode",
                 reason);
    longjmp(((trouble *)jpeg->err)->escape, 1);
}

// The library calls lost pixels a warning, and paints them grey.
static void hear_warning(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        give_up(jpeg);
}

static struct jpeg_error_mgr *catch_trouble(trouble *errors) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = give_up;
    errors->manager.emit_message = hear_warning;
    return &errors->manager;
}

// Adobe's programs store the inks inverted, which is how they come from the library. The
// rounding is OpenCV's.
static void convert_inks(const uint8_t *inks, const tz_image *image, uint8_t *row) {
    for (int x = 0; x < image->width; x++, inks += 4, row += image->channels) {
        int light[3];
        for (int c = 0; c < 3; c++)
            light[c] = inks[3] - ((255 - inks[2 - c]) * inks[3] >> 8);
        if (image->channels == 1)
            light[0] = (1868 * light[0] + 9617 * light[1] + 4899 * light[2] + 8192) >> 14;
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
    if (setjmp(d->errors.escape))
        return TAZZA_ERROR_INVALID;
    jpeg_create_decompress(&d->jpeg);
    jpeg_mem_src(&d->jpeg, file.data, (unsigned long)file.size);
    return read_pixels(&d->jpeg, arena, channels, image);
}

tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    decoder d = {0};
    d.jpeg.err = catch_trouble(&d.errors);
    const tazza_status status = decode(&d, arena, file, channels, image);
    jpeg_destroy_decompress(&d.jpeg);
    return status;
}

typedef struct encoder {
    struct jpeg_compress_struct jpeg;
    trouble errors;
    unsigned char *bytes;
    unsigned long size;
} encoder;

static tazza_status encode(encoder *e, const tz_image *image) {
    enum { QUALITY = 95 }; // OpenCV's
    if (setjmp(e->errors.escape))
        return TAZZA_ERROR_INVALID;
    j_compress_ptr jpeg = &e->jpeg;
    jpeg_create_compress(jpeg);
    jpeg_mem_dest(jpeg, &e->bytes, &e->size);
    jpeg->image_height = (JDIMENSION)image->height;
    jpeg->image_width = (JDIMENSION)image->width;
    jpeg->input_components = image->channels;
    jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_EXT_BGR;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        uint8_t *row =
            image->pixels + (int64_t)jpeg->next_scanline * image->width * image->channels;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return TAZZA_OK;
}

tazza_status tz_jpeg_encode(tz_arena *arena, const tz_image *image, tz_bytes *file) {
    encoder e = {0};
    e.jpeg.err = catch_trouble(&e.errors);
    const tazza_status status = encode(&e, image);
    if (status == TAZZA_OK)
        *file = (tz_bytes){tz_arena_copy(arena, e.bytes, e.size), e.size};
    else if (e.jpeg.dest) // which brings `bytes` up to date
        e.jpeg.dest->term_destination(&e.jpeg);
    jpeg_destroy_compress(&e.jpeg);
    free(e.bytes);
    return status == TAZZA_OK ? tz_arena_status(arena) : status;
}
