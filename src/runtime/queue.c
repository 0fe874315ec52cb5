#include "runtime/queue.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/settings.h"
#include "runtime/calls.h"
#include "runtime/costs.h"
#include "runtime/managed.h"
#include "runtime/stream.h"
#include "runtime/supervisor.h"

enum {
    MS = 1000000,
    QUICK_TICK_NS = 2 * MS,
    SLOW_TICK_NS = 25 * MS,
    LIVELY_NS = 50 * MS,   /* the watcher ticks quickly for this long after a submission */
    PATIENCE_NS = 50 * MS, /* for each piece of work that is running, before another starts beside them */
    QUEUE_DEPTH = 4096,
};

struct Work {
    Task task;
    Job job;
    Work *next;        /* in its stream */
    VEC(Work *) after; /* references to work that it follows, besides its stream's */
    enum { WORK_QUEUED, WORK_RUNNING, WORK_DONE } state;
    unsigned references;
    bool awaited, may_signal, is_node;
    uint64_t overlooked_at; /* when the watcher first saw it ready, on the real clock */
    Clock clock;            /* the checker's: the work that it follows, and itself */
    Moment moment;          /* its earliest start, and once it is done its end */
};

static struct {
    VEC(Stream *) busy; /* the streams with unfinished work */
    VEC(Work *) handed; /* claimed for runners that have yet to wake */
    uint64_t submissions, ended, visits;
    size_t running, signalling; /* the second are among the first */
    size_t waiters, held_back, idle_runners;
    bool watcher_started, watcher_parked;
    bool outrun; /* queue_run_ahead has given up on what is queued */
    pthread_cond_t work_ended, work_handed, watcher_needed;
} queue = {.work_ended = PTHREAD_COND_INITIALIZER,
           .work_handed = PTHREAD_COND_INITIALIZER,
           .watcher_needed = PTHREAD_COND_INITIALIZER};

Work *work_retain(Work *work)
{
    work->references++;
    return work;
}

void work_release(Work *work)
{
    if (!work || --work->references)
        return;
    VEC_FREE(work->clock.streams);
    free(work);
}

bool work_done(const Work *work)
{
    return !work || work->state == WORK_DONE;
}

Moment work_end(const Work *work)
{
    return work->moment;
}

/* For the first work of a stream. */
static bool is_ready(const Work *work)
{
    VEC_EACH (before, work->after)
        if (!work_done(*before))
            return false;
    return work->state == WORK_QUEUED;
}

static Work *older(Work *a, Work *b)
{
    return a && (!b || a->job.sequence < b->job.sequence) ? a : b;
}

static Work *oldest_ready(void)
{
    Work *oldest = NULL;
    VEC_EACH (stream, queue.busy)
        if (is_ready((*stream)->chain.first))
            oldest = older(oldest, (*stream)->chain.first);
    return oldest;
}

/* The oldest ready work that the stream's next step needs. Other work may be waiting for the caller itself. */
static Work *oldest_needed(Stream *stream)
{
    Work *first = stream->chain.first, *oldest = NULL;
    if (stream->chain.visit == queue.visits)
        return NULL;
    stream->chain.visit = queue.visits;
    if (is_ready(first))
        return first;
    VEC_EACH (before, first->after)
        if (!work_done(*before))
            oldest = older(oldest, oldest_needed((*before)->job.stream));
    return oldest;
}

/* Whether more may start: all that runs could be waiting for it. */
static bool has_room(void)
{
    return queue.running == queue.signalling || supervisor_sees_polling();
}

static void claim(Work *work)
{
    work->state = WORK_RUNNING;
    queue.running++;
    queue.signalling += work->may_signal;
}

