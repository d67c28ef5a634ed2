#include "support/check.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

static char present_case[256];

static const char *seed(void) {
    const char *given = getenv("TAZZA_TEST_SEED");
    return given ? given : "0";
}

void describe_case(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(present_case, sizeof present_case, format, values);
    va_end(values);
}

void fail_with(const char *file, int line, const char *format, ...) {
    char text[TZ_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    print_error("%s [%s, TAZZA_TEST_SEED=%s]\n", text, present_case, seed());
    _fail(file, line);
    abort();
}

void check_failure(tazza_status status, const char *words, const char *file, int line) {
    if (status == TAZZA_OK || !strstr(tz_error_message(), words))
        fail_with(file, line, "expected a failure with \"%s\", but got \"%s\"", words,
                  status == TAZZA_OK ? "success" : tz_error_message());
}

dice dice_for(const char *name, int round) {
    const uint64_t key = tz_random_key_of_name(tz_random_key_of_name(0, seed()), name);
    return (dice){.key = tz_random_key(key, (uint64_t)round)};
}

int roll(dice *d, int lowest, int highest) {
    return lowest + (int)tz_random_below(d->key, d->rolls++, (uint32_t)(highest - lowest + 1));
}

bool flip(dice *d) {
    return roll(d, 0, 1);
}

float roll_normal(dice *d) {
    return tz_random_normal(d->key, d->rolls++);
}

double relative_error(const float *got, const float *expected, int64_t count, double floor) {
    double difference = 0, largest = floor;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(got[i]) != isnan(expected[i]))
            return INFINITY;
        if (got[i] != expected[i])
            difference = fmax(difference, fabs((double)got[i] - expected[i]));
        largest = fmax(largest, fabs((double)expected[i]));
    }
    return difference < FLT_MIN ? 0 : difference / largest; // subnormal numbers count as zero
}
