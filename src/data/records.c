// Batches from a database, a list of pictures or class folders.
#include <stdlib.h>
#include <string.h>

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
    int count;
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

static tazza_shape batch_of(int count, const tazza_shape *each) {
    tazza_shape shape = {each->rank + 1, {count}};
    memcpy(shape.dims + 1, each->dims, (size_t)each->rank * sizeof *each->dims);
    return shape;
}

static tazza_shape each_of(const tazza_shape *all) {
    tazza_shape shape = {all->rank - 1};
    memcpy(shape.dims, all->dims + 1, (size_t)shape.rank * sizeof *all->dims);
    return shape;
}

static tazza_status check_tensors(const tz_source *source, const tz_example *e) {
    if (e->has_transcript != source->has_transcripts)
        return TZ_INVALID("only one of it and the first record has a transcript");
    if (e->is_image != source->is_image)
        return TZ_INVALID("only one of it and the first record has an image");
    if (e->other_count != source->field_count - 2)
        return TZ_INVALID("it has %d tensors, but the first record has %d", e->other_count + 1,
                          source->field_count - 1);
    for (int i = e->is_image; i <= e->other_count && !e->has_transcript; i++) {
        const tazza_shape *own = i ? &e->others[i - 1].shape : &e->own;
        const tazza_shape first = each_of(&source->fields[i]);
        if (!tz_shape_equal(own, &first))
            return TZ_INVALID("the shape of its %s is %s, but in the first record it is %s",
                              i && i == source->label_field ? "label" : "tensor", TZ_SHAPE(own),
                              TZ_SHAPE(&first));
    }
    return TAZZA_OK;
}

// Images may differ in size only if a crop or padding evens them out.
static tazza_status check_image(const batch *b, const tz_example *e) {
    const tz_transform *t = &b->source->transform;
    const tazza_shape *own = &e->sample.shape, first = each_of(&b->samples->shape);
    if (own->dims[0] != first.dims[0])
        return TZ_INVALID("it is %s, but the first record is %s%s", TZ_SHAPE(own),
                          TZ_SHAPE(&b->source->record),
                          e->is_encoded ? "; force_color in transform_param allows that" : "");
    const bool same_rows = own->dims[1] == first.dims[1];
    if (t->crop[0] || (same_rows && (own->dims[2] == first.dims[2] || t->pad_width)))
        return TAZZA_OK;
    return TZ_INVALID("it is %s, but the first of its batch is %s; %s", TZ_SHAPE(own),
                      TZ_SHAPE(&b->entries[0].example.sample.shape),
                      same_rows ? "pad_width in transform_param allows that"
                                : "resize or crop them to one size");
}

