#include "inject/trace.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inject/pause.h"
#include "inject/session.h"
#include "record/sites.h"

#define UNTRACED                                                                                                     \
    "@(*Get*|*Query*|*Is[A-Z]*|*Peek*|*Occupancy*|*CanAccess*|*Exchange*|*Configur*|*Profiler*|*Descriptor*|*Desc_*" \
    "|cuCtx@(Set|Push|Pop)Current*|cudaSetDevice_*|cu?(da)FuncSet*|cu?(da)KernelSet*|cuTensorMap*|cuInit|__*)"

static SiteCache sites;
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
    current.event.site = site_of_caller(&sites, session.log);
    current.event.start_ns = clock_now_ns();
}

void trace_leave(void)
{
    /* Tracing may have begun within a call. */
    if (!current.depth || --current.depth || !current.is_recorded)
        return;
    current.event.duration_ns = clock_now_ns() - current.event.start_ns;
    log_event(session.log, &current.event);
}

LogEvent *trace_event(void)
{
    return &current.event;
}

void trace_restart(void)
{
    current.event.start_ns = clock_now_ns();
}
