// Arrays of numbers as files store them, little-endian.
#ifndef TAZZA_FORMATS_NUMBERS_H
#define TAZZA_FORMATS_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

typedef struct tz_number_format {
    enum { TZ_IEEE, TZ_BRAIN, TZ_SIGNED, TZ_UNSIGNED } coding; // the second is bf16
    size_t width;                                              // in bytes
} tz_number_format;

// `source` need not be aligned.
void tz_decode_numbers(tz_number_format format, const void *source, int64_t count, float *target);

#endif
