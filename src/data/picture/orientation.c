// Cameras store a picture as the sensor saw it, and say in its EXIF data which way is up.
#include <string.h>

#include "data/picture/image.h"

enum { UPRIGHT = 1, LAST_ORIENTATION = 8 };

// 0 past the end.
static uint32_t number_at(tz_bytes bytes, uint64_t at, size_t size, bool big_endian) {
    uint32_t value = 0;
    for (size_t i = 0; i < size && at + size <= bytes.size; i++)
        value = value << 8 | bytes.data[at + (big_endian ? i : size - 1 - i)];
    return value;
}

static uint32_t orientation_in_tiff(tz_bytes tiff) {
    enum { ORIENTATION_TAG = 0x112, ENTRY_BYTES = 12 };
    const bool big_endian = number_at(tiff, 0, 1, true) == 'M';
    const uint64_t directory = number_at(tiff, 4, 4, big_endian);
    for (uint32_t i = 0; i < number_at(tiff, directory, 2, big_endian); i++) {
        const uint64_t entry = directory + 2 + (uint64_t)i * ENTRY_BYTES;
        if (number_at(tiff, entry, 2, big_endian) == ORIENTATION_TAG)
            return number_at(tiff, entry + 8, 2, big_endian);
    }
    return UPRIGHT;
}

static uint32_t orientation_in_jpeg(tz_bytes file) {
    enum { APP1 = 0xFFE1, START_OF_SCAN = 0xFFDA, FILL = 0xFFFF, HEADER_BYTES = 10 };
    for (size_t at = 2, size = 0; at < file.size; at += size) {
        const uint32_t marker = number_at(file, at, 2, true);
        size = marker == FILL ? 1 : 2 + (size_t)number_at(file, at + 2, 2, true);
        if (marker == START_OF_SCAN || size > file.size - at)
            break;
        if (marker == APP1 && size > HEADER_BYTES && memcmp(file.data + at + 4, "Exif", 5) == 0)
            return orientation_in_tiff(
                (tz_bytes){file.data + at + HEADER_BYTES, size - HEADER_BYTES});
    }
    return UPRIGHT;
}

static uint32_t orientation_in_png(tz_bytes file) {
    enum { SIGNATURE_BYTES = 8, HEADER_BYTES = 8, CHECKSUM_BYTES = 4 };
    for (uint64_t at = SIGNATURE_BYTES; at + HEADER_BYTES <= file.size;) {
        const uint32_t size = number_at(file, at, 4, true);
        if (size <= file.size - at - HEADER_BYTES && memcmp(file.data + at + 4, "eXIf", 4) == 0)
            return orientation_in_tiff((tz_bytes){file.data + at + HEADER_BYTES, size});
        at += (uint64_t)size + HEADER_BYTES + CHECKSUM_BYTES;
    }
    return UPRIGHT;
}

tazza_status tz_image_turn_upright(tz_arena *arena, tz_bytes file, tz_image *image) {
    const uint32_t orientation = tz_format_of_contents(file) == TZ_JPEG ? orientation_in_jpeg(file)
                                                                        : orientation_in_png(file);
    if (orientation <= UPRIGHT || orientation > LAST_ORIENTATION)
        return TAZZA_OK;
    const tz_image from = *image;
    const bool transposed = orientation > 4;
    const bool from_right = orientation % 4 == 2 || orientation % 4 == 3;
    const bool from_bottom = orientation % 4 == 3 || orientation % 4 == 0;
    TZ_TRY(tz_image_allocate(arena, transposed ? from.width : from.height,
                             transposed ? from.height : from.width, from.channels, image));
    uint8_t *target = image->pixels;
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++) {
            const int64_t down = from_bottom ? image->height - 1 - y : y,
                          across = from_right ? image->width - 1 - x : x;
            const int64_t pixel =
                transposed ? across * from.width + down : down * from.width + across;
            for (int c = 0; c < from.channels; c++)
                *target++ = from.pixels[pixel * from.channels + c];
        }
    }
    return TAZZA_OK;
}
