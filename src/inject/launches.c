#include "inject/launches.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "device/occupancy.h"
#include "inject/context.h"
#include "inject/mend.h"
#include "inject/pause.h"
#include "inject/session.h"
#include "inject/streams.h"
#include "twin/twin.h"

enum { RECENT_CALLS = 1 << 16, PREFETCHED_CALLS = 8, LEAST_REGISTERS = 16, CACHE_LINE_BYTES = 64 };

/* What a record stands for. */
typedef struct Identity {
    const KernelFacts *kernel;
    uint32_t counts;
} Identity;

/* A record does not name its node. So those of one symbol and shape take turns, which keeps the mean of their counts.
 */
typedef struct AlikeNodes {
    VEC(Identity) nodes;
    size_t records;
} AlikeNodes;

struct GraphCounts {
    size_t holders;
    Map positions; /* in `alike`, plus 1, by node_key */
    VEC(AlikeNodes) alike;
};

/* Written without a lock. It holds only while `correlation` is the same before and after it is read. */
typedef struct RecentCall {
    _Atomic uint32_t correlation, counts;
    const KernelFacts *_Atomic kernel;
} RecentCall;

typedef struct RecentGraph {
    uint32_t correlation;
    GraphCounts *graph;
} RecentGraph;

/* CUPTI calls us with its own locks held, so no call into CUDA is made under this one. */
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;
static Map kernels_by_symbol;
static Map counts_by_correlation; /* of twins that ran: they must outlast `recent_calls` */
static RecentCall recent_calls[RECENT_CALLS];
static RecentGraph recent_graphs[RECENT_CALLS];
static _Alignas(CACHE_LINE_BYTES) atomic_uint_fast64_t accepted, recorded; /* by different threads */

static const KernelFacts *add_kernel(const LogKernel *kernel, bool hidden)
{
    KernelFacts *facts = alloc_zeroed(1, sizeof *facts);
    *facts = (KernelFacts){*kernel, hidden};
    facts->logged.symbol = alloc_string(kernel->symbol);
    facts->logged.registers = MAX_OF(kernel->registers, LEAST_REGISTERS);
    facts->logged.id = hidden ? LOG_UNKNOWN : log_kernel(session.log, &facts->logged);
    *map_entry(&kernels_by_symbol, kernel->symbol, strlen(kernel->symbol)) = (uintptr_t)facts;
    return facts;
}

const KernelFacts *launches_add_kernel(const LogKernel *kernel, bool hidden)
{
    pthread_mutex_lock(&kernels_lock);
    const KernelFacts *facts = add_kernel(kernel, hidden);
    pthread_mutex_unlock(&kernels_lock);
    return facts;
}

static void release_graph(GraphCounts *graph)
{
    if (!graph || --graph->holders)
        return;
    VEC_EACH (alike, graph->alike)
        VEC_FREE(alike->nodes);
    VEC_FREE(graph->alike);
    map_free(&graph->positions);
    free(graph);
}

void launches_expect(uint32_t correlation, const KernelFacts *kernel, uint32_t counts, bool are_new)
{
    RecentCall *call = &recent_calls[correlation % RECENT_CALLS];
    __builtin_prefetch(&recent_calls[(correlation + PREFETCHED_CALLS) % RECENT_CALLS], 1);
    atomic_store_explicit(&call->correlation, 0, memory_order_relaxed);
    atomic_store_explicit(&call->kernel, kernel, memory_order_release);
    atomic_store_explicit(&call->counts, counts, memory_order_release);
    atomic_store_explicit(&call->correlation, correlation, memory_order_release);
    if (!are_new)
        return;
    pthread_mutex_lock(&kernels_lock);
    *map_entry(&counts_by_correlation, &correlation, sizeof correlation) = (uint64_t)kernel->logged.id << 32 | counts;
    pthread_mutex_unlock(&kernels_lock);
}

GraphCounts *launches_new_graph(void)
{
    GraphCounts *graph = alloc_zeroed(1, sizeof *graph);
    graph->holders = 1;
    return graph;
}

