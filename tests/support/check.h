// cmocka, and what the tests add to it.
#ifndef TAZZA_TESTS_SUPPORT_CHECK_H
#define TAZZA_TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "graph/tensor.h"

#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        name##_body();                                                                             \
    }                                                                                              \
    static void name##_body(void)

// Ends the test. Unlike cmocka's own, it tells the compiler so.
_Noreturn void fail_with(const char *file, int line, const char *format, ...) TZ_PRINTF(3, 4);
#define FAIL_TEST(...) fail_with(__FILE__, __LINE__, __VA_ARGS__)

#define OK(call) ((call) == TAZZA_OK ? (void)0 : FAIL_TEST("%s: %s", #call, tz_error_message()))
#define FAILS(call, words) check_failure(call, words, __FILE__, __LINE__)
void check_failure(tazza_status status, const char *words, const char *file, int line);

// Names the case in every failure from now on.
void describe_case(const char *format, ...) TZ_PRINTF(1, 2);

// Random numbers for a test. TAZZA_TEST_SEED in the environment gives another sequence.
typedef struct dice {
    uint64_t key;
    uint32_t rolls;
} dice;

dice dice_for(const char *name, int round);
int roll(dice *d, int lowest, int highest);
bool flip(dice *d);
float roll_normal(dice *d);

// The largest difference, as a share of the largest expected value or of `floor` if that is more.
double relative_error(const float *got, const float *expected, int64_t count, double floor);

#endif
