#include "runtime/calls.h"

#include <string.h>
#include <unistd.h>

#include "check/kinds.h"
#include "record/sites.h"
#include "runtime/costs.h"
#include "runtime/recording.h"

typedef enum Role {
    ROLE_UNKNOWN,
    ROLE_HIDDEN, /* nvcc's doing, part of CUDA's start-up, or too short to matter */
    ROLE_PLAIN,
    ROLE_ORDER,
    ROLE_QUEUE,
    ROLE_GRAPH,
    ROLE_WAIT,
    ROLE_POLL,
    ROLE_ALLOCATE,
    ROLE_FREE,
} Role;

/* The first row that is part of a call's name gives its role. */
static const struct {
    const char *part;
    Role role;
} ROLES[] = {
    {"CtxGetCurrent", ROLE_HIDDEN},
    {"CtxGetDevice", ROLE_HIDDEN},
    {"GetProcAddress", ROLE_HIDDEN},
    {"GraphLaunch", ROLE_GRAPH},
    {"Graph", ROLE_PLAIN},
    {"Launch", ROLE_QUEUE},
    {"Memcpy", ROLE_QUEUE},
    {"Memset", ROLE_QUEUE},
    {"MemPrefetch", ROLE_QUEUE},
    {"__cuda", ROLE_HIDDEN},
    {"Profiler", ROLE_HIDDEN},
    {"cuInit", ROLE_HIDDEN},
    {"Synchronize", ROLE_WAIT},
    {"Query", ROLE_POLL},
    {"EventRecord", ROLE_ORDER},
    {"StreamWait", ROLE_ORDER},
    {"AllocationGranularity", ROLE_PLAIN},
    {"Malloc", ROLE_ALLOCATE},
    {"MemAlloc", ROLE_ALLOCATE},
    {"HostAlloc", ROLE_ALLOCATE},
    {"HostRegister", ROLE_ALLOCATE},
    {"cudaFree", ROLE_FREE},
    {"MemFree", ROLE_FREE},
    {"HostUnregister", ROLE_FREE},
    {"", ROLE_PLAIN},
};

static _Atomic Role roles[MOST_ENTRIES];
static _Atomic uint32_t names[MOST_ENTRIES]; /* ids in the log, plus 1 */
static _Atomic uint32_t correlations;
static SiteCache sites;

static Role role_of(const Entry *entry)
{
    if (!roles[entry->index]) {
        size_t row = 0;
        while (!strstr(entry->name, ROLES[row].part))
            row++;
        roles[entry->index] = ROLES[row].role;
    }
    return roles[entry->index];
}

/* As the program wrote it: "cudaLaunchKernel" for __cudaLaunchKernel_ptsz. */
static uint32_t name_of(const Entry *entry)
{
    if (!names[entry->index]) {
        char *name = alloc_string(entry->name + strspn(entry->name, "_"));
        name[strcspn(name, "_")] = '\0';
        names[entry->index] = log_name(runtime.log, name) + 1;
        free(name);
    }
    return names[entry->index] - 1;
}

LogEvent caller_event(EventKind kind)
{
    if (!caller.thread)
        caller.thread = (uint32_t)gettid();
    return (LogEvent){.kind = kind,
                      .name = LOG_UNKNOWN,
                      .thread = caller.thread,
                      .device = LOG_UNKNOWN,
                      .stream = LOG_UNKNOWN,
                      .site = LOG_UNKNOWN,
                      .start_ns = caller.clock.now.ns};
}

/* Finding the site may take the loader's lock, so ours must not be held. */
static void log_call(const Entry *entry)
{
    LogEvent *event = &caller.call.event;
    event->name = name_of(entry);
    event->duration_ns = caller.clock.now.ns - event->start_ns;
    event->site = site_of_caller(&sites, runtime.log);
    log_event(runtime.log, event);
}

/* The checker needs the site ahead of the call, whose work may fail. */
static uint32_t site_for_checker(Role role)
{
    if (role == ROLE_HIDDEN || !checking())
        return LOG_UNKNOWN;
    if (!runtime.log) {
        runtime_lock();
        runtime_log();
        runtime_unlock();
    }
    return site_of_caller(&sites, runtime.log);
}

void call_begin(const Entry *entry, const void *return_address)
{
    const Role role = role_of(entry);
    caller.call.entry = entry;
    caller.call.return_address = return_address;
    caller.call.site = site_for_checker(role);
    caller.call.explained = false;
    host_clock_enter(&caller.clock);
    caller.call.began = caller.clock.now;
    caller.call.event = caller_event(role == ROLE_WAIT       ? EVENT_SYNC
                                     : role == ROLE_ALLOCATE ? EVENT_ALLOCATE
                                     : role == ROLE_FREE     ? EVENT_FREE
                                                             : EVENT_CALL);
}

void call_spend(uint64_t ns)
{
    caller.clock.now = moment_after(caller.clock.now, ns);
}

void call_charge(void)
{
    switch (role_of(caller.call.entry)) {
    case ROLE_QUEUE:
    case ROLE_GRAPH: call_spend(cost_of_queuing()); break;
    case ROLE_ORDER:
    case ROLE_WAIT: call_spend(ORDERING_CALL_NS); break;
    case ROLE_ALLOCATE:
    case ROLE_FREE: call_spend(ALLOCATING_CALL_NS); break;
    case ROLE_PLAIN: call_spend(PLAIN_CALL_NS); break;
    default: break; /* how often a program polls depends on the emulator */
    }
}

void call_concerns_memory(MemoryKind memory, const void *address, size_t bytes)
{
    LogEvent *event = &caller.call.event;
    if (event->kind != EVENT_ALLOCATE && event->kind != EVENT_FREE)
        return;
    event->memory = memory;
    event->address = (uintptr_t)address;
    event->bytes += bytes;
}

Origin call_origin(void)
{
    LogEvent *event = &caller.call.event;
    while (!event->correlation)
        event->correlation = ++correlations;
    return (Origin){.correlation = event->correlation,
                    .site = caller.call.site,
                    .called_at = caller.call.began,
                    .recorded = recording_is_on(),
                    .counted = recording_counts_launch(),
                    .in_graph = role_of(caller.call.entry) == ROLE_GRAPH};
}

void call_end(Word result)
{
    const Entry *entry = caller.call.entry;
    const Role role = role_of(entry);
    caller.clock.polling = role == ROLE_POLL && (cudaError_t)result == cudaErrorNotReady;
    if (role != ROLE_HIDDEN && !caller.clock.polling && runtime.log && recording_is_on())
        log_call(entry);
    host_clock_leave(&caller.clock);
    caller.call.entry = NULL;
}

void calls_forget_log(void)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = 0;
    sites = (SiteCache){0}; /* another thread may have been changing it */
    caller.thread = 0;
    host_clocks_forget_threads();
    if (caller.clock.left_at)
        host_clock_begin(&caller.clock, caller.clock.now);
}
