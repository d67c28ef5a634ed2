#include <inttypes.h>

#include "base/console.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/log.h"

typedef struct import {
    cli_progress progress;
    int64_t records;
} import;

static bool on_progress(void *user, int64_t done, int64_t total) {
    import *im = user;
    im->records = done;
    cli_progress_show(&im->progress, done, total, 1, "");
    return !tz_signal_take(TZ_SIGNAL_INTERRUPT) && !tz_signal_take(TZ_SIGNAL_TERMINATE);
}

static tazza_status import_list(cli_arguments *arguments, import *im) {
    const char *const *paths = arguments->words.items;
    tazza_transcript_import list = {paths[0],
                                    paths[1],
                                    paths[2],
                                    cli_text(arguments, "alphabet", NULL),
                                    cli_switch(arguments, "gray"),
                                    cli_switch(arguments, "shuffle")};
    if (!list.alphabet && !cli_switch(arguments, "transcripts"))
        return CLI_MISUSE(
            arguments,
            "a list needs --alphabet for transcripts in text, or --transcripts for numbers");
    TZ_TRY(cli_integer(arguments, "resize_height", 0, &list.height));
    TZ_TRY(cli_integer(arguments, "resize_width", 0, &list.width));
    return tazza_import_transcripts(&list, on_progress, im);
}

static tazza_status run(cli_arguments *arguments) {
    if (arguments->words.count != 3)
        return CLI_MISUSE(arguments,
                          "three paths are needed, of which the last is the new database");
    const char *const *paths = arguments->words.items;
    const tz_path_kind kind = tz_path_probe(paths[0], NULL);
    if (kind == TZ_PATH_MISSING)
        return TAZZA_ERROR_IO;
    if (kind == TZ_PATH_FILE && arguments->flags.count)
        return CLI_MISUSE(arguments, "--%s is for lists of pictures, and '%s' is not a folder",
                          arguments->flags.items[0].name, paths[0]);
import im = {0 };
    tz_signals_watch();
    TZ_TRY(kind == TZ_PATH_FOLDER
               ? import_list(arguments, &im)
               : tazza_import_idx(paths[0], paths[1], paths[2], on_progress, &im));
    cli_progress_clear();
    printf("Wrote %" PRId64 " records to %s\n", im.records, paths[2]);
    return TAZZA_OK;
}

static const cli_flag flags[] = {
    {"alphabet", "FILE", "transcripts are text, in the symbols on this file's lines"},
    {"transcripts", NULL, "transcripts are labels, as numbers with spaces between"},
    {"gray", NULL, "store one channel, not blue, green and red"},
    {"resize_height", "N", "resize each picture; alone, it keeps the proportions"},
    {"resize_width", "N", "likewise"},
    {"shuffle", NULL, "store the pictures in a random order"},
    {0},
};

const cli_command cli_data_import = {
    .name = "data import",
    .usage =
        "IMAGES LABELS DATABASE\n       tazza data import FOLDER LIST DATABASE --alphabet FILE",
    .summary = "Make an LMDB database from IDX files or a list of transcripts",
    .details =
        "IDX is the format of MNIST, and the files may be gzipped. Each line of a list is the\n"
        "path of a picture under FOLDER, a space or a tab, and its transcript. DATABASE is a\n"
        "folder that must not exist yet, and it appears only when it is complete.\n",
    .flags = flags,
    .most_words = 3,
    .run = run,
};
