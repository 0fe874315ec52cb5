#include "runtime/recording.h"

#include <errno.h>

#include "nvtx/nvtx.h"
#include "record/settings.h"
#include "runtime/calls.h"
#include "runtime/entry/entries.h"
#include "runtime/stream.h"

typedef struct Recording {
    atomic_bool paused;
    bool timeline_only;
    Moment paused_at;
    bool has_work;
    Moment first_queued, last_end; /* of the recorded work */
    uint64_t paused_bare_ns;       /* between the two */
    uint64_t skipped_bare_ns;      /* paused since the last recorded work */
} Recording;

static Recording recording;

void recording_open(void)
{
    const char *sample = getenv(ENV_SAMPLE);
    recording = (Recording){.paused = getenv(ENV_START_PAUSED), .timeline_only = getenv(ENV_TIMELINE_ONLY)};
    if (recording.timeline_only)
        log_note(runtime.log, NOTE_INFO, LOG_UNKNOWN, "With --timeline-only, kernels have times and no counts.");
    else if (getenv(ENV_RANGE))
        log_note(runtime.log, NOTE_INFO, LOG_UNKNOWN,
                 "Launches outside the NVTX ranges that match '%s' have times and no counts.", getenv(ENV_RANGE));
    if (sample && strcmp(sample, "grid") != 0 && !recording.timeline_only)
        log_note(runtime.log, NOTE_INFO, LOG_UNKNOWN,
                 "--sample %s is for the gpu engine. The cpu engine counts each block as it runs it, so these counts "
                 "are exact.",
                 sample);
}

bool recording_is_on(void)
{
    return !recording.paused;
}

void recording_stop(void)
{
    if (!recording.paused)
        recording.paused_at = caller.clock.now;
    recording.paused = true;
}

void recording_start(void)
{
    if (!recording.paused)
        return;
    const Moment from = recording.paused_at, to = moment_later(from, caller.clock.now);
    LogEvent pause = caller_event(EVENT_OVERHEAD);
    pause.name = log_name(runtime.log, "paused");
    pause.start_ns = from.ns;
    pause.duration_ns = to.ns - from.ns;
    log_event(runtime.log, &pause);
    recording.skipped_bare_ns += to.bare_ns - MIN_OF(to.bare_ns, MAX_OF(from.bare_ns, recording.last_end.bare_ns));
    recording.paused = false;
}

bool recording_counts_launch(void)
{
    return !recording.timeline_only && nvtx_selects_launch();
}

void recording_add_work(const Job *job, Moment end)
{
    if (recording.has_work)
        recording.paused_bare_ns += recording.skipped_bare_ns;
    else
        recording.first_queued = job->origin.called_at;
    recording.skipped_bare_ns = 0;
    recording.has_work = true;
    recording.last_end = moment_later(recording.last_end, end);
}

LogEvent job_event(const Job *job, EventKind kind, Moment start, uint64_t duration_ns)
{
    return (LogEvent){.kind = kind,
                      .name = LOG_UNKNOWN,
                      .thread = LOG_UNKNOWN,
                      .device = (uint32_t)job->stream->context->gpu->ordinal,
                      .stream = job->stream->id,
                      .correlation = job->origin.correlation,
                      .site = LOG_UNKNOWN,
                      .start_ns = start.ns,
                      .duration_ns = duration_ns};
}

void recording_finish(void)
{
    nvtx_finish();
    if (!recording.has_work)
        return;
    const uint64_t span_ns = recording.last_end.bare_ns - recording.first_queued.bare_ns;
    LogEvent span = caller_event(EVENT_MODELLED);
    span.thread = LOG_UNKNOWN;
    span.start_ns = recording.first_queued.ns;
    span.duration_ns = span_ns - MIN_OF(span_ns, recording.paused_bare_ns);
    log_event(runtime.log, &span);
}

static LogWriter *log_if_recording(void)
{
    if (!runtime.log) {
        runtime_lock();
        runtime_log();
        runtime_unlock();
    }
    return recording_is_on() ? runtime.log : NULL;
}

/* The library that times MPI calls looks for it too. */
EXPORTED uint64_t lanewise_modelled_now_ns(void);

uint64_t lanewise_modelled_now_ns(void)
{
    const int saved_errno = errno;
    host_clock_tick(&caller.clock);
    errno = saved_errno;
    return caller.clock.now.ns;
}

/* Each call takes a moment, which keeps a thread's ranges and marks in order. */
static uint64_t nvtx_now_ns(void)
{
    enum { NVTX_CALL_NS = 20 };
    lanewise_modelled_now_ns();
    return caller.clock.now.ns += NVTX_CALL_NS;
}

/* NVTX calls it in the library that NVTX_INJECTION64_PATH names. */
EXPORTED int InitializeInjectionNvtx2(const void *get_export_table);

int InitializeInjectionNvtx2(const void *get_export_table)
{
    static const NvtxHost host = {log_if_recording, nvtx_now_ns};
    return nvtx_attach(get_export_table, &host);
}
