#include "formats/proto/wire.h"

#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tazza reads and writes floats as they lie in memory, so it needs a little-endian machine"
#endif

enum { LONGEST_VARINT = 10 };

bool tz_wire_take_varint(tz_bytes *rest, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < rest->size && i < LONGEST_VARINT; i++) {
        *value |= (uint64_t)(rest->data[i] & 0x7F) << (7 * i);
        if (rest->data[i] < 0x80) {
            *rest = (tz_bytes){rest->data + i + 1, rest->size - i - 1};
            return true;
        }
    }
    return false;
}

bool tz_wire_take_field(tz_bytes *rest, tz_wire_field *field) {
    uint64_t key = 0, size = 0;
    if (!tz_wire_take_varint(rest, &key) || key >> 3 == 0 || key > UINT32_MAX)
        return false;
    *field = (tz_wire_field){.number = (uint32_t)(key >> 3), .type = (tz_wire_type)(key & 7)};
    if (field->type == TZ_WIRE_VARINT)
        return tz_wire_take_varint(rest, &field->varint);
    if (field->type == TZ_WIRE_FIXED32 || field->type == TZ_WIRE_FIXED64)
        size = field->type == TZ_WIRE_FIXED32 ? 4 : 8;
    else if (field->type != TZ_WIRE_BYTES || !tz_wire_take_varint(rest, &size))
        return false;
    if (size > rest->size)
        return false;
    field->bytes = (tz_bytes){rest->data, (size_t)size};
    *rest = (tz_bytes){rest->data + size, rest->size - (size_t)size};
    return true;
}

static size_t encode_varint(uint8_t *encoded, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        encoded[size++] = (uint8_t)(value | 0x80);
    encoded[size] = (uint8_t)value;
    return size + 1;
}

static tz_bytes key_and_varint(tz_arena *arena, uint32_t number, tz_wire_type type,
                               uint64_t value) {
    uint8_t encoded[2 * LONGEST_VARINT];
    size_t size = encode_varint(encoded, (uint64_t)number << 3 | type);
    size += encode_varint(encoded + size, value);
    return (tz_bytes){tz_arena_copy(arena, encoded, size), size};
}

static void put(tz_wire_writer *writer, tz_bytes piece) {
    TZ_PUSH(writer->arena, writer->pieces, piece);
    writer->size += piece.size;
}

void tz_wire_put_varint(tz_wire_writer *writer, uint32_t number, uint64_t value) {
    put(writer, key_and_varint(writer->arena, number, TZ_WIRE_VARINT, value));
}

void tz_wire_put_float(tz_wire_writer *writer, uint32_t number, float value) {
    uint8_t encoded[LONGEST_VARINT + sizeof value];
    const size_t key = encode_varint(encoded, (uint64_t)number << 3 | TZ_WIRE_FIXED32);
    const size_t size = key + sizeof value;
    memcpy(encoded + key, &value, sizeof value);
    put(writer, (tz_bytes){tz_arena_copy(writer->arena, encoded, size), size});
}

void tz_wire_put_bytes(tz_wire_writer *writer, uint32_t number, const void *data, size_t size) {
    put(writer, key_and_varint(writer->arena, number, TZ_WIRE_BYTES, size));
    put(writer, (tz_bytes){data, size});
}

void tz_wire_put_string(tz_wire_writer *writer, uint32_t number, const char *text) {
    tz_wire_put_bytes(writer, number, text, strlen(text));
}

tz_wire_mark tz_wire_begin(tz_wire_writer *writer, uint32_t number) {
    put(writer, (tz_bytes){0});
    return (tz_wire_mark){writer->pieces.count - 1, number, writer->size};
}

void tz_wire_end(tz_wire_writer *writer, tz_wire_mark mark) {
    const tz_bytes header =
        key_and_varint(writer->arena, mark.number, TZ_WIRE_BYTES, writer->size - mark.size);
    if (!writer->arena->exhausted)
        writer->pieces.items[mark.piece] = header;
    writer->size += header.size;
}

static tazza_status check(const tz_wire_writer *writer) {
    TZ_TRY(tz_arena_status(writer->arena));
    if (writer->size > TZ_WIRE_LIMIT)
        return TZ_INVALID("a protobuf message holds at most 2 GiB, and this needs %zu MiB",
                          writer->size >> 20);
    return TAZZA_OK;
}

tazza_status tz_wire_save(const tz_wire_writer *writer, const char *path) {
    TZ_TRY(tz_error_in(check(writer), path));
    return tz_file_write(path, writer->pieces.items, writer->pieces.count);
}

tazza_status tz_wire_join(const tz_wire_writer *writer, tz_bytes *message) {
    TZ_TRY(check(writer));
    uint8_t *joined = TZ_NEW(writer->arena, uint8_t, writer->size);
    if (!joined)
        return TAZZA_ERROR_MEMORY;
    *message = (tz_bytes){joined, writer->size};
    TZ_EACH (i, writer->pieces) {
        const tz_bytes piece = writer->pieces.items[i];
        if (piece.size)
            memcpy(joined, piece.data, piece.size);
        joined += piece.size;
    }
    return TAZZA_OK;
}
