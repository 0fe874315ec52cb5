/* What of a run goes into the log: --start-paused and the profiler's calls, --timeline-only, --range and NVTX. */
#pragma once

#include "runtime/task.h"

/* Reads the settings into a log that has just been opened. */
void recording_open(void);
bool recording_is_on(void);
void recording_start(void);
void recording_stop(void);
/* At the end of the process, once its work is done. Call it without the lock. */
void recording_finish(void);

/* Whether a launch that the calling thread makes now is to have counts. */
bool recording_counts_launch(void);
/* Takes note of recorded work, which ends then. */
void recording_add_work(const Job *job, Moment end);
/* An event of a job's device and stream, with all else unknown. */
LogEvent job_event(const Job *job, EventKind kind, Moment start, uint64_t duration_ns);
