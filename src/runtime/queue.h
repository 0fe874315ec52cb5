/* Runs the streams' work in an order that keeps their dependencies.
 *
 * Submitting wakes no thread. A caller that then waits runs the work it waits for itself, so a launch and its
 * synchronisation cost no context switch, and the caller's core is one of the executor's. Work that nobody waits for
 * is noticed within a few milliseconds by a watcher thread, which hands it to a runner thread. Runners take work
 * in order of submission. If ready work stays behind something long that may be waiting for it, it gets a runner
 * of its own.
 *
 * Work that cannot signal always runs alone and in order of submission, whoever waits for what. It books the GPU's
 * engines in that order too, and so modelled times do not depend on how the host's threads were scheduled. */
#pragma once

#include "runtime/task.h"

typedef struct Work Work;

/* A stream's part of the queue. */
typedef struct Chain {
    Work *first; /* the oldest unfinished work */
    Work *last;  /* a reference to the newest, finished or not */
    size_t unfinished;
    Moment end; /* of all its finished work */
    uint64_t visit;
} Chain;

/* Takes the task over. It runs after the stream's earlier work, after `after` (which may be NULL), and as the rules
 * of the legacy stream demand. The result is valid until the stream's next work, unless retained. */
Work *queue_submit(Stream *stream, const Task *task, Work *after);
/* The same for a graph's node. It still runs in the stream's order, but on the modelled clock it follows only
 * `before`, which is earlier work of the stream, and so may overlap the rest. */
Work *queue_submit_node(Stream *stream, const Task *task, Work *const *before, size_t count);
/* Holds back a host that has run too far ahead of this work. Nothing else comes of it. */
void queue_catch_up(Work *work);
/* Waits while the stream's queue is as long as CUDA lets it grow. */
void queue_throttle(const Stream *stream);

/* For the checker: runs all queued work now, short of what waits for the host. That does not synchronise the host. */
void queue_run_ahead(void);

Work *work_retain(Work *work);
/* Both accept NULL. */
void work_release(Work *work);
bool work_done(const Work *work);
/* On the modelled clock, once it is done. */
Moment work_end(const Work *work);

/* These three synchronise the host: its modelled clock catches up, and kernels' output is shown.
 * A poll does not wait, and synchronises only if the work is done. `work` may be NULL. */
void queue_wait(Work *work);
bool queue_poll(Work *work);
/* Waits for all that was submitted so far to a context, or to any if it is NULL. */
void queue_finish(const Context *context);
/* For the end of a module or the process. Does not wait where that could never end: in a callback or forked child. */
bool queue_finish_all(void);
