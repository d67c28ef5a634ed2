// Batches from a list of HDF5 files. Shuffling reorders the files and the rows of each, anew for
// every epoch, and holds one whole file in memory. Otherwise a window of rows is enough.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/text.h"
#include "data/batcher.h"
#include "formats/hdf5.h"

enum { WINDOW_FLOATS = 16 << 20 };

typedef struct files {
    tz_arena arena;
    const tz_source *source;
    uint64_t key;
    tz_names paths;
    int64_t *rows, total_rows, row_floats;

    // The next row.
    int64_t epoch, row;
    int turn; // of the file, in the epoch's order
    int *file_order;
    tz_block row_order;

    int held_file; // and the rows of it in `held`, which has a block for each data set
    tz_range held_rows;
    tz_block *held;
} files;

static tz_names split_at_spaces(tz_arena *arena, const char *line) {
    tz_names words = {0};
    for (size_t size = 0; (size = strcspn(line, " \t")); line += size + strspn(line + size, " \t"))
        TZ_PUSH(arena, words, tz_arena_text(arena, line, size));
    return words;
}

// Caffe splits its list at any space. A line that names a file is taken whole here.
static tazza_status read_list(tz_arena *arena, const char *list, tz_names *paths) {
    tz_lines lines;
    TZ_TRY(tz_file_read_lines(arena, list, &lines));
    *paths = (tz_names){0};
    TZ_EACH (i, lines) {
        const char *line = tz_path_local(arena, lines.items[i].text);
        const tz_names words = split_at_spaces(arena, line);
        const bool several = tz_path_probe(line, NULL) == TZ_PATH_MISSING && words.count > 1 &&
                             tz_path_probe(words.items[0], NULL) == TZ_PATH_FILE;
        for (int w = 0; w < (several ? words.count : 1); w++)
            TZ_PUSH(arena, *paths, several ? words.items[w] : line);
    }
    TZ_TRY(tz_arena_status(arena));
    return paths->count ? TAZZA_OK : TZ_INVALID("'%s' lists no files", list);
}

static tazza_status probe(tz_arena *arena, tz_source *source) {
    tz_names paths;
    if (tz_ends_with(source->path, ".h5") || tz_ends_with(source->path, ".hdf5"))
        return TZ_INVALID("the source '%s' must be a text file that lists HDF5 files",
                          source->path);
    TZ_TRY(read_list(arena, source->path, &paths));
    source->field_count = source->data_sets.count;
    source->fields = TZ_NEW(arena, tazza_shape, source->field_count);
    TZ_TRY(tz_arena_status(arena));
    TZ_EACH (i, source->data_sets) {
        TZ_TRY(tz_hdf5_shape(paths.items[0], source->data_sets.items[i], &source->fields[i]));
        source->fields[i].dims[0] = source->batch;
    }
    return TAZZA_OK;
}

static int64_t floats_in_row(const files *f, int field) {
    return tz_shape_count(&f->source->fields[field]) / f->source->batch;
}

static tazza_status count_rows(files *f, int file) {
    const tz_source *source = f->source;
    TZ_EACH (i, source->data_sets) {
        tazza_shape shape, expected = source->fields[i];
        TZ_TRY(tz_hdf5_shape(f->paths.items[file], source->data_sets.items[i], &shape));
        expected.dims[0] = f->rows[file] = i == 0 ? shape.dims[0] : f->rows[file];
        if (!tz_shape_equal(&shape, &expected))
            return TZ_INVALID(
                "the data set '%s' of '%s' is %s, and to match the others it must be %s",
                source->data_sets.items[i], f->paths.items[file], TZ_SHAPE(&shape),
                TZ_SHAPE(&expected));
    }
    f->total_rows += f->rows[file];
    return TAZZA_OK;
}

static uint64_t epoch_key(const files *f, int file) {
    return tz_random_key(tz_random_key(f->key, (uint64_t)f->epoch), (uint64_t)file + 1);
}

static void order_files(const files *f) {
    TZ_EACH (i, f->paths)
        f->file_order[i] = i;
    if (f->source->shuffle)
        tz_random_order(epoch_key(f, -1), f->file_order, f->paths.count);
}

