#include "data/survey.h"

#include <math.h>
#include <string.h>

#include "base/folder.h"
#include "base/items.h"
#include "base/text.h"
#include "data/supply.h"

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
    tz_supply supply;
    tz_entry *entries;
    int count;
    int64_t done;
    tz_example first; // without its data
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
        tz_entry *e = &s->entries[s->count];
        if (s->supply.reader)
            TZ_TRY(tz_reader_next(s->supply.reader, &s->chunk_arena, &e->record));
        else if (s->done < s->supply.listing.count)
            e->listed = &s->supply.listing.items[s->done];
        if (!e->record.key.data && !e->listed)
            break;
    }
    return TAZZA_OK;
}

static bool has_classes(tz_arena *arena, const char *path) {
    tz_names names = {0};
    (void)tz_folder_list(arena, path, &names); // opening it as a database will say why not
    TZ_EACH (i, names)
        if (tz_path_probe(tz_path_under(arena, path, names.items[i]), NULL) == TZ_PATH_FOLDER ||
            tz_format_of_name(names.items[i]) != TZ_NOT_A_PICTURE)
            return true;
    return false;
}

tazza_status tz_source_at(tz_arena *arena, const char *path, tz_source *source) {
    const tz_path_kind found = tz_path_probe(path, NULL);
    source->path = path;
    source->kind = TZ_RECORDS;
    if (found == TZ_PATH_FOLDER && !tz_is_database_folder(arena, path) && has_classes(arena, path))
        source->kind = TZ_CLASS_FOLDERS;
    if (found != TZ_PATH_FILE || !(tz_ends_with(path, ".txt") || tz_ends_with(path, ".lst")))
        return tz_arena_status(arena);
    tz_arena scratch = {0};
    tz_listing listing = {0};
    const tazza_status status = tz_list_read(&scratch, path, TZ_THEN_A_LABEL, &listing);
    source->kind = TZ_PICTURE_LIST;
    source->root = status == TAZZA_OK ? tz_list_root(arena, path, listing.items[0].name) : "";
    tz_arena_free(&scratch);
    return status;
}

static tazza_status begin(survey *s, const tz_notes *notes) {
    if (s->source.kind != TZ_RECORDS) // as `tazza data import` would store them
        s->source.transform.channels = 3;
    TZ_TRY(tz_supply_open(&s->supply, &s->source, notes));
    TZ_TRY(read_chunk(s));
    tz_entry first = s->entries[0];
    const tazza_status status = tz_entry_load(&first, &s->source, &s->arena);
    tz_arena_free(&first.arena);
    s->first = first.example;
    s->source.record = first.example.sample.shape;
    return status;
}

static tazza_status begin_at(survey *s, const char *path) {
    TZ_TRY(tz_source_at(&s->arena, path, &s->source));
    return begin(s, NULL);
}

static tazza_status go_through(survey *s, tz_workers *workers, tz_item_task *task,
                               const tazza_progress *progress) {
    while (s->count > 0) {
        TZ_TRY(tz_for_each_item(workers, s->count, task, s));
        const tz_reader *reader = s->supply.reader;
        TZ_TRY(tz_report_progress(progress, s->done,
                                  reader ? tz_reader_count(reader) : s->supply.listing.count));
        TZ_TRY(read_chunk(s));
    }
    return TAZZA_OK;
}

static void end(survey *s) {
    tz_supply_close(&s->supply);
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
        status = tz_entry_blame(add_sample(s, &e->example.sample, &s->parts[part]), e, &s->source);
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
    TZ_TRY(go_through(s, s->first.sample.floats ? NULL : workers, add_to_sums, progress));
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
    tazza_status status = begin_at(&s, path);
    if (status == TAZZA_OK)
        status = take_mean(&s, arena, workers, progress, mean, one_size);
    end(&s);
    return status;
}

