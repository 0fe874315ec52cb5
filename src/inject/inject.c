/* The entry points: the CUDA driver calls one from cuInit, and each copy of NVTX the other. They find this library
 * through CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH. Whatever fails in here, the program carries on. */
#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "inject/activity.h"
#include "inject/api.h"
#include "inject/calls.h"
#include "inject/endings.h"
#include "inject/pause.h"
#include "inject/session.h"
#include "nvtx/nvtx.h"

EXPORTED int InitializeInjection(void);
EXPORTED int InitializeInjectionNvtx2(const void *get_export_table);

static void start(void)
{
    const uint64_t start_ns = clock_now_ns();
    Error error;
    if (!session_log())
        return;
    if (!session_read_options(&error) || !api_load(&error) || !calls_subscribe(&error) || !activity_start(&error)) {
        log_note(session.log, NOTE_REFUSAL, LOG_UNKNOWN, "%s", error.message);
        return;
    }
    calls_watch(start_ns);
    endings_catch_signals();
}

int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int saved_errno = errno;
    pthread_once(&once, start);
    errno = saved_errno;
    return 1;
}

static LogWriter *log_unless_paused(void)
{
    return pause_holds() ? NULL : session_log();
}

static void finish_ranges_at_exit(void)
{
    atexit(nvtx_finish);
}

int InitializeInjectionNvtx2(const void *get_export_table)
{
    static const NvtxHost host = {log_unless_paused, clock_now_ns};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, finish_ranges_at_exit);
    return nvtx_attach(get_export_table, &host);
}
