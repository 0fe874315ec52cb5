#include "mpi/recording.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/job.h"
#include "record/settings.h"
#include "record/sites.h"

enum { LONGEST_POLL_GAP_NS = 10000 };

static struct {
    uint64_t (*modelled_now_ns)(void); /* the cpu engine's clock; NULL under the gpu engine */
    LogWriter *log;                    /* NULL if it cannot be written, and then the program just carries on */
    uint32_t ranks;
    SiteCache sites;
    pthread_mutex_t lock; /* of the rest */
    const char *polled;   /* the function that `polls` is of, or NULL */
    LogMpiCall polls;     /* the latest run of them, not yet logged */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static LogClock read_clocks(void)
{
    const uint64_t own_ns = state.modelled_now_ns ? state.modelled_now_ns() : 0, wall_ns = clock_wall_ns();
    return (LogClock){state.modelled_now_ns ? own_ns : wall_ns, wall_ns};
}

static void start(void)
{
    const char *folder = getenv(ENV_LOG_FOLDER);
    state.modelled_now_ns = dlsym(RTLD_DEFAULT, "lanewise_modelled_now_ns");
    state.ranks = job_this_process().ranks;
    if (folder)
        state.log = log_open_companion(folder, state.modelled_now_ns ? ENGINE_CPU : ENGINE_GPU, &(Error){0});
    if (state.log)
        log_clock(state.log, read_clocks().own_ns);
}

LogClock recording_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return read_clocks();
}

uint32_t recording_ranks(void)
{
    return state.ranks;
}

static uint32_t thread_id(void)
{
    static _Thread_local uint32_t id;
    return id ? id : (id = (uint32_t)gettid());
}

static void end_at(LogMpiCall *call, LogClock end)
{
    call->duration_ns = end.own_ns - MIN_OF(call->start.own_ns, end.own_ns);
    call->wall_duration_ns = end.wall_ns - MIN_OF(call->start.wall_ns, end.wall_ns);
}

/* A loop that only polls would fill the disk, so it is one call. Returns whether this one has joined it. */
static bool extend_polls(const char *name, LogClock start, LogClock end)
{
    pthread_mutex_lock(&state.lock);
    LogMpiCall *polls = &state.polls;
    const bool joins = state.polled == name && polls->thread == thread_id() &&
                       start.wall_ns - (polls->start.wall_ns + polls->wall_duration_ns) <= LONGEST_POLL_GAP_NS;
    if (joins)
        end_at(polls, end);
    pthread_mutex_unlock(&state.lock);
    return joins;
}

/* Logs the run of polls, and begins another if `name` is not NULL. */
static void replace_polls(const char *name, const LogMpiCall *first)
{
    if (state.polled)
        log_mpi_call(state.log, &state.polls);
    state.polled = name;
    if (name)
        state.polls = *first;
}

void recording_add(const char *name, MpiRole role, LogClock start)
{
    LogClock end = read_clocks();
    if (!state.log || (role == MPI_ROLE_POLL && extend_polls(name, start, end)))
        return;
    LogMpiCall call = {.name = log_name(state.log, name),
                       .thread = thread_id(),
                       .site = site_of_caller(&state.sites, state.log),
                       .role = role,
                       .start = start};
    if (state.modelled_now_ns) /* or finding the site would pass for the program's own code */
        end.own_ns = state.modelled_now_ns();
    end_at(&call, end);
    pthread_mutex_lock(&state.lock);
    replace_polls(role == MPI_ROLE_POLL ? name : NULL, &call);
    pthread_mutex_unlock(&state.lock);
    if (role != MPI_ROLE_POLL)
        log_mpi_call(state.log, &call);
}

/* In a forked child, or after exit from a signal handler, the lock may never come free. */
__attribute__((destructor)) static void finish(void)
{
    if (pthread_mutex_trylock(&state.lock) != 0)
        return;
    replace_polls(NULL, NULL);
    pthread_mutex_unlock(&state.lock);
}
