// Threads, and the monitor (a lock with one condition) through which they wait for each other.
#ifndef TAZZA_BASE_THREAD_H
#define TAZZA_BASE_THREAD_H

#include "base/error.h"

typedef struct tz_thread tz_thread;
typedef struct tz_monitor tz_monitor;

tazza_status tz_thread_start(tz_thread **thread, void (*run)(void *), void *argument);

// Waits for the thread to end and frees it. Takes NULL.
void tz_thread_join(tz_thread *thread);
void tz_thread_yield(void);

tazza_status tz_monitor_new(tz_monitor **monitor);
void tz_monitor_free(tz_monitor *monitor);
void tz_monitor_enter(tz_monitor *monitor);
void tz_monitor_leave(tz_monitor *monitor);

// Call between enter and leave, in a loop that tests what is waited for.
void tz_monitor_wait(tz_monitor *monitor);
void tz_monitor_wake_all(tz_monitor *monitor);

// One lock for the whole process, for other libraries that only one thread may be inside.
void tz_libraries_lock(void);
void tz_libraries_unlock(void);

#endif
