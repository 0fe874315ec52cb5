#include "exec/run/block.h"

#include "exec/check/check.h"
#include "exec/run/barrier.h"
#include "exec/run/fault.h"
#include "exec/run/frames.h"
#include "exec/run/paths.h"
#include "exec/run/worker.h"

enum {
    BUSY_ROUNDS = 256,
    SHARED_UNIT = 128, /* the device allocates at least this finely, and checks no closer */
};

static Gang *gang_create(Block *block, Worker *worker, uint32_t position)
{
    Gang *gang = alloc_aligned(sizeof *gang);
    gang->worker = worker;
    gang->block = block;
    gang->width = worker->program->gang_warps;
    gang->first_warp = position * gang->width;
    frame_init(&gang->kernel_frame, worker_routine(worker, worker->program->kernel->function));
    return gang;
}

/* An invariant op fills its rows whole, and a uniform result has only the first. */
static void run_invariants(Gang *gang, const Op *ops, uint32_t count)
{
    if (!count)
        return;
    memset(&gang->lanes, 0xff, sizeof gang->lanes);
    gang->warp_begin = 0;
    gang->whole = false;
    for (const Op *op = ops; op < ops + count; op++) {
        gang->warp_end = op->uniform ? 1 : gang->width;
        gang->warps = (1u << gang->warp_end) - 1;
        op->run(gang, op);
    }
}

static void number_threads(Gang *gang, const Launch *launch)
{
    const Dim3 size = launch->request.block;
    gang->indexed_for = size;
    for (uint32_t i = 0; i < gang->width * WARP_LANES; i++) {
        const uint32_t thread = gang->first_warp * WARP_LANES + i;
        gang->thread_index[0][i] = (uint16_t)(thread % size.x);
        gang->thread_index[1][i] = (uint16_t)(thread / size.x % size.y);
        gang->thread_index[2][i] = (uint16_t)(thread / size.x / size.y);
    }
    for (uint32_t warp = 0; warp < GANG_WARPS; warp++) {
        const uint32_t before = (gang->first_warp + warp) * WARP_LANES;
        const uint32_t left = warp < gang->width && launch->block_threads > before ? launch->block_threads - before : 0;
        gang->threads.warp[warp] = left >= WARP_LANES ? ALL_LANES : (1u << left) - 1;
    }
}

static void gang_begin(Gang *gang, Launch *launch)
{
    const Routine *routine = gang->kernel_frame.state->routine;
    gang_use_frame(gang, &gang->kernel_frame);
    if (!frame_begin(gang, LOCAL_START)) {
        launch_stop(launch, EXEC_STACK_OVERFLOW, "the kernel needs more local memory than a thread can have");
        return;
    }
    if (gang->prepared_for != launch->serial) {
        gang->prepared_for = launch->serial;
        gang->watch = gang->worker->watch;
        if (memcmp(&gang->indexed_for, &launch->request.block, sizeof(Dim3)) != 0)
            number_threads(gang, launch);
        run_invariants(gang, routine->launch_ops, routine->launch_op_count);
    }
    run_invariants(gang, routine->block_ops, routine->block_op_count);
    if (launch->check)
        check_frame_begin(gang, &gang->threads);
    gang->live = gang->threads;
    gang->issued = 0;
    gang->fuel = FUEL;
    gang->clock_reads = 0;
    gang->slept_ns = 0;
    gang->poll = (PollWatch){0};
    gang->known_waits.count = 0;
    gang_ready(gang, &gang->kernel_frame, routine->entry, &gang->threads);
}

/* Shared memory starts as zero, so that a kernel that reads it unwritten still counts the same on every run. */
static void reset_shared(Block *block, const Launch *launch)
{
    block->shared_bytes = SHARED_START + ROUND_UP(launch->shared_bytes, SHARED_UNIT);
    if (block->shared_bytes > block->shared_capacity) {
        free(block->shared);
        block->shared = alloc_aligned(block->shared_bytes);
        block->shared_capacity = block->shared_bytes;
    } else if (launch->shared_bytes) {
        memset(block->shared + SHARED_START, 0, block->shared_bytes - SHARED_START);
    }
}

