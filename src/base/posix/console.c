#include "base/console.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const int signal_numbers[TZ_SIGNALS] = {SIGINT, SIGHUP, SIGTERM};
static atomic_bool pending[TZ_SIGNALS];

int tz_console_columns(FILE *stream) {
    struct winsize size;
    if (!isatty(fileno(stream)))
        return 0;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void note_signal(int number) {
    for (int i = 0; i < TZ_SIGNALS; i++) {
        if (signal_numbers[i] == number && atomic_exchange(&pending[i], true) && number == SIGINT) {
            signal(number, SIG_DFL);
            raise(number);
        }
    }
}

void tz_signals_watch(void) {
    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = note_signal;
    for (int i = 0; i < TZ_SIGNALS; i++)
        sigaction(signal_numbers[i], &action, NULL);

    // Ctrl-C also ends a `tee` that reads the log, and the snapshot must still be written.
    signal(SIGPIPE, SIG_IGN);
    // A file-size limit is then an error that can be reported.
    signal(SIGXFSZ, SIG_IGN);
}

bool tz_signal_take(tz_signal signal) {
    return atomic_exchange(&pending[signal], false);
}

tz_timestamp tz_local_time(void) {
    struct timespec now;
    struct tm local = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    localtime_r(&now.tv_sec, &local);
    return (tz_timestamp){local.tm_mon + 1, local.tm_mday, local.tm_hour,
                          local.tm_min,     local.tm_sec,  (int)(now.tv_nsec / 1000)};
}
