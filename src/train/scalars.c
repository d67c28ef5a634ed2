#include "train/scalars.h"

#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "base/journal.h"
#include "base/system.h"
#include "base/text.h"
#include "formats/tensorboard.h"

static const char HEADER[] = "iteration,seconds,name,value\n";

typedef struct recorder {
    const tz_listener *next;
    tz_arena arena, scratch; // for the run, and for one event
    tz_journal csv, events;
    double started;
    tazza_status status;
    const char *failure;
} recorder;

// The rows of the run that this one goes on from. Others are replaced, but no file of another kind.
static tazza_status earlier_rows(tz_arena *arena, const char *path, int iteration, tz_bytes *kept) {
    *kept = (tz_bytes){(const uint8_t *)HEADER, strlen(HEADER)};
    int64_t size = 0;
    if (tz_path_probe(path, &size) != TZ_PATH_FILE || size == 0)
        return TAZZA_OK;
    tz_bytes old;
    TZ_TRY(tz_file_read(arena, path, (size_t)tz_physical_memory_bytes(), &old));
    const char *text = (const char *)old.data,
               *header = strstr(text, "iteration,seconds,name,value");
    if (!header || header > text + strlen("\xEF\xBB\xBF"))
        return TZ_INVALID("%s is there already and is no log of Tazza's, so it is left alone",
                          path);
    const char *end = strchr(text, '\n');
    for (const char *next; end && (next = strchr(end + 1, '\n')); end = next)
        if (strtol(end + 1, NULL, 10) >= iteration)
            break;
    *kept = end && iteration > 0 ? (tz_bytes){old.data, (size_t)(end + 1 - text)} : *kept;
    return TAZZA_OK;
}

static tazza_status open_csv(recorder *r, const char *path, int iteration) {
    tz_bytes kept;
    TZ_TRY(tz_folder_prepare(tz_path_folder(&r->scratch, path)));
    TZ_TRY(earlier_rows(&r->scratch, path, iteration, &kept));
    return tz_journal_open(&r->csv, path, kept);
}

static tazza_status open_events(recorder *r, const char *folder, int iteration) {
    const double now = tz_calendar_seconds();
    TZ_TRY(tz_folder_prepare(folder));
    const tz_bytes opening = tz_tensorboard_opening(&r->scratch, now, iteration);
    const char *path = tz_path_under(&r->arena, folder, tz_tensorboard_name(&r->arena, now));
    TZ_TRY(tz_arena_status(&r->scratch));
    TZ_TRY(tz_arena_status(&r->arena));
    return tz_journal_open(&r->events, path, opening);
}

static const char *quoted(tz_arena *arena, const char *name) {
    if (!strpbrk(name, ",\"\r\n"))
        return name;
    tz_message text = {0};
    for (; *name; name++)
        tz_message_add(&text, *name == '"' ? "\"%c" : "%c", *name == '\n' ? ' ' : *name);
    return tz_arena_format(arena, "\"%s\"", text.text);
}

static void record(recorder *r, int iteration, const char *group, const char *name, float value) {
    tz_arena *arena = &r->scratch;
    name = tz_arena_format(arena, "%s/%s", group, name);
    if (r->csv.file) {
        const char *row = tz_arena_format(arena, "%d,%s,%s,%s\n", iteration,
                                          tz_decimal(arena, tz_seconds() - r->started, 6),
                                          quoted(arena, name), tz_decimal(arena, value, 9));
        tz_journal_add(&r->csv, (tz_bytes){(const uint8_t *)row, strlen(row)});
    }
    if (r->events.file)
        tz_journal_add(&r->events,
                       tz_tensorboard_scalar(arena, tz_calendar_seconds(), iteration, name, value));
}

static void record_event(recorder *r, const tazza_event *event, bool is_step) {
    const char *group = is_step           ? "train"
                        : event->test_net ? tz_arena_format(&r->scratch, "test%d", event->test_net)
                                          : "test";
    bool has_loss = is_step || event->loss != 0;
    if (has_loss)
        record(r, event->iteration, group, "loss", event->loss);
    if (is_step)
        record(r, event->iteration, group, "rate", event->rate);
    for (const tazza_score *s = event->scores; s < event->scores + event->score_count; s++)
        if (tz_shape_count(&s->tensor.shape) == 1 && !(has_loss && strcmp(s->name, "loss") == 0))
            record(r, event->iteration, group, s->name, *s->tensor.data);
}

static tazza_status flush(recorder *r) {
    TZ_TRY(tz_arena_status(&r->scratch));
    TZ_TRY(tz_journal_flush(&r->csv));
    return tz_journal_flush(&r->events);
}

static tazza_action on_event(void *user, const tazza_event *event) {
    recorder *r = user;
    const bool is_step = event->kind == TAZZA_EVENT_STEP;
    if (r->status == TAZZA_OK && (is_step || event->kind == TAZZA_EVENT_TEST_END)) {
        record_event(r, event, is_step);
        r->status = flush(r);
        r->failure = r->status ? tz_arena_format(&r->arena, "%s", tz_error_message()) : NULL;
        tz_arena_free(&r->scratch);
    }
    const tazza_action action = tz_tell(r->next, event->kind, *event);
    return r->status == TAZZA_OK ? action : TAZZA_STOP;
}

tazza_status tz_train_logging(tz_trainer *trainer, const tz_machine *machine,
                              const tz_scalar_paths *paths, const tz_listener *listener) {
    recorder r = {listener, .started = tz_seconds()};
    tazza_status status = TAZZA_OK;
    if (paths->csv && *paths->csv)
        status = open_csv(&r, paths->csv, trainer->state.iteration);
    if (paths->tensorboard && *paths->tensorboard && status == TAZZA_OK)
        status = open_events(&r, paths->tensorboard, trainer->state.iteration);
    if (status == TAZZA_OK)
        status =
            tz_trainer_run(trainer, machine,
                           r.csv.file || r.events.file ? &(tz_listener){on_event, &r} : listener);
    if (status == TAZZA_OK && r.status != TAZZA_OK)
        status = TZ_FAIL(r.status, "%s; training was saved and stopped", r.failure);
    tz_journal_close(&r.csv);
    tz_journal_close(&r.events);
    tz_arena_free(&r.scratch);
    tz_arena_free(&r.arena);
    return status;
}