// Moves on from files that are used up, and shuffles the rows of the one that it stops at.
static tazza_status settle(files *f) {
    while (f->row >= f->rows[f->file_order[f->turn]]) {
        f->row -= f->rows[f->file_order[f->turn]];
        if (++f->turn == f->paths.count) {
            f->turn = 0;
            f->epoch++;
            order_files(f);
        }
    }
    const int file = f->file_order[f->turn];
    if (!f->source->shuffle)
        return TAZZA_OK;
    TZ_TRY(tz_block_reserve(&f->row_order, f->rows[file] * (int64_t)sizeof(int)));
    tz_random_order(epoch_key(f, file), f->row_order.data, (int)f->rows[file]);
    return TAZZA_OK;
}

static tazza_status hold(files *f, int file, int64_t row) {
    if (file == f->held_file && row >= f->held_rows.begin && row < f->held_rows.end)
        return TAZZA_OK;
    const int64_t window =
        f->source->shuffle ? f->rows[file] : tz_max(WINDOW_FLOATS / f->row_floats, 1);
    const int64_t first = row / window * window, count = tz_min(window, f->rows[file] - first);
    TZ_EACH (i, f->source->data_sets) {
        TZ_TRY(tz_block_reserve(&f->held[i],
                                tz_size_product(count * floats_in_row(f, i), sizeof(float))));
        TZ_TRY(tz_hdf5_read(f->paths.items[file], f->source->data_sets.items[i], first, count,
                            f->held[i].data));
    }
    f->held_file = file;
    f->held_rows = (tz_range){first, first + count};
    return TAZZA_OK;
}

static tazza_status make(void *state, int64_t number, tz_field *fields) {
    (void)number;
    files *f = state;
    const tz_source *source = f->source;
    TZ_EACH (i, source->data_sets)
        TZ_TRY(tz_field_reshape(&fields[i], &source->fields[i]));
    for (int64_t sample = 0; sample < source->batch; sample++) {
        const int file = f->file_order[f->turn];
        const int64_t row = source->shuffle ? ((const int *)f->row_order.data)[f->row] : f->row;
        TZ_TRY(hold(f, file, row));
        TZ_EACH (i, source->data_sets) {
            const int64_t floats = floats_in_row(f, i);
            memcpy(tz_floats(&fields[i].tensor) + sample * floats,
                   (const float *)f->held[i].data + (row - f->held_rows.begin) * floats,
                   (size_t)floats * sizeof(float));
        }
        if (++f->row == f->rows[file])
            TZ_TRY(settle(f));
    }
    return TAZZA_OK;
}

static tazza_status open_files(void **state, const tz_source *source, const tz_feed_start *start) {
    files *f = *state = malloc(sizeof *f);
    if (!f)
        return TZ_OUT_OF_MEMORY();
    *f = (files){.source = source, .key = start->key};
    TZ_TRY(read_list(&f->arena, source->path, &f->paths));
    f->rows = TZ_NEW(&f->arena, int64_t, f->paths.count);
    f->file_order = TZ_NEW(&f->arena, int, f->paths.count);
    f->held = TZ_NEW(&f->arena, tz_block, source->field_count);
    TZ_TRY(tz_arena_status(&f->arena));
    TZ_EACH (i, source->data_sets)
        f->row_floats += floats_in_row(f, i);
    TZ_EACH (file, f->paths)
        TZ_TRY(count_rows(f, file));
    if (f->total_rows == 0)
        return TZ_INVALID("the files of '%s' have no rows", source->path);
    const int64_t taken = tz_size_product(start->batch, source->batch);
    f->epoch = taken / f->total_rows;
    f->row = taken % f->total_rows;
    order_files(f);
    return settle(f);
}

static void close_files(void *state) {
    files *f = state;
    if (!f)
        return;
    for (int i = 0; f->held && i < f->source->field_count; i++)
        tz_block_release(&f->held[i]);
    tz_block_release(&f->row_order);
    tz_arena_free(&f->arena);
    free(f);
}

const tz_batcher tz_hdf5_batcher = {probe, open_files, make, close_files};
