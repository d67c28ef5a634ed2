// Records are read by the million, so this walks the wire and builds no tree.
#include "formats/caffe2/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "formats/numbers.h"
#include "graph/tensor.h"

enum { DIMS = 1, TYPE, FLOATS, INTS, BYTES, STRINGS, NAME, DOUBLES = 9, LONGS, SEGMENT };
enum { RAW = 13, DATA_FORMAT = 15 };
enum { BEGIN = 1, END };

static const struct {
    tz_number_format format;
    uint32_t field; // that lists the elements
} TYPES[] = {
    [TZ_CAFFE2_FLOAT] = {{TZ_IEEE, 4}, FLOATS},    [TZ_CAFFE2_DOUBLE] = {{TZ_IEEE, 8}, DOUBLES},
    [TZ_CAFFE2_FLOAT16] = {{TZ_IEEE, 2}, INTS},    [TZ_CAFFE2_INT8] = {{TZ_SIGNED, 1}, INTS},
    [TZ_CAFFE2_INT16] = {{TZ_SIGNED, 2}, INTS},    [TZ_CAFFE2_INT32] = {{TZ_SIGNED, 4}, INTS},
    [TZ_CAFFE2_INT64] = {{TZ_SIGNED, 8}, LONGS},   [TZ_CAFFE2_BYTE] = {{TZ_UNSIGNED, 1}, INTS},
    [TZ_CAFFE2_BOOL] = {{TZ_UNSIGNED, 1}, INTS},   [TZ_CAFFE2_UINT8] = {{TZ_UNSIGNED, 1}, INTS},
    [TZ_CAFFE2_UINT16] = {{TZ_UNSIGNED, 2}, INTS}, [TZ_CAFFE2_STRING] = {.field = STRINGS}};

static tz_number_format format_of(const tz_caffe2_tensor *t) {
    return t->is_bf16 ? (tz_number_format){TZ_BRAIN, 2} : TYPES[t->type].format;
}

static int64_t take_run(tz_number_format format, tz_bytes run, float *target) {
    const int64_t count = (int64_t)(run.size / format.width);
    if (target)
        tz_decode_numbers(format, run.data, count, target);
    return run.size % format.width ? -1 : count;
}

// One occurrence of a repeated field, packed or not. Gives its count, or -1 if it is damaged.
static int64_t take_listed(tz_number_format format, tz_wire_field field, float *target) {
    if (field.number == STRINGS)
        return 1;
    if (field.number == FLOATS || field.number == DOUBLES)
        return take_run(format, field.bytes, target);
    int64_t count = 0;
    for (bool alone = field.type == TZ_WIRE_VARINT; alone || field.bytes.size; count++) {
        if (!alone && !tz_wire_take_varint(&field.bytes, &field.varint))
            return -1;
        if (target)
            tz_decode_numbers(format, &field.varint, 1, target + count);
        alone = false;
    }
    return count;
}

// Counts the elements, and stores them unless `target` is NULL.
static int64_t take_elements(const tz_caffe2_tensor *t, float *target) {
    if (t->bytes.size && t->type != TZ_CAFFE2_STRING)
        return take_run(format_of(t), t->bytes, target);
    int64_t count = 0;
    tz_bytes rest = t->message;
    for (tz_wire_field field; tz_wire_take_field(&rest, &field);) {
        if (field.number != TYPES[t->type].field)
            continue;
        const int64_t more =
            take_listed(TYPES[t->type].format, field, target ? target + count : NULL);
        if (more < 0)
            return -1;
        count += more;
    }
    return count;
}

static bool take_dims(tz_wire_field field, tazza_shape *shape) {
    for (bool alone = field.type == TZ_WIRE_VARINT; alone || field.bytes.size; alone = false) {
        if ((!alone && !tz_wire_take_varint(&field.bytes, &field.varint)) ||
            field.varint > TZ_MAX_ELEMENTS || shape->rank == TAZZA_MAX_RANK)
            return false;
        shape->dims[shape->rank++] = (int64_t)field.varint;
    }
    return true;
}

