// A database is made in a temporary folder. Then that is renamed, or else the files in it are, the
// database's own being the last.
#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "base/stream.h"
#include "data/store/backend.h"

typedef struct attachment {
    const char *name;
    tz_stream stream;
} attachment;

struct tz_writer {
    tz_arena arena;
    const char *path, *temporary;
    const tz_store_backend *backend;
    void *state;
    TZ_LIST(attachment) attachments;
};

tazza_status tz_check_new(const char *path) {
    if (tz_path_probe(path, NULL) == TZ_PATH_MISSING)
        return TAZZA_OK;
    return TZ_FAIL(TAZZA_ERROR_IO, "'%s' exists already; remove it or choose another name", path);
}

static tazza_status open_writer(tz_writer *writer, const char *path, tz_store_kind kind) {
    TZ_TRY(tz_store_backend_of(kind, path, &writer->backend));
    size_t length = strlen(path);
    while (length > 1 && !*tz_path_name(tz_arena_text(&writer->arena, path, length)))
        length--;
    writer->path = tz_arena_text(&writer->arena, path, length);
    TZ_TRY(tz_check_new(writer->path));
    const char *temporary = tz_path_temporary(&writer->arena, writer->path);
    TZ_TRY(tz_arena_status(&writer->arena));
    tz_folder_remove(temporary); // which a killed process of this number may have left
    TZ_TRY(tz_folder_prepare(temporary));
    writer->temporary = temporary;
    return writer->backend->create(&writer->arena, temporary, writer->path, &writer->state);
}

tazza_status tz_writer_open(tz_writer **writer, const char *path, tz_store_kind kind) {
    tz_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = open_writer(opened, path, kind);
    if (status == TAZZA_OK)
        *writer = opened;
    else
        tz_writer_close(opened);
    return status;
}

tazza_status tz_writer_put(tz_writer *writer, const tz_record *records, int count) {
    return count ? writer->backend->put(writer->state, records, count) : TAZZA_OK;
}

static const char *final_path(tz_writer *writer, const char *name) {
    return (writer->backend->fetch ? tz_path_beside : tz_path_under)(&writer->arena, writer->path,
                                                                     name);
}

tazza_status tz_writer_attach(tz_writer *writer, const char *name, const char *text) {
    int index = 0;
    while (index < writer->attachments.count &&
           strcmp(writer->attachments.items[index].name, name) != 0)
        index++;
    if (index == writer->attachments.count) {
        const char *path = final_path(writer, name);
        TZ_TRY(tz_check_new(path));
        if (strcmp(path, writer->path) == 0)
            return TZ_INVALID("'%s' is needed for a file that goes with the database", path);
        TZ_PUSH(&writer->arena, writer->attachments, (attachment){name});
        TZ_TRY(tz_arena_status(&writer->arena));
        TZ_TRY(tz_stream_create(&writer->attachments.items[index].stream,
                                tz_path_under(&writer->arena, writer->temporary, name), path));
    }
    return tz_stream_write(&writer->attachments.items[index].stream, text, strlen(text));
}

static void close_files(tz_writer *writer) {
    if (writer->state)
        writer->backend->close_created(writer->state);
    writer->state = NULL;
    TZ_EACH (i, writer->attachments)
        tz_stream_close(&writer->attachments.items[i].stream);
}

static tazza_status publish_files(tz_writer *writer) {
    tz_arena *arena = &writer->arena;
    tz_names names;
    TZ_TRY(tz_check_new(writer->path));
    TZ_TRY(tz_folder_list(arena, writer->temporary, &names));
    TZ_EACH (i, names)
        if (strcmp(names.items[i], TZ_RECORDS_FILE) != 0)
            TZ_TRY(tz_path_publish(tz_path_under(arena, writer->temporary, names.items[i]),
                                   final_path(writer, names.items[i])));
    return tz_path_publish(tz_path_under(arena, writer->temporary, TZ_RECORDS_FILE), writer->path);
}

tazza_status tz_writer_commit(tz_writer *writer) {
    TZ_TRY(writer->backend->sync(writer->state));
    TZ_EACH (i, writer->attachments)
        TZ_TRY(tz_stream_sync(&writer->attachments.items[i].stream));
    close_files(writer);
    if (writer->backend->fetch)
        return publish_files(writer);
    tz_folder_sync(writer->temporary);
    return tz_path_publish(writer->temporary, writer->path);
}

void tz_writer_close(tz_writer *writer) {
    if (!writer)
        return;
    close_files(writer);
    if (writer->temporary)
        tz_folder_remove(writer->temporary);
    tz_arena_free(&writer->arena);
    free(writer);
}
