#include <stdlib.h>
#include <string.h>

#include "formats/caffe/datum.h"
#include "formats/proto/values.h"
#include "support/check.h"

static tz_arena arena;

static tazza_status parse(const char *text, tz_proto **message) {
    return tz_proto_parse_text(&arena, "f", (tz_bytes){(const uint8_t *)text, strlen(text)},
                               message);
}

static void expect_example(tz_proto *m) {
    static const char *const kinds[] = {"A", "B", NULL};
    assert_int_equal(tz_proto_int(m, "count", 1, 0, INT32_MIN), -31);
    assert_string_equal(tz_proto_string(m, "name", 2, ""), "a\"b\nA");
    tz_proto *inner = tz_proto_child(m, "inner", 3);
    const tz_float_array rates = tz_proto_floats(inner, "rate", 1);
    assert_int_equal(rates.count, 3);
    assert_memory_equal(rates.items, ((float[]){0.5F, -2, 1e-3F}), 3 * sizeof(float));
    assert_true(tz_proto_bool(inner, "on", 2, false));
    assert_int_equal(tz_proto_choice(inner, "kind", 3, kinds, 0), 1);
    assert_int_equal(tz_proto_int(inner, "absent", 4, 9, 0), 9);
    OK(tz_proto_check_used(m));
}

TEST(every_spelling_and_the_binary_form_give_one_tree) {
    static const char *const spellings[] = {
        "count: -31 name: 'a\"b\\nA' inner { rate: 0.5 rate: -2 rate: 1e-3 on: true kind: B }",
        "\xEF\xBB\xBF# note\r\nCount:-0x1F;\r\n\tname : \"a\\\"\" # two\r\n 'b\\012\\x41',\r\n\r\n"
        "inner: < rate: [.5f, -2., 0.001] on: True kind: b >",
        "inner{rate:[]rate:5e-1 rate:[-2,1E-3]on:1 "
        "kind:1}name:\"a\\\"b\\n\\101\"\rcount:\xC2\xA0-037",
    };
    tz_proto *m = NULL;
    for (int i = 0; i < TZ_COUNT(spellings); i++) {
        describe_case("spelling %d", i);
        OK(parse(spellings[i], &m));
        expect_example(m);
    }

    tz_wire_writer writer = {.arena = &arena};
    const float rates[] = {0.5F, -2, 1e-3F};
    tz_wire_put_varint(&writer, 1, (uint64_t)-31);
    tz_wire_put_string(&writer, 2, "a\"b\nA");
    const tz_wire_mark inner = tz_wire_begin(&writer, 3);
    tz_wire_put_bytes(&writer, 1, rates, sizeof(float));
    tz_wire_put_bytes(&writer, 1, rates + 1, 2 * sizeof(float));
    tz_wire_put_varint(&writer, 2, 1);
    tz_wire_put_varint(&writer, 3, 1);
    tz_wire_end(&writer, inner);
    tz_bytes bytes = {0};
    OK(tz_wire_join(&writer, &bytes));
    OK(tz_proto_parse_binary(&arena, "f", bytes, &m));
    expect_example(m);
    tz_arena_free(&arena);
}

TEST(bad_text_is_refused_with_its_line_and_cause) {
    static const char *const cases[][2] = {
        {"a: 1\nb {\n c: 2\n", "f:2: this block has no closing '}'"},
        {"a: 1\r\n}", "f:2: expected the name of a field, but found '}'"},
        {"a: \"x\nb: 1", "f:1: the string has no closing \""},
        {"a 1", "expected ':' or '{' after 'a'"},
        {"a:", "a value for 'a', but the file ends"},
        {"a: 0,01", "decimal point"},
        {"a: \xE2\x80\x9Cx\xE2\x80\x9D", "curly quote"},
        {"a: \"C:\\data\\\"", "a backslash before it"},
        {"\xFF\xFE"
         "a",
         "UTF-16"},
        {"a: [1 2]", "',' or ']'"},
    };
    tz_proto *m = NULL;
    for (int i = 0; i < TZ_COUNT(cases); i++)
        FAILS(parse(cases[i][0], &m), cases[i][1]);
    char deep[2001] = {0};
    for (int i = 0; i < 2000; i++)
        deep[i] = "a{"[i % 2];
    FAILS(parse(deep, &m), "nested deeper");
    tz_arena_free(&arena);
}

static tazza_status read_count(const char *text) {
    tz_proto *m = NULL;
    OK(parse(text, &m));
    tz_proto_int(m, "count", 1, 0, 1);
    return tz_proto_check_used(m);
}

TEST(bad_values_and_unknown_fields_are_refused) {
    FAILS(read_count("count: 1.5"), "'count' must be a whole number, not '1.5'");
    FAILS(read_count("count: 0"), "at least 1");
    FAILS(read_count("count: 99999999999"), "at most 2147483647");
    FAILS(read_count("count {}"), "must be a whole number");
    FAILS(read_count("count: 1\ncount: 2"), "f:2: 'count' is given twice");
    FAILS(read_count("\ncuont: 1"), "f:2: unknown field 'cuont'; did you mean 'count'?");
    tz_arena_free(&arena);
}

// The sanitizers judge this one: each copy is exactly as long as its bytes.
TEST(a_damaged_datum_is_refused_or_stays_inside_its_record) {
    const uint8_t pixels[24] = {1, 2, 3};
    tz_bytes record = {0};
    OK(tz_datum_serialise(&arena, &(tz_datum){2, 3, 4, -7, .bytes = {pixels, sizeof pixels}},
                          &record));
    tz_datum datum;
    OK(tz_datum_parse(&arena, record, &datum));
    assert_int_equal(datum.label, -7);
    assert_memory_equal(datum.bytes.data, pixels, sizeof pixels);
    dice d = dice_for("datum", 0);
    for (int round = 0; round < 3000; round++) {
        const int size = flip(&d) ? (int)record.size : roll(&d, 1, (int)record.size);
        uint8_t *copy = tz_arena_copy(&arena, record.data, (size_t)size);
        copy[roll(&d, 0, size - 1)] = (uint8_t)roll(&d, 0, 255);
        if (tz_datum_parse(&arena, (tz_bytes){copy, (size_t)size}, &datum) == TAZZA_OK &&
            datum.bytes.size) {
            assert_true(datum.bytes.data >= copy &&
                        datum.bytes.data + datum.bytes.size <= copy + size);
            assert_true(datum.encoded ||
                        (int)datum.bytes.size == datum.channels * datum.height * datum.width);
        }
    }
    tz_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_and_the_binary_form_give_one_tree),
        cmocka_unit_test(bad_text_is_refused_with_its_line_and_cause),
        cmocka_unit_test(bad_values_and_unknown_fields_are_refused),
        cmocka_unit_test(a_damaged_datum_is_refused_or_stays_inside_its_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
