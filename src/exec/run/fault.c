#include "exec/run/fault.h"

#include "exec/check/check.h"
#include "exec/run/worker.h"

enum { LISTED_WAITS = 6 };

void launch_stop(Launch *launch, ExecStatus status, const char *message)
{
    pthread_mutex_lock(&launch->lock);
    if (!atomic_exchange(&launch->stopped, true)) {
        launch->result->status = status;
        error_set(&launch->result->error, "%s", message);
    }
    pthread_mutex_unlock(&launch->lock);
}

Dim3 gang_thread_index(const Gang *gang, uint32_t warp, uint32_t lane)
{
    const uint32_t thread = warp * WARP_LANES + lane;
    return (Dim3){gang->thread_index[0][thread], gang->thread_index[1][thread], gang->thread_index[2][thread]};
}

const Op *gang_fault(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, ExecStatus status, const char *format, ...)
{
    Launch *launch = gang->worker->launch;
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    if (launch->check && !launch_stopped(launch))
        check_fault(gang, op, warp, lane, status, message.bytes);
    if (op->insn) {
        text_add(&message, ", at ");
        module_describe_line(launch->kernel->module, op->insn, &message);
    }
    if (status != EXEC_UNSUPPORTED && status != EXEC_INTERRUPTED) {
        const Dim3 thread = gang_thread_index(gang, warp, lane), block = gang->block->index;
        text_printf(&message, ", in thread (%u,%u,%u) of block (%u,%u,%u)", thread.x, thread.y, thread.z, block.x,
                    block.y, block.z);
    }
    launch_stop(launch, status, message.bytes);
    text_free(&message);
    return NULL;
}

typedef struct Waiters {
    const PtxInsn *insn;
    Wait wait;
    uint32_t threads;
} Waiters;

static size_t gather_waiters(const Block *block, Waiters waiters[LISTED_WAITS])
{
    size_t count = 0;
    for (uint32_t i = 0; i < block->gang_count; i++)
        VEC_EACH (path, block->gangs[i]->parked) {
            size_t at = 0;
            while (at < count && waiters[at].insn != path->op->insn)
                at++;
            if (at == LISTED_WAITS)
                continue;
            if (at == count)
                waiters[count++] = (Waiters){path->op->insn, path->wait, 0};
            for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
                waiters[at].threads += lane_count(path->lanes.warp[warp]);
        }
    return count;
}

void block_fault(Launch *launch, const Block *block, ExecStatus status, const char *cause)
{
    static const char *const places[] = {
        [WAIT_BARRIER] = "at the barrier",
        [WAIT_LANES] = "for other lanes of the warp",
        [WAIT_POLL] = "in the loop",
    };
    Waiters waiters[LISTED_WAITS];
    const size_t count = gather_waiters(block, waiters);
    Text message = {0};
    if (launch->check && status == EXEC_DEADLOCK)
        check_deadlock(block, cause);
    text_printf(&message, "%s: in block (%u,%u,%u)", cause, block->index.x, block->index.y, block->index.z);
    for (size_t i = 0; i < count; i++) {
        text_printf(&message, "%s %u %s %s at ", i ? ";" : ",", waiters[i].threads,
                    waiters[i].threads == 1 ? "thread waits" : "threads wait", places[waiters[i].wait]);
        module_describe_line(launch->kernel->module, waiters[i].insn, &message);
    }
    launch_stop(launch, status, message.bytes);
    text_free(&message);
}

bool launch_goes_on(Gang *gang, const Op *op)
{
    const Launch *launch = gang->worker->launch;
    if (launch_interrupted(launch))
        gang_fault(gang, op, 0, 0, EXEC_INTERRUPTED, "interrupted");
    return !launch_stopped(launch);
}

const Op *op_fault(Gang *gang, const Op *op)
{
    const uint32_t warp = first_lane(gang->warps);
    return gang_fault(gang, op, warp, first_lane(gang->lanes.warp[warp]), (ExecStatus)op->immediate, "%s",
                      (const char *)op->detail);
}
