// Records are made a chunk at a time on all threads, one of which first writes the chunk before.
#include "data/import/import.h"

#include <string.h>

#include "base/items.h"
#include "data/survey.h"

enum { CHUNK_BYTES = 4 << 20, MOST_IN_A_CHUNK = 1024, MOST_RECORDS = 100000000 };

typedef struct chunk {
    tz_import_item *items;
    tz_record *records;
    int count, record_count;
} chunk;

typedef struct pipeline {
    tz_arena arena;
    const tz_importer *importer;
    tz_writer *writer;
    chunk making, writing;
} pipeline;

static void clear(chunk *c) {
    for (int i = 0; i < c->count; i++)
        tz_arena_free(&c->items[i].arena);
    c->count = c->record_count = 0;
}

static tazza_status work(void *job, int index, int part) {
    (void)part;
    pipeline *p = job;
    if (index == 0)
        return tz_writer_put(p->writer, p->writing.records, p->writing.record_count);
    return p->importer->make(p->importer->state, &p->making.items[index - 1]);
}

// Gives how many items the next chunk should have.
static tazza_status accept_chunk(pipeline *p, int threads, int *next_count) {
    const tz_importer *importer = p->importer;
    chunk *c = &p->making;
    int64_t bytes = 1;
    for (const tz_import_item *item = c->items; item < c->items + c->count; item++) {
        if (importer->accept)
            TZ_TRY(importer->accept(importer->state, item));
        if (item->line && !importer->has_list)
            TZ_TRY(tz_writer_attach(p->writer, TZ_LIST_FILE, item->line));
        if (item->record.key.data)
            c->records[c->record_count++] = item->record;
        bytes += (int64_t)item->record.value.size;
    }
    const int64_t fitting =
        tz_min((int64_t)CHUNK_BYTES * threads * c->count / bytes, 4LL * c->count);
    *next_count = (int)tz_min(tz_max(fitting, threads), MOST_IN_A_CHUNK);
    return TAZZA_OK;
}

static tazza_status open_writer(pipeline *p, const tazza_new_database *database) {
    static const tz_store_kind kinds[] = {[TAZZA_LMDB] = TZ_LMDB,
                                          [TAZZA_LEVELDB] = TZ_LEVELDB,
                                          [TAZZA_MINIDB] = TZ_MINIDB,
                                          [TAZZA_RECORDIO] = TZ_RECORDIO};
    if ((unsigned)database->store >= TZ_COUNT(kinds))
        return TZ_INVALID("there is no kind of store numbered %d", (int)database->store);
    const bool is_for_mxnet = database->store == TAZZA_RECORDIO;
    if (is_for_mxnet && database->for_caffe2)
        return TZ_INVALID("RecordIO holds MXNet's records, not Caffe2's");
    if (database->channels_first && (is_for_mxnet || tz_import_writes_datums(database)))
        return TZ_INVALID("only Caffe2's records leave a choice of where the channels come");
    TZ_TRY(tz_writer_open(&p->writer, database->path, kinds[database->store]));
    TZ_EACH (i, p->importer->classes) {
        char *line = (char *)tz_arena_format(&p->arena, "%s\n", p->importer->classes.items[i]);
        TZ_TRY(tz_arena_status(&p->arena));
        for (char *at = line; (at = strpbrk(at, "\r\n")) && at[1];)
            *at = ' ';
        TZ_TRY(tz_writer_attach(p->writer, TZ_CLASSES_FILE, line));
    }
    return TAZZA_OK;
}

static tazza_status run(pipeline *p, const tz_import_target *target) {
    const tz_importer *importer = p->importer;
    tz_workers *workers = importer->is_parallel ? target->workers : NULL;
    const int threads = workers ? tz_workers_count(workers) : 1;
    for (chunk *c = &p->making; c; c = c == &p->making ? &p->writing : NULL)
        *c = (chunk){TZ_NEW(&p->arena, tz_import_item, MOST_IN_A_CHUNK),
                     TZ_NEW(&p->arena, tz_record, MOST_IN_A_CHUNK)};
    TZ_TRY(tz_arena_status(&p->arena));
    TZ_TRY(open_writer(p, target->database));
    int64_t written = 0;
    for (int done = 0, wanted = (int)tz_min(threads, MOST_IN_A_CHUNK); done < importer->count;) {
        p->making.count = (int)tz_min(wanted, importer->count - done);
        for (int i = 0; i < p->making.count; i++)
            p->making.items[i] = (tz_import_item){.database = target->database, .index = done++};
        TZ_TRY(tz_for_each_item(workers, 1 + p->making.count, work, p));
        TZ_TRY(accept_chunk(p, threads, &wanted));
        TZ_TRY(tz_report_progress(&target->database->progress, done, importer->count));
        written += p->making.record_count;
        clear(&p->writing);
        const chunk made = p->making;
        p->making = p->writing;
        p->writing = made;
    }
    if (written == 0)
        return TZ_INVALID("there is nothing to put into '%s'", target->database->path);
    TZ_TRY(work(p, 0, 0));
    if (importer->finish)
        TZ_TRY(importer->finish(importer->state));
    if (target->database->written)
        *target->database->written = written;
    return tz_writer_commit(p->writer);
}

tazza_status tz_import(const tz_import_target *target, const tz_importer *importer) {
    if (importer->count > MOST_RECORDS) // keys have eight digits, and must stay in order
        return TZ_INVALID("%d records are more than the limit of %d", importer->count,
                          MOST_RECORDS);
    pipeline p = {.importer = importer};
    const tazza_status status = run(&p, target);
    clear(&p.making);
    clear(&p.writing);
    tz_writer_close(p.writer);
    tz_arena_free(&p.arena);
    return status;
}
