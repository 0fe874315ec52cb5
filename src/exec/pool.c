#include "exec/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "record/settings.h"

enum {
    MAX_THREADS = 1024,
    SPIN_NS = 200000, /* a thread looks for work this long before it sleeps, as waking one takes tens of µs */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t offered, left;
    PoolJob *jobs;
    uint32_t size, started;
    atomic_uint offers;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .offered = PTHREAD_COND_INITIALIZER, .left = PTHREAD_COND_INITIALIZER};

static void forget_threads(void)
{
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.offered, NULL);
    pthread_cond_init(&pool.left, NULL);
    pool.jobs = NULL;
    pool.started = 0;
}

static void choose_size(void)
{
    const char *setting = getenv(ENV_THREADS);
    long size = setting ? strtol(setting, NULL, 10) : 0;
    cpu_set_t allowed;
    if (size < 1)
        size = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    pool.size = (uint32_t)MIN_OF(size, MAX_THREADS);
    pthread_atfork(NULL, NULL, forget_threads);
}

uint32_t pool_size(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_size);
    return pool.size;
}

/* Watches a counter for a while. Returns whether it has come to differ from `value`, or with `until`, to equal it. */
static bool spin_on(const atomic_uint *counter, unsigned value, bool until)
{
    for (const uint64_t start = clock_now_ns(); (*counter == value) != until;) {
        if (clock_now_ns() - start > SPIN_NS)
            return false;
        sched_yield();
    }
    return true;
}

static void *serve(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        PoolJob *job = pool.jobs;
        while (job && !job->seats)
            job = job->next;
        const unsigned offers = pool.offers;
        if (job) {
            job->seats--;
            job->running++;
        }
        pthread_mutex_unlock(&pool.lock);
        if (job)
            job->run(job->argument);
        else
            spin_on(&pool.offers, offers, false);
        pthread_mutex_lock(&pool.lock);
        if (job) {
            job->seats = 0; /* it has run out of work */
            if (--job->running == 0)
                pthread_cond_broadcast(&pool.left);
        } else if (pool.offers == offers) {
            pthread_cond_wait(&pool.offered, &pool.lock);
        }
    }
    return NULL;
}

/* The program's signals go to its own threads. If no thread can be had, the callers do the work. */
static void start_threads(uint32_t wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.started < wanted && pthread_create(&thread, NULL, serve, NULL) == 0; pool.started++) {
        pthread_setname_np(thread, "lanewise");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pool_offer(PoolJob *job)
{
    const uint32_t seats = job->seats;
    pthread_mutex_lock(&pool.lock);
    if (pool.started < seats)
        start_threads(seats);
    job->next = pool.jobs;
    pool.jobs = job;
    pool.offers++;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.offered);
}

void pool_finish(PoolJob *job)
{
    pthread_mutex_lock(&pool.lock);
    PoolJob **link = &pool.jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    pthread_mutex_unlock(&pool.lock);
    spin_on(&job->running, 0, true);
    /* Even after the spin: in a program that is built with ThreadSanitizer, only a lock shows that the work is over. */
    pthread_mutex_lock(&pool.lock);
    while (job->running)
        pthread_cond_wait(&pool.left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
