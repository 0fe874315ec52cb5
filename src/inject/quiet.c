#include "inject/quiet.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "inject/session.h"
#include "inject/streams.h"

#define SECOND_NS UINT64_C(1000000000)

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned call_depth;
static atomic_bool waits_expected, patience_lost;
static atomic_int captures;

/* A synchronization on a thread of its own, which can be left behind. The gate guards it. */
static struct {
    bool busy;
    sem_t done;
    CUcontext context;
    CUresult result;
} errand;

void quiet_call_begins(void)
{
    if (!call_depth++)
        pthread_rwlock_rdlock(&gate);
}

void quiet_call_ends(void)
{
    if (call_depth == 1)
        pthread_rwlock_unlock(&gate);
    call_depth -= call_depth > 0;
}

void quiet_expect_waits(void)
{
    waits_expected = true;
}

uint64_t quiet_patience_ns(void)
{
    return patience_lost ? SECOND_NS / 5 : 5 * SECOND_NS;
}

void quiet_lose_patience(void)
{
    patience_lost = true;
}

void quiet_count_captures(int change)
{
    captures += change;
}

bool quiet_any_capture(void)
{
    return captures > 0;
}

static bool give_up(Error *error)
{
    quiet_lose_patience();
    return error_set(error, "earlier work was still running, and may have been waiting for it");
}

static void *run_errand(void *unused)
{
    doing_own_work = true;
    api.cuCtxSetCurrent(errand.context);
    errand.result = api.cuCtxSynchronize();
    sem_post(&errand.done);
    return unused;
}

static bool errand_ends_in_time(void)
{
    const struct timespec limit = session_deadline(quiet_patience_ns());
    while (sem_timedwait(&errand.done, &limit) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static bool wait_for_idle(const Context *context, Error *error)
{
    if (!waits_expected)
        return driver_ok(api.cuCtxSynchronize(), "earlier work", error);
    if (errand.busy && sem_trywait(&errand.done) != 0)
        return give_up(error);
    sem_init(&errand.done, 0, 0);
    errand.context = context->handle;
    errand.busy = session_start_thread(run_errand, NULL);
    if (!errand.busy)
        return error_set(error, "no thread could be started");
    if (!errand_ends_in_time())
        return give_up(error);
    errand.busy = false;
    return driver_ok(errand.result, "earlier work", error);
}

void quiet_note_stream(Context *context, CUstream stream)
{
    StreamUse *last = &context->recent_streams[0], *before = &context->recent_streams[1];
    const unsigned generation = streams_generation();
    if (last->stream == stream && last->generation == generation)
        return;
    pthread_mutex_lock(&streams_lock);
    before->stream = last->stream;
    before->generation = last->generation;
    last->stream = stream;
    last->generation = generation;
    pthread_mutex_unlock(&streams_lock);
}

/* The gate keeps the stream from being destroyed or captured meanwhile. */
bool quiet_would_undo_overlap(const Context *context)
{
    const StreamUse *before = &context->recent_streams[1];
    if (call_depth || !before->generation || pthread_rwlock_trywrlock(&gate) != 0)
        return false;
    pthread_mutex_lock(&streams_lock);
    CUstream stream = before->stream;
    const bool exists = before->generation == streams_generation();
    pthread_mutex_unlock(&streams_lock);
    const bool is_busy = exists && !quiet_any_capture() && api.cuStreamQuery(stream) == CUDA_ERROR_NOT_READY;
    pthread_rwlock_unlock(&gate);
    return is_busy;
}

bool quiet_begin(const Context *context, Error *error)
{
    if (call_depth)
        return error_set(error, "it was launched from within another CUDA call");
    const struct timespec limit = session_deadline(quiet_patience_ns());
    if ((waits_expected ? pthread_rwlock_timedwrlock(&gate, &limit) : pthread_rwlock_wrlock(&gate)) != 0)
        return give_up(error);
    if (quiet_any_capture() ? error_set(error, "a stream was being captured") : wait_for_idle(context, error))
        return true;
    quiet_end();
    return false;
}

void quiet_end(void)
{
    pthread_rwlock_unlock(&gate);
}
