// A picture and its labels as a record of Caffe, Caffe2 or MXNet.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "data/import/import.h"
#include "data/picture/image.h"
#include "formats/caffe2/tensor.h"
#include "formats/mxnet/recordio.h"

enum { LONGEST_KEY_NAME = 400, TENSORS = 1 };

static bool has_class(const tz_listed *listed) {
    const float label = listed->labels[0];
    return listed->label_count == 1 && label == floorf(label) && fabsf(label) < (float)INT32_MAX;
}

static tazza_status as_datum(tz_arena *arena, const tz_listed *listed, tz_datum datum,
                             tz_bytes *record) {
    if (!datum.transcript.present && !has_class(listed))
        return TZ_INVALID("a Datum holds one whole label, and '%s' has %s; RecordIO and Caffe2's "
                          "records can hold that",
                          listed->name, listed->label_count > 1 ? "several" : "a fraction");
    datum.label = datum.transcript.present ? 0 : (int)listed->labels[0];
    return tz_datum_serialise(arena, &datum, record);
}

// With blue first, as planes or as an image.
static tazza_status arrange(tz_arena *arena, const tz_datum *datum, bool as_planes,
                            tz_image *image) {
    const int channels = datum->channels;
    const int64_t area = (int64_t)datum->height * datum->width, step = as_planes ? 1 : channels;
    TZ_TRY(tz_image_allocate(arena, datum->height, datum->width, channels, image));
    for (int c = 0; c < channels; c++) {
        const uint8_t *plane = datum->bytes.data + (datum->red_first ? channels - 1 - c : c) * area;
        uint8_t *target = image->pixels + (as_planes ? c * area : c);
        for (int64_t i = 0; i < area; i++)
            target[i * step] = plane[i];
    }
    return TAZZA_OK;
}

static tazza_status as_tensors(tz_arena *arena, const tz_listed *listed, const tz_datum *d,
                               bool channels_first, tz_bytes *record) {
    tz_wire_writer writer = {.arena = arena};
    if (d->encoded) {
        tz_caffe2_put_tensor(&writer, TENSORS, TZ_CAFFE2_STRING, &(tazza_shape){1, {1}}, d->bytes);
    } else {
        const tazza_shape first = {3, {d->channels, d->height, d->width}},
                          last = {3, {d->height, d->width, d->channels}};
        if (channels_first && (d->width == 1 || d->width == 3))
            return TZ_INVALID("with the channels first, a width of %d would be taken for them",
                              d->width);
        tz_image image;
        TZ_TRY(arrange(arena, d, channels_first, &image));
        tz_caffe2_put_tensor(&writer, TENSORS, TZ_CAFFE2_BYTE, channels_first ? &first : &last,
                             (tz_bytes){image.pixels, d->bytes.size});
    }
    const int count = listed->label_count;
    const int32_t whole = has_class(listed) ? (int32_t)listed->labels[0] : 0;
    const void *labels = has_class(listed) ? (const void *)&whole : listed->labels;
    tz_caffe2_put_tensor(&writer, TENSORS, has_class(listed) ? TZ_CAFFE2_INT32 : TZ_CAFFE2_FLOAT,
                         &(tazza_shape){count > 1, {count}},
                         (tz_bytes){labels, (size_t)count * sizeof(float)});
    return tz_wire_join(&writer, record);
}

static const char *line_of(tz_arena *arena, int64_t index, const tz_listed *listed) {
    TZ_LIST(char) labels = {0};
    for (int i = 0; i < listed->label_count; i++)
        for (const char *at = tz_arena_format(arena, "%.9g\t", (double)listed->labels[i]); *at;
             at++)
            TZ_PUSH(arena, labels, *at == ',' ? '.' : *at); // whatever the locale
    return tz_arena_format(arena, "%" PRId64 "\t%.*s%s\n", index, labels.count, labels.items,
                           listed->name);
}

// MXNet reads only encoded pictures.
static tazza_status as_image_record(tz_import_item *item, const tz_listed *listed,
                                    const tz_datum *datum, const char **key) {
    tz_arena *arena = &item->arena;
    const int64_t index = listed->index >= 0 ? listed->index : item->index;
    tz_image_record record = {(uint64_t)index, listed->labels, listed->label_count, datum->bytes};
    if (!datum->encoded) {
        tz_image image;
        TZ_TRY(arrange(arena, datum, false, &image));
        TZ_TRY(tz_image_encode(arena, &image, TZ_PNG, &record.picture));
    }
    *key = tz_arena_format(arena, "%" PRId64, index);
    item->line = listed->name ? line_of(arena, index, listed) : NULL;
    return tz_image_record_serialise(arena, &record, &item->record.value);
}

tazza_status tz_import_record(tz_import_item *item, const tz_listed *listed,
                              const tz_datum *datum) {
    const tazza_new_database *database = item->database;
    const char *name = listed->name;
    const char *key = tz_arena_format(&item->arena, "%08d%s%.*s", item->index, name ? "_" : "",
                                      LONGEST_KEY_NAME, name ? name : "");
    if (database->store == TAZZA_RECORDIO)
        TZ_TRY(as_image_record(item, listed, datum, &key));
    else if (tz_import_writes_datums(database))
        TZ_TRY(as_datum(&item->arena, listed, *datum, &item->record.value));
    else
        TZ_TRY(
            as_tensors(&item->arena, listed, datum, database->channels_first, &item->record.value));
    item->record.key = (tz_bytes){(const uint8_t *)key, strlen(key)};
    return TAZZA_OK;
}

tazza_status tz_import_unnamed(tz_import_item *item, const tz_datum *datum) {
    const float label = (float)datum->label;
    return tz_import_record(item, &(tz_listed){.label_count = 1, &label, -1}, datum);
}