static uint64_t node_key(const char *symbol, const LaunchShape *shape)
{
    return hash_bytes(symbol, strlen(symbol), hash_bytes(shape, sizeof *shape, 0));
}

void launches_add_node(GraphCounts *graph, const KernelFacts *kernel, const LaunchShape *shape, uint32_t counts)
{
    const uint64_t key = node_key(kernel->logged.symbol, shape);
    uint64_t *position = map_entry(&graph->positions, &key, sizeof key);
    if (!*position) {
        VEC_PUSH(graph->alike, (AlikeNodes){0});
        *position = graph->alike.count;
    }
    VEC_PUSH(graph->alike.items[*position - 1].nodes, (Identity){kernel, counts});
}

void launches_release_graph(GraphCounts *graph)
{
    pthread_mutex_lock(&kernels_lock);
    release_graph(graph);
    pthread_mutex_unlock(&kernels_lock);
}

void launches_expect_graph(uint32_t correlation, GraphCounts *graph)
{
    pthread_mutex_lock(&kernels_lock);
    graph->holders++;
    RecentGraph *place = &recent_graphs[correlation % RECENT_CALLS];
    release_graph(place->graph);
    *place = (RecentGraph){correlation, graph};
    pthread_mutex_unlock(&kernels_lock);
}

void launches_count_accepted(void)
{
    accepted++;
}

void launches_log(const KernelFacts *kernel, LogLaunch *launch)
{
    launch->kernel = kernel->logged.id;
    launch->sampling = launch->counts == LOG_UNKNOWN ? SAMPLING_GRID : session.sampling;
    launch->blocks_per_sm = launch->max_warps_per_sm = launch->occupancy_limit = LOG_UNKNOWN;
    const Device *device = context_device(launch->device);
    if (device) {
        const Occupancy occupancy = occupancy_of(device, (uint32_t)dim3_volume(launch->block), kernel->logged.registers,
                                                 kernel->logged.static_shared_bytes + launch->dynamic_shared_bytes);
        launch->blocks_per_sm = occupancy.blocks_per_sm;
        launch->max_warps_per_sm = device->max_threads_per_sm / WARP_LANES;
        launch->occupancy_limit = occupancy.limit;
    }
    log_launch(session.log, launch);
}

static const KernelFacts *kernel_named(const KernelRecord *record, const char *symbol)
{
    const uint64_t *known = map_find(&kernels_by_symbol, symbol, strlen(symbol));
    if (known)
        return (const KernelFacts *)(uintptr_t)*known;
    const LogKernel kernel = {.module = LOG_UNKNOWN,
                              .symbol = symbol,
                              .registers = record->registersPerThread,
                              .static_shared_bytes = (uint32_t)record->staticSharedMemory,
                              .local_bytes = record->localMemoryPerThread};
    const KernelFacts *facts = add_kernel(&kernel, !kernel_filter_passes(&session.filter, symbol));
    if (!facts->hidden && !record->graphId && !session.timeline_only)
        log_note(session.log, NOTE_WARNING, facts->logged.id,
                 "timed but not counted: it was launched from the device, or by a call that the gpu engine cannot see");
    return facts;
}

static LaunchShape shape_of(const KernelRecord *record)
{
    return (LaunchShape){{(uint32_t)record->gridX, (uint32_t)record->gridY, (uint32_t)record->gridZ},
                         {(uint32_t)record->blockX, (uint32_t)record->blockY, (uint32_t)record->blockZ},
                         (uint32_t)record->dynamicSharedMemory};
}

static Identity next_node(GraphCounts *graph, const KernelRecord *record, const char *symbol)
{
    const LaunchShape shape = shape_of(record);
    const uint64_t key = node_key(symbol, &shape), *position = map_find(&graph->positions, &key, sizeof key);
    AlikeNodes *alike = position ? &graph->alike.items[*position - 1] : NULL;
    return alike ? alike->nodes.items[alike->records++ % alike->nodes.count] : (Identity){0};
}

