#include "inject/session.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/settings.h"

Session session;
_Thread_local bool doing_own_work;

static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool opened;
static _Thread_local uint32_t own_thread;

/* A process that has only used NVTX may fork, and its child may then use CUDA. */
static void start_child(void)
{
    opening_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    opened = false;
    own_thread = 0;
}

static void open_log(void)
{
    const char *folder = getenv(ENV_LOG_FOLDER);
    if (!folder)
        return;
    if (!session.log)
        pthread_atfork(NULL, NULL, start_child);
    Error error;
    session.log = log_open(folder, ENGINE_GPU, &error);
    if (session.log)
        log_clock(session.log, clock_now_ns());
    else
        fprintf(stderr, "lanewise: %s\n", error.message);
}

LogWriter *session_log(void)
{
    if (!opened) {
        pthread_mutex_lock(&opening_lock);
        if (!opened)
            open_log();
        opened = true;
        pthread_mutex_unlock(&opening_lock);
    }
    return session.log;
}

bool session_read_options(Error *error)
{
    const char *sample = getenv(ENV_SAMPLE);
    session.sampling = sample && strcmp(sample, "warp") == 0    ? SAMPLING_WARP
                       : sample && strcmp(sample, "block") == 0 ? SAMPLING_BLOCK
                                                                : SAMPLING_GRID;
    session.timeline_only = getenv(ENV_TIMELINE_ONLY) != NULL;
    return kernel_filter_init(&session.filter, getenv(ENV_KERNEL), error);
}

LogEvent session_host_event(EventKind kind, uint32_t name)
{
    if (!own_thread)
        own_thread = (uint32_t)gettid();
    return (LogEvent){.kind = kind,
                      .name = name,
                      .thread = own_thread,
                      .device = LOG_UNKNOWN,
                      .stream = LOG_UNKNOWN,
                      .site = LOG_UNKNOWN};
}

void session_log_overhead(const char *what, uint64_t start_ns)
{
    LogEvent event = session_host_event(EVENT_OVERHEAD, log_name(session.log, what));
    event.start_ns = start_ns;
    event.duration_ns = clock_now_ns() - start_ns;
    log_event(session.log, &event);
}

struct timespec session_deadline(uint64_t from_now_ns)
{
    const uint64_t second_ns = 1000000000;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t later = (uint64_t)now.tv_nsec + from_now_ns;
    return (struct timespec){now.tv_sec + (time_t)(later / second_ns), (long)(later % second_ns)};
}

bool session_start_thread(void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}
