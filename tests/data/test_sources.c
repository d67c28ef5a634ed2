// What training without a solver file asks of a source, from each kind that there is.
#include <math.h>
#include <string.h>

#include "base/folder.h"
#include "data/feed.h"
#include "data/import/import.h"
#include "data/picture/image.h"
#include "data/picture/tensor.h"
#include "data/survey.h"
#include "support/check.h"

enum { PICTURES = 11, CLASSES = 3, HEIGHT = 9, WIDTH = 14 };
#define ROOT "sources"
static const char *const NAMES[CLASSES] = {"ant", "bee", "cat"};
static const char *const PATHS[] = {ROOT "/set",      ROOT "/lmdb",  ROOT "/leveldb",
                                    ROOT "/x.minidb", ROOT "/y.rec", ROOT "/set/list.txt"};

static tz_arena arena;

// The pictures are in the order of their classes, and the first pixel of each is its number.
static int label_of(int picture) {
    return picture * CLASSES / PICTURES;
}

static const char *name_of(int picture) {
    return tz_arena_format(&arena, "%s/%02d.png", NAMES[label_of(picture)], picture);
}

static int remove_sources(void **state) {
    (void)state;
    for (int i = 0; i < CLASSES; i++)
        tz_folder_remove(tz_path_under(&arena, PATHS[0], NAMES[i]));
    for (int i = 0; i < 3; i++)
        tz_folder_remove(PATHS[i]);
    tz_folder_remove(ROOT);
    tz_arena_free(&arena);
    return 0;
}

static int write_sources(void **state) {
    remove_sources(state);
    dice d = dice_for("sources", 0);
    const char *list = "";
    for (int i = 0; i < PICTURES; i++) {
        uint8_t pixels[HEIGHT * WIDTH * 3];
        for (int j = 0; j < TZ_COUNT(pixels); j++)
            pixels[j] = (uint8_t)(j ? roll(&d, 0, UINT8_MAX) : i);
        const char *path = tz_path_under(&arena, PATHS[0], name_of(i));
        OK(tz_folder_prepare(tz_path_folder(&arena, path)));
        OK(tz_image_write(path, &(tz_image){HEIGHT, WIDTH, 3, pixels}));
        list = tz_arena_format(&arena, "%s%s %d\n", list, name_of(i), label_of(i));
    }
    for (tazza_store store = TAZZA_LMDB; store <= TAZZA_RECORDIO; store++)
        OK(tz_import_pictures(&(tz_import_target){&(tazza_new_database){PATHS[1 + store], store}},
                              &(tazza_picture_import){PATHS[0]}));
    OK(tz_file_write(PATHS[5], &(tz_bytes){(const uint8_t *)list, strlen(list)}, 1));
    return 0;
}

static tz_source probed(const char *path, tz_source source) {
    describe_case("%s", path);
    source.place = "the data";
    source.transform.scale = 1;
    OK(tz_source_at(&arena, path, &source));
    OK(tz_probe_source(&arena, &source));
    return source;
}

// The numbers of the pictures in so many batches. Returns how many there are.
static int take(const tz_source *source, int64_t first, int batches, int *numbers) {
    tz_feed *feed = NULL;
    int count = 0;
    OK(tz_feed_open(&feed, source, &(tz_feed_start){5, first, 2}));
    for (int batch = 0; batch < batches; batch++) {
        const tz_field *fields = NULL;
        OK(tz_feed_next(feed, &fields));
        const tz_tensor *samples = &fields[TZ_SAMPLES].tensor, *labels = &fields[TZ_LABELS].tensor;
        assert_int_equal(tz_count(labels), samples->shape.dims[0]);
        for (int i = 0; i < tz_count(labels); i++, count++) {
            numbers[count] = (int)tz_floats(samples)[i * tz_row_size(samples)];
            assert_true(tz_floats(labels)[i] == (float)label_of(numbers[count]));
        }
    }
    tz_feed_close(feed);
    return count;
}

