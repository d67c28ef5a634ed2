#include <inttypes.h>

#include "base/console.h"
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

static tazza_status run(cli_arguments *arguments) {
    if (arguments->words.count != 3)
        return CLI_MISUSE(arguments, "the images, the labels and the new database are all needed");
    const char *const *paths = arguments->words.items;
import im = {0 };
    tz_signals_watch();
    TZ_TRY(tazza_import_idx(paths[0], paths[1], paths[2], on_progress, &im));
    cli_progress_clear();
    printf("Wrote %" PRId64 " records to %s\n", im.records, paths[2]);
    return TAZZA_OK;
}

const cli_command cli_data_import = {
    .name = "data import",
    .usage = "IMAGES LABELS DATABASE",
    .summary = "Make an LMDB database from IDX files",
    .details =
        "IDX is the format of MNIST, and the files may be gzipped. DATABASE is a folder that\n"
        "must not exist yet, and it appears only when it is complete.\n",
    .most_words = 3,
    .run = run,
};