static void complete(Work *work)
{
    Stream *stream = work->job.stream;
    Context *context = stream->context;
    work->state = WORK_DONE;
    queue.running--;
    queue.ended++;
    queue.signalling -= work->may_signal;
    task_free(&work->task);
    stream->chain.end = moment_later(stream->chain.end, work->moment);
    context->end = moment_later(context->end, work->moment);
    if (stream_is_blocking(stream))
        context->blocking_end = moment_later(context->blocking_end, work->moment);
    stream->chain.unfinished--;
    stream->chain.first = work->next;
    if (!work->next)
        VEC_DROP(queue.busy, stream);
    if (work->awaited || queue.held_back)
        pthread_cond_broadcast(&queue.work_ended);
    work_release(work);
    stream_release(stream);
}

static void run_claimed(Work *work)
{
    VEC_EACH (before, work->after) {
        work->moment = moment_later(work->moment, (*before)->moment);
        work_release(*before);
    }
    VEC_FREE(work->after);
    if (!work->is_node)
        work->moment = moment_later(work->moment, work->job.stream->chain.end);
    if (work->task.kind == TASK_HOST_CALL)
        pending_retire(&work->clock);
    if (work->may_signal)
        host_signal_begin();
    work->moment = task_run(&work->task, &work->job, work->moment);
    if (work->may_signal)
        host_signal_end();
    if (work->task.kind == TASK_WATCH) /* any work may have set the value */
        pending_retire_up_to(NULL, UINT64_MAX);
    complete(work);
}

/* Our threads leave the program's signals to the program's threads. */
static void start_thread(void *(*main)(void *))
{
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    const int failure = pthread_create(&thread, NULL, main, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) {
        runtime_refuse("the cpu engine cannot start a thread: %s. Raise the limit on processes or memory.",
                       strerror(failure));
        _exit(EXIT_OWN_FAILURE);
    }
    pthread_detach(thread);
}

static _Noreturn void *runner_main(void *unused)
{
    (void)unused;
    runtime_lock();
    for (;;) {
        while (!queue.handed.count)
            pthread_cond_wait(&queue.work_handed, &runtime.lock);
        queue.idle_runners--;
        run_claimed(queue.handed.items[--queue.handed.count]);
        for (Work *work; has_room() && (work = oldest_ready());) {
            claim(work);
            run_claimed(work);
        }
        queue.idle_runners++;
    }
}

static void hand_to_runner(Work *work)
{
    claim(work);
    VEC_PUSH(queue.handed, work);
    if (queue.handed.count > queue.idle_runners) {
        queue.idle_runners++;
        start_thread(runner_main);
    }
    pthread_cond_signal(&queue.work_handed);
}

/* Returns whether ready work is left. */
static bool start_overlooked_work(uint64_t now)
{
    Work *work = oldest_ready();
    if (!work || !has_room())
        return work;
    if (!work->overlooked_at)
        work->overlooked_at = now;
    else if (now - work->overlooked_at >= queue.running * PATIENCE_NS)
        hand_to_runner(work);
    return true;
}

static _Noreturn void *watcher_main(void *unused)
{
    (void)unused;
    uint64_t submissions = 0, lively_until = 0;
    runtime_lock();
    for (;;) {
        const uint64_t now = clock_now_ns();
        if (submissions != queue.submissions)
            lively_until = now + LIVELY_NS;
        submissions = queue.submissions;
        const bool work_left = start_overlooked_work(now);
        supervisor_tick(now, queue.waiters && queue.running == 1 && !work_left);
        if (now >= lively_until && !queue.busy.count) {
            queue.watcher_parked = true;
            pthread_cond_wait(&queue.watcher_needed, &runtime.lock);
            continue;
        }
        const bool quick = now < lively_until || (work_left && !queue.running);
        runtime_unlock();
        nanosleep(&(struct timespec){.tv_nsec = quick ? QUICK_TICK_NS : SLOW_TICK_NS}, NULL);
        runtime_lock();
    }
}

static void alert_watcher(void)
{
    if (!queue.watcher_started)
        start_thread(watcher_main);
    else if (queue.watcher_parked)
        pthread_cond_signal(&queue.watcher_needed);
    queue.watcher_started = true;
    queue.watcher_parked = false;
}

static void order_after(Work *work, Work *before)
{
    if (before)
        clock_join(&work->clock, &before->clock);
    if (!work_done(before))
        VEC_PUSH(work->after, work_retain(before));
    else if (before)
        work->moment = moment_later(work->moment, before->moment);
}