TEST(a_census_counts_samples_and_names_classes) {
    for (int kind = 0; kind < TZ_COUNT(PATHS); kind++) {
        const tz_source source = probed(PATHS[kind], (tz_source){.batch = 1});
        tz_census census;
        OK(tz_take_census(&arena, &source, NULL, &census));
        assert_int_equal(census.samples, PICTURES);
        assert_int_equal(census.classes, CLASSES);
        assert_int_equal(census.names.count, source.kind == TZ_PICTURE_LIST ? 0 : CLASSES);
        for (int i = 0; census.names.count && i < CLASSES; i++)
            assert_string_equal(census.names.items[i], NAMES[i]);
    }
}

TEST(class_folders_take_the_labels_of_given_names) {
    const char *names[] = {"dog", "cat", "bee", "ant", "eel"};
    tz_source source = probed(PATHS[0], (tz_source){.batch = 1, .classes = {names, 5}});
    tz_census census;
    OK(tz_take_census(&arena, &source, NULL, &census));
    assert_int_equal(census.classes, 5);
    tz_feed *feed = NULL;
    const tz_field *fields = NULL;
    OK(tz_feed_open(&feed, &source, &(tz_feed_start){0}));
    OK(tz_feed_next(feed, &fields));
    assert_true(*tz_floats(&fields[TZ_LABELS].tensor) == 3);
    tz_feed_close(feed);
    source.classes.count = 3;
    FAILS(tz_take_census(&arena, &source, NULL, &census), "the class 'ant' in");
}

// Counts each picture of one epoch into `seen`. A feed that starts later must agree with it.
static void go_through_side(const tz_source *source, int seen[PICTURES]) {
    tz_census census;
    OK(tz_take_census(&arena, source, NULL, &census));
    const int batches = (int)tz_ceil_div(census.samples, source->batch);
    int all[3 * PICTURES], late[2 * PICTURES];
    assert_int_equal(take(source, 0, 3 * batches, all), 3 * census.samples);
    for (int i = 0; i < census.samples; i++)
        seen[all[census.samples + i]]++;
    const int count = take(source, batches + 1, 2 * batches - 1, late);
    assert_memory_equal(late, all + 3 * census.samples - count, sizeof(int) * (size_t)count);
}

TEST(the_sides_of_a_split_have_each_sample_once) {
    for (int round = 0; round < 4 * TZ_COUNT(PATHS); round++) {
        dice d = dice_for("split", round);
        const int held = roll(&d, 1, PICTURES - 1);
        const tz_split_off split = {(float)held / PICTURES, (uint64_t)round};
        tz_source source =
            probed(PATHS[round % TZ_COUNT(PATHS)], (tz_source){.batch = roll(&d, 1, PICTURES + 2),
                                                               .shuffle = flip(&d),
                                                               .whole_epochs = true,
                                                               .split = split});
        int seen[PICTURES] = {0}, kept = 0;
        go_through_side(&source, seen);
        for (int i = 0; i < PICTURES; i++)
            kept += seen[i];
        assert_int_equal(kept, PICTURES - held);
        source.split.is_held_out = true;
        go_through_side(&source, seen);
        for (int i = 0; i < PICTURES; i++)
            assert_int_equal(seen[i], 1);
    }
}

TEST(a_split_must_leave_something) {
    const tz_source source = probed(PATHS[0], (tz_source){.batch = 1, .split = {0.99F}});
    FAILS(tz_take_census(&arena, &source, NULL, &(tz_census){0}), "leaves none");
}

static tz_tensor first_batch(const tz_source *source) {
    tz_feed *feed = NULL;
    const tz_field *fields = NULL;
    OK(tz_feed_open(&feed, source, &(tz_feed_start){0, 0, 2}));
    OK(tz_feed_next(feed, &fields));
    tz_tensor samples = fields[TZ_SAMPLES].tensor;
    samples.data = tz_arena_copy(&arena, samples.data, (size_t)tz_bytes_of(&samples));
    tz_feed_close(feed);
    assert_true(tz_shape_equal(source->fields, &samples.shape));
    return samples;
}

static tz_tensor first_picture(const tazza_image_options *options) {
    tz_bytes file;
    tz_tensor tensor = {0};
    OK(tz_file_read(&arena, tz_path_under(&arena, PATHS[0], name_of(0)), INT32_MAX, &file));
    OK(tz_picture_to_tensor(&arena, &arena, file, options, &tensor, &(tazza_placement){0}));
    return tensor;
}

