#include "formats/caffe2/given.h"

#include <inttypes.h>
#include <string.h>

#include "formats/numbers.h"

static const struct {
    const char *name;
    tz_caffe2_type type;
} GIVERS[] = {{"GivenTensorFill", TZ_CAFFE2_FLOAT},
              {"GivenTensorDoubleFill", TZ_CAFFE2_DOUBLE},
              {"GivenTensorIntFill", TZ_CAFFE2_INT32},
              {"GivenTensorInt64Fill", TZ_CAFFE2_INT64},
              {"GivenTensorInt16Fill", TZ_CAFFE2_INT16},
              {"GivenTensorBoolFill", TZ_CAFFE2_BOOL},
              {"GivenTensorByteStringToUInt8Fill", TZ_CAFFE2_UINT8}};

int tz_caffe2_given_type(const char *filler) {
    for (int i = 0; i < TZ_COUNT(GIVERS); i++)
        if (strcmp(GIVERS[i].name, filler) == 0)
            return (int)GIVERS[i].type;
    return 0;
}

tz_number_kind tz_caffe2_kind_of(int type) {
    return type == TZ_CAFFE2_BOOL                               ? TZ_TRUTH
           : type > TZ_CAFFE2_FLOAT && type < TZ_CAFFE2_FLOAT16 ? TZ_WHOLE
                                                                : TZ_REAL;
}

void tz_caffe2_mark_loaded(tz_stored *stored, int type) {
    stored->element_type = type;
    stored->kind = tz_caffe2_kind_of(type);
    stored->weight.state = TZ_LOADED;
}

double tz_caffe2_argument(const tz_operation *operation, const char *name, double fallback) {
    const tz_setting *setting = tz_operation_setting(operation, name);
    return setting && setting->numbers.count ? setting->numbers.items[0] : fallback;
}

int tz_caffe2_filled_type(const tz_operation *fill, int fallback) {
    const double type = tz_caffe2_argument(fill, "dtype", fallback);
    return type >= TZ_CAFFE2_FLOAT && type <= TZ_CAFFE2_DOUBLE ? (int)type : fallback;
}

tazza_status tz_caffe2_filled_shape(const tz_operation *fill, tazza_shape *shape) {
    const tz_setting *sides = tz_operation_setting(fill, "shape");
    *shape = (tazza_shape){sides ? sides->numbers.count : 0};
    if (shape->rank > TAZZA_MAX_RANK)
        return tz_shape_check(shape);
    for (int axis = 0; sides && axis < shape->rank; axis++) {
        const double side = sides->numbers.items[axis];
        if (!(side >= 0 && side <= TZ_MAX_ELEMENTS))
            return TZ_INVALID("a tensor cannot have a side of %g", side);
        shape->dims[axis] = (int64_t)side;
    }
    return TAZZA_OK;
}

// Counts the floats of an argument in binary, and stores them unless `target` is NULL. They are not
// packed, so a net's weights are more fields than a tree could hold.
static int64_t take_floats(tz_bytes argument, float *target) {
    int64_t count = 0;
    for (tz_wire_field field; tz_wire_take_field(&argument, &field);) {
        const size_t more = field.number == TZ_ARG_FLOATS ? field.bytes.size / sizeof(float) : 0;
        if (target && more)
            memcpy(target + count, field.bytes.data, more * sizeof(float));
        count += (int64_t)more;
    }
    return count;
}

