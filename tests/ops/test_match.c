// What must hold of any matching. formats/test_mxnet.c compares particular ones with MXNet's.
#include <math.h>

#include "ops/boxes.h"
#include "ops/match.h"
#include "support/check.h"

enum { ANCHORS = 40, MOST_OBJECTS = 4, ROUNDS = 50 };

typedef struct object {
    float label;
    tz_box box;
} object;

// Any two overlap.
static tz_box roll_box(dice *d) {
    float sides[4];
    for (int i = 0; i < 4; i++)
        sides[i] = (float)roll(d, 1, 500) / 1000;
    return (tz_box){-sides[0], -sides[1], sides[2], sides[3]};
}

TEST(each_object_is_matched_and_the_hardest_background_is_kept) {
    for (int round = 0; round < ROUNDS; round++) {
        dice d = dice_for("match", round);
        const int count = roll(&d, 0, MOST_OBJECTS);
        const tz_match_attributes rule = {0.6F, 2, 0.6F, -1, {1, 1, 1, 1}};
        tz_box anchors[ANCHORS];
        object objects[MOST_OBJECTS];
        float background[ANCHORS], offsets[ANCHORS][4], mask[ANCHORS][4], classes[ANCHORS];
        for (int i = 0; i < ANCHORS; i++) {
            anchors[i] = roll_box(&d);
            background[i] = roll_normal(&d);
        }
        for (int i = 0; i < MOST_OBJECTS; i++)
            objects[i] = (object){i < count ? (float)i : -1, roll_box(&d)};
        tz_ranked scratch[ANCHORS + MOST_OBJECTS];
        tz_tensor *inputs[] = {&(tz_tensor){.shape = {3, {1, ANCHORS, 4}}, anchors},
                               &(tz_tensor){.shape = {3, {1, MOST_OBJECTS, 5}}, objects},
                               &(tz_tensor){.shape = {3, {1, 1, ANCHORS}}, background}};
        tz_tensor *outputs[] = {&(tz_tensor){.data = offsets}, &(tz_tensor){.data = mask},
                                &(tz_tensor){.data = classes}};
        const tz_call call = {NULL, &rule, inputs, outputs, .scratch = scratch};
        OK(tz_op_match.infer(&call));
        OK(tz_op_match.reference(&call));

        int found = 0, matched = 0, kept = 0;
        float easiest_kept = -INFINITY, hardest_ignored = INFINITY;
        for (int i = 0; i < ANCHORS; i++) {
            assert_true(mask[i][3] == (classes[i] > 0));
            if (classes[i] > 0) {
                const tz_box moved = tz_box_adjust(anchors[i], offsets[i], 0);
                assert_true(tz_box_overlap(moved, objects[(int)classes[i] - 1].box, 0) > 0.999F);
                found |= 1 << ((int)classes[i] - 1);
                matched++;
            } else if (classes[i] == 0) {
                easiest_kept = fmaxf(easiest_kept, background[i]);
                kept++;
            } else {
                hardest_ignored = fminf(hardest_ignored, background[i]);
            }
        }
        assert_int_equal(found, (1 << count) - 1);
        assert_int_equal(kept, tz_min(2LL * matched, ANCHORS - matched));
        assert_true(easiest_kept <= hardest_ignored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_object_is_matched_and_the_hardest_background_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
