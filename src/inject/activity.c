#include "inject/activity.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "inject/launches.h"
#include "inject/session.h"
#include "inject/trace.h"
#include "inject/transfers.h"

enum { BUFFER_BYTES = 1 << 18, SPARE_BUFFERS = 32 };
enum { FLUSH_PERIOD_NS = 80000000, URGENT_PATIENCE_NS = 500000000, URGENT_POLL_NS = 100000 };

typedef struct Buffer {
    struct Buffer *next;
    size_t logged; /* records that were read while CUPTI still had the buffer */
    size_t used;
    atomic_bool is_returned;
    _Alignas(8) uint8_t bytes[BUFFER_BYTES];
} Buffer;

/* CUPTI calls us with its own locks held, so no call into CUDA is made under this one. */
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer *buffers;     /* those that are not read to the end, oldest first */
static VEC(Buffer *) spare; /* cleared */

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool finished;
static pid_t owner;
static sem_t alarm_bell;
static atomic_uint urgent_requests, served_requests;

/* Logs the records that are new. In a buffer that CUPTI is still filling, it stops at the first unfinished one. */
static void read_buffer(Buffer *buffer, size_t size, bool is_final)
{
    CUpti_Activity *record = NULL;
    for (size_t seen = 1; api.cuptiActivityGetNextRecord(buffer->bytes, size, &record) == CUPTI_SUCCESS; seen++) {
        const bool is_kernel =
            record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || record->kind == CUPTI_ACTIVITY_KIND_KERNEL;
        const KernelRecord *kernel = is_kernel ? (const KernelRecord *)record : NULL;
        if (seen <= buffer->logged)
            continue;
        if (!is_final && (kernel ? !launches_is_finished(kernel) : transfers_is_unfinished(record)))
            return;
        if (kernel)
            launches_log_record(kernel);
        else
            transfers_log(record);
        buffer->logged = seen;
    }
}

/* The link to the buffer with these bytes, or the list's end. */
static Buffer **link_to(const uint8_t *bytes)
{
    Buffer **link = &buffers;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    return link;
}

static void lend_buffer(uint8_t **bytes, size_t *size, size_t *max_records)
{
    pthread_mutex_lock(&buffers_lock);
    Buffer *buffer = spare.count ? spare.items[--spare.count] : alloc_zeroed(1, sizeof *buffer);
    *link_to(NULL) = buffer;
    pthread_mutex_unlock(&buffers_lock);
    *bytes = buffer->bytes;
    *size = sizeof buffer->bytes;
    *max_records = 0;
}

/* Clearing it here, where CUPTI would do so within a launch, also saves that launch its page faults. */
static void recycle(Buffer *buffer)
{
    memset(buffer->bytes, 0, buffer->used);
    pthread_mutex_lock(&buffers_lock);
    *link_to(buffer->bytes) = buffer->next;
    memset(buffer, 0, offsetof(Buffer, bytes));
    if (spare.count < SPARE_BUFFERS)
        VEC_PUSH(spare, buffer);
    else
        free(buffer);
    pthread_mutex_unlock(&buffers_lock);
}

/* Launches wait for the locks that CUPTI holds now, so the buffer is read later. */
// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI dictates the type
static void take_buffer_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&buffers_lock);
    Buffer *buffer = *link_to(bytes);
    if (buffer) {
        buffer->used = used;
        buffer->is_returned = true;
    }
    pthread_mutex_unlock(&buffers_lock);
}

static Buffer *buffer_after(const Buffer *buffer)
{
    pthread_mutex_lock(&buffers_lock);
    Buffer *next = buffer ? buffer->next : buffers;
    pthread_mutex_unlock(&buffers_lock);
    return next;
}

/* Under flush_lock. */
static void read_buffers(void)
{
    for (Buffer *buffer = buffer_after(NULL), *next; buffer; buffer = next) {
        const bool is_returned = buffer->is_returned;
        read_buffer(buffer, is_returned ? buffer->used : sizeof buffer->bytes, is_returned);
        next = buffer_after(buffer);
        if (is_returned)
            recycle(buffer);
    }
}

/* A plain flush keeps back any buffer with a running kernel in it, and a forced one would cost that kernel its
 * time. But a plain flush completes the other records where they lie, in our memory, so we read them there. */
void activity_flush(void)
{
    pthread_mutex_lock(&flush_lock);
    if (!finished) {
        trace_flush();
        api.cuptiActivityFlushAll(0);
        read_buffers();
    }
    pthread_mutex_unlock(&flush_lock);
}

static void *flush_regularly(void *unused)
{
    doing_own_work = true;
    while (!finished) {
        const struct timespec limit = session_deadline(FLUSH_PERIOD_NS);
        sem_timedwait(&alarm_bell, &limit);
        const unsigned asked = urgent_requests;
        activity_flush();
        served_requests = asked;
    }
    return unused;
}

/* The caller may have been interrupted within CUPTI, so our thread does it, and is not waited for for ever. */
void activity_flush_urgently(void)
{
    if (getpid() != owner || finished)
        return;
    const int saved_errno = errno;
    const unsigned request = ++urgent_requests;
    const uint64_t limit_ns = clock_now_ns() + URGENT_PATIENCE_NS;
    sem_post(&alarm_bell);
    while (served_requests < request && !finished && clock_now_ns() < limit_ns)
        nanosleep(&(struct timespec){.tv_nsec = URGENT_POLL_NS}, NULL);
    errno = saved_errno;
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&flush_lock);
    finished = true;
    trace_finish();
    const uint64_t accepted = launches_accepted();
    api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    read_buffers();
    pthread_mutex_unlock(&flush_lock);
    launches_note_lost(accepted);
}

bool activity_start(Error *error)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    api.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1}, &(uint8_t){1});
    if (!cupti_ok(api.cuptiActivityRegisterTimestampCallback(clock_now_ns), "giving CUPTI a clock", error) ||
        !cupti_ok(api.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer_back), "giving CUPTI buffers", error))
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!cupti_ok(api.cuptiActivityEnable(kinds[i]), "asking CUPTI for times", error))
            return false;
    sem_init(&alarm_bell, 0, 0);
    owner = getpid();
    atexit(finish);
    if (!session_start_thread(flush_regularly, NULL))
        log_note(session.log, NOTE_WARNING, LOG_UNKNOWN, "no thread could be started, so a crash will lose launches");
    return true;
}
