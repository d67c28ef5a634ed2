// Batches of pictures, from a database of Datum records or a list of files.
#include <stdlib.h>

#include "base/items.h"
#include "base/random.h"
#include "data/batcher.h"
#include "data/supply.h"
#include "ops/ctc.h"

typedef struct records {
    tz_supply supply;
    uint64_t key;
    tz_workers *workers; // NULL if there is too little work to share
} records;

typedef struct batch {
    const tz_source *source;
    uint64_t key;
    tz_entry *entries;
    int loaded;        // those at the front, which decide the batch's shape
    tz_arena *lasting; // one for each part
    const tz_tensor *samples;
} batch;

static uint64_t key_of(const batch *b, int index) {
    return tz_random_key(b->key, (uint64_t)index);
}

static tazza_status load(void *job, int index, int part) {
    const batch *b = job;
    return tz_entry_load(&b->entries[index], b->source, &b->lasting[part]);
}

// Samples may differ in size only if a crop or padding evens them out.
static tazza_status check_entry(const batch *b, const tz_entry *e) {
    const tz_transform *t = &b->source->transform;
    const tazza_shape *own = &e->sample.shape;
    const tazza_shape first = {
        3, {b->samples->shape.dims[1], b->samples->shape.dims[2], b->samples->shape.dims[3]}};
    if (e->transcript.present != b->source->has_transcripts)
        return TZ_INVALID("only one of it and the first record has a transcript");
    if (own->dims[0] != first.dims[0])
        return TZ_INVALID("it is %s, but the first record is %s%s", TZ_SHAPE(own),
                          TZ_SHAPE(&b->source->record),
                          e->encoded ? "; force_color in transform_param allows that" : "");
    const bool same_rows = own->dims[1] == first.dims[1];
    if (t->crop[0] || (same_rows && (own->dims[2] == first.dims[2] || t->pad_width)))
        return TAZZA_OK;
    return TZ_INVALID("it is %s, but the first of its batch is %s; %s", TZ_SHAPE(own),
                      TZ_SHAPE(&b->entries[0].sample.shape),
                      same_rows ? "pad_width in transform_param allows that"
                                : "resize or crop them to one size");
}

static tazza_status place(const batch *b, tz_entry *e, int index) {
    const tz_transform *t = &b->source->transform;
    TZ_TRY(check_entry(b, e));
    tz_sample sample = e->sample;
    TZ_TRY(tz_sample_resize(&e->arena, t, key_of(b, index), &sample));
    return tz_sample_transform(t, &sample, key_of(b, index),
                               tz_floats(b->samples) + index * tz_row_size(b->samples),
                               b->samples->shape.dims[3]);
}

static tazza_status finish(void *job, int index, int part) {
    const batch *b = job;
    tz_entry *e = &b->entries[index];
    if (index >= b->loaded)
        TZ_TRY(load(job, index, part));
    TZ_TRY(tz_entry_blame(place(b, e, index), e, b->source));
    tz_arena_free(&e->arena);
    return TAZZA_OK;
}

static tazza_shape labels_shape(const tz_source *source, int64_t longest) {
    return (tazza_shape){source->has_transcripts ? 2 : 1, {source->batch, tz_max(longest, 1)}};
}

static tazza_status put_labels(const tz_source *source, const tz_entry *entries, tz_field *fields) {
    int64_t longest = 1;
    for (int i = 0; i < source->batch; i++)
        longest = tz_max(longest, entries[i].transcript.length);
    const tazza_shape shape = labels_shape(source, longest);
    TZ_TRY(tz_field_reshape(&fields[TZ_LABELS], &shape));
    TZ_TRY(tz_field_reshape(&fields[TZ_WIDTHS], &source->fields[TZ_WIDTHS]));
    float *labels = fields[TZ_LABELS].tensor.data, *widths = fields[TZ_WIDTHS].tensor.data;
    for (const tz_entry *e = entries; e < entries + source->batch; e++) {
        *widths++ = (float)(source->transform.crop[1] ? source->transform.crop[1]
                                                      : e->sample.shape.dims[2]);
        const int filler = source->has_transcripts ? TZ_NO_LABEL : e->label;
        for (int j = 0; j < longest; j++)
            *labels++ = (float)(j < e->transcript.length ? e->transcript.labels[j] : filler);
    }
    return TAZZA_OK;
}