static tazza_status check_count(tz_caffe2_tensor *t, tz_bytes segment) {
    t->count = take_elements(t, NULL);
    if (t->count < 0)
        return TZ_INVALID("a tensor's data is damaged");
    if (t->shape.rank == 0 && t->count != 1)
        t->shape = (tazza_shape){1, {t->count}};
    int64_t total = 1;
    for (int axis = 0; axis < t->shape.rank; axis++)
        total = tz_size_product(total, t->shape.dims[axis]);
    if (total > 0)
        TZ_TRY(tz_shape_check(&t->shape));
    uint64_t range[END + 1] = {[END] = (uint64_t)total};
    for (tz_wire_field field; tz_wire_take_field(&segment, &field);)
        range[field.number <= END ? field.number : 0] = field.varint;
    if (range[END] > (uint64_t)total || range[BEGIN] > range[END] ||
        range[END] - range[BEGIN] != (uint64_t)t->count)
        return TZ_INVALID("a tensor of %s has %" PRId64 " values for its elements %" PRIu64
                          " to %" PRIu64,
                          TZ_SHAPE(&t->shape), t->count, range[BEGIN], range[END]);
    t->first = (int64_t)range[BEGIN];
    return TAZZA_OK;
}

tazza_status tz_caffe2_tensor_parse(tz_bytes message, tz_caffe2_tensor *t) {
    *t = (tz_caffe2_tensor){message};
    tz_bytes segment = {0};
    uint64_t type = TZ_CAFFE2_FLOAT;
    for (tz_wire_field field; message.size > 0;) {
        if (!tz_wire_take_field(&message, &field))
            return TZ_INVALID("a tensor is damaged, or is not one of Caffe2");
        if (field.number == DIMS && !take_dims(field, &t->shape))
            return TZ_INVALID("a tensor has more than %d axes, or one that is too long",
                              TAZZA_MAX_RANK);
        if ((field.number == BYTES || field.number == RAW || field.number == STRINGS) &&
            !t->bytes.data)
            t->bytes = field.bytes;
        type = field.number == TYPE ? field.varint : type;
        t->name = field.number == NAME ? field.bytes : t->name;
        segment = field.number == SEGMENT ? field.bytes : segment;
        t->is_bf16 |= field.number == DATA_FORMAT && field.varint == 1;
    }
    if (type >= TZ_COUNT(TYPES) || !TYPES[type].field)
        return TZ_UNSUPPORTED("Caffe2's element type %" PRIu64 " is not supported", type);
    t->type = (tz_caffe2_type)type;
    return check_count(t, segment);
}

void tz_caffe2_tensor_floats(const tz_caffe2_tensor *tensor, float *target) {
    take_elements(tensor, target);
}

void tz_caffe2_put_tensor(tz_wire_writer *writer, uint32_t number, tz_caffe2_type type,
                          const tazza_shape *shape, tz_bytes data) {
    const tz_wire_mark mark = tz_wire_begin(writer, number);
    for (int axis = 0; axis < shape->rank; axis++)
        tz_wire_put_varint(writer, DIMS, (uint64_t)shape->dims[axis]);
    tz_wire_put_varint(writer, TYPE, type);
    if (type != TZ_CAFFE2_INT32)
        tz_wire_put_bytes(writer, type == TZ_CAFFE2_BYTE ? BYTES : TYPES[type].field, data.data,
                          data.size);
    for (size_t at = 0; type == TZ_CAFFE2_INT32 && at < data.size; at += sizeof(int32_t)) {
        int32_t value = 0;
        memcpy(&value, data.data + at, sizeof value);
        tz_wire_put_varint(writer, INTS, (uint64_t)(int64_t)value);
    }
    tz_wire_end(writer, mark);
}
