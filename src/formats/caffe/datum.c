#include "formats/caffe/datum.h"

#include <string.h>

enum {
    CHANNELS = 1,
    HEIGHT,
    WIDTH,
    DATA,
    LABEL,
    FLOAT_DATA,
    ENCODED,
    TRANSCRIPT = 7222,
    RED_FIRST
};
enum { VERSION = 1, LABELS };
enum { PRESENT_VERSION = 1 };

static tazza_status parse_transcript(tz_arena *arena, tz_bytes rest, tz_transcript *transcript) {
    int *labels = TZ_NEW(arena, int, rest.size / 2), length = 0;
    if (!labels)
        return TAZZA_ERROR_MEMORY;
    for (tz_wire_field field; rest.size > 0;) {
        if (!tz_wire_take_field(&rest, &field) || field.varint > INT32_MAX)
            return TZ_INVALID("its transcript is damaged");
        if (field.number == VERSION && field.varint > PRESENT_VERSION)
            return TZ_UNSUPPORTED("a later Tazza wrote its transcript, in format %d",
                                  (int)field.varint);
        if (field.number == LABELS)
            labels[length++] = (int)field.varint;
    }
    *transcript = (tz_transcript){true, labels, length};
    return TAZZA_OK;
}

static bool holds_floats(const tz_wire_field *field) {
    return field->number == FLOAT_DATA && field->bytes.size > 0;
}

static tazza_status gather_floats(tz_arena *arena, tz_bytes record, size_t size, tz_datum *datum) {
    uint8_t *target = tz_arena_alloc(arena, size, 1);
    datum->floats = (const float *)target;
    for (tz_wire_field field; target && tz_wire_take_field(&record, &field);) {
        if (holds_floats(&field)) {
            memcpy(target, field.bytes.data, field.bytes.size);
            target += field.bytes.size;
        }
    }
    return tz_arena_status(arena);
}

// Records are read by the million, so this walks the wire and builds no tree.
tazza_status tz_datum_parse(tz_arena *arena, tz_bytes record, tz_datum *datum) {
    int numbers[ENCODED + 1] = {0};
    size_t float_bytes = 0;
    tz_bytes bytes = {0};
    tz_transcript transcript = {0};
    bool red_first = false;
    for (tz_bytes rest = record; rest.size > 0;) {
        tz_wire_field field;
        if (!tz_wire_take_field(&rest, &field))
            return TZ_INVALID("it is damaged, or not a Caffe Datum");
        if (field.number == DATA)
            bytes = field.bytes;
        else if (field.number == TRANSCRIPT)
            TZ_TRY(parse_transcript(arena, field.bytes, &transcript));
        else if (field.number == RED_FIRST)
            red_first = field.varint != 0;
        else if (holds_floats(&field))
            float_bytes += field.bytes.size;
        else if (field.number <= ENCODED)
            numbers[field.number] = (int)(int32_t)field.varint;
    }
    *datum = (tz_datum){numbers[CHANNELS],
                        numbers[HEIGHT],
                        numbers[WIDTH],
                        numbers[LABEL],
                        numbers[ENCODED] != 0,
                        bytes,
                        NULL,
                        transcript,
                        red_first};
    if (datum->encoded)
        return TAZZA_OK;
    if (datum->channels < 1 || datum->height < 1 || datum->width < 1)
        return TZ_INVALID("it is not a Caffe Datum: its size is %dx%dx%d", datum->channels,
                          datum->height, datum->width);
    const int64_t count = tz_size_product((int64_t)datum->height * datum->width, datum->channels);
    const size_t present = bytes.size ? bytes.size : float_bytes / sizeof(float);
    if ((uint64_t)count != present)
        return TZ_INVALID("its size is %dx%dx%d, but it holds %zu values", datum->channels,
                          datum->height, datum->width, present);
    return bytes.size ? TAZZA_OK : gather_floats(arena, record, float_bytes, datum);
}

tazza_status tz_datum_serialise(tz_arena *arena, const tz_datum *datum, tz_bytes *record) {
    tz_wire_writer writer = {.arena = arena};
    tz_wire_put_varint(&writer, CHANNELS, (uint64_t)datum->channels);
    tz_wire_put_varint(&writer, HEIGHT, (uint64_t)datum->height);
    tz_wire_put_varint(&writer, WIDTH, (uint64_t)datum->width);
    tz_wire_put_bytes(&writer, DATA, datum->bytes.data, datum->bytes.size);
    tz_wire_put_varint(&writer, LABEL, (uint64_t)(int64_t)datum->label);
    if (datum->encoded)
        tz_wire_put_varint(&writer, ENCODED, 1);
    if (datum->red_first)
        tz_wire_put_varint(&writer, RED_FIRST, 1);
    if (datum->transcript.present) {
        const tz_wire_mark mark = tz_wire_begin(&writer, TRANSCRIPT);
        tz_wire_put_varint(&writer, VERSION, PRESENT_VERSION);
        for (int i = 0; i < datum->transcript.length; i++)
            tz_wire_put_varint(&writer, LABELS, (uint64_t)datum->transcript.labels[i]);
        tz_wire_end(&writer, mark);
    }
    return tz_wire_join(&writer, record);
}
