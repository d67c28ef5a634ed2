#include "formats/caffe/blob.h"

#include "formats/numbers.h"

#include <inttypes.h>

tazza_shape tz_caffe_shape(tz_proto *blob_shape) {
    const tz_integers dims = tz_proto_integers(blob_shape, "dim", 1, 1, INT32_MAX);
    tazza_shape shape = {.rank = dims.count};
    for (int axis = 0; axis < dims.count && axis < TAZZA_MAX_RANK; axis++)
        shape.dims[axis] = dims.items[axis];
    if (blob_shape->file->status != TAZZA_OK)
        return (tazza_shape){0};
    if (tz_shape_check(&shape) == TAZZA_OK)
        return shape;
    tz_proto_fail(blob_shape->file, blob_shape->line, TAZZA_ERROR_INVALID, "%s",
                  tz_error_message());
    return (tazza_shape){0};
}

static int64_t copy_listed(tz_proto *message, size_t width, float *target) {
    return width == sizeof(double) ? tz_proto_copy_floats(message, "double_data", 8, width, target)
                                   : tz_proto_copy_floats(message, "data", 5, width, target);
}

// Returns how many numbers the blob holds.
static int64_t find_values(tz_proto *message, tz_caffe_blob *blob) {
    static const char *const raw_types[] = {"DOUBLE", "FLOAT", "FLOAT16", NULL};
    const int64_t floats = copy_listed(message, sizeof(float), NULL);
    const int64_t doubles = copy_listed(message, sizeof(double), NULL);
    const tz_proto_field *raw = tz_proto_one(message, "raw_data", 12);
    blob->width = doubles ? sizeof(double) : sizeof(float);
    if (doubles || floats || !raw)
        return doubles ? doubles : floats;
    const int type = tz_proto_choice(message, "raw_data_type", 10, raw_types, -1);
    if (type < 0)
        tz_proto_fail(message->file, message->line, TAZZA_ERROR_INVALID,
                      "a raw blob does not say what type it has");
    blob->raw = raw->wire.bytes.data;
    blob->width = sizeof(double) >> tz_max(type, 0);
    return raw->wire.bytes.size % blob->width ? -1 : (int64_t)(raw->wire.bytes.size / blob->width);
}

tz_caffe_blob tz_caffe_blob_of(tz_proto *message) {
    static const char *const legacy_names[] = {"num", "channels", "height", "width"};
    tz_caffe_blob blob = {message, .shape = tz_caffe_shape(tz_proto_child(message, "shape", 7))};
    tazza_shape legacy = {.rank = 4};
    int64_t legacy_count = 1;
    for (int i = 0; i < 4; i++) {
        const tz_proto_field *field = tz_proto_one(message, legacy_names[i], (uint32_t)i + 1);
        blob.legacy |= field != NULL;
        legacy.dims[i] = tz_field_integer(message, field, 0, 0, INT32_MAX);
        legacy_count = tz_size_product(legacy_count, legacy.dims[i]);
    }
    const int64_t wanted = blob.legacy ? legacy_count : tz_shape_count(&blob.shape);
    const int64_t present = find_values(message, &blob);
    if (present != wanted || wanted == 0)
        tz_proto_fail(message->file, message->line, TAZZA_ERROR_INVALID,
                      "a blob of shape %s holds %" PRId64 " numbers",
                      TZ_SHAPE(blob.legacy ? &legacy : &blob.shape), present);
    else if (blob.legacy)
        blob.shape = legacy;
    return blob;
}

tz_caffe_blob tz_caffe_blob_of_floats(const tz_tensor *tensor) {
    return (tz_caffe_blob){.raw = tensor->data, .shape = tensor->shape, .width = sizeof(float)};
}

bool tz_caffe_blob_fits(const tz_caffe_blob *blob, const tazza_shape *shape) {
    const int64_t count = tz_shape_count(&blob->shape);
    bool is_vector = count == 1;
    for (int axis = 0; axis < blob->shape.rank; axis++)
        is_vector |= blob->shape.dims[axis] == count;
    if (shape->rank <= 1)
        return is_vector && count == tz_shape_count(shape);
    // Old weights that were saved again by a newer Caffe keep their four axes.
    tazza_shape padded = {4, {1, 1, 1, 1}};
    for (int axis = 0; shape->rank <= 4 && axis < shape->rank; axis++)
        padded.dims[4 - shape->rank + axis] = shape->dims[axis];
    return tz_shape_equal(&blob->shape, shape) ||
           (shape->rank < 4 && tz_shape_equal(&blob->shape, &padded));
}

void tz_caffe_blob_copy(const tz_caffe_blob *blob, float *target) {
    const size_t count = (size_t)tz_shape_count(&blob->shape);
    if (!blob->raw)
        copy_listed(blob->message, blob->width, target);
    else
        tz_decode_numbers((tz_number_format){TZ_IEEE, blob->width}, blob->raw, (int64_t)count,
                          target);
}

tazza_status tz_caffe_read_blob(tz_arena *arena, const char *path, tz_tensor *tensor) {
    tz_proto *message = NULL;
    TZ_TRY(tz_proto_read_binary(arena, path, &message));
    return tz_caffe_blob_tensor(arena, message, tensor);
}

tazza_status tz_caffe_blob_tensor(tz_arena *arena, tz_proto *message, tz_tensor *tensor) {
    const tz_caffe_blob blob = tz_caffe_blob_of(message);
    TZ_TRY(message->file->status);
    *tensor = (tz_tensor){.shape = blob.shape};
    tensor->data = TZ_NEW(arena, float, tz_count(tensor));
    if (!tensor->data)
        return TAZZA_ERROR_MEMORY;
    tz_caffe_blob_copy(&blob, tensor->data);
    return TAZZA_OK;
}

void tz_caffe_put_blob(tz_wire_writer *writer, uint32_t number, const tz_tensor *tensor) {
    const tz_wire_mark blob = tz_wire_begin(writer, number);
    const void *data = tensor->data ? tensor->data : TZ_NEW(writer->arena, float, tz_count(tensor));
    tz_wire_put_bytes(writer, 5, data, (size_t)tz_bytes_of(tensor));
    const tz_wire_mark shape = tz_wire_begin(writer, 7);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        tz_wire_put_varint(writer, 1, (uint64_t)tensor->shape.dims[axis]);
    tz_wire_end(writer, shape);
    tz_wire_end(writer, blob);
}

// Readers of mean files look for the four old fields.
tazza_status tz_caffe_write_blob(const char *path, const tz_tensor *tensor) {
    if (tensor->shape.rank > 4)
        return TZ_INVALID("%s: a blob in a file of its own has up to 4 axes", path);
    tz_arena arena = {0};
    tz_wire_writer writer = {.arena = &arena};
    for (int axis = tensor->shape.rank - 4, number = 1; number <= 4; axis++, number++)
        tz_wire_put_varint(&writer, (uint32_t)number,
                           axis < 0 ? 1 : (uint64_t)tensor->shape.dims[axis]);
    tz_wire_put_bytes(&writer, 5, tensor->data, (size_t)tz_bytes_of(tensor));
    const tazza_status status = tz_wire_save(&writer, path);
    tz_arena_free(&arena);
    return status;
}
