// Making databases, and looking into them.
#ifndef TAZZA_DATA_H
#define TAZZA_DATA_H

#include <tazza/array.h>
#include <tazza/context.h>

TAZZA_BEGIN_C

// Called now and then, and after the last record. `total` is 0 while it is unknown. Returning false
// stops the work. The callback may be NULL.
typedef struct tazza_progress {
    bool (*callback)(void *user, int64_t done, int64_t total);
    void *user;
} tazza_progress;

// The first two are folders. The others are files, and RecordIO gets an index and a list beside it.
typedef enum tazza_store { TAZZA_LMDB, TAZZA_LEVELDB, TAZZA_MINIDB, TAZZA_RECORDIO } tazza_store;

// A database that Caffe, Caffe2 or MXNet reads too. It must not exist, and appears only when it is
// complete.
typedef struct tazza_new_database {
    const char *path;
    tazza_store store;
    tazza_progress progress;
    int64_t *written; // gets the number of records; may be NULL
    bool for_caffe2;  // LMDB and LevelDB hold TensorProtos, as a minidb does, and not Caffe's Datum
    bool channels_first; // in the raw pixels of TensorProtos, which otherwise have them last
} tazza_new_database;

// From a pair of IDX files, as MNIST has them, gzipped or not.
TAZZA_API tazza_status tazza_import_idx(tazza_context *context, const tazza_new_database *database,
                                        const char *images, const char *labels);

// From the binary files of CIFAR-10 or CIFAR-100, which has coarse labels too.
TAZZA_API tazza_status tazza_import_cifar(tazza_context *context,
                                          const tazza_new_database *database,
                                          const char *const *paths, int count, bool coarse);

typedef enum tazza_encoding {
    TAZZA_RAW_PIXELS,
    TAZZA_AS_THE_FILE,
    TAZZA_AS_JPEG,
    TAZZA_AS_PNG
} tazza_encoding;

typedef struct tazza_picture_import {
    const char *root;
    // Each line is a picture's path under `root`, a space or a tab, and its label or transcript;
    // or as in MXNet's lists, an index, labels and the path.
    // Without a list each folder in `root` is a class, and the database gets a file labels.txt.
    const char *list;
    const char *classes;  // a file of those folders' names, in the order of the labels; may be NULL
    bool transcripts;     // which are numbers, unless there is an alphabet
    const char *alphabet; // a file with a symbol on each line; may be NULL
    bool gray, shuffle;
    int height, width; // to resize to, as in tazza_image_options
    tazza_encoding encoding;
    bool check_size;      // all pictures must have one size
    bool skip_unreadable; // with a note for each, and no failure
} tazza_picture_import;

TAZZA_API tazza_status tazza_import_pictures(tazza_context *context,
                                             const tazza_new_database *database,
                                             const tazza_picture_import *import);

// These two also take a list of pictures whose name ends in .txt or .lst, or class folders.

// The mean of all records, as 1 x channels x height x width. If they do not have `one_size`, it is
// the mean of each channel, with a height and a width of 1. `progress` may be NULL.
TAZZA_API tazza_status tazza_database_mean(tazza_array **mean, tazza_context *context,
                                           const char *path, const tazza_progress *progress,
                                           bool *one_size);

#define TAZZA_COUNTED_LABELS 32768

typedef struct tazza_database {
    const char *kind, *format; // such as "LMDB" and "Caffe's Datum"
    // Of the first record: how many tensors it has, the first of them, and its label.
    int tensors;
    tazza_shape shape, label_shape;
    int64_t records, bytes;
    int64_t encoded, of_floats, transcribed; // how many records are so
    int64_t other_sizes;                     // and how many say that they are not like the first
    bool of_classes;                         // each record has one label, and it is a whole number
    double least_label, greatest_label;
    int64_t label_counts[TAZZA_COUNTED_LABELS];
} tazza_database;

// Goes through all records. `progress` may be NULL.
TAZZA_API tazza_status tazza_database_describe(const char *path, const tazza_progress *progress,
                                               tazza_database *about);

TAZZA_END_C

#endif
