// Batches from a database of Datum records.
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"
#include "data/batcher.h"
#include "data/sample.h"
#include "data/store.h"
#include "formats/caffe/datum.h"
#include "ops/ctc.h"

typedef struct entry {
    tz_bytes key;
    tz_sample sample;
    int label;
    tz_transcript transcript;
} entry;

typedef struct records {
    const tz_source *source;
    tz_reader *reader;
    uint64_t key;
} records;

static tazza_status name_record(tazza_status status, const tz_source *source, tz_bytes key) {
    enum { LONGEST_SHOWN = 100 };
    if (status == TAZZA_OK)
        return TAZZA_OK;
    tz_message place = {0};
    tz_message_add(&place, "record '");
    for (size_t i = 0; i < key.size && i < LONGEST_SHOWN; i++) {
        if (key.data[i] >= ' ' && key.data[i] <= '~')
            tz_message_add(&place, "%c", key.data[i]);
        else
            tz_message_add(&place, "\\x%02X", key.data[i]);
    }
    tz_message_add(&place, "' of '%s'", source->path);
    return tz_error_in(status, place.text);
}

// The transcript goes into `lasting`, and pixels that had to be decoded into `pixels`.
static tazza_status decode(tz_arena *lasting, tz_arena *pixels, const tz_source *source,
                           tz_bytes value, entry *e) {
    tz_datum datum;
    TZ_TRY(tz_datum_parse(lasting, value, &datum));
    e->label = datum.label;
    e->transcript = datum.transcript;
    if (datum.encoded) {
        tz_image image;
        TZ_TRY(tz_image_decode(pixels, datum.bytes, source->decoded_channels, &image));
        e->sample = tz_sample_of_image(&image);
    } else {
        e->sample = (tz_sample){.shape = {3, {datum.channels, datum.height, datum.width}},
                                .bytes = datum.floats ? NULL : datum.bytes.data,
                                .floats = datum.floats,
                                .channel_stride = (int64_t)datum.height * datum.width,
                                .row_stride = datum.width,
                                .pixel_stride = 1};
    }
    return TAZZA_OK;
}

static tazza_status read_entry(const records *r, tz_arena *lasting, tz_arena *pixels, entry *e) {
    tz_record record;
    TZ_TRY(tz_reader_next(r->reader, &record));
    e->key = record.key;
    return name_record(decode(lasting, pixels, r->source, record.value, e), r->source, e->key);
}

static tazza_shape labels_shape(const tz_source *source, int64_t longest) {
    return (tazza_shape){source->has_transcripts ? 2 : 1, {source->batch, tz_max(longest, 1)}};
}

static tazza_status put_sample(const records *r, const entry *e, uint64_t key, int index,
                               const tz_tensor *samples) {
    const int64_t floats = tz_shape_span(&samples->shape, 1, 4);
    if (e->transcript.present != r->source->has_transcripts)
        return name_record(TZ_INVALID("only one of it and the first record has a transcript"),
                           r->source, e->key);
    const tazza_status status =
        tz_sample_transform(r->source, &e->sample, tz_random_key(key, (uint64_t)index),
                            tz_floats(samples) + index * floats, samples->shape.dims[3]);
    return name_record(status, r->source, e->key);
}

static tazza_status put_labels(const tz_source *source, const entry *entries, tz_field *fields) {
    int64_t longest = 1;
    for (int i = 0; i < source->batch; i++)
        longest = tz_max(longest, entries[i].transcript.length);
    const tazza_shape shape = labels_shape(source, longest);
    TZ_TRY(tz_field_reshape(&fields[TZ_LABELS], &shape));
    TZ_TRY(tz_field_reshape(&fields[TZ_WIDTHS], &source->fields[TZ_WIDTHS]));
    float *labels = fields[TZ_LABELS].tensor.data, *widths = fields[TZ_WIDTHS].tensor.data;
    for (const entry *e = entries; e < entries + source->batch; e++) {
        *widths++ = (float)(source->crop ? source->crop : e->sample.shape.dims[2]);
        const int filler = source->has_transcripts ? TZ_NO_LABEL : e->label;
        for (int j = 0; j < longest; j++)
            *labels++ = (float)(j < e->transcript.length ? e->transcript.labels[j] : filler);
    }
    return TAZZA_OK;
}

// A padded batch's width is known only when all of it has been decoded.
static tazza_status fill(const records *r, tz_arena *lasting, tz_arena *pixels, uint64_t key,
                         tz_field *fields) {
    const tz_source *source = r->source;
    entry *entries = TZ_NEW(lasting, entry, source->batch);
    if (!entries)
        return TAZZA_ERROR_MEMORY;
    tazza_shape shape = source->fields[TZ_SAMPLES];
    for (int i = 0; i < source->batch && source->pad_width; i++) {
        TZ_TRY(read_entry(r, lasting, lasting, &entries[i]));
        shape.dims[3] = tz_max(i ? shape.dims[3] : 1, entries[i].sample.shape.dims[2]);
    }
    TZ_TRY(tz_field_reshape(&fields[TZ_SAMPLES], &shape));
    for (int i = 0; i < source->batch; i++) {
        if (!source->pad_width)
            TZ_TRY(read_entry(r, lasting, pixels, &entries[i]));
        TZ_TRY(put_sample(r, &entries[i], key, i, &fields[TZ_SAMPLES].tensor));
        tz_arena_free(pixels);
    }
    return put_labels(source, entries, fields);
}

static tazza_status make(void *state, int64_t number, tz_field *fields) {
    const records *r = state;
    tz_arena lasting = {0}, pixels = {0};
    const tazza_status status =
        fill(r, &lasting, &pixels, tz_random_key(r->key, (uint64_t)number), fields);
    tz_arena_free(&pixels);
    tz_arena_free(&lasting);
    return status;
}

static tazza_status open_records(void **state, const tz_source *source, uint64_t key,
                                 int64_t first_batch) {
    records *r = *state = malloc(sizeof *r);
    if (!r)
        return TZ_OUT_OF_MEMORY();
    *r = (records){source, NULL, key};
    TZ_TRY(tz_reader_open(&r->reader, source->path));
    const int64_t count = tz_reader_count(r->reader);
    tz_record skipped;
    for (int64_t i = tz_size_product(first_batch % count, source->batch) % count; i > 0; i--)
        TZ_TRY(tz_reader_next(r->reader, &skipped));
    return TAZZA_OK;
}

static void close_records(void *state) {
    if (state)
        tz_reader_close(((records *)state)->reader);
    free(state);
}

static tazza_status probe(tz_arena *arena, tz_source *source) {
    records r = {.source = source};
    TZ_TRY(tz_reader_open(&r.reader, source->path));
    tz_arena scratch = {0};
    entry first = {0};
    const tazza_status status = read_entry(&r, &scratch, &scratch, &first);
    tz_arena_free(&scratch);
    tz_reader_close(r.reader);
    TZ_TRY(status);

    source->record = first.sample.shape;
    source->has_transcripts = first.transcript.present;
    const int64_t *dims = source->record.dims, crop = source->crop;
    const tazza_shape fields[TZ_RECORD_FIELDS] = {
        [TZ_SAMPLES] = {4, {source->batch, dims[0], crop ? crop : dims[1], crop ? crop : dims[2]}},
        [TZ_LABELS] = labels_shape(source, first.transcript.length),
        [TZ_WIDTHS] = {1, {source->batch}}};
    source->fields = tz_arena_copy(arena, fields, sizeof fields);
    source->field_count = TZ_RECORD_FIELDS;
    return tz_arena_status(arena);
}

const tz_batcher tz_record_batcher = {probe, open_records, make, close_records};
