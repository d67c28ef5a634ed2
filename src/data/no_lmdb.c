// Takes the place of the record stores in a build configured without them.
#include "data/store.h"

static tazza_status absent(void) {
    return TZ_UNSUPPORTED("this build has no LMDB; install liblmdb-dev and configure with "
                          "-DTAZZA_LMDB=ON");
}

const char *tz_lmdb_version(void) {
    return NULL;
}

tazza_status tz_reader_open(tz_reader **reader, const char *path) {
    *reader = NULL;
    return tz_error_in(absent(), path);
}

void tz_reader_close(tz_reader *reader) {
    (void)reader;
}

int64_t tz_reader_count(const tz_reader *reader) {
    (void)reader;
    return 0;
}

tazza_status tz_reader_next(tz_reader *reader, tz_record *record) {
    (void)reader, (void)record;
    return absent();
}

tazza_status tz_writer_open(tz_writer **writer, const char *path) {
    *writer = NULL;
    return tz_error_in(absent(), path);
}

tazza_status tz_writer_put(tz_writer *writer, tz_record record) {
    (void)writer, (void)record;
    return absent();
}

tazza_status tz_writer_commit(tz_writer *writer) {
    (void)writer;
    return absent();
}

void tz_writer_close(tz_writer *writer) {
    (void)writer;
}
