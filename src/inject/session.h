/* What all parts of the injected library share. */
#pragma once

#include <time.h>

#include "record/events.h"
#include "symbol/symbol.h"

#define EXPORTED __attribute__((visibility("default")))

typedef struct Session {
    LogWriter *log;
    KernelFilter filter;
    Sampling sampling;
    bool timeline_only, holds_cupti;
} Session;

extern Session session;

/* Set while a thread does our own work, so that its calls to CUDA are not taken for the program's. */
extern _Thread_local bool doing_own_work;

/* The process's log, opened on first use and again in a forked child. NULL outside `lanewise run`. */
LogWriter *session_log(void);
/* Reads the options of `lanewise run` into `session`. */
bool session_read_options(Error *error);

/* An event of the calling thread, with nothing else known yet. */
LogEvent session_host_event(EventKind kind, uint32_t name);
/* The calling thread has done our work since `start_ns`. */
void session_log_overhead(const char *what, uint64_t start_ns);

/* For the waits that take an absolute time. */
struct timespec session_deadline(uint64_t from_now_ns);

/* Starts a thread of ours, which takes none of the program's signals. It is detached. */
bool session_start_thread(void *(*run)(void *), void *argument);