// Without a crop, a batch has the size of its first sample, as in Caffe, or the width of its
// widest.
static tazza_status fill(records *r, batch *b, tz_arena *arena, tz_field *fields) {
    const tz_source *source = b->source;
    for (int i = 0; i < source->batch; i++)
        TZ_TRY(tz_supply_next(&r->supply, arena, &b->entries[i]));
    b->loaded = source->transform.pad_width ? source->batch : !source->transform.crop[0];
    TZ_TRY(tz_for_each_item(r->workers, b->loaded, load, b));
    tazza_shape shape = source->fields[TZ_SAMPLES];
    for (int i = 0; i < b->loaded; i++) {
        shape.dims[2] = b->entries[0].sample.shape.dims[1];
        shape.dims[3] = tz_max(i ? shape.dims[3] : 1, b->entries[i].sample.shape.dims[2]);
    }
    TZ_TRY(tz_field_reshape(&fields[TZ_SAMPLES], &shape));
    b->samples = &fields[TZ_SAMPLES].tensor;
    TZ_TRY(tz_for_each_item(r->workers, source->batch, finish, b));
    return put_labels(source, b->entries, fields);
}

static tazza_status make(void *state, int64_t number, tz_field *fields) {
    records *r = state;
    const tz_source *source = r->supply.source;
    const int parts = r->workers ? tz_workers_count(r->workers) : 1;
    tz_arena arena = {0};
    batch b = {source, tz_random_key(r->key, (uint64_t)number),
               TZ_NEW(&arena, tz_entry, source->batch), .lasting = TZ_NEW(&arena, tz_arena, parts)};
    const tazza_status status =
        b.entries && b.lasting ? fill(r, &b, &arena, fields) : TAZZA_ERROR_MEMORY;
    for (int i = 0; b.entries && i < source->batch; i++)
        tz_arena_free(&b.entries[i].arena);
    for (int part = 0; b.lasting && part < parts; part++)
        tz_arena_free(&b.lasting[part]);
    tz_arena_free(&arena);
    return status;
}

static tazza_status open_records(void **state, const tz_source *source,
                                 const tz_feed_start *start) {
    records *r = *state = calloc(1, sizeof *r);
    if (!r)
        return TZ_OUT_OF_MEMORY();
    r->key = start->key;
    if (start->threads > 1 && (source->is_encoded || source->transform.random_resize.enabled))
        TZ_TRY(tz_workers_new(&r->workers, start->threads));
    return tz_supply_open(&r->supply, source, start->key,
                          tz_min(tz_size_product(start->batch, source->batch), INT64_MAX / 2));
}

static void close_records(void *state) {
    records *r = state;
    if (!r)
        return;
    tz_supply_close(&r->supply);
    tz_workers_free(r->workers);
    free(r);
}

static tazza_status load_first(tz_supply *supply, const tz_source *source, tz_entry *first) {
    TZ_TRY(tz_supply_open(supply, source, 0, 0));
    TZ_TRY(tz_supply_next(supply, &supply->arena, first));
    return tz_entry_load(first, source, &supply->arena);
}

static tazza_status probe(tz_arena *arena, tz_source *source) {
    tz_source in_order = *source;
    in_order.shuffle = false;
    in_order.random_skip = 0;
    tz_supply supply = {0};
    tz_entry first = {0};
    const tazza_status status = load_first(&supply, &in_order, &first);
    tz_arena_free(&first.arena);
    tz_supply_close(&supply);
    TZ_TRY(status);
    source->record = first.sample.shape;
    source->is_encoded = first.encoded;
    source->has_transcripts = first.transcript.present;
    const int64_t *dims = source->record.dims;
    const int *crop = source->transform.crop;
    const tazza_shape fields[TZ_RECORD_FIELDS] = {
        [TZ_SAMPLES] = {4,
                        {source->batch, dims[0], crop[0] ? crop[0] : dims[1],
                         crop[1] ? crop[1] : dims[2]}},
        [TZ_LABELS] = labels_shape(source, first.transcript.length),
        [TZ_WIDTHS] = {1, {source->batch}}};
    source->fields = tz_arena_copy(arena, fields, sizeof fields);
    source->field_count = TZ_RECORD_FIELDS;
    return tz_arena_status(arena);
}

const tz_batcher tz_record_batcher = {probe, open_records, make, close_records};
