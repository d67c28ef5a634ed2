#include "cli/log.h"

#include <inttypes.h>
#include <string.h>

#include "base/console.h"
#include "base/file.h"
#include "base/system.h"

static bool bar_is_showing, logging, plain;

bool cli_on_terminal(void) {
    return tz_console_columns(stderr) > 0;
}

void cli_start_log(void) {
    logging = true;
}

void cli_log_plainly(void) {
    plain = true;
}

void cli_progress_clear(void) {
    if (bar_is_showing)
        fputs("\r\x1B[K", stderr);
    bar_is_showing = false;
}

// Log parsers count on the prefix's four fields.
static void write_line(char severity, const char *file, int line, const char *text) {
    cli_progress_clear();
    if (plain || cli_on_terminal()) {
        fprintf(stderr, "%s\n", text);
        return;
    }
    const tz_timestamp now = tz_local_time();
    fprintf(stderr, "%c%02d%02d %02d:%02d:%02d.%06d %5ld %s:%d] %s\n", severity, now.month, now.day,
            now.hour, now.minute, now.second, now.microsecond, tz_process_id(), tz_path_name(file),
            line, text);
}

void cli_log_at(const char *file, int line, const char *format, ...) {
    char text[TZ_MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    write_line('I', file, line, text);
}

void cli_note(const char *note) {
    cli_progress_clear();
    if (logging && !cli_on_terminal())
        write_line('W', __FILE__, __LINE__, note);
    else
        fprintf(stderr, "note: %s\n", note);
}

void cli_add_score(tz_message *line, const tazza_score *score, int64_t index) {
    const float value = score->tensor.data[index], weight = score->loss_weight;
    tz_message_add(line, "%s = %g", score->name, value);
    if (weight != 0 && !cli_on_terminal())
        tz_message_add(line, " (* %g = %g loss)", weight, weight * value);
}

const char *cli_shape(tz_arena *arena, const tazza_shape *shape) {
    const char *text = shape->rank ? "" : "scalar";
    for (int axis = 0; axis < shape->rank; axis++)
        text = tz_arena_format(arena, "%s%s%" PRId64, text, axis ? "x" : "", shape->dims[axis]);
    return text;
}

const char *cli_duration(tz_arena *arena, double seconds) {
    const long whole = (long)(seconds < 1e9 ? seconds + 0.5 : 1e9);
    if (whole < 3600)
        return tz_arena_format(arena, "%ld:%02ld", whole / 60, whole % 60);
    return tz_arena_format(arena, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

static bool on_records(void *user, int64_t done, int64_t total) {
    static const double SECONDS_BETWEEN_LINES = 10;
    cli_progress *progress = user;
    cli_progress_show(progress, done, tz_max(total, done), 1, "");
    if (!cli_on_terminal() && tz_seconds() - progress->started > SECONDS_BETWEEN_LINES) {
        CLI_LOG("Processed %" PRId64 " records.", done);
        progress->started = tz_seconds();
    }
    return !tz_signal_take(TZ_SIGNAL_INTERRUPT) && !tz_signal_take(TZ_SIGNAL_TERMINATE);
}

tazza_progress cli_follow_records(cli_progress *progress) {
    tz_signals_watch();
    return (tazza_progress){on_records, progress};
}

void cli_progress_show(cli_progress *progress, int64_t done, int64_t total, int64_t samples,
                       const char *detail) {
    static const double REDRAW_SECONDS = 0.1;
    static const char FULL[] = "##############################";
    const double now = tz_seconds();
    if (progress->started == 0)
        *progress = (cli_progress){.started = now, .first = done};
    if (now - progress->drawn < REDRAW_SECONDS)
        return;
    progress->drawn = now;
    const int columns = tz_console_columns(stderr);
    if (columns == 0)
        return;

    tz_arena arena = {0};
    tz_message figures = {0}, line = {0};
    tz_message_add(&figures, " %" PRId64 "/%" PRId64 "%s%s", done, total, *detail ? "  " : "",
                   detail);
    if (done > progress->first) {
        const double rate = (double)(done - progress->first) / (now - progress->started);
        tz_message_add(&figures, "  %.0f images/s  %s left", rate * (double)samples,
                       cli_duration(&arena, (double)(total - done) / rate));
    }
    const int width = (int)tz_min(columns - 3 - (int64_t)figures.length, sizeof FULL - 1);
    if (width >= 5)
        tz_message_add(&line, "[%-*.*s]", width, (int)(width * done / tz_max(total, 1)), FULL);
    tz_message_add(&line, "%s", figures.text);
    fprintf(stderr, "\r%.*s\x1B[K", columns - 1, line.text);
    bar_is_showing = true;
    tz_arena_free(&arena);
}
