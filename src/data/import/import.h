// Making databases.
#ifndef TAZZA_DATA_IMPORT_IMPORT_H
#define TAZZA_DATA_IMPORT_IMPORT_H

#include <tazza/data.h>

#include "base/parallel.h"
#include "data/list.h"
#include "data/store/store.h"
#include "formats/caffe/datum.h"

typedef struct tz_import_target {
    const tazza_new_database *database;
    tz_workers *workers;
    const tz_notes *notes;
} tz_import_target;

// As their namesakes in the public API.
tazza_status tz_import_idx(const tz_import_target *target, const char *images, const char *labels);
tazza_status tz_import_cifar(const tz_import_target *target, const char *const *paths, int count,
                             bool coarse);
tazza_status tz_import_pictures(const tz_import_target *target, const tazza_picture_import *import);

const char *tz_zlib_version(void);

// One record in the making.
typedef struct tz_import_item {
    tz_arena arena;
    const tazza_new_database *database;
    int index;
    const char *line; // of the list that goes with RecordIO, or NULL
    tz_record record; // no key: it is left out
    tazza_shape shape;
    const char *problem; // why it is
} tz_import_item;

// What the formats supply.
typedef struct tz_importer {
    void *state;
    int count;
    bool is_parallel; // `make` may run on many threads, and otherwise gets the items in order
    tazza_status (*make)(void *state, tz_import_item *item);
    // These may be NULL. The first sees the items in order, and the second comes before the commit.
    tazza_status (*accept)(void *state, const tz_import_item *item);
    tazza_status (*finish)(void *state);
    tz_names classes; // which go with the database, if there are any
    bool has_list;    // RecordIO's list is there already
} tz_importer;

tazza_status tz_import(const tz_import_target *target, const tz_importer *importer);

// For `make`. The labels are those of `listed`, unless the datum has a transcript. The key is the
// item's number and its name, as in Caffe, and in RecordIO the index that it has in its list.
tazza_status tz_import_record(tz_import_item *item, const tz_listed *listed, const tz_datum *datum);
// The same with the datum's own label.
tazza_status tz_import_unnamed(tz_import_item *item, const tz_datum *datum);

static inline bool tz_import_writes_datums(const tazza_new_database *database) {
    return database->store <= TAZZA_LEVELDB && !database->for_caffe2;
}

#define TZ_LIST_FILE "lst"

#endif
