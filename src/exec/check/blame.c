#include "exec/check/blame.h"

#include "ptx/source.h"

static const PtxLocation *location_at(const PtxModule *ptx, uint32_t location)
{
    return location == PTX_NONE ? NULL : &ptx->locations[location];
}

static void add_frames(Text *frames, const PtxModule *ptx, const Op *op)
{
    const char *function = op_check(op)->function->name;
    const PtxLocation *location = location_at(ptx, op->insn->location);
    if (!location)
        location = ptx_user_location(ptx, op->insn);
    if (!location)
        trace_add_frame(frames, NULL, op->insn->ptx_line, function);
    for (; location; location = location_at(ptx, location->inlined_at))
        trace_add_frame(frames, location->file, location->line, location->inlined_at == PTX_NONE ? function : NULL);
}

bool blame_has_user_line(const PtxModule *ptx, const PtxInsn *insn)
{
    for (const PtxLocation *at = location_at(ptx, insn->location); at; at = location_at(ptx, at->inlined_at))
        if (!ptx_is_system_file(at->file))
            return true;
    return false;
}

const Op *blame_user_call(const Frame *frame, const Op *op)
{
    const Op *call = NULL;
    for (; op_check(call ? call : op)->in_library; frame = frame->caller)
        call = frame->call;
    return call;
}

Trace blame_call(const ExecKernel *kernel, const Op *op, const Op *call)
{
    Text frames = {0};
    add_frames(&frames, kernel->module->ptx, op);
    if (call)
        add_frames(&frames, kernel->module->ptx, call);
    Trace trace = trace_of_frames(&frames);
    text_free(&frames);
    return trace;
}

Trace blame_op(const ExecKernel *kernel, const Op *op)
{
    Trace trace = op_check(op)->trace;
    return trace ? trace : (op_check(op)->trace = blame_call(kernel, op, NULL));
}

Trace blame_number(const ExecKernel *kernel, uint32_t number)
{
    Numbered *access = &kernel->check->accesses[number];
    Trace trace = access->trace;
    return trace || !access->op ? trace : (access->trace = blame_call(kernel, access->op, access->call));
}

Trace blame_stack(const Gang *gang, const Frame *frame, const Op *op)
{
    enum { MOST_CALLS = 32 };
    const PtxModule *ptx = launch_of(gang)->kernel->module->ptx;
    Text frames = {0};
    add_frames(&frames, ptx, op);
    for (uint32_t calls = 0; frame->caller && calls < MOST_CALLS; frame = frame->caller, calls++)
        add_frames(&frames, ptx, frame->call);
    Trace trace = trace_of_frames(&frames);
    text_free(&frames);
    return trace;
}

bool blame_is_library(const ExecKernel *kernel, const Op *op)
{
    Trace trace = blame_op(kernel, op);
    return strstr(trace, "/cub/") || strstr(trace, "/thrust/") || strstr(trace, "_ZN3cub") ||
           strstr(trace, "_ZN6thrust");
}

static Dim3 index_in(Dim3 size, uint64_t number)
{
    return (Dim3){(uint32_t)(number % size.x), (uint32_t)(number / size.x % size.y),
                  (uint32_t)(number / size.x / size.y)};
}

void blame_thread(Draft *draft, const Launch *launch, const char *role, Trace trace, uint32_t thread, uint64_t block)
{
    const Dim3 thread_index = index_in(launch->request.block, thread),
               block_index = index_in(launch->request.grid, block);
    draft_place(draft, role, trace, &thread_index, &block_index);
}

void blame_lane(Draft *draft, const Gang *gang, const char *role, const Op *op, uint32_t warp, uint32_t lane)
{
    blame_thread(draft, launch_of(gang), role, blame_stack(gang, gang->frame, op), thread_of(gang, warp, lane),
                 gang->block->number);
}

bool blame_open(Draft *draft, Kind kind, const Gang *gang, const Op *op, const void *other)
{
    const Op *call = blame_user_call(gang->frame, op);
    return draft_open(draft, kind, blame_op(launch_of(gang)->kernel, call ? call : op), other);
}

void blame_submit(Draft *draft, const Launch *launch)
{
    draft_place(draft, "launched", launch->request.launched_at, NULL, NULL);
    draft_submit(draft);
}

char *target_describe(const Target *target)
{
    if (target->object)
        return object_describe(target->object);
    if (!target->array)
        return alloc_string("shared memory, of which the kernel declares none");
    return string_printf("the %sshared array `%s` (%llu bytes)", target->array->dynamic ? "dynamic " : "",
                         target->array->name, (unsigned long long)target->size);
}

void blame_target(Draft *draft, const Target *target)
{
    if (target->object)
        draft_object(draft, target->object);
    else if (target->array)
        draft_memory(draft, "shared", target->array->name, 0, target->size);
}

void check_fault(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, ExecStatus status, const char *message)
{
    if (status == EXEC_UNSUPPORTED || status == EXEC_INTERRUPTED || !op->insn)
        return;
    const Kind kind = status == EXEC_STACK_OVERFLOW    ? KIND_STACK_OVERFLOW
                      : status == EXEC_ILLEGAL_ADDRESS ? KIND_WILD_ADDRESS
                                                       : KIND_FAILED_KERNEL;
    Draft draft;
    if (!blame_open(&draft, kind, gang, op, NULL))
        return;
    draft_say(&draft, launch_of(gang)->kernel->function->name, "The kernel failed: %s.", message);
    blame_lane(&draft, gang, "failed", op, warp, lane);
    blame_submit(&draft, launch_of(gang));
}

typedef struct Waiter {
    const Gang *gang;
    const Path *path;
} Waiter;

/* A loop that spins is a likelier cause than the barrier at which others wait for it. */
static int by_suspicion(const void *left, const void *right)
{
    const Path *a = ((const Waiter *)left)->path, *b = ((const Waiter *)right)->path;
    if (a->wait != b->wait)
        return (int)b->wait - (int)a->wait;
    return (a->op->insn->index > b->op->insn->index) - (a->op->insn->index < b->op->insn->index);
}

uint32_t first_thread(const Gang *gang, const GangMask *lanes)
{
    uint32_t warp = 0;
    while (!lanes->warp[warp])
        warp++;
    return thread_of(gang, warp, first_lane(lanes->warp[warp]));
}

void check_deadlock(const Block *block, const char *message)
{
    const Launch *launch = launch_of(block->gangs[0]);
    VEC(Waiter) waiters = {0};
    for (uint32_t i = 0; i < block->gang_count; i++)
        VEC_EACH (path, block->gangs[i]->parked)
            VEC_PUSH(waiters, (Waiter){block->gangs[i], path});
    Draft draft;
    if (waiters.count && draft_open(&draft, KIND_DEADLOCK, launch->kernel, NULL)) {
        qsort(waiters.items, waiters.count, sizeof(Waiter), by_suspicion);
        draft_say(&draft, launch->kernel->function->name, "Every thread of a block is waiting: %s.", message);
        VEC_EACH (each, waiters)
            if (each == waiters.items || each->path->op != each[-1].path->op)
                blame_thread(&draft, launch, "waits", blame_stack(each->gang, each->path->frame, each->path->op),
                             first_thread(each->gang, &each->path->lanes), block->number);
        blame_submit(&draft, launch);
    }
    VEC_FREE(waiters);
}
