#include "base/parallel.h"
#include "compile/memory.h"
#include "support/check.h"

TEST(buffers_that_are_alive_together_never_overlap) {
    enum { COUNT = 60 };
    for (int round = 0; round < 200; round++) {
        describe_case("round %d", round);
        dice d = dice_for("memory", round);
        tz_buffer buffers[COUNT];
        for (int i = 0, step = 0; i < COUNT; i++, step += roll(&d, 0, 1)) {
            buffers[i] = (tz_buffer){.bytes = flip(&d) ? roll(&d, 1, 5000) : 1 << roll(&d, 12, 23),
                                     .first = step};
            buffers[i].last = step + roll(&d, 0, flip(&d) ? 2 : 30);
        }
        int64_t size = 0;
        OK(tz_place_buffers(buffers, COUNT, &size));
        for (const tz_buffer *a = buffers; a < buffers + COUNT; a++) {
            assert_true(a->offset % TZ_CACHE_LINE == 0 && a->offset + a->bytes <= size);
            for (const tz_buffer *b = buffers; b < a; b++)
                if (b->last >= a->first && a->offset < b->offset + b->bytes &&
                    b->offset < a->offset + a->bytes)
                    FAIL_TEST("buffers %td and %td overlap", b - buffers, a - buffers);
        }
    }
}

TEST(a_chain_needs_room_for_two) {
    enum { COUNT = 100, BYTES = 1 << 20 };
    tz_buffer buffers[COUNT];
    for (int i = 0; i < COUNT; i++)
        buffers[i] = (tz_buffer){BYTES, i, i + 1, 0};
    int64_t size = 0;
    OK(tz_place_buffers(buffers, COUNT, &size));
    assert_in_range(size, 2 * BYTES, 2 * (BYTES + TZ_GAP_BETWEEN_CORES) + 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_that_are_alive_together_never_overlap),
        cmocka_unit_test(a_chain_needs_room_for_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
