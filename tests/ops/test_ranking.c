#include <math.h>

#include "ops/boxes.h"
#include "support/check.h"

enum { MOST = 60, ROUNDS = 500 };

// Few values, so that there are ties.
static void some_scores(dice *d, tz_ranked *items, int count) {
    for (int i = 0; i < count; i++)
        items[i] = (tz_ranked){roll(d, 0, 20) ? (float)roll(d, -5, 5) : NAN, i};
}

static float key_of(tz_ranked item) {
    return isnan(item.score) ? INFINITY : item.score;
}

static void sort_by_counting(const tz_ranked *items, int count, tz_ranked *sorted) {
    for (int i = 0; i < count; i++) {
        int place = 0;
        for (int j = 0; j < count; j++)
            place +=
                j < i ? key_of(items[j]) >= key_of(items[i]) : key_of(items[j]) > key_of(items[i]);
        sorted[place] = items[i];
    }
}

TEST(ranking_gives_the_start_of_a_stable_sort) {
    for (int round = 0; round < ROUNDS; round++) {
        describe_case("round %d", round);
        dice d = dice_for("rank", round);
        const int count = roll(&d, 0, MOST), wanted = roll(&d, -5, count + 5);
        tz_ranked items[MOST] = {0}, sorted[MOST] = {0};
        some_scores(&d, items, count);
        sort_by_counting(items, count, sorted);
        const int kept = tz_rank(items, count, wanted);
        assert_int_equal(kept, wanted < 0 || wanted > count ? count : wanted);
        assert_memory_equal(items, sorted, (size_t)kept * sizeof *items);
    }
}

enum { GRID = 12 };

static bool covers(tz_box box, float edge, int x, int y) {
    return (float)x >= box.left && (float)x < box.right + edge && (float)y >= box.top &&
           (float)y < box.bottom + edge;
}

static float overlap_by_counting(tz_box a, tz_box b, float edge) {
    int both = 0, either = 0;
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const int x = cell % GRID, y = cell / GRID;
        both += covers(a, edge, x, y) && covers(b, edge, x, y);
        either += covers(a, edge, x, y) || covers(b, edge, x, y);
    }
    return both ? (float)both / (float)either : 0;
}

// Some are empty, or inside out.
static tz_box some_box(dice *d) {
    const float left = (float)roll(d, 0, 3), top = (float)roll(d, 0, 3);
    const float right = (float)roll(d, 2, GRID - 1);
    return (tz_box){left, top, right, (float)roll(d, 2, GRID - 1)};
}

TEST(a_box_survives_unless_a_better_survivor_overlaps_it) {
    for (int round = 0; round < ROUNDS; round++) {
        describe_case("round %d", round);
        dice d = dice_for("suppress", round);
        const int count = roll(&d, 0, MOST);
        tz_suppression rule = {(float)roll(&d, 0, 8) / 8, 1, (float)(round % 2), -1, -1};
        rule.candidates = flip(&d) ? -1 : roll(&d, 0, MOST);
        rule.survivors = flip(&d) ? -1 : roll(&d, 0, 10);
        tz_box boxes[MOST] = {0};
        tz_ranked items[MOST] = {0}, sorted[MOST] = {0};
        for (int i = 0; i < count; i++)
            boxes[i] = some_box(&d);
        some_scores(&d, items, count);
        sort_by_counting(items, count, sorted);
        const int kept = tz_suppress(&rule, boxes, items, count);
        int seen = 0;
        for (int i = 0; i < count && i != rule.candidates && seen != rule.survivors; i++) {
            bool hidden = false;
            for (int j = 0; j < seen; j++)
                hidden |= overlap_by_counting(boxes[sorted[i].index], boxes[items[j].index],
                                              rule.edge) > rule.overlap;
            if (!hidden)
                assert_int_equal(items[seen++].index, sorted[i].index);
        }
        assert_int_equal(kept, seen);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranking_gives_the_start_of_a_stable_sort),
        cmocka_unit_test(a_box_survives_unless_a_better_survivor_overlaps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