TEST(every_source_prepares_a_picture_as_a_run_does) {
    for (int round = 0; round < 4 * TZ_COUNT(PATHS); round++) {
        dice d = dice_for("recipe", round);
        const int side = roll(&d, 4, 20), crop = roll(&d, 1, side);
        const bool squashed = flip(&d);
        tazza_image_options o = {3,
                                 squashed * side,
                                 squashed * (side + 3),
                                 flip(&d),
                                 {9, 99, 199},
                                 .short_side = !squashed * side,
                                 .crop_height = crop,
                                 .crop_width = crop,
                                 .std = {50, 60, 70}};
        const tz_transform transform = {3,
                                        true,
                                        o.rgb,
                                        {o.height, o.width},
                                        o.short_side,
                                        .crop = {crop, crop},
                                        .std = {50, 60, 70},
                                        .mean = {.shape = {1, {3}}, .data = o.mean}};
        const tz_source source =
            probed(PATHS[round % TZ_COUNT(PATHS)], (tz_source){.batch = 1, .transform = transform});
        const tz_tensor got = first_batch(&source), expected = first_picture(&o);
        assert_true(tz_shape_equal(&got.shape, &expected.shape));
        assert_memory_equal(got.data, expected.data, (size_t)tz_bytes_of(&got));
    }
}

TEST(raw_pixels_turn_grey_by_their_luma) {
    enum { AREA = HEIGHT * WIDTH };
    const float *colour = first_picture(&(tazza_image_options){0}).data;
    for (tazza_store store = TAZZA_LMDB; store <= TAZZA_MINIDB; store++) {
        const tz_source source =
            probed(PATHS[1 + store], (tz_source){.batch = 1, .transform = {1, true}});
        const tz_tensor grey = first_batch(&source);
        assert_int_equal(tz_count(&grey), AREA);
        for (int i = 0; i < AREA; i++)
            assert_true(fabs(0.114 * colour[i] + 0.587 * colour[AREA + i] +
                             0.299 * colour[2 * AREA + i] - tz_floats(&grey)[i]) < 0.51);
    }
}

static void expect_colours(const char *path, bool rgb, const float colours[3]) {
    const tz_source source =
        probed(path, (tz_source){.batch = 1, .transform = {3, true, rgb, {5, 5}}});
    const tz_tensor samples = first_batch(&source);
    assert_int_equal(tz_count(&samples), 75);
    for (int i = 0; i < 75; i++)
        assert_true(tz_floats(&samples)[i] == colours[i / 25]);
    tz_folder_remove(path);
}

TEST(cifar_comes_red_first_and_grey_fills_each_channel) {
    enum { AREA = 32 * 32 };
    uint8_t file[1 + 3 * AREA] = {0};
    for (int i = 0; i < 3 * AREA; i++)
        file[1 + i] = (uint8_t)(1 + i / AREA);
    const char *batch = ROOT "/batch.bin";
    const tz_import_target target = {&(tazza_new_database){ROOT "/other"}};
    OK(tz_file_write(batch, &(tz_bytes){file, sizeof file}, 1));
    OK(tz_import_cifar(&target, &batch, 1, false));
    expect_colours(ROOT "/other", true, (const float[]){1, 2, 3});

    OK(tz_image_write(ROOT "/grey.png", &(tz_image){32, 32, 1, file + 1 + AREA}));
    OK(tz_file_write(ROOT "/grey.txt", &(tz_bytes){(const uint8_t *)"grey.png 0", 10}, 1));
    OK(tz_import_pictures(&target, &(tazza_picture_import){"", ROOT "/grey.txt", .gray = true}));
    expect_colours(ROOT "/other", false, (const float[]){2, 2, 2});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_census_counts_samples_and_names_classes),
        cmocka_unit_test(class_folders_take_the_labels_of_given_names),
        cmocka_unit_test(the_sides_of_a_split_have_each_sample_once),
        cmocka_unit_test(a_split_must_leave_something),
        cmocka_unit_test(every_source_prepares_a_picture_as_a_run_does),
        cmocka_unit_test(raw_pixels_turn_grey_by_their_luma),
        cmocka_unit_test(cifar_comes_red_first_and_grey_fills_each_channel),
    };
    return cmocka_run_group_tests(tests, write_sources, remove_sources);
}
