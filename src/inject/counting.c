#include "inject/counting.h"

#include "base/clock.h"
#include "inject/activity.h"
#include "inject/pause.h"
#include "inject/quiet.h"
#include "inject/runner.h"
#include "inject/serial.h"
#include "inject/series.h"
#include "inject/session.h"
#include "inject/snapshot.h"
#include "inject/streams.h"
#include "inject/timers.h"
#include "inject/trace.h"
#include "nvtx/nvtx.h"

/* The launch that this thread is making. */
typedef struct Attempt {
    const Launch *launch;
    Kernel *kernel;
    Turn turn;
    Counted counted;
    uint64_t compiling_ns;
    bool captured;
    Runner *stand_in;
    CUfunction replaced;
    CUresult fault; /* that a rehearsal ran into */
} Attempt;

static _Thread_local Attempt attempt;

static void note_uncounted(const char *reason)
{
    log_note(session.log, NOTE_WARNING, attempt.kernel->facts->logged.id, "a launch was not counted: %s", reason);
}

/* A launch that CUDA will refuse is left to do so. */
static bool can_launch(const Kernel *kernel, const Launch *launch)
{
    const uint64_t threads = dim3_volume(launch->shape.block);
    int blocks = 0;
    return threads && dim3_volume(launch->shape.grid) &&
           threads <= function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) &&
           api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel->function, (int)threads,
                                                           launch->shape.dynamic_shared_bytes) == CUDA_SUCCESS &&
           blocks &&
           (!launch->cooperative ||
            dim3_volume(launch->shape.grid) <= (uint64_t)blocks * kernel->context->device->multiprocessors);
}

/* NULL if there is none, and then the kernel is not tried again. */
static Runner *ready_runner(TwinMode mode)
{
    Error error;
    const uint64_t start_ns = clock_now_ns();
    Runner *runner = runner_for(attempt.kernel, mode, attempt.launch, &error);
    attempt.compiling_ns = clock_now_ns() - start_ns;
    if (runner && runner_prepare(runner, attempt.kernel, attempt.launch, &error))
        return runner;
    catalog_give_up(attempt.kernel, error.message);
    return NULL;
}

/* A fault ends the context, just as the kernel's own would have. */
static void note_fault(CUresult fault)
{
    Error error;
    driver_ok(fault, "a launch", &error);
    log_note(session.log, NOTE_FAULT, attempt.kernel->facts->logged.id,
             "%s while it was being counted; --engine cpu shows the source line", error.message);
    attempt.fault = fault;
}

/* Runs a twin ahead of the kernel. `snapshot` is NULL for a dry one. */
static void rehearse(const Snapshot *snapshot)
{
    Kernel *kernel = attempt.kernel;
    const CUstream stream = kernel->context->work_stream;
    Runner *runner = ready_runner(snapshot ? TWIN_REHEARSAL : TWIN_DRY);
    Error error;
    if (!runner)
        return;
    if (driver_ok(launch_again(attempt.launch, runner->function, stream), "launching its twin", &error)) {
        CUresult result = runner_wait(kernel, stream);
        if (result == CUDA_ERROR_NOT_READY)
            result = runner_cancel(runner, kernel);
        if (result != CUDA_SUCCESS)
            note_fault(result);
        else if (!runner_log_counts(runner, kernel, &attempt.counted, &error))
            catalog_give_up(kernel, error.message);
        if (result == CUDA_SUCCESS && snapshot && !snapshot_restore(snapshot, kernel->context, &error))
            log_note(session.log, NOTE_REFUSAL, kernel->facts->logged.id, "%s, so the program's results may be wrong",
                     error.message);
    } else {
        note_uncounted(error.message);
    }
    runner_release(runner);
}

static void stand_in(const char *reason)
{
    attempt.stand_in = ready_runner(TWIN_STAND_IN);
    if (!attempt.stand_in)
        return;
    log_note(session.log, NOTE_INFO, attempt.kernel->facts->logged.id,
             "a counting twin ran in its place once for each launch shape, because %s", reason);
    activity_flush();
    attempt.replaced = *attempt.launch->function;
    *attempt.launch->function = attempt.stand_in->function;
}

static void count_quietly(void)
{
    Snapshot snapshot;
    Error reason;
    if (attempt.kernel->traits.runs_dry) {
        rehearse(NULL);
    } else if (snapshot_take(&snapshot, attempt.kernel, attempt.launch, &reason)) {
        rehearse(&snapshot);
        snapshot_free(&snapshot, attempt.kernel->context);
    } else {
        stand_in(reason.message);
    }
}

static bool runs_in_current_context(Error *error)
{
    CUcontext owner = NULL;
    return (api.cuStreamGetCtx(attempt.launch->stream, &owner) == CUDA_SUCCESS &&
            owner == attempt.kernel->context->handle) ||
           error_set(error, "its stream is not of the current context");
}

/* Returns the id of the counts, unless a twin is to stand in. Then other threads stay out until the launch has ended.
 */
