#include <tazza/data.h>

#include "base/error.h"
#include "data/idx.h"
#include "data/transcripts.h"

tazza_status tazza_import_idx(const char *images, const char *labels, const char *database,
                              tazza_import_callback *callback, void *user) {
    return tz_import_idx(images, labels, database, callback, user);
}

tazza_status tazza_import_transcripts(const tazza_transcript_import *import,
                                      tazza_import_callback *callback, void *user) {
    if (import->height < 0 || import->width < 0)
        return TZ_INVALID("a picture cannot be resized to %dx%d", import->width, import->height);
    return tz_import_transcripts(import, callback, user);
}
