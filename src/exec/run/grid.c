#include "exec/run/grid.h"

#include <sched.h>

#include "base/clock.h"
#include "exec/run/block.h"
#include "exec/run/fault.h"

enum {
    CLAIM_WEIGHT = 1 << 14, /* warp instructions in a claim: enough to hide the shared counter's cost */
    RETRIES_BEFORE_ADMITTING = 200,
    RETRIES_BEFORE_SLEEPING = 2000,
    SLEEP_NS = 200000,
    DEADLOCK_SECONDS = 10,
    CHECKED_DEADLOCK_SECONDS = 2,
};

/* Workers of any launch that are not merely waiting: while there is one, it may yet end the others' waits. */
static atomic_int moving_workers, waiting_workers;

bool exec_is_waiting(void)
{
    return waiting_workers > 0 && moving_workers == 0;
}

/* A kernel that polls takes one block at a time, so that none waits for an earlier one that has not begun. */
static uint64_t claim_size(const Worker *worker)
{
    const Launch *launch = worker->launch;
    if (!worker->blocks_run || program_routine(worker->program, launch->kernel->function)->polls)
        return 1;
    const uint64_t left = launch->block_count - MIN_OF(worker->end_block, launch->block_count);
    const uint64_t by_weight = CLAIM_WEIGHT * worker->blocks_run / (worker->weight_run + 1);
    return MAX_OF(MIN_OF(by_weight, left / (2 * launch->worker_limit)), 1u);
}

static bool claim_block(Worker *worker, uint64_t *number)
{
    Launch *launch = worker->launch;
    if (worker->next_block == worker->end_block) {
        if (launch->request.progress)
            launch->request.progress->blocks_done += worker->blocks_run - worker->blocks_reported;
        worker->blocks_reported = worker->blocks_run;
        const uint64_t size = claim_size(worker), first = atomic_fetch_add(&launch->next_block, size);
        worker->next_block = MIN_OF(first, launch->block_count);
        worker->end_block = MIN_OF(first + size, launch->block_count);
    }
    *number = worker->next_block;
    worker->next_block += *number < worker->end_block;
    return *number < worker->end_block;
}

static void retire(Worker *worker, Block *block)
{
    if (launch_stopped(worker->launch))
        block_abandon(block);
    else
        worker->blocks_run++;
    uint64_t length = 0;
    for (uint32_t i = 0; i < block->gang_count; i++) {
        worker->weight_run += (block->gangs[i]->issued + 1) * worker->program->gang_warps;
        length = MAX_OF(length, block->gangs[i]->issued);
    }
    worker->block_lengths += length;
    worker->longest_block = MAX_OF(worker->longest_block, length);
    if (block->output.length) {
        VEC_PUSH(worker->printed, (Printed){block->number, block->output.bytes});
        block->output = (Text){0};
    }
    if (worker->spare_block)
        block_free(block);
    else
        worker->spare_block = block;
}

/* False if no block was left to start. */
static bool start_block(Worker *worker)
{
    Launch *launch = worker->launch;
    uint64_t number;
    if (!claim_block(worker, &number))
        return false;
    Block *block = worker->spare_block ? worker->spare_block : alloc_zeroed(1, sizeof *block);
    worker->spare_block = NULL;
    block_begin(block, worker, number);
    if (block_run(block, launch) == BLOCK_FINISHED) {
        retire(worker, block);
    } else {
        VEC_PUSH(worker->waiting, block);
        launch->resident++;
    }
    return true;
}

/* Gives each waiting block a turn, and returns the best of their outcomes. */
static BlockOutcome retry_waiting(Worker *worker)
{
    BlockOutcome best = BLOCK_STUCK;
    size_t kept = 0;
    VEC_EACH (block, worker->waiting) {
        const BlockOutcome outcome = block_run(*block, worker->launch);
        best = MIN_OF(best, outcome);
        if (outcome != BLOCK_FINISHED) {
            worker->waiting.items[kept++] = *block;
            continue;
        }
        retire(worker, *block);
        worker->launch->resident--;
    }
    worker->waiting.count = kept;
    return best;
}

/* Starts more blocks beside the waiting ones, as far as the device would hold them. */
static bool admit(Worker *worker, size_t count)
{
    const Launch *launch = worker->launch;
    size_t admitted = 0;
    while (admitted < count && !launch_stopped(launch) &&
           (launch->request.cooperative || launch->resident < launch->resident_limit) && start_block(worker))
        admitted++;
    return admitted != 0;
}

/* Sleeps between retries while every waiting block is stuck. Only the host can still end such a wait, so it
 * counts as a deadlock once the host has itself been waiting for long. */
static void wait_for_others(Worker *worker)
{
    Launch *launch = worker->launch;
    const ExecProgress *progress = launch->request.progress;
    moving_workers--;
    waiting_workers++;
    for (uint64_t since = clock_now_ns(); !launch_stopped(launch) && retry_waiting(worker) == BLOCK_STUCK;) {
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        if (launch_interrupted(launch) ||
            (launch->resident < launch->resident_limit && launch->next_block < launch->block_count))
            break;
        if (moving_workers > 0 || !progress || !progress->awaited)
            since = clock_now_ns();
        else if (clock_now_ns() - since >
                 (launch->check ? CHECKED_DEADLOCK_SECONDS : DEADLOCK_SECONDS) * UINT64_C(1000000000))
            block_fault(launch, worker->waiting.items[0], EXEC_DEADLOCK,
                        "the kernel waits for a value that nothing is left to write");
    }
    waiting_workers--;
    moving_workers++;
}

static void serve_waiting(Worker *worker)
{
    Launch *launch = worker->launch;
    const uint32_t patience = launch->request.cooperative || launch->worker_limit == 1 ? 0 : RETRIES_BEFORE_ADMITTING;
    if (launch->request.progress)
        launch->request.progress->polling = true;
    for (uint32_t retries = 0; worker->waiting.count && !launch_stopped(launch);) {
        if (launch_interrupted(launch))
            block_fault(launch, worker->waiting.items[0], EXEC_INTERRUPTED, "interrupted");
        const BlockOutcome outcome = retry_waiting(worker);
        if (outcome == BLOCK_BUSY)
            admit(worker, 1);
        if (outcome != BLOCK_STUCK)
            retries = 0;
        else if (retries++ >= patience && admit(worker, worker->waiting.count))
            continue;
        else if (retries > RETRIES_BEFORE_SLEEPING)
            wait_for_others(worker);
        else
            sched_yield();
    }
}

void grid_run(Worker *worker)
{
    Launch *launch = worker->launch;
    moving_workers++;
    while (!launch_stopped(launch) && start_block(worker)) {
        if (worker->waiting.count)
            serve_waiting(worker);
        if (launch_interrupted(launch))
            launch_stop(launch, EXEC_INTERRUPTED, "interrupted");
    }
    moving_workers--;
    VEC_EACH (block, worker->waiting)
        retire(worker, *block);
    worker->waiting.count = 0;
}
