#include "formats/onnx/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "formats/numbers.h"

static const tz_number_format FORMATS[] = {
    [TZ_ONNX_FLOAT] = {TZ_IEEE, 4},      [TZ_ONNX_DOUBLE] = {TZ_IEEE, 8},
    [TZ_ONNX_FLOAT16] = {TZ_IEEE, 2},    [TZ_ONNX_BFLOAT16] = {TZ_BRAIN, 2},
    [TZ_ONNX_INT8] = {TZ_SIGNED, 1},     [TZ_ONNX_INT16] = {TZ_SIGNED, 2},
    [TZ_ONNX_INT32] = {TZ_SIGNED, 4},    [TZ_ONNX_INT64] = {TZ_SIGNED, 8},
    [TZ_ONNX_UINT8] = {TZ_UNSIGNED, 1},  [TZ_ONNX_UINT16] = {TZ_UNSIGNED, 2},
    [TZ_ONNX_UINT32] = {TZ_UNSIGNED, 4}, [TZ_ONNX_UINT64] = {TZ_UNSIGNED, 8},
    [TZ_ONNX_BOOL] = {TZ_UNSIGNED, 1}};

tazza_status tz_onnx_kind_of(int64_t type, tz_number_kind *kind) {
    if (type < 0 || type >= TZ_COUNT(FORMATS) || !FORMATS[type].width)
        return TZ_UNSUPPORTED("ONNX's element type %" PRId64 "%s is not supported", type,
                              type == TZ_ONNX_STRING ? ", for strings," : "");
    *kind = type == TZ_ONNX_BOOL ? TZ_TRUTH : FORMATS[type].coding <= TZ_BRAIN ? TZ_REAL : TZ_WHOLE;
    return TAZZA_OK;
}

// A model must not be able to name files outside its own folder.
static bool stays_inside(tz_arena *arena, const char *location) {
    bool inside = *location && *location != '/' && !strpbrk(location, "\\:");
    const tz_names steps = tz_split(arena, location, '/');
    TZ_EACH (i, steps)
        inside &= strcmp(steps.items[i], "..") != 0;
    return inside;
}

static tazza_status external_file(tz_onnx_reader *r, const char *location, tz_bytes *contents) {
    const int known = tz_map_get(&r->file_index, location);
    if (known >= 0) {
        *contents = r->files.items[known];
        return TAZZA_OK;
    }
    if (!stays_inside(r->scratch, location))
        return TZ_INVALID("its data is in '%s', which is outside the model's folder", location);
    const char *path =
        tz_path_under(r->scratch, tz_path_folder(r->scratch, r->definition->path), location);
    TZ_TRY(tz_file_read(r->scratch, path, (size_t)tz_physical_memory_bytes(), contents));
    tz_map_put(r->scratch, &r->file_index, location, r->files.count);
    TZ_PUSH(r->scratch, r->files, *contents);
    return tz_arena_status(r->scratch);
}

static tazza_status external_data(tz_onnx_reader *r, tz_proto *message, size_t size,
                                  tz_bytes *data) {
    const char *location = "";
    unsigned long long offset = 0, length = size;
    TZ_PROTO_EACH (field, message, "external_data", 13) {
        tz_proto *entry = tz_proto_open(message, field);
        const char *key = tz_proto_string(entry, "key", 1, ""),
                   *value = tz_proto_string(entry, "value", 2, "");
        location = strcmp(key, "location") == 0 ? value : location;
        offset = strcmp(key, "offset") == 0 ? strtoull(value, NULL, 10) : offset;
        length = strcmp(key, "length") == 0 ? strtoull(value, NULL, 10) : length;
    }
    TZ_TRY(external_file(r, location, data));
    if (offset > data->size || length > data->size - offset)
        return TZ_INVALID(
            "'%s' is cut short: it has %zu bytes, and %llu are needed from byte %llu on", location,
            data->size, length, offset);
    *data = (tz_bytes){data->data + offset, (size_t)length};
    return TAZZA_OK;
}

// The fields of numbers that stand in for raw bytes. Counts them, and stores them unless `target`
// is NULL.
static int64_t copy_listed(tz_proto *message, int type, float *target) {
    const tz_number_format format = FORMATS[type];
    if (format.coding == TZ_IEEE && format.width > 2)
        return tz_proto_copy_floats(message, "data", format.width == 4 ? 4 : 10, format.width,
                                    target);
    const uint32_t field = type == TZ_ONNX_INT64                              ? 7
                           : type == TZ_ONNX_UINT32 || type == TZ_ONNX_UINT64 ? 11
                                                                              : 5;
    const tz_integers numbers = tz_proto_integers(message, "data", field, INT64_MIN, INT64_MAX);
    for (int i = 0; target && i < numbers.count; i++)
        tz_decode_numbers(format, &numbers.items[i], 1, target + i);
    return numbers.count;
}

static tazza_status read_tensor(tz_onnx_reader *r, tz_proto *message, const char *name,
                                tz_stored **stored) {
    const tz_integers dims = tz_proto_integers(message, "dims", 1, 0, TZ_MAX_ELEMENTS);
    const int type = tz_proto_int(message, "data_type", 2, 0, 0);
    const tz_proto_field *raw = tz_proto_one(message, "raw_data", 9);
    const bool external = tz_proto_int(message, "data_location", 14, 0, 0) == 1;
    tz_number_kind kind = TZ_REAL;
    TZ_TRY(message->file->status);
    TZ_TRY(tz_onnx_kind_of(type, &kind));
    tazza_shape shape = {dims.count};
    int64_t count = 1;
    for (int axis = 0; axis < dims.count && axis < TAZZA_MAX_RANK; axis++)
        count = tz_size_product(count, shape.dims[axis] = dims.items[axis]);
    if (count != 0 || shape.rank > TAZZA_MAX_RANK)
        TZ_TRY(tz_shape_check(&shape));
    const size_t size = (size_t)count * FORMATS[type].width;
    tz_bytes data = raw ? raw->wire.bytes : (tz_bytes){0};
    if (external)
        TZ_TRY(external_data(r, message, size, &data));
    if (raw || external ? data.size != size : copy_listed(message, type, NULL) != count)
        return TZ_INVALID("its data does not fill the shape %s", TZ_SHAPE(&shape));
    TZ_TRY(message->file->status);
    TZ_TRY(tz_definition_store(r->definition, name, &shape, stored));
    float *target = (*stored)->weight.variable.tensor.data;
    if (raw || external)
        tz_decode_numbers(FORMATS[type], data.data, count, target);
    else
        copy_listed(message, type, target);
    (*stored)->weight.state = TZ_LOADED;
    (*stored)->kind = kind;
    (*stored)->rate_scale = name && count > 0 && shape.rank > 0 ? 1 : 0;
    return TAZZA_OK;
}

tazza_status tz_onnx_read_tensor(tz_onnx_reader *reader, tz_proto *message, const char *name,
                                 tz_stored **stored) {
    const tazza_status status = read_tensor(reader, message, name, stored);
    if (status == TAZZA_OK || message->file->status != TAZZA_OK)
        return status;
    return tz_proto_fail(message->file, 0, status, "tensor '%s': %s",
                         tz_proto_string(message, "name", 8, ""), tz_error_message());
}
