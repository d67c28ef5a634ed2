// Databases from lists of pictures and what is written in them.
#ifndef TAZZA_DATA_TRANSCRIPTS_H
#define TAZZA_DATA_TRANSCRIPTS_H

#include <tazza/data.h>

// As tazza_import_transcripts.
tazza_status tz_import_transcripts(const tazza_transcript_import *import,
                                   tazza_import_callback *callback, void *user);

#endif
