#include "formats/numbers.h"

#include <string.h>

#include "graph/tensor.h"

static float decode(tz_number_format format, const char *source) {
    union {
        uint64_t bits;
        int64_t whole;
        double twice;
        float once;
    } number = {0};
    memcpy(&number, source, format.width);
    const uint64_t sign = (uint64_t)1 << (8 * format.width - 1);
    switch (format.coding) {
    case TZ_IEEE:
        return format.width == sizeof(double)  ? (float)number.twice
               : format.width == sizeof(float) ? number.once
                                               : tz_half_to_float((uint16_t)number.bits);
    case TZ_BRAIN:
        number.bits <<= 16;
        return number.once;
    case TZ_SIGNED:
        number.bits = (number.bits ^ sign) - sign;
        return (float)number.whole;
    default:
        return (float)number.bits;
    }
}

void tz_decode_numbers(tz_number_format format, const void *source, int64_t count, float *target) {
    const bool as_it_is = format.coding == TZ_IEEE && format.width == sizeof(float);
    if (as_it_is && count > 0)
        memcpy(target, source, (size_t)count * sizeof(float));
    for (int64_t i = 0; !as_it_is && i < count; i++)
        target[i] = decode(format, (const char *)source + (size_t)i * format.width);
}
