#include "inject/transfers.h"

#include <pthread.h>

#include "base/alloc.h"
#include "inject/pause.h"
#include "inject/session.h"
#include "inject/streams.h"

/* The fields that we read lie in the same places in later versions of these. */
typedef CUpti_ActivityMemcpy5 CopyRecord;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopyRecord;
typedef CUpti_ActivityMemset4 MemsetRecord;
typedef CUpti_ActivityUnifiedMemoryCounter2 MigrationRecord;

/* Three records spell these fields alike. */
#define EVENT_OF(event_kind, record)                                                                    \
    {                                                                                                   \
        .kind = (event_kind), .name = LOG_UNKNOWN, .thread = LOG_UNKNOWN, .device = (record)->deviceId, \
        .stream = (record)->streamId, .correlation = (record)->correlationId, .site = LOG_UNKNOWN,      \
        .start_ns = (record)->end < (record)->start ? 0 : (record)->start,                              \
        .duration_ns = (record)->end - (record)->start, .bytes = (record)->bytes                        \
    }

static void ask_for_migrations(void)
{
    static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD};
    CUpti_ActivityUnifiedMemoryCounterConfig counters[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        counters[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, .kind = kinds[i], .enable = 1};
    Error error;
    const char *doing = "asking CUPTI for them";
    if (!cupti_ok(api.cuptiActivityConfigureUnifiedMemoryCounter(counters, COUNT_OF(counters)), doing, &error) ||
        !cupti_ok(api.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER), doing, &error))
        log_note(session.log, NOTE_WARNING, LOG_UNKNOWN, "migrations of managed memory are not on the timeline: %s",
                 error.message);
}

void transfers_expect_migrations(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_for_migrations);
}

static MemoryKind memory_kind(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN: return MEMORY_NONE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return MEMORY_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return MEMORY_MANAGED;
    default: return MEMORY_DEVICE;
    }
}

static Direction direction_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN: return DIRECTION_NONE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return DIRECTION_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return DIRECTION_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return DIRECTION_IN_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return DIRECTION_PEER;
    default: return DIRECTION_IN_DEVICE;
    }
}

static LogEvent event_of_copy(const CopyRecord *record)
{
    LogEvent event = EVENT_OF(EVENT_COPY, record);
    event.direction = direction_of(record->copyKind);
    event.memory = memory_kind(event.direction == DIRECTION_TO_HOST ? record->dstKind : record->srcKind);
    return event;
}

static LogEvent event_of_peer_copy(const PeerCopyRecord *record)
{
    LogEvent event = EVENT_OF(EVENT_COPY, record);
    event.direction = DIRECTION_PEER;
    event.memory = MEMORY_DEVICE;
    return event;
}

static LogEvent event_of_memset(const MemsetRecord *record)
{
    LogEvent event = EVENT_OF(EVENT_MEMSET, record);
    event.memory = memory_kind(record->memoryKind);
    return event;
}

/* False for a record of another kind. An event that has not ended has no start. */
static bool read_queued(const CUpti_Activity *record, LogEvent *event)
{
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: *event = event_of_copy((const CopyRecord *)record); return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: *event = event_of_peer_copy((const PeerCopyRecord *)record); return true;
    case CUPTI_ACTIVITY_KIND_MEMSET: *event = event_of_memset((const MemsetRecord *)record); return true;
    default: return false;
    }
}

/* What CUPTI calls a prefetch is the driver's guess at the next fault. */
static const char *cause_of(const MigrationRecord *record)
{
    switch (record->flags) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER: return "prefetch";
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION: return "eviction";
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS: return "access counters";
    default: return "fault";
    }
}

static void log_migration(const MigrationRecord *record)
{
    const bool to_host = record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    const bool to_peer = record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
    if (record->end < record->start || pause_held_at_time(record->start))
        return;
    log_event(session.log, &(LogEvent){.kind = EVENT_MIGRATION,
                                       .name = log_name(session.log, cause_of(record)),
                                       .thread = LOG_UNKNOWN,
                                       .device = to_host ? record->srcId : record->dstId,
                                       .stream = LOG_UNKNOWN,
                                       .site = LOG_UNKNOWN,
                                       .direction = to_host   ? DIRECTION_TO_HOST
                                                    : to_peer ? DIRECTION_PEER
                                                              : DIRECTION_TO_DEVICE,
                                       .memory = MEMORY_MANAGED,
                                       .start_ns = record->start,
                                       .duration_ns = record->end - record->start,
                                       .bytes = record->value,
                                       .address = record->address});
}

bool transfers_is_unfinished(const CUpti_Activity *record)
{
    LogEvent event;
    /* A migration's record may still be being written, and nothing in it tells. */
    return record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER ||
           (read_queued(record, &event) && !event.start_ns);
}

void transfers_log(const CUpti_Activity *record)
{
    LogEvent event;
    if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
        log_migration((const MigrationRecord *)record);
    } else if (read_queued(record, &event) && event.start_ns && !stream_is_own(event.stream) &&
               !pause_held_at_call(event.correlation)) {
        event.stream = stream_number(event.stream);
        log_event(session.log, &event);
    }
}