/* The legacy stream and the blocking streams of its context wait for one another. */
static void order_with_legacy_stream(Work *work, const Stream *stream)
{
    const Context *context = stream->context;
    if (stream != context->legacy) {
        if (stream_is_blocking(stream))
            order_after(work, context->legacy->chain.last);
        return;
    }
    work->moment = moment_later(work->moment, context->blocking_end);
    clock_join(&work->clock, &context->blocking_clock);
    VEC_EACH (other, queue.busy)
        if (*other != stream && (*other)->context == context && stream_is_blocking(*other))
            order_after(work, (*other)->chain.last);
}

static Work *work_create(Stream *stream, const Task *task)
{
    Work *work = alloc_zeroed(1, sizeof *work);
    *work = (Work){.task = *task,
                   .job = {stream_retain(stream), call_origin(), ++queue.submissions, NULL},
                   .references = 2, /* the queue's, and chain->last */
                   .may_signal = task_may_signal(task),
                   .moment = caller.clock.now};
    return work;
}

static void wind_clock(Work *work, const Stream *stream)
{
    if (stream->chain.last)
        clock_join(&work->clock, &stream->chain.last->clock);
    clock_add(&work->clock, (Follows){stream->context, stream->id, work->job.sequence});
    if (stream_is_blocking(stream))
        clock_join(&stream->context->blocking_clock, &work->clock);
    work->job.clock = &work->clock;
}

/* All work of all streams passes here. */
static Work *enqueue(Work *work)
{
    Stream *stream = work->job.stream;
    Chain *chain = &stream->chain;
    if (checking())
        wind_clock(work, stream);
    if (chain->unfinished++) {
        chain->last->next = work;
    } else {
        chain->first = work;
        VEC_PUSH(queue.busy, stream);
    }
    work_release(chain->last);
    chain->last = work;

    const bool instant = work->task.kind == TASK_MARK || work->task.kind == TASK_HOLD;
    if (instant && chain->first == work && is_ready(work)) {
        claim(work);
        run_claimed(work);
    } else {
        alert_watcher();
    }
    return work;
}

Work *queue_submit(Stream *stream, const Task *task, Work *after)
{
    Work *work = work_create(stream, task);
    order_after(work, after);
    order_with_legacy_stream(work, stream);
    return enqueue(work);
}

Work *queue_submit_node(Stream *stream, const Task *task, Work *const *before, size_t count)
{
    Work *work = work_create(stream, task);
    work->is_node = true;
    for (size_t i = 0; i < count; i++)
        order_after(work, before[i]);
    return enqueue(work);
}

/* The oldest ready work that is needed, or else that is older than the target and sure to end. */
static Work *next_towards(const Work *target)
{
    queue.visits++;
    Work *next = oldest_needed(target->job.stream);
    VEC_EACH (stream, queue.busy) {
        Work *first = (*stream)->chain.first;
        if (!first->may_signal && first->job.sequence < target->job.sequence && is_ready(first))
            next = older(next, first);
    }
    return next;
}

/* The caller holds a reference. */
static void run_until_done(Work *target)
{
    target->awaited = true;
    queue.waiters++;
    while (!work_done(target)) {
        Work *work = next_towards(target);
        if (!work || !has_room()) {
            const bool held_back = work; /* then the end of any work is its cue */
            queue.held_back += held_back;
            pthread_cond_wait(&queue.work_ended, &runtime.lock);
            queue.held_back -= held_back;
        } else if (work->task.kind == TASK_HOST_CALL) {
            hand_to_runner(work); /* CUDA never runs one on the program's threads */
        } else {
            claim(work);
            work->awaited = true; /* no runner goes on from here, so other waiters must look again */
            run_claimed(work);
        }
    }
    queue.waiters--;
}

/* Every synchronisation of the host ends here. */
static void synchronize_host(Moment end)
{
    caller.clock.now = moment_later(caller.clock.now, moment_after(end, cost_of_waking()));
    managed_expose();
    runtime_flush_output();
}

