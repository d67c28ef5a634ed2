// Takes the place of the decoders in a build configured without them.
#include "data/picture/image.h"

const char *tz_jpeg_version(void) {
    return NULL;
}

const char *tz_png_version(void) {
    return NULL;
}

static tazza_status absent(void) {
    return TZ_UNSUPPORTED("this build has no JPEG or PNG; install libjpeg-dev and libpng-dev and "
                          "configure with -DTAZZA_IMAGES=ON");
}

tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    (void)arena, (void)file, (void)channels, (void)image;
    return absent();
}

tazza_status tz_jpeg_encode(tz_arena *arena, const tz_image *image, tz_bytes *file) {
    (void)arena, (void)image, (void)file;
    return absent();
}

tazza_status tz_png_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    (void)arena, (void)file, (void)channels, (void)image;
    return absent();
}

tazza_status tz_png_encode(tz_arena *arena, const tz_image *image, tz_bytes *file) {
    (void)arena, (void)image, (void)file;
    return absent();
}
