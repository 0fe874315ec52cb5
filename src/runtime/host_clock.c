#include "runtime/host_clock.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    SHORTEST_MEASURED_NS = 50000, /* less is mostly noise, and takes no time */
    SHORTEST_SLEEP_NS = 20000,    /* less is a wait for a lock of the system's */
    SAMPLE_LIFE_NS = 1000000,     /* a sample costs three system calls and a file */
};

static struct {
    _Atomic uint64_t latest_ns, latest_bare_ns; /* of the thread that is furthest on */
    _Atomic uint64_t any_left_at, signalled_at; /* on the real clock */
    atomic_uint signalling, threads, inside;    /* the last are in calls, and so perhaps emulating */
} shared;

static uint64_t less(uint64_t a, uint64_t b)
{
    return a - MIN_OF(a, b);
}

/* 0 on a system that does not say. */
static uint64_t run_queue_ns(void)
{
    char line[96] = "";
    const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const bool got = read(file, line, sizeof line - 1) > 0;
    close(file);
    return got ? strtoull(line + strcspn(line, " "), NULL, 10) : 0;
}

static ThreadTimes thread_times(void)
{
    struct timespec cpu;
    const uint64_t delay_ns = run_queue_ns();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return (ThreadTimes){clock_now_ns(), (uint64_t)cpu.tv_sec * 1000000000u + (uint64_t)cpu.tv_nsec, delay_ns};
}

static long sleeps_so_far(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static Moment latest(void)
{
    return (Moment){shared.latest_ns, shared.latest_bare_ns};
}

static void add_host_code(HostClock *clock, uint64_t entered_at)
{
    const ThreadTimes before = clock->sample, after = clock->sample = thread_times();
    const uint64_t delay_ns = after.delay_ns - before.delay_ns;
    const uint64_t from = shared.signalling ? entered_at : MAX_OF(clock->left_at, shared.signalled_at);
    const uint64_t gap_ns = less(less(entered_at, from), delay_ns);
    /* Whatever the thread may have run between the sample and the gap is not the gap's. */
    const uint64_t running_ns = MIN_OF(gap_ns, less(after.cpu_ns - before.cpu_ns, less(from, before.wall_ns)));
    /* If it slept, it may have waited for another thread, and then goes on from where that one is. */
    const uint64_t alone_ns = shared.inside ? 0 : MIN_OF(gap_ns, less(less(entered_at, shared.any_left_at), delay_ns));
    const uint64_t own_ns = clock->now.ns + running_ns;
    if (sleeps_so_far() != clock->sleeps && (from > clock->left_at || gap_ns - running_ns >= SHORTEST_SLEEP_NS))
        clock->now = moment_later(clock->now, latest());
    if (gap_ns >= SHORTEST_MEASURED_NS)
        clock->now.ns = MAX_OF(own_ns, clock->now.ns + alone_ns);
}

void host_clock_enter(HostClock *clock)
{
    const uint64_t entered_at = clock_now_ns();
    if (!clock->left_at) {
        clock->now = latest();
        shared.threads++;
    } else if (entered_at - clock->left_at >= SHORTEST_MEASURED_NS && !clock->polling) {
        add_host_code(clock, entered_at);
    }
    clock->polling = false;
    shared.inside++;
}

/* Threads that race here are in no order anyway. */
static void raise_to(_Atomic uint64_t *value, uint64_t least)
{
    if (atomic_load_explicit(value, memory_order_relaxed) < least)
        atomic_store_explicit(value, least, memory_order_relaxed);
}

void host_clock_leave(HostClock *clock)
{
    clock->left_at = clock_now_ns();
    const bool is_stale = clock->left_at - clock->sample.wall_ns >= SAMPLE_LIFE_NS;
    if (is_stale || shared.threads > 1)
        clock->sleeps = sleeps_so_far();
    if (is_stale) {
        clock->sample = thread_times();
        clock->left_at = clock->sample.wall_ns;
    }
    raise_to(&shared.latest_ns, clock->now.ns);
    raise_to(&shared.latest_bare_ns, clock->now.bare_ns);
    raise_to(&shared.any_left_at, clock->left_at);
    shared.inside--;
}

void host_clock_begin(HostClock *clock, Moment now)
{
    shared.threads++;
    const ThreadTimes sample = thread_times();
    *clock = (HostClock){now, sample.wall_ns, sample, .sleeps = sleeps_so_far()};
}

void host_clock_tick(HostClock *clock)
{
    host_clock_enter(clock);
    host_clock_leave(clock);
}

void host_clocks_forget_threads(void)
{
    shared.threads = 1;
    shared.inside = shared.signalling = 0;
}

void host_clock_catch_up(HostClock *clock)
{
    shared.inside++;
    clock->now = moment_later(clock->now, latest());
    host_clock_leave(clock);
}

uint64_t host_code_ns(uint64_t real_ns)
{
    return real_ns < SHORTEST_MEASURED_NS ? 0 : real_ns;
}

void host_signal_begin(void)
{
    shared.signalling++;
}

void host_signal_end(void)
{
    shared.signalled_at = clock_now_ns();
    shared.signalling--;
}
