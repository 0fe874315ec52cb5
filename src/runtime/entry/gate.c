#include "runtime/entry/gate.h"

#include <errno.h>

#include "runtime/calls.h"
#include "runtime/capture.h"
#include "runtime/check/calls.h"
#include "runtime/context.h"
#include "runtime/queue.h"

static cudaError_t check_needs(const Entry *entry)
{
    if (entry->needs < NEEDS_DEVICES)
        return cudaSuccess;
    if (entry->driver && !runtime.started)
        return cudaErrorInitializationError;
    RETURN_ON_ERROR(runtime_start());
    if (entry->needs < NEEDS_CONTEXT)
        return cudaSuccess;
    if (caller.in_callback)
        return cudaErrorNotPermitted;
    RETURN_ON_ERROR(context_enter());
    return entry->needs == NEEDS_NO_CAPTURE ? capture_check_unsafe_call() : cudaSuccess;
}

/* The two APIs share their error codes, but the driver lacks some. */
static cudaError_t driver_code(cudaError_t error)
{
    switch (error) {
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidChannelDescriptor:
    case cudaErrorInvalidMemcpyDirection:
    case cudaErrorInvalidFilterSetting:
    case cudaErrorInvalidNormSetting: return cudaErrorInvalidValue;
    case cudaErrorInvalidDeviceFunction: return cudaErrorInvalidResourceHandle;
    default: return error;
    }
}

static Word invoke(const Entry *entry, const Word *w)
{
    return entry->function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13]);
}

static cudaError_t invoke_checked(const Entry *entry, const Word *words)
{
    cudaError_t error = check_needs(entry);
    if (!error) {
        call_charge();
        error = (cudaError_t)invoke(entry, words);
    }
    if (checking()) {
        check_call_end(error);
        queue_run_ahead();
    }
    if (entry->driver)
        return driver_code(error);
    if (error && error != cudaErrorNotReady)
        caller.last_error = error;
    return error;
}

Word gate_pass(const Entry *entry, const void *return_address, const Word words[CALL_WORDS])
{
    if (entry->needs == NEEDS_NO_LOCK)
        return invoke(entry, words);
    /* A signal handler that interrupted a call, perhaps to exit, would wait for its own thread. */
    if (caller.call.entry)
        return cudaErrorNotPermitted;
    const int saved_errno = errno;
    call_begin(entry, return_address);
    runtime_lock();
    const Word result = entry->needs == NEEDS_RAW ? invoke(entry, words) : invoke_checked(entry, words);
    runtime_unlock();
    call_end(result);
    errno = saved_errno;
    return result;
}