void queue_wait(Work *work)
{
    if (!work)
        return;
    run_until_done(work_retain(work));
    pending_retire(&work->clock);
    synchronize_host(work->moment);
    work_release(work);
}

bool queue_poll(Work *work)
{
    if (work_done(work)) {
        queue_wait(work);
        return true;
    }
    Work *ready = queue.running ? NULL : oldest_ready();
    if (ready)
        hand_to_runner(ready);
    return false;
}

void queue_catch_up(Work *work)
{
    run_until_done(work_retain(work));
    work_release(work);
}

/* False if what is running seems to be waiting for the host. */
static bool await_progress(void)
{
    static uint64_t kernel_patience_ns = 100 * (uint64_t)PATIENCE_NS;
    const Work *running = NULL;
    VEC_EACH (stream, queue.busy)
        running = (*stream)->chain.first->state == WORK_RUNNING ? (*stream)->chain.first : running;
    if (!running || running->task.kind == TASK_WATCH)
        return false;
    const bool signals = running->may_signal, is_host_call = running->task.kind == TASK_HOST_CALL;
    const uint64_t ended = queue.ended, deadline = clock_now_ns() + (is_host_call ? PATIENCE_NS : kernel_patience_ns);
    queue.held_back++;
    while (queue.ended == ended && !exec_is_waiting() && (!signals || clock_now_ns() < deadline)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += QUICK_TICK_NS;
        until = (struct timespec){until.tv_sec + until.tv_nsec / (1000 * MS), until.tv_nsec % (1000 * MS)};
        pthread_cond_timedwait(&queue.work_ended, &runtime.lock, &until);
    }
    queue.held_back--;
    if (queue.ended == ended && !is_host_call && !exec_is_waiting())
        kernel_patience_ns = PATIENCE_NS;
    return queue.ended != ended;
}

void queue_run_ahead(void)
{
    const uint64_t submissions = queue.submissions;
    while (queue.busy.count && !queue.outrun && !caller.in_callback && queue.submissions == submissions) {
        Work *work = queue.running ? NULL : oldest_ready();
        if (!work) {
            queue.outrun = !await_progress();
        } else if (work->may_signal) {
            hand_to_runner(work);
        } else {
            claim(work);
            work->awaited = true;
            queue.waiters++;
            run_claimed(work);
            queue.waiters--;
        }
    }
    if (!queue.busy.count) {
        queue.outrun = false;
        pending_idle(queue.submissions);
    }
}

void queue_throttle(const Stream *stream)
{
    if (stream->chain.unfinished < QUEUE_DEPTH)
        return;
    Work *work = stream->chain.first;
    for (int i = 0; i < QUEUE_DEPTH / 16; i++)
        work = work->next;
    queue_catch_up(work);
}

/* Of the work up to a sequence number: the oldest to run it, or the newest to sleep through a runner's turn. */
static Work *next_to_finish(const Context *context, uint64_t sequence)
{
    Work *oldest = NULL;
    VEC_EACH (stream, queue.busy)
        if ((!context || (*stream)->context == context) && (*stream)->chain.first->job.sequence <= sequence)
            oldest = older(oldest, (*stream)->chain.first);
    if (oldest && oldest->state == WORK_RUNNING && oldest->job.stream->chain.last->job.sequence <= sequence)
        return oldest->job.stream->chain.last;
    return oldest;
}

void queue_finish(const Context *context)
{
    const uint64_t sequence = queue.submissions;
    for (Work *work; (work = next_to_finish(context, sequence));)
        queue_catch_up(work);
    pending_retire_up_to(context, sequence);
    VEC_EACH (each, runtime.contexts)
        if (!context || *each == context)
            synchronize_host((*each)->end);
}

bool queue_finish_all(void)
{
    if (runtime.forked || caller.in_callback)
        return false;
    if (checking() && (!caller.call.entry || string_starts_with(caller.call.entry->name, "__cuda")))
        pending_abandon();
    queue_finish(NULL);
    return true;
}
