#include "formats/tensorboard.h"

#include "formats/proto/wire.h"

enum { WALL_TIME = 1, STEP, FILE_VERSION, SUMMARY = 5, SESSION_LOG = 7 }; // of an Event

// CRC-32C, which a record stores turned and shifted.
static uint32_t masked_checksum(const uint8_t *data, size_t size) {
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        sum ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0x82F63B78U : 0);
    }
    sum = ~sum;
    return (sum >> 15 | sum << 17) + 0xA282EAD8U;
}

static void put_raw(tz_wire_writer *writer, const void *data, size_t size) {
    TZ_PUSH(writer->arena, writer->pieces,
            (tz_bytes){tz_arena_copy(writer->arena, data, size), size});
    writer->size += size;
}

// A float or a double, in a field whose number is below 16.
static void put_real(tz_wire_writer *writer, int number, const void *real, size_t size) {
    put_raw(writer,
            &(uint8_t){(uint8_t)(number << 3 | (size == 8 ? TZ_WIRE_FIXED64 : TZ_WIRE_FIXED32))},
            1);
    put_raw(writer, real, size);
}

static void put_checked(tz_wire_writer *file, const void *data, size_t size) {
    put_raw(file, data, size);
    put_raw(file, &(uint32_t){masked_checksum(data, size)}, sizeof(uint32_t));
}

// Empty if memory runs out.
static tz_bytes joined(const tz_wire_writer *writer) {
    tz_bytes bytes = {0};
    return tz_wire_join(writer, &bytes) == TAZZA_OK ? bytes : (tz_bytes){(const uint8_t *)"", 0};
}

static tz_wire_writer start_event(tz_arena *arena, double time, int step) {
    tz_wire_writer event = {arena};
    put_real(&event, WALL_TIME, &time, sizeof time);
    tz_wire_put_varint(&event, STEP, (uint64_t)step);
    return event;
}

static void put_record(tz_wire_writer *file, const tz_wire_writer *event) {
    const tz_bytes bytes = joined(event);
    put_checked(file, &(uint64_t){bytes.size}, sizeof(uint64_t));
    put_checked(file, bytes.data, bytes.size);
}

const char *tz_tensorboard_name(tz_arena *arena, double time) {
    const long long microseconds = (long long)(time * 1e6);
    return tz_arena_format(arena, "events.out.tfevents.%010lld.%06lld.tazza",
                           microseconds / 1000000, microseconds % 1000000);
}

tz_bytes tz_tensorboard_opening(tz_arena *arena, double time, int step) {
    enum { STATUS = 1, START = 1 };
    tz_wire_writer file = {arena}, version = start_event(arena, time, step),
                   start = start_event(arena, time, step);
    tz_wire_put_string(&version, FILE_VERSION, "brain.Event:2");
    put_record(&file, &version);
    const tz_wire_mark log = tz_wire_begin(&start, SESSION_LOG);
    tz_wire_put_varint(&start, STATUS, START);
    tz_wire_end(&start, log);
    put_record(&file, &start);
    return joined(&file);
}

tz_bytes tz_tensorboard_scalar(tz_arena *arena, double time, int step, const char *tag,
                               float value) {
    enum { VALUE = 1, TAG = 1, SIMPLE_VALUE };
    tz_wire_writer file = {arena}, event = start_event(arena, time, step);
    const tz_wire_mark summary = tz_wire_begin(&event, SUMMARY),
                       entry = tz_wire_begin(&event, VALUE);
    tz_wire_put_string(&event, TAG, tag);
    put_real(&event, SIMPLE_VALUE, &value, sizeof value);
    tz_wire_end(&event, entry);
    tz_wire_end(&event, summary);
    put_record(&file, &event);
    return joined(&file);
}