/* Its kernel is NULL if the call is forgotten, or was not seen. */
static Identity expected_by_call(const KernelRecord *record, const char *symbol)
{
    const uint32_t correlation = record->correlationId;
    const RecentGraph *launched = &recent_graphs[correlation % RECENT_CALLS];
    if (record->graphId && launched->graph && launched->correlation == correlation)
        return next_node(launched->graph, record, symbol);
    const RecentCall *call = &recent_calls[correlation % RECENT_CALLS];
    if (call->correlation != correlation)
        return (Identity){0};
    const Identity expected = {call->kernel, call->counts};
    return call->correlation == correlation ? expected : (Identity){0};
}

/* Modules may share a symbol, so the call that launched it is asked first. */
static Identity identify(const KernelRecord *record, const char *symbol)
{
    const Identity expected = expected_by_call(record, symbol);
    if (expected.kernel && strcmp(expected.kernel->logged.symbol, symbol) == 0)
        return expected;
    const KernelFacts *kernel = kernel_named(record, symbol);
    if (record->graphId && !kernel->hidden && !session.timeline_only)
        log_note(session.log, NOTE_WARNING, kernel->logged.id,
                 "some launches from a CUDA graph are timed but not counted");
    const uint64_t *entry = map_find(&counts_by_correlation, &record->correlationId, sizeof record->correlationId);
    return (Identity){kernel, entry && *entry >> 32 == kernel->logged.id ? (uint32_t)*entry : LOG_UNKNOWN};
}

bool launches_is_finished(const KernelRecord *record)
{
    return record->start && record->end >= record->start;
}

/* For a kernel that is no launch of the profile's. */
static void log_as_event(EventKind kind, const char *name, const KernelRecord *record)
{
    if (launches_is_finished(record))
        log_event(session.log, &(LogEvent){.kind = kind,
                                           .name = log_name(session.log, name),
                                           .thread = LOG_UNKNOWN,
                                           .device = record->deviceId,
                                           .stream = stream_number(record->streamId),
                                           .correlation = record->correlationId,
                                           .site = LOG_UNKNOWN,
                                           .start_ns = record->start,
                                           .duration_ns = record->end - record->start});
}

void launches_log_record(const KernelRecord *record)
{
    const char *symbol = record->name ? record->name : "(unnamed)";
    if (strcmp(symbol, TWIN_KERNEL) == 0) {
        log_as_event(EVENT_OVERHEAD, "twin", record);
        return;
    }
    if (strcmp(symbol, MEND_KERNEL) == 0)
        return;
    recorded += !record->graphId;
    if (pause_held_at_call(record->correlationId))
        return;
    pthread_mutex_lock(&kernels_lock);
    const Identity identity = identify(record, symbol);
    pthread_mutex_unlock(&kernels_lock);
    const KernelFacts *kernel = identity.kernel;
    if (kernel->hidden) {
        log_as_event(EVENT_UNLISTED, symbol, record);
        return;
    }
    const LaunchShape shape = shape_of(record);
    LogLaunch launch = {.device = record->deviceId,
                        .stream = stream_number(record->streamId),
                        .grid = shape.grid,
                        .block = shape.block,
                        .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                        .method = identity.counts == LOG_UNKNOWN ? COUNT_NONE : COUNT_REHEARSED,
                        .counts = identity.counts,
                        .timed = launches_is_finished(record),
                        .start_ns = record->start,
                        .duration_ns = launches_is_finished(record) ? record->end - record->start : 0,
                        .correlation = record->correlationId};
    if (!launch.timed) {
        log_note(session.log, NOTE_WARNING, kernel->logged.id,
                 "a launch has no time: it faulted, or was still running when the program ended");
        launch.start_ns = clock_now_ns();
    }
    launches_log(kernel, &launch);
}

uint64_t launches_accepted(void)
{
    return accepted;
}

void launches_note_lost(uint64_t expected)
{
    if (recorded < expected)
        log_note(session.log, NOTE_WARNING, LOG_UNKNOWN,
                 "CUPTI gave no record of %" PRIu64 " of %" PRIu64 " launches. If the program uses a profiler of its "
                 "own, such as torch.profiler, turn that off",
                 expected - recorded, expected);
}
