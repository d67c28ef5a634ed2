#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/log.h"

static tazza_status read_encoding(cli_arguments *arguments, tazza_encoding *encoding) {
    static const char *const types[] = {"", "jpg", "png", "jpeg", NULL};
    int type = 0;
    TZ_TRY(cli_choice(arguments, "encode_type", types, &type));
    *encoding = type == 2                          ? TAZZA_AS_PNG
                : type                             ? TAZZA_AS_JPEG
                : cli_switch(arguments, "encoded") ? TAZZA_AS_THE_FILE
                                                   : TAZZA_RAW_PIXELS;
    return TAZZA_OK;
}

static tazza_status import_pictures(cli_arguments *arguments, tazza_context *context,
                                    const tazza_new_database *database, const char *root,
                                    const char *list) {
    tazza_picture_import import = {
        root, list, .classes = cli_text(arguments, "labels", NULL),
        .transcripts = cli_switch(arguments, "transcripts"),
        .alphabet = cli_text(arguments, "alphabet", NULL), .gray = cli_switch(arguments, "gray"),
        // Folders come class by class, which no net can learn from.
        .shuffle = cli_text(arguments, "shuffle", NULL) ? cli_switch(arguments, "shuffle") : !list,
        .check_size = cli_switch(arguments, "check_size"),
        .skip_unreadable = cli_switch(arguments, "skip_unreadable")};
    TZ_TRY(cli_integer(arguments, "resize_height", 0, &import.height));
    TZ_TRY(cli_integer(arguments, "resize_width", 0, &import.width));
    TZ_TRY(read_encoding(arguments, &import.encoding));
    return tazza_import_pictures(context, database, &import);
}

static tazza_status refuse_picture_flags(cli_arguments *arguments, const char *also_allowed) {
    static const char *const general[] = {"backend", "caffe2", "channel_first", "threads"};
    TZ_EACH (i, arguments->flags) {
        const char *name = arguments->flags.items[i].name;
        bool allowed = tz_same_ignoring_case(name, also_allowed);
        for (int j = 0; j < TZ_COUNT(general); j++)
            allowed |= tz_same_ignoring_case(name, general[j]);
        if (!allowed)
            return CLI_MISUSE(arguments, "--%s is for lists of pictures, and '%s' is not a folder",
                              name, arguments->words.items[0]);
    }
    return TAZZA_OK;
}

static tazza_status import(cli_arguments *arguments, tazza_context *context,
                           const tazza_new_database *database) {
    const char *const *paths = arguments->words.items;
    const int sources = arguments->words.count - 1;
    const tz_path_kind kind = *paths[0] ? tz_path_probe(paths[0], NULL) : TZ_PATH_FOLDER;
    if (kind == TZ_PATH_MISSING)
        return TAZZA_ERROR_IO;
    if (kind == TZ_PATH_FILE && tz_ends_with(paths[0], ".bin")) {
        TZ_TRY(refuse_picture_flags(arguments, "coarse"));
        return tazza_import_cifar(context, database, paths, sources,
                                  cli_switch(arguments, "coarse"));
    }
    if (sources > 2 || cli_switch(arguments, "coarse"))
        return CLI_MISUSE(arguments,
                          "more than three paths, and --coarse, are for CIFAR's .bin files");
    if (kind == TZ_PATH_FOLDER)
        return import_pictures(arguments, context, database, paths[0],
                               sources == 2 ? paths[1] : NULL);
    if (sources == 1)
        return import_pictures(arguments, context, database, "", paths[0]);
    TZ_TRY(refuse_picture_flags(arguments, ""));
    return tazza_import_idx(context, database, paths[0], paths[1]);
}

static tazza_status run(cli_arguments *arguments) {
    static const char *const backends[] = {"lmdb", "leveldb", "minidb", "recordio", NULL};
    if (arguments->words.count < 2)
        return CLI_MISUSE(arguments,
                          "at least two paths are needed, of which the last is the new database");
    const char *path = arguments->words.items[arguments->words.count - 1];
    int backend = tz_ends_with(path, ".rec")      ? TAZZA_RECORDIO
                  : tz_ends_with(path, ".minidb") ? TAZZA_MINIDB
                                                  : TAZZA_LMDB;
    int64_t written = 0;
    TZ_TRY(cli_choice(arguments, "backend", backends, &backend));
    const tazza_new_database database = {path,
                                         (tazza_store)backend,
                                         cli_follow_records(&(cli_progress){0}),
                                         &written,
                                         cli_switch(arguments, "caffe2"),
                                         cli_switch(arguments, "channel_first")};
    tazza_context *context = NULL;
    TZ_TRY(cli_open_context(arguments, &context));
    const tazza_status status = import(arguments, context, &database);
    tazza_context_free(context);
    TZ_TRY(status);
    cli_progress_clear();
    printf("Wrote %" PRId64 " records to %s\n", written, database.path);
    return TAZZA_OK;
}

static const cli_flag flags[] = {
    {"backend", "NAME",
     "lmdb, leveldb, minidb or recordio (by the ending .minidb or .rec, or lmdb)"},
    {"caffe2", NULL, "store Caffe2's TensorProtos in LMDB or LevelDB, not Caffe's Datum"},
    {"channel_first", NULL, "and in those, store pixels as channels x height x width"},
    {"gray", NULL, "store one channel, not blue, green and red"},
    {"resize_height", "N", "resize each picture; alone, it keeps the proportions"},
    {"resize_width", "N", "likewise"},
    {"shuffle", NULL, "store the pictures in a random order (for class folders)"},
    {"check_size", NULL, "fail if the pictures differ in size"},
    {"encoded", NULL, "store JPEG and PNG files, not pixels"},
    {"encode_type", "NAME", "and make all of them jpg or png"},
    {"skip_unreadable", NULL, "leave out, and name, the pictures that cannot be read"},
    {"labels", "FILE", "the class folders' names, in the order of their labels (alphabetical)"},
    {"alphabet", "FILE", "a list has transcripts, in the symbols on this file's lines"},
    {"transcripts", NULL, "a list has transcripts, as numbers with spaces between"},
    {"coarse", NULL, "take the 20 labels of CIFAR-100, not the 100"},
    CLI_THREADS_FLAG,
    {0},
};

const cli_command cli_data_import = {
    .name = "data import",
    .usage =
        "[FOLDER] LIST DATABASE      each line: a picture's path and its label\n"
        "       tazza data import FOLDER DATABASE             a folder inside it for each class\n"
        "       tazza data import BATCH.bin... DATABASE       CIFAR-10 or CIFAR-100\n"
        "       tazza data import IMAGES LABELS DATABASE      IDX files, as MNIST has them",
    .summary = "Make an LMDB, LevelDB, minidb or RecordIO database",
    .details =
        "DATABASE must not exist yet, and it appears only when it is complete. One that is made\n"
        "from class folders has their names in labels.txt. LIST may be one of MXNet's, with an\n"
        "index, labels and a path on each line. x.rec gets x.idx and x.lst beside it.\n",
    .flags = flags,
    .most_words = 1 << 16,
    .run = run,
};
