#include "data/survey.h"

#include "base/items.h"
#include "data/entry.h"

enum { CHUNK_RECORDS = 256 };

tazza_status tz_report_progress(const tazza_progress *progress, int64_t done, int64_t total) {
    if (!progress || !progress->callback || progress->callback(progress->user, done, total))
        return TAZZA_OK;
    return TZ_FAIL(TAZZA_ERROR_STOPPED, "the work was stopped, and nothing was written");
}

// What one part has seen.
typedef struct sums {
    double *pixels;   // of the records that have the first one's size
    double *channels; // of all records
    double area;
    bool other_sizes;
} sums;

typedef struct survey {
    tz_arena arena, chunk_arena;
    tz_source source;
    tz_reader *reader;
    tz_entry *entries;
    int count;
    int64_t done;
    bool of_floats; // the first record
    sums *parts;
    tazza_database *about;
} survey;

// Leaves none at the end of the database.
static tazza_status read_chunk(survey *s) {
    const bool ended = s->done > 0 && s->count < CHUNK_RECORDS;
    tz_arena_free(&s->chunk_arena);
    s->entries = TZ_NEW(&s->chunk_arena, tz_entry, CHUNK_RECORDS);
    TZ_TRY(tz_arena_status(&s->chunk_arena));
    for (s->count = 0; !ended && s->count < CHUNK_RECORDS; s->count++, s->done++) {
        TZ_TRY(tz_reader_next(s->reader, &s->chunk_arena, &s->entries[s->count].record));
        if (!s->entries[s->count].record.key.data)
            break;
    }
    return TAZZA_OK;
}

static tazza_status begin(survey *s, const char *path) {
    s->source.path = path;
    TZ_TRY(tz_reader_open(&s->reader, path));
    TZ_TRY(read_chunk(s));
    tz_entry first = s->entries[0];
    const tazza_status status = tz_entry_load(&first, &s->source, &first.arena);
    tz_arena_free(&first.arena);
    s->source.record = first.sample.shape;
    s->of_floats = first.sample.floats != NULL;
    return status;
}

static tazza_status go_through(survey *s, tz_workers *workers, tz_item_task *task,
                               const tazza_progress *progress) {
    while (s->count > 0) {
        TZ_TRY(tz_for_each_item(workers, s->count, task, s));
        TZ_TRY(tz_report_progress(progress, s->done, tz_reader_count(s->reader)));
        TZ_TRY(read_chunk(s));
    }
    return TAZZA_OK;
}

static void end(survey *s) {
    tz_reader_close(s->reader);
    tz_arena_free(&s->chunk_arena);
    tz_arena_free(&s->arena);
}

static tazza_status add_sample(const survey *s, const tz_sample *sample, sums *part) {
    const int64_t *dims = sample->shape.dims;
    if (dims[0] != s->source.record.dims[0])
        return TZ_INVALID("it is %s, but the first record is %s", TZ_SHAPE(&sample->shape),
                          TZ_SHAPE(&s->source.record));
    const bool same_size = tz_shape_equal(&sample->shape, &s->source.record);
    for (int64_t row = 0; row < dims[0] * dims[1]; row++) {
        const int64_t first =
            row / dims[1] * sample->channel_stride + row % dims[1] * sample->row_stride;
        double *pixels = same_size ? part->pixels + row * dims[2] : &part->channels[row / dims[1]];
        for (int64_t x = 0, at = first; x < dims[2]; x++, at += sample->pixel_stride)
            pixels[same_size ? x : 0] +=
                sample->bytes ? sample->bytes[at] : (double)sample->floats[at];
    }
    part->area += (double)(dims[1] * dims[2]);
    part->other_sizes |= !same_size;
    return TAZZA_OK;
}

static tazza_status add_to_sums(void *job, int index, int part) {
    const survey *s = job;
    tz_entry *e = &s->entries[index];
    tazza_status status = tz_entry_load(e, &s->source, &e->arena);
    if (status == TAZZA_OK)
        status = tz_entry_blame(add_sample(s, &e->sample, &s->parts[part]), e, &s->source);
    tz_arena_free(&e->arena);
    return status;
}

