#include "data/example.h"

#include "formats/caffe/datum.h"
#include "formats/caffe2/tensor.h"
#include "formats/mxnet/recordio.h"

tazza_status tz_example_label(tz_arena *arena, const float *labels, int count, tz_example *e) {
    const tz_tensor row = {.shape = {count != 1 || e->has_transcript, {count}},
                           .data = (void *)labels};
    e->others = tz_arena_copy(arena, &row, sizeof row);
    e->other_count = 1;
    return tz_arena_status(arena);
}

static tazza_status parse_datum(tz_arena *arena, tz_bytes record, tz_example *e) {
    tz_datum d;
    TZ_TRY(tz_datum_parse(arena, record, &d));
    *e = (tz_example){"Caffe's Datum",
                      true,
                      d.encoded,
                      d.bytes,
                      tz_sample_of_planes(&(tazza_shape){3, {d.channels, d.height, d.width}},
                                          d.floats ? NULL : d.bytes.data, d.floats),
                      .has_transcript = d.transcript.present};
    e->sample.red_first = d.red_first;
    const int count = e->has_transcript ? d.transcript.length : 1;
    float *labels = TZ_NEW(arena, float, count);
    for (int i = 0; labels && i < count; i++)
        labels[i] = (float)(e->has_transcript ? d.transcript.labels[i] : d.label);
    return tz_example_label(arena, labels, count, e);
}

static tazza_status parse_image_record(tz_arena *arena, const tz_record *record, tz_example *e) {
    tz_image_record image;
    TZ_TRY(tz_image_record_parse(arena, record->value, &image));
    *e = (tz_example){"MXNet's image records", true, true, image.picture};
    return tz_example_label(arena, image.labels,
                            record->coding == TZ_FACE_RECORD ? 1 : image.label_count, e);
}

static tazza_status floats_of(tz_arena *arena, const tz_caffe2_tensor *stored, tz_tensor *tensor) {
    *tensor = (tz_tensor){.shape = stored->shape, .data = TZ_NEW(arena, float, stored->count)};
    if (tensor->data)
        tz_caffe2_tensor_floats(stored, tensor->data);
    return tz_arena_status(arena);
}

// Caffe2's tools put the channels last, unless they are told to put them first.
static tz_sample sample_of_bytes(const tazza_shape *shape, const uint8_t *bytes) {
    const int64_t *dims = shape->dims, channels = shape->rank == 2 ? 1 : dims[2];
    if (channels != 1 && channels != 3)
        return tz_sample_of_planes(shape, bytes, NULL);
    return tz_sample_of_image(
        &(tz_image){(int)dims[0], (int)dims[1], (int)channels, (uint8_t *)bytes});
}

static tazza_status take_first(tz_arena *arena, const tz_caffe2_tensor *t, tz_example *e) {
    e->is_encoded = t->type == TZ_CAFFE2_STRING;
    e->file = t->bytes;
    const bool of_pixels = (t->type == TZ_CAFFE2_BYTE || t->type == TZ_CAFFE2_UINT8) &&
                           (t->shape.rank == 2 || t->shape.rank == 3);
    e->is_image = e->is_encoded || of_pixels || t->shape.rank == 3;
    if (e->is_encoded)
        return t->count == 1 ? TAZZA_OK : TZ_INVALID("its first tensor has several strings");
    tz_tensor floats = {0};
    if (!of_pixels || !t->bytes.size)
        TZ_TRY(floats_of(arena, t, &floats));
    if (!of_pixels) {
        e->own = t->shape;
        e->sample = tz_sample_of_planes(
            e->is_image ? &t->shape : &(tazza_shape){3, {1, 1, t->count}}, NULL, floats.data);
        return TAZZA_OK;
    }
    uint8_t *narrowed = floats.data ? TZ_NEW(arena, uint8_t, t->count) : NULL;
    for (int64_t i = 0; narrowed && i < t->count; i++)
        narrowed[i] = (uint8_t)tz_floats(&floats)[i];
    e->sample = sample_of_bytes(&t->shape, narrowed ? narrowed : t->bytes.data);
    return tz_arena_status(arena);
}

enum { TENSORS = 1 }; // the one field of TensorProtos; in a Datum it is a number

// Strings after the first tensor, such as a file's name, cannot be fed to a net.
static tazza_status parse_tensors(tz_arena *arena, tz_bytes rest, tz_example *e) {
    *e = (tz_example){"Caffe2's TensorProtos"};
    TZ_LIST(tz_tensor) others = {0};
    for (bool first = true; rest.size > 0; first = false) {
        tz_wire_field field;
        tz_caffe2_tensor stored;
        if (!tz_wire_take_field(&rest, &field))
            return TZ_INVALID("it is damaged, or not Caffe2's TensorProtos");
        tz_bytes after = rest;
        tz_wire_field next = {TENSORS};
        if (field.number != TENSORS ||
            (tz_wire_take_field(&after, &next) && next.number != TENSORS))
            return TZ_INVALID("it is not Caffe2's TensorProtos; is the database a checkpoint?");
        TZ_TRY(tz_caffe2_tensor_parse(field.bytes, &stored));
        TZ_TRY(tz_shape_check(&stored.shape));
        if (stored.count != tz_shape_count(&stored.shape) || stored.shape.rank == TAZZA_MAX_RANK)
            return TZ_INVALID("a tensor of %s is not whole, or leaves no axis for the batch",
                              TZ_SHAPE(&stored.shape));
        tz_tensor tensor;
        if (first) {
            TZ_TRY(take_first(arena, &stored, e));
        } else if (stored.type != TZ_CAFFE2_STRING) {
            TZ_TRY(floats_of(arena, &stored, &tensor));
            TZ_PUSH(arena, others, tensor);
        }
    }
    e->others = others.items;
    e->other_count = others.count;
    return tz_arena_status(arena);
}

tazza_status tz_example_parse(tz_arena *arena, const tz_record *record, tz_example *example) {
    if (record->coding != TZ_PROTOBUF_RECORD)
        return parse_image_record(arena, record, example);
    const tz_bytes value = record->value;
    const bool of_tensors = value.size > 0 && value.data[0] == (TENSORS << 3 | TZ_WIRE_BYTES);
    return (of_tensors ? parse_tensors : parse_datum)(arena, value, example);
}