static tazza_status place(const batch *b, tz_entry *e, int index) {
    const tz_transform *t = &b->source->transform;
    const int64_t size = tz_row_size(b->samples);
    TZ_TRY(check_tensors(b->source, &e->example));
    if (b->source->is_image)
        TZ_TRY(check_image(b, &e->example));
    tz_sample sample = e->example.sample;
    TZ_TRY(tz_sample_resize(&e->arena, t, key_of(b, index), &sample));
    return tz_sample_transform(t, &sample, key_of(b, index), tz_floats(b->samples) + index * size,
                               b->source->is_image ? b->samples->shape.dims[3] : size);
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

static tazza_status put_other(const batch *b, int other, tz_field *field) {
    tazza_shape shape = batch_of(b->count, &b->entries[0].example.others[other].shape);
    for (int i = 0; b->source->has_transcripts && i < b->count; i++)
        shape.dims[1] = tz_max(tz_max(shape.dims[1], 1), tz_count(b->entries[i].example.others));
    TZ_TRY(tz_field_reshape(field, &shape));
    float *target = field->tensor.data;
    const int64_t size = tz_row_size(&field->tensor);
    for (int i = 0; i < b->count; i++) {
        const tz_tensor *own = &b->entries[i].example.others[other];
        for (int64_t j = 0, count = tz_count(own); j < size; j++)
            *target++ = j < count ? tz_floats(own)[j] : TZ_NO_LABEL;
    }
    return TAZZA_OK;
}

static tazza_status put_widths(const batch *b, tz_field *field) {
    const int cropped = b->source->transform.crop[1];
    TZ_TRY(tz_field_reshape(field, &(tazza_shape){1, {b->count}}));
    for (int i = 0; i < b->count; i++)
        tz_floats(&field->tensor)[i] =
            (float)(cropped ? cropped : b->entries[i].example.sample.shape.dims[2]);
    return TAZZA_OK;
}

// Without a crop, a batch has the size of its first image, as in Caffe, or the width of its widest.
static tazza_status fill(records *r, batch *b, tz_arena *arena, tz_field *fields) {
    const tz_source *source = b->source;
    for (int i = 0; i < b->count; i++)
        TZ_TRY(tz_supply_next(&r->supply, arena, &b->entries[i]));
    if (source->is_image)
        b->loaded = source->transform.pad_width ? b->count : !source->transform.crop[0];
    TZ_TRY(tz_for_each_item(r->workers, b->loaded, load, b));
    tazza_shape shape = source->fields[TZ_SAMPLES];
    shape.dims[0] = b->count;
    for (int i = 0; i < b->loaded; i++) {
        shape.dims[2] = b->entries[0].example.sample.shape.dims[1];
        shape.dims[3] = tz_max(i ? shape.dims[3] : 1, b->entries[i].example.sample.shape.dims[2]);
    }
    TZ_TRY(tz_field_reshape(&fields[TZ_SAMPLES], &shape));
    b->samples = &fields[TZ_SAMPLES].tensor;
    TZ_TRY(tz_for_each_item(r->workers, b->count, finish, b));
    for (int field = 1; field < source->field_count - 1; field++)
        TZ_TRY(put_other(b, field - 1, &fields[field]));
    return put_widths(b, &fields[source->field_count - 1]);
}

static tazza_status make(void *state, int64_t number, tz_field *fields) {
    records *r = state;
    const int parts = r->workers ? tz_workers_count(r->workers) : 1;
    const int count = tz_supply_batch(&r->supply);
    tz_arena arena = {0};
    batch b = {r->supply.source, tz_random_key(r->key, (uint64_t)number), count,
               TZ_NEW(&arena, tz_entry, count), .lasting = TZ_NEW(&arena, tz_arena, parts)};
    const tazza_status status =
        b.entries && b.lasting ? fill(r, &b, &arena, fields) : TAZZA_ERROR_MEMORY;
    for (int i = 0; b.entries && i < count; i++)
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
    const tz_transform *t = &source->transform;
    const bool resizes = t->random_resize.enabled || t->size[0] || t->size[1] || t->short_side;
    if (start->threads > 1 && (source->is_encoded || resizes))
        TZ_TRY(tz_workers_new(&r->workers, start->threads));
    TZ_TRY(tz_supply_open(&r->supply, source, NULL));
    return tz_supply_start(&r->supply, start->key, start->batch);
}

static void close_records(void *state) {
    records *r = state;
    if (!r)
        return;
    tz_supply_close(&r->supply);
    tz_workers_free(r->workers);
    free(r);
}

static tazza_status describe_fields(tz_arena *arena, tz_source *source, const tz_example *first) {
    const int *crop = source->transform.crop;
    const int64_t *dims = first->sample.shape.dims;
    const tazza_shape image = {3,
                               {dims[0], crop[0] ? crop[0] : dims[1], crop[1] ? crop[1] : dims[2]}};
    if (!first->is_image && (crop[0] || source->transform.random_mirror))
        return TZ_INVALID("the records of '%s' have no image to crop or mirror", source->path);
    source->record = first->sample.shape;
    source->is_image = first->is_image;
    source->is_encoded = first->is_encoded;
    source->has_transcripts = first->has_transcript;
    source->label_field = tz_example_label_index(first) + 1;
    source->field_count = first->other_count + 2;
    tazza_shape *fields = source->fields = TZ_NEW(arena, tazza_shape, source->field_count);
    if (!fields)
        return TAZZA_ERROR_MEMORY;
    fields[TZ_SAMPLES] = batch_of(source->batch, first->is_image ? &image : &first->own);
    for (int i = 0; i < first->other_count; i++)
        fields[1 + i] = batch_of(source->batch, &first->others[i].shape);
    if (first->has_transcript)
        fields[TZ_LABELS].dims[1] = tz_max(fields[TZ_LABELS].dims[1], 1);
    fields[source->field_count - 1] = (tazza_shape){1, {source->batch}};
    return TAZZA_OK;
}

static tazza_status load_first(tz_supply *supply, const tz_source *source, tz_entry *first) {
    TZ_TRY(tz_supply_open(supply, source, NULL));
    TZ_TRY(tz_supply_start(supply, 0, 0));
    TZ_TRY(tz_supply_next(supply, &supply->arena, first));
    return tz_entry_load(first, source, &supply->arena);
}

static tazza_status probe(tz_arena *arena, tz_source *source) {
    const tz_source in_order = {source->kind,
                                source->place,
                                source->path,
                                source->root,
                                .classes = source->classes,
                                .transform = source->transform};
    tz_supply supply = {0};
    tz_entry first = {0};
    tazza_status status = load_first(&supply, &in_order, &first);
    if (status == TAZZA_OK)
        status = describe_fields(arena, source, &first.example);
    tz_arena_free(&first.arena);
    tz_supply_close(&supply);
    return status;
}

const tz_batcher tz_record_batcher = {probe, open_records, make, close_records};