static tazza_status take_mean(survey *s, tz_arena *arena, tz_workers *workers,
                              const tazza_progress *progress, tz_tensor *mean, bool *one_size) {
    const int parts = tz_workers_count(workers);
    const int64_t *dims = s->source.record.dims, area = dims[1] * dims[2], count = dims[0] * area;
    s->parts = TZ_NEW(&s->arena, sums, parts);
    for (int part = 0; s->parts && part < parts; part++)
        s->parts[part] =
            (sums){TZ_NEW(&s->arena, double, count), TZ_NEW(&s->arena, double, dims[0])};
    float *values = TZ_NEW(arena, float, count);
    if (!values || !s->parts || s->arena.exhausted)
        return TAZZA_ERROR_MEMORY;
    // Bytes add up exactly in any order, but floats do not.
    TZ_TRY(go_through(s, s->of_floats ? NULL : workers, add_to_sums, progress));
    sums *all = s->parts;
    for (const sums *part = all + 1; part < all + parts; part++) {
        for (int64_t i = 0; i < count; i++)
            all->pixels[i] += part->pixels[i];
        for (int64_t c = 0; c < dims[0]; c++)
            all->channels[c] += part->channels[c];
        all->area += part->area;
        all->other_sizes |= part->other_sizes;
    }
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)(all->pixels[i] / (double)s->done);
        all->channels[i / area] += all->pixels[i];
    }
    for (int64_t c = 0; all->other_sizes && c < dims[0]; c++)
        values[c] = (float)(all->channels[c] / all->area);
    *one_size = !all->other_sizes;
    *mean =
        (tz_tensor){.shape = {4, {1, dims[0], *one_size ? dims[1] : 1, *one_size ? dims[2] : 1}},
                    .data = values};
    return TAZZA_OK;
}

tazza_status tz_database_mean(tz_arena *arena, const char *path, tz_workers *workers,
                              const tazza_progress *progress, tz_tensor *mean, bool *one_size) {
    survey s = {0};
    tazza_status status = begin(&s, path);
    if (status == TAZZA_OK)
        status = take_mean(&s, arena, workers, progress, mean, one_size);
    end(&s);
    return status;
}

static void count_datum(tazza_database *about, const tz_datum *datum) {
    const bool first = about->records++ == 0;
    about->encoded += datum->encoded;
    about->transcribed += datum->transcript.present;
    const tazza_shape shape = {3, {datum->channels, datum->height, datum->width}};
    about->other_sizes += datum->channels > 0 && !tz_shape_equal(&shape, &about->shape);
    about->of_floats += datum->floats != NULL;
    about->least_label = first ? datum->label : (int)tz_min(about->least_label, datum->label);
    about->greatest_label = first ? datum->label : (int)tz_max(about->greatest_label, datum->label);
    if (datum->label >= 0 && datum->label < TAZZA_COUNTED_LABELS)
        about->label_counts[datum->label]++;
}

static tazza_status count_record(void *job, int index, int part) {
    (void)part;
    survey *s = job;
    const tz_entry *e = &s->entries[index];
    tz_datum datum;
    TZ_TRY(tz_entry_blame(tz_datum_parse(&s->chunk_arena, e->record.value, &datum), e, &s->source));
    count_datum(s->about, &datum);
    s->about->bytes += (int64_t)e->record.value.size;
    return TAZZA_OK;
}

tazza_status tz_database_describe(const char *path, const tazza_progress *progress,
                                  tazza_database *about) {
    survey s = {.about = about};
    tazza_status status = begin(&s, path);
    if (status == TAZZA_OK) {
        *about = (tazza_database){tz_reader_kind(s.reader), .shape = s.source.record};
        status = go_through(&s, NULL, count_record, progress);
    }
    end(&s);
    return status;
}
