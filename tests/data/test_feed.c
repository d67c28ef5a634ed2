#include <stdio.h>
#include <string.h>

#include "data/feed.h"
#include "data/store/store.h"
#include "formats/caffe/datum.h"
#include "support/check.h"

enum { RECORDS = 7, CHANNELS = 2, SIDE = 6, PIXELS = CHANNELS * SIDE * SIDE, CROP = 3, BATCH = 5 };
static const char PATH[] = "feed database";

static tz_arena shapes;

typedef struct batch_data {
    const float *samples, *labels;
} batch_data;

static batch_data next_batch(tz_feed *feed) {
    const tz_field *fields = NULL;
    OK(tz_feed_next(feed, &fields));
    return (batch_data){fields[TZ_SAMPLES].tensor.data, fields[TZ_LABELS].tensor.data};
}

static void remove_database(void) {
    tz_path_remove("feed database/data.mdb");
    tz_path_remove(PATH);
}

// A pixel's value is its index plus its record's label. `last_side` can make the last one a misfit.
static tz_source write_database(int last_side, int crop) {
    remove_database();
    tz_writer *writer = NULL;
    tz_arena arena = {0};
    OK(tz_writer_open(&writer, PATH, TZ_LMDB));
    for (int label = 0; label < RECORDS; label++) {
        const int side = label == RECORDS - 1 ? last_side : SIDE;
        uint8_t pixels[PIXELS];
        for (int i = 0; i < PIXELS; i++)
            pixels[i] = (uint8_t)(i + label);
        const tz_datum datum = {CHANNELS, side, side, label,
                                .bytes = {pixels, (size_t)CHANNELS * (size_t)(side * side)}};
        tz_record record = {.key = {(const uint8_t *)&"abcdefg"[label], 1}};
        OK(tz_datum_serialise(&arena, &datum, &record.value));
        OK(tz_writer_put(writer, &record, 1));
    }
    OK(tz_writer_commit(writer));
    tz_writer_close(writer);
    tz_arena_free(&arena);
    tz_source source = {.place = "the layer",
                        .path = PATH,
                        .batch = BATCH,
                        .transform = {.crop = {crop, crop}, .scale = 1}};
    OK(tz_probe_source(&shapes, &source));
    return source;
}

TEST(records_come_in_order_and_wrap_round) {
    tz_source source = write_database(SIDE, CROP);
    float means[CHANNELS] = {10, 20};
    source.transform.scale = 0.5F;
    source.transform.mean = (tz_tensor){.shape = {1, {CHANNELS}}, .data = means};
    tz_feed *feed = NULL;
    OK(tz_feed_open(&feed, &source, &(tz_feed_start){1, 0, 2}));
    for (int sample = 0; sample < 40 * BATCH; sample += BATCH) {
        const batch_data batch = next_batch(feed);
        for (int i = 0; i < BATCH * CHANNELS * CROP * CROP; i++) {
            const int n = i / (CHANNELS * CROP * CROP), c = i / (CROP * CROP) % CHANNELS;
            const int label = (sample + n) % RECORDS, corner = (SIDE - CROP) / 2;
            const int pixel = (c * SIDE + corner + i / CROP % CROP) * SIDE + corner + i % CROP;
            assert_true(batch.labels[n] == (float)label);
            assert_true(batch.samples[i] == ((float)(pixel + label) - means[c]) / 2);
        }
    }
    tz_feed_close(feed);
}

// A mean image that equals the pixels' indices leaves just the label, wherever the crop falls.
TEST(a_mean_image_is_read_where_the_pixel_came_from) {
    tz_source source = write_database(SIDE, CROP);
    float mean[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        mean[i] = (float)i;
    source.transform.mean = (tz_tensor){.shape = source.record, .data = mean};
    source.transform.random_crop = source.transform.random_mirror = true;
    tz_feed *feed = NULL;

    OK(tz_feed_open(&feed, &source, &(tz_feed_start){1, 0, 2}));
    const batch_data batch = next_batch(feed);
    for (int i = 0; i < BATCH * CHANNELS * CROP * CROP; i++)
        assert_true(batch.samples[i] == batch.labels[i / (CHANNELS * CROP * CROP)]);
    tz_feed_close(feed);
}

TEST(every_crop_and_mirror_occurs_and_a_late_start_repeats_them) {
    enum { SAMPLE = CHANNELS * CROP * CROP, SLACK = SIDE - CROP + 1, LATE = 33 };
    tz_source source = write_database(SIDE, CROP);
    source.transform.random_crop = source.transform.random_mirror = true;
    tz_feed *whole = NULL, *late = NULL;
    OK(tz_feed_open(&whole, &source, &(tz_feed_start){5, 0, 2}));
    OK(tz_feed_open(&late, &source, &(tz_feed_start){5, LATE, 2}));
    bool seen[2][SIDE][SIDE] = {0};
    int kinds = 0;
    for (int number = 0; number < 200; number++) {
        const batch_data batch = next_batch(whole);
        for (int64_t n = 0; n < BATCH; n++) {
            const float *row = batch.samples + n * SAMPLE;
            const bool mirrored = row[1] < row[0];
            const int corner = (int)(row[mirrored ? CROP - 1 : 0] - batch.labels[n]);
            kinds += !seen[mirrored][corner / SIDE][corner % SIDE];
            seen[mirrored][corner / SIDE][corner % SIDE] = true;
        }
        if (number >= LATE) {
            const batch_data again = next_batch(late);
            assert_memory_equal(batch.samples, again.samples, sizeof(float) * BATCH * SAMPLE);
        }
    }
    assert_int_equal(kinds, 2 * SLACK * SLACK);
    tz_feed_close(whole);
    tz_feed_close(late);
}

TEST(a_bad_record_fails_its_own_batch_and_no_earlier_one) {
    const tz_source source = write_database(SIDE - 1, 0);
    tz_feed *feed = NULL;

    OK(tz_feed_open(&feed, &source, &(tz_feed_start){1, 0, 2}));
    next_batch(feed);
    const tz_field *fields = NULL;
    FAILS(tz_feed_next(feed, &fields), "the layer: record 'g' of 'feed database': it is 2x5x5");
    tz_feed_close(feed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_in_order_and_wrap_round),
        cmocka_unit_test(a_mean_image_is_read_where_the_pixel_came_from),
        cmocka_unit_test(every_crop_and_mirror_occurs_and_a_late_start_repeats_them),
        cmocka_unit_test(a_bad_record_fails_its_own_batch_and_no_earlier_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
