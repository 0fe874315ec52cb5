#include "inject/trace.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/vec.h"
#include "inject/pause.h"
#include "inject/session.h"
#include "record/sites.h"

/* Launches are left to the driver's calls: a second callback would add 5% to each. */
#define UNTRACED                                                                                                     \
    "@(*Get*|*Query*|*Is[A-Z]*|*Peek*|*Occupancy*|*CanAccess*|*Exchange*|*Configur*|*Profiler*|*Descriptor*|*Desc_*" \
    "|cuCtx@(Set|Push|Pop)Current*|cudaSetDevice_*|cu?(da)FuncSet*|cu?(da)KernelSet*|cuTensorMap*|cuInit|"           \
    "cuDeviceTotalMem*|cudaLaunch@(Kernel|CooperativeKernel)*|__*)"

enum { MOST_WAITING = 1 << 16 };
enum { PREFETCHED_EVENTS = 4 }; /* their memory was last in the cache of the thread that flushes */

typedef VEC(LogEvent) Events;

/* Writing the log takes page faults, so the thread that flushes does it. */
static pthread_mutex_t waiting_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, flush_lock = PTHREAD_MUTEX_INITIALIZER;
static Events waiting;
static size_t most_waiting = MOST_WAITING;

static SiteCache sites;
static _Atomic uint32_t known_sites;
static _Thread_local struct {
    unsigned depth;
    bool is_recorded;
    LogEvent event;
} current;

void trace_classify(const char *name, Traced *function)
{
    static const struct {
        const char *names;
        EventKind kind;
    } kinds[] = {
        {"*Synchronize*", EVENT_SYNC},
        {"@(cudaMalloc|cudaHostAlloc|cuMemAlloc|cuMemHostAlloc|cuMemCreate|cu?(Mipmapped)Array?(3D)Create)*",
         EVENT_ALLOCATE},
        {"@(cudaFree|cuMemFree|cuMemRelease|cu?(Mipmapped)ArrayDestroy)*", EVENT_FREE},
    };
    function->is_traced = fnmatch(UNTRACED, name, FNM_EXTMATCH) != 0;
    function->kind = EVENT_CALL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (fnmatch(kinds[i].names, name, FNM_EXTMATCH) == 0)
            function->kind = kinds[i].kind;
}

/* As the program's source spells it: without a version, or the mark of per-thread streams. */
static uint32_t name_of(Traced *function, const char *spelling)
{
    if (!function->name) {
        char *name = alloc_string(spelling);
        name[strcspn(name, "_")] = '\0';
        function->name = log_name(session.log, name) + 1;
        free(name);
    }
    return function->name - 1;
}

void trace_enter(Traced *function, const CUpti_CallbackData *call)
{
    if (current.depth++ || !(current.is_recorded = !pause_holds()))
        return;
    current.event = session_host_event(function->kind, name_of(function, call->functionName));
    current.event.correlation = call->correlationId;
    current.event.start_ns = clock_now_ns();
    current.event.site = site_of_caller(&sites, session.log);
    if (current.event.site != LOG_UNKNOWN && current.event.site >= known_sites) {
        known_sites = current.event.site + 1;
        session_log_overhead("unwinding a stack", current.event.start_ns);
        trace_restart();
    }
}

void trace_leave(void)
{
    /* Tracing may have begun within a call. */
    if (!current.depth || --current.depth || !current.is_recorded)
        return;
    current.event.duration_ns = clock_now_ns() - current.event.start_ns;
    pthread_mutex_lock(&waiting_lock);
    VEC_PUSH(waiting, current.event);
    __builtin_prefetch(waiting.items + MIN_OF(waiting.count + PREFETCHED_EVENTS, waiting.capacity), 1);
    const bool is_full = waiting.count >= most_waiting;
    pthread_mutex_unlock(&waiting_lock);
    if (is_full)
        trace_flush();
}

void trace_flush(void)
{
    static Events taken;
    pthread_mutex_lock(&flush_lock);
    pthread_mutex_lock(&waiting_lock);
    const Events emptied = taken;
    taken = waiting;
    waiting = emptied;
    pthread_mutex_unlock(&waiting_lock);
    VEC_EACH (event, taken)
        log_event(session.log, event);
    taken.count = 0;
    pthread_mutex_unlock(&flush_lock);
}

void trace_finish(void)
{
    pthread_mutex_lock(&waiting_lock);
    most_waiting = 1;
    pthread_mutex_unlock(&waiting_lock);
    trace_flush();
}

LogEvent *trace_event(void)
{
    return &current.event;
}

void trace_restart(void)
{
    current.event.start_ns = clock_now_ns();
}