void block_begin(Block *block, Worker *worker, uint64_t number)
{
    Launch *launch = worker->launch;
    const Dim3 grid = launch->request.grid;
    const uint64_t row = number < grid.x ? 0 : number / grid.x;
    block->number = number;
    block->index.x = (uint32_t)(number - row * grid.x);
    block->index.z = row < grid.y ? 0 : (uint32_t)(row / grid.y);
    block->index.y = (uint32_t)(row - (uint64_t)block->index.z * grid.y);
    block->gang_count = launch->block_gangs;
    if (launch->watched)
        block->seat = block_seat(&launch->cached, number);
    memset(block->arrivals, 0, sizeof block->arrivals);
    if (launch->check)
        check_block_begin(block, launch);
    else
        reset_shared(block, launch);
    for (uint32_t i = 0; i < block->gang_count; i++) {
        if (!block->gangs[i])
            block->gangs[i] = gang_create(block, worker, i);
        gang_begin(block->gangs[i], launch);
    }
}

static bool resume_polling(Block *block)
{
    bool any = false;
    for (uint32_t i = 0; i < block->gang_count; i++)
        any |= gang_resume_polling(block->gangs[i]);
    return any;
}

/* Runs until only polling is left. Returns whether any lanes are parked. */
static bool run_round(Block *block, const Launch *launch)
{
    bool parked;
    do {
        parked = false;
        for (uint32_t i = 0; i < block->gang_count; i++) {
            Gang *gang = block->gangs[i];
            if (launch_stopped(launch))
                return false;
            gang_run(gang);
            parked |= gang->parked.count != 0;
        }
    } while (parked && !launch_stopped(launch) && barriers_settle(block));
    return parked && !launch_stopped(launch);
}

static bool is_polling(const Block *block)
{
    for (uint32_t i = 0; i < block->gang_count; i++)
        VEC_EACH (path, block->gangs[i]->parked)
            if (path->wait == WAIT_POLL)
                return true;
    return false;
}

BlockOutcome block_run(Block *block, Launch *launch)
{
    for (uint32_t round = 0; round < BUSY_ROUNDS; round++) {
        block->moved = !(block->waiting && resume_polling(block));
        block->waiting = run_round(block, launch);
        if (!block->waiting)
            return BLOCK_FINISHED;
        if (!is_polling(block)) {
            block_fault(launch, block, EXEC_DEADLOCK, "the kernel cannot go on");
            return BLOCK_FINISHED;
        }
        if (!block->moved)
            return BLOCK_STUCK;
        if (block->impatient)
            break;
    }
    block->impatient = false;
    return BLOCK_BUSY;
}

void block_abandon(Block *block)
{
    block->waiting = false;
    for (uint32_t i = 0; i < block->gang_count; i++)
        block->gangs[i]->ready.count = block->gangs[i]->parked.count = 0;
}

size_t block_bytes(const Block *block)
{
    size_t bytes = block->shared_capacity;
    for (uint32_t i = 0; i < MAX_BLOCK_WARPS && block->gangs[i]; i++) {
        const Gang *gang = block->gangs[i];
        bytes +=
            gang->kernel_frame.state->routine->register_bytes + (size_t)gang->local_bytes * gang->width * WARP_LANES;
    }
    return bytes;
}

void block_free(Block *block)
{
    if (block->check)
        check_block_free(block);
    for (uint32_t i = 0; i < MAX_BLOCK_WARPS && block->gangs[i]; i++) {
        Gang *gang = block->gangs[i];
        VEC_FREE(gang->ready);
        VEC_FREE(gang->parked);
        VEC_FREE(gang->known_waits);
        free(gang->kernel_frame.registers);
        free(gang->local);
        free(gang);
    }
    text_free(&block->output);
    free(block->shared);
    free(block);
}
