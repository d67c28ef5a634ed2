#include "base/thread.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct tz_thread {
    pthread_t handle;
    void (*run)(void *);
    void *argument;
};

struct tz_monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static void *enter_thread(void *argument) {
    const tz_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

tazza_status tz_thread_start(tz_thread **thread, void (*run)(void *), void *argument) {
    tz_thread *started = malloc(sizeof *started);
    if (!started)
        return TZ_OUT_OF_MEMORY();
    *started = (tz_thread){.run = run, .argument = argument};

    // Signals belong to the host program's threads.
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const int error = pthread_create(&started->handle, NULL, enter_thread, started);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        free(started);
        return TZ_FAIL(TAZZA_ERROR_IO, "cannot start a thread: %s", strerror(error));
    }
    *thread = started;
    return TAZZA_OK;
}

void tz_thread_join(tz_thread *thread) {
    if (thread)
        pthread_join(thread->handle, NULL);
    free(thread);
}

void tz_thread_yield(void) {
    sched_yield();
}

tazza_status tz_monitor_new(tz_monitor **monitor) {
    *monitor = malloc(sizeof **monitor);
    if (!*monitor)
        return TZ_OUT_OF_MEMORY();
    pthread_mutex_init(&(*monitor)->lock, NULL);
    pthread_cond_init(&(*monitor)->changed, NULL);
    return TAZZA_OK;
}

void tz_monitor_free(tz_monitor *monitor) {
    if (!monitor)
        return;
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

void tz_monitor_enter(tz_monitor *monitor) {
    pthread_mutex_lock(&monitor->lock);
}

void tz_monitor_leave(tz_monitor *monitor) {
    pthread_mutex_unlock(&monitor->lock);
}

void tz_monitor_wait(tz_monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->lock);
}

void tz_monitor_wake_all(tz_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

static pthread_mutex_t libraries = PTHREAD_MUTEX_INITIALIZER;

void tz_libraries_lock(void) {
    pthread_mutex_lock(&libraries);
}

void tz_libraries_unlock(void) {
    pthread_mutex_unlock(&libraries);
}