static void count_labels(tazza_database *about, const tz_tensor *labels) {
    about->of_classes &= tz_count(labels) == 1;
    for (int64_t i = 0; i < tz_count(labels); i++) {
        const float label = tz_floats(labels)[i];
        about->of_classes &= label == floorf(label);
        about->least_label = fmin(about->least_label, label);
        about->greatest_label = fmax(about->greatest_label, label);
        if (about->of_classes && label >= 0 && label < TAZZA_COUNTED_LABELS)
            about->label_counts[(int)label]++;
    }
}

static tazza_status count_record(void *job, int index, int part) {
    (void)part;
    survey *s = job;
    tazza_database *about = s->about;
    TZ_TRY(tz_entry_parse(&s->entries[index], &s->source, &s->chunk_arena));
    const tz_example *e = &s->entries[index].example;
    about->records++;
    about->bytes += (int64_t)s->entries[index].record.value.size;
    about->encoded += e->is_encoded;
    about->transcribed += e->has_transcript;
    about->of_floats += e->sample.floats != NULL;
    about->other_sizes +=
        e->sample.shape.dims[0] > 0 && !tz_shape_equal(&e->sample.shape, &s->source.record);
    if (e->other_count && !e->has_transcript)
        count_labels(about, &e->others[tz_example_label_index(e)]);
    else
        about->of_classes = false;
    return TAZZA_OK;
}

static tazza_status describe(survey *s, const tazza_progress *progress) {
    const tz_example *first = &s->first;
    *s->about = (tazza_database){s->supply.reader ? tz_reader_kind(s->supply.reader)
                                 : s->source.kind == TZ_PICTURE_LIST ? "list"
                                                                     : "class folders",
                                 first->format,
                                 first->other_count + 1,
                                 first->is_image ? s->source.record : first->own,
                                 .of_classes = true,
                                 INFINITY,
                                 -INFINITY};
    if (first->other_count)
        s->about->label_shape = first->others[tz_example_label_index(first)].shape;
    return go_through(s, NULL, count_record, progress);
}

tazza_status tz_database_describe(const char *path, const tazza_progress *progress,
                                  tazza_database *about) {
    survey s = {.about = about};
    tazza_status status = begin_at(&s, path);
    if (status == TAZZA_OK)
        status = describe(&s, progress);
    end(&s);
    return status;
}

static tazza_status name_classes(survey *s, tz_arena *arena, tz_names *names) {
    const char *path = tz_store_attachment(&s->arena, s->source.path, TZ_CLASSES_FILE);
    const tz_names known = s->supply.classes;
    tz_lines lines = {0};
    if (s->supply.reader && known.count == 0 && tz_path_probe(path, NULL) == TZ_PATH_FILE)
        TZ_TRY(tz_file_read_lines(arena, path, &lines));
    TZ_EACH (i, lines)
        TZ_PUSH(arena, *names, lines.items[i].text);
    TZ_EACH (i, known)
        TZ_PUSH(arena, *names, tz_arena_text(arena, known.items[i], strlen(known.items[i])));
    return tz_arena_status(arena);
}

static tazza_status take_census(survey *s, tz_arena *arena, const tz_notes *notes,
                                tz_census *census) {
    const tazza_database *about = s->about = TZ_NEW(&s->arena, tazza_database, 1);
    if (!about)
        return TAZZA_ERROR_MEMORY;
    TZ_TRY(begin(s, notes));
    TZ_TRY(describe(s, NULL));
    TZ_TRY(name_classes(s, arena, &census->names));
    if (about->of_classes && about->least_label >= 0)
        census->classes =
            (int)fmin(fmax(about->greatest_label + 1, census->names.count), INT32_MAX);
    return tz_split_count(&s->source, about->records, &census->samples);
}

tazza_status tz_take_census(tz_arena *arena, const tz_source *source, const tz_notes *notes,
                            tz_census *census) {
    survey s = {.source = {source->kind, source->place, source->path, source->root,
                           .split = source->split, .classes = source->classes}};
    *census = (tz_census){0};
    const tazza_status status = take_census(&s, arena, notes, census);
    end(&s);
    return status;
}
