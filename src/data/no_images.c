// Takes the place of the decoders in a build configured without them.
#include "data/image.h"

const char *tz_jpeg_version(void) {
    return NULL;
}

const char *tz_png_version(void) {
    return NULL;
}

tazza_status tz_jpeg_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    (void)arena, (void)file, (void)channels, (void)image;
    return TZ_UNSUPPORTED("this build decodes no images; install libjpeg-dev and libpng-dev and "
                          "configure with -DTAZZA_IMAGES=ON");
}

tazza_status tz_png_decode(tz_arena *arena, tz_bytes file, int channels, tz_image *image) {
    return tz_jpeg_decode(arena, file, channels, image);
}