static uint32_t count(void)
{
    Context *context = attempt.kernel->context;
    Error error;
    attempt.counted.id = LOG_UNKNOWN;
    if (!runs_in_current_context(&error) || !quiet_begin(context, &error)) {
        note_uncounted(error.message);
        return LOG_UNKNOWN;
    }
    const uint64_t start_ns = clock_now_ns();
    if (!runner_open_streams(context, &error))
        note_uncounted(error.message);
    else if (attempt.kernel->countable)
        count_quietly();
    const uint64_t pause_ns = clock_now_ns() - start_ns;
    timers_add_pause(pause_ns);
    session_log_overhead("counting", start_ns);
    trace_restart();
    series_charge(pause_ns - attempt.compiling_ns);
    if (attempt.counted.id != LOG_UNKNOWN)
        series_add(&attempt.turn, attempt.counted);
    if (!attempt.stand_in)
        quiet_end();
    return attempt.counted.id;
}

static bool is_captured(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return quiet_any_capture() && stream && stream != CU_STREAM_LEGACY &&
           api.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Counts the launch if its turn has come. Else it may share an earlier one's counts. */
static uint32_t take_turn(void)
{
    attempt.turn = series_next(attempt.kernel, attempt.launch);
    if (attempt.turn.is_unaffordable)
        note_uncounted("the time for counting was spent, and the kernel has many launch shapes");
    if (attempt.turn.is_due && attempt.turn.is_early_repeat && quiet_would_undo_overlap(attempt.kernel->context))
        attempt.turn.is_due = false;
    return attempt.turn.is_due && can_launch(attempt.kernel, attempt.launch) ? count() : attempt.turn.known_counts;
}

uint32_t counting_ahead(Kernel *kernel, const Launch *launch)
{
    attempt = (Attempt){.launch = launch, .kernel = kernel};
    return take_turn();
}

static void expect_launch(uint32_t correlation)
{
    const uint32_t counts = attempt.kernel->countable && nvtx_selects_launch() ? take_turn() : LOG_UNKNOWN;
    launches_expect(correlation, attempt.kernel->facts, counts, attempt.turn.is_due && counts != LOG_UNKNOWN);
}

void counting_before_launch(const CUpti_CallbackData *call, const Launch *launch)
{
    Context *context = context_of(call->context);
    attempt = (Attempt){.launch = launch, .captured = is_captured(launch->stream)};
    if (context && *launch->function && call->symbolName && !pause_holds())
        attempt.kernel = catalog_kernel(context, *launch->function, call->symbolName);
    if (attempt.kernel && !attempt.captured) {
        quiet_note_stream(context, launch->stream);
        expect_launch(call->correlationId);
    }
    if (!attempt.stand_in)
        quiet_call_begins();
    trace_event()->device = context ? (uint32_t)context->ordinal : LOG_UNKNOWN;
    trace_event()->stream = stream_number_of(call->context, launch->stream);
    if (!attempt.captured)
        serial_before_launch(context, launch, trace_event()->stream);
}

/* For a launch that CUPTI has no record of. */
static void log_untimed_launch(uint32_t counts)
{
    const Kernel *kernel = attempt.kernel;
    const LaunchShape *shape = &attempt.launch->shape;
    LogLaunch logged = {.device = (uint32_t)kernel->context->ordinal,
                        .stream = trace_event()->stream,
                        .grid = shape->grid,
                        .block = shape->block,
                        .dynamic_shared_bytes = shape->dynamic_shared_bytes,
                        .method = counts == LOG_UNKNOWN ? COUNT_NONE : COUNT_STOOD_IN,
                        .counts = counts,
                        .start_ns = trace_event()->start_ns,
                        .correlation = trace_event()->correlation};
    launches_log(kernel->facts, &logged);
}

static void finish_stand_in(void)
{
    Error error;
    const CUresult result = runner_wait(attempt.kernel, attempt.launch->stream);
    if (result == CUDA_ERROR_NOT_READY) {
        catalog_give_up(attempt.kernel, "it did not end soon, so it may wait for the host or another kernel");
        attempt.stand_in->former_stack_bytes = 0; /* lowering the limit would wait for it */
    } else if (result != CUDA_SUCCESS) {
        note_fault(result);
    } else if (runner_log_counts(attempt.stand_in, attempt.kernel, &attempt.counted, &error)) {
        series_end(&attempt.turn); /* each stand-in costs a launch its time */
    } else {
        catalog_give_up(attempt.kernel, error.message);
    }
    log_untimed_launch(attempt.counted.id);
}

void counting_after_launch(const CUpti_CallbackData *call, const Launch *launch)
{
    CUresult *result = call->functionReturnValue;
    attempt.launch = launch;
    serial_after_launch();
    if (attempt.stand_in) {
        *launch->function = attempt.replaced;
        if (*result == CUDA_SUCCESS)
            finish_stand_in();
        runner_release(attempt.stand_in);
        quiet_end();
        return;
    }
    quiet_call_ends();
    if (attempt.fault != CUDA_SUCCESS) {
        /* The program learns of a fault from a later call, as it would alone. */
        *result = CUDA_SUCCESS;
        activity_flush();
        log_untimed_launch(LOG_UNKNOWN);
    } else if (*result == CUDA_SUCCESS && !attempt.captured) {
        launches_count_accepted();
    }
}
