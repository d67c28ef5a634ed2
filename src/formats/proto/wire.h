// Protobuf's binary encoding: a cursor that reads it and a writer that makes it.
#ifndef TAZZA_FORMATS_PROTO_WIRE_H
#define TAZZA_FORMATS_PROTO_WIRE_H

#include "base/file.h"

// Protobuf's own limit on a message.
#define TZ_WIRE_LIMIT ((size_t)INT32_MAX)

typedef enum {
    TZ_WIRE_VARINT = 0,
    TZ_WIRE_FIXED64 = 1,
    TZ_WIRE_BYTES = 2,
    TZ_WIRE_FIXED32 = 5
} tz_wire_type;

typedef struct tz_wire_field {
    uint32_t number;
    tz_wire_type type;
    uint64_t varint;
    tz_bytes bytes; // of every type but the varint
} tz_wire_field;

// These two take one item from the front of `rest`, and return false if it is damaged or cut off.
bool tz_wire_take_varint(tz_bytes *rest, uint64_t *value);
bool tz_wire_take_field(tz_bytes *rest, tz_wire_field *field);

// Collects a message as pieces, so that large arrays are not copied. Start with {.arena = ...},
// and check the arena at the end.
typedef struct tz_wire_writer {
    tz_arena *arena;
    TZ_LIST(tz_bytes) pieces;
    size_t size;
} tz_wire_writer;

void tz_wire_put_varint(tz_wire_writer *writer, uint32_t number, uint64_t value);
void tz_wire_put_float(tz_wire_writer *writer, uint32_t number, float value);

// The data is borrowed. It is also how packed floats are written.
void tz_wire_put_bytes(tz_wire_writer *writer, uint32_t number, const void *data, size_t size);
void tz_wire_put_string(tz_wire_writer *writer, uint32_t number, const char *text);

// What is put between these two becomes a nested message.
typedef struct tz_wire_mark {
    int piece;
    uint32_t number;
    size_t size;
} tz_wire_mark;

tz_wire_mark tz_wire_begin(tz_wire_writer *writer, uint32_t number);
void tz_wire_end(tz_wire_writer *writer, tz_wire_mark mark);

tazza_status tz_wire_save(const tz_wire_writer *writer, const char *path);
tazza_status tz_wire_join(const tz_wire_writer *writer, tz_bytes *message);

#endif