// Likewise for values of any form.
static int64_t take_values(const tz_netdef_operator *fill, float *target) {
    const int64_t floats =
        fill->values && !fill->values->name ? take_floats(fill->values->wire.bytes, target) : 0;
    if (floats || !fill->values)
        return floats;
    tz_proto *values = tz_proto_open(fill->message, fill->values);
    const tz_proto_field *string = tz_proto_next(values, "strings", TZ_ARG_STRINGS, NULL);
    const tz_integers wholes = tz_proto_integers(values, "ints", TZ_ARG_INTS, INT64_MIN, INT64_MAX);
    if (string) {
        const int64_t count = (int64_t)string->wire.bytes.size;
        tz_decode_numbers((tz_number_format){TZ_UNSIGNED, 1}, string->wire.bytes.data,
                          target ? count : 0, target);
        return count;
    }
    for (int i = 0; target && i < wholes.count; i++)
        target[i] = (float)wholes.items[i];
    return wholes.count
               ? wholes.count
               : tz_proto_copy_floats(values, "floats", TZ_ARG_FLOATS, sizeof(float), target);
}

tazza_status tz_caffe2_store_given(tz_definition *definition, const tz_netdef_operator *fill,
                                   const char *name, tz_stored **stored) {
    tazza_shape shape;
    TZ_TRY(tz_caffe2_filled_shape(&fill->operation, &shape));
    const int64_t count = take_values(fill, NULL);
    int64_t needed = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        needed = tz_size_product(needed, shape.dims[axis]);
    if (count != needed)
        return TZ_INVALID("%" PRId64 " values do not make a tensor of %s", count, TZ_SHAPE(&shape));
    TZ_TRY(tz_definition_store(definition, name, &shape, stored));
    take_values(fill, (*stored)->weight.variable.tensor.data);
    tz_caffe2_mark_loaded(
        *stored,
        tz_caffe2_filled_type(&fill->operation, tz_caffe2_given_type(fill->operation.type)));
    return TAZZA_OK;
}

// Types that no filler gives become the nearest that one does.
static const char *giver_of(const tz_stored *stored) {
    for (int i = 0; i < TZ_COUNT(GIVERS); i++)
        if ((int)GIVERS[i].type == stored->element_type)
            return GIVERS[i].name;
    return stored->kind == TZ_REAL ? "GivenTensorFill" : "GivenTensorIntFill";
}

static void put_values(tz_wire_writer *writer, const tz_stored *stored) {
    const tz_tensor *tensor = &stored->weight.variable.tensor;
    const int64_t count = tz_count(tensor);
    if (stored->kind == TZ_REAL) {
        tz_wire_put_bytes(writer, TZ_ARG_FLOATS, tensor->data, (size_t)tz_bytes_of(tensor));
    } else if (stored->element_type == TZ_CAFFE2_UINT8) {
        uint8_t *bytes = TZ_NEW(writer->arena, uint8_t, count);
        for (int64_t i = 0; bytes && i < count; i++)
            bytes[i] = (uint8_t)tz_netdef_integer(tz_floats(tensor)[i]);
        tz_wire_put_bytes(writer, TZ_ARG_STRINGS, bytes, (size_t)count);
    } else {
        for (int64_t i = 0; i < count; i++)
            tz_wire_put_varint(writer, TZ_ARG_INTS, tz_netdef_integer(tz_floats(tensor)[i]));
    }
}

void tz_caffe2_put_given(tz_wire_writer *writer, const char *name, const tz_stored *stored) {
    const tazza_shape *shape = &stored->weight.variable.tensor.shape;
    const tz_wire_mark op = tz_wire_begin(writer, TZ_NET_OP);
    tz_wire_put_string(writer, TZ_OP_OUTPUT, name);
    tz_wire_put_string(writer, TZ_OP_TYPE, giver_of(stored));
    tz_wire_mark argument = tz_wire_begin(writer, TZ_OP_ARG);
    tz_wire_put_string(writer, TZ_ARG_NAME, "shape");
    for (int axis = 0; axis < shape->rank; axis++)
        tz_wire_put_varint(writer, TZ_ARG_INTS, (uint64_t)shape->dims[axis]);
    tz_wire_end(writer, argument);
    argument = tz_wire_begin(writer, TZ_OP_ARG);
    tz_wire_put_string(writer, TZ_ARG_NAME, "values");
    put_values(writer, stored);
    tz_wire_end(writer, argument);
    tz_wire_end(writer, op);
}
