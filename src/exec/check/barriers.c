/* The order that barriers give, and threads that miss one. */
#include "exec/check/blame.h"
#include "exec/check/copies.h"
#include "exec/check/postpone.h"
#include "exec/check/sync.h"

typedef enum Sequence { UNRELATED = 1, ALWAYS_NEXT, ONLY_LATER } Sequence;

void sync_fence(Gang *gang, const Op *op)
{
    const Scope scope = op_check(op)->block_scope ? SCOPE_BLOCK : SCOPE_DEVICE;
    gang->worker->check->signals_host |= op_check(op)->system_scope;
    EACH_WARP (warp, gang->warps)
        order_fence(&gang->block->check->order, gang->first_warp + warp, gang->lanes.warp[warp], gang->live.warp[warp],
                    scope);
}

void sync_note_landmark(Gang *gang, const Op *op, const GangMask *lanes)
{
    GangCheck *check = gang->check;
    const uint32_t number = op_check(op)->number;
    while (check->landmark_at.count <= number)
        VEC_PUSH(check->landmark_at, 0);
    uint32_t *at = &check->landmark_at.items[number];
    if (*at >= check->landmarks.count || check->landmarks.items[*at].number != number) {
        *at = (uint32_t)check->landmarks.count;
        VEC_PUSH(check->landmarks, (Landmark){.number = number});
    }
    mask_add(&check->landmarks.items[*at].lanes, lanes);
}

static bool reaches(const PtxFlow *flow, uint32_t from, uint32_t to)
{
    if (flow->block_of[from] == flow->block_of[to] && from < to)
        return true;
    bool *seen = alloc_zeroed(flow->block_count, sizeof *seen);
    VEC(uint32_t) left = {0};
    VEC_PUSH(left, flow->block_of[from]);
    while (left.count) {
        const PtxBlock *block = &flow->blocks[left.items[--left.count]];
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (!seen[block->successors[i]]) {
                seen[block->successors[i]] = true;
                VEC_PUSH(left, block->successors[i]);
            }
    }
    const bool found = seen[flow->block_of[to]];
    VEC_FREE(left);
    free(seen);
    return found;
}

static Sequence sequence_in(const PtxFlow *flow, uint32_t barrier, uint32_t landmark)
{
    if (!reaches(flow, barrier, landmark))
        return UNRELATED;
    if (!reaches(flow, landmark, barrier))
        return ONLY_LATER;
    uint32_t block = flow->block_of[barrier];
    if (block == flow->block_of[landmark] && landmark < barrier)
        return UNRELATED;
    while (block != PTX_NONE && block != flow->block_of[landmark])
        block = flow->blocks[block].post_dominator;
    return block == PTX_NONE ? UNRELATED : ALWAYS_NEXT;
}

/* A store with no line is one that the compiler has merged from two paths, one of which may be an early return's. */
static Sequence sequence_of(Worker *worker, const Op *barrier, const Op *landmark)
{
    ExecKernel *kernel = worker->launch->kernel;
    const PtxFunction *function = op_check(landmark)->function;
    if (op_check(barrier)->function->index != function->index || landmark->insn->merged)
        return UNRELATED;
    const Op *key[] = {barrier, landmark};
    uint64_t *known = map_entry(&worker->check->skipping, key, sizeof key);
    if (!*known) {
        PtxFlow *flow = &kernel->check->flows[function->index];
        pthread_mutex_lock(&kernel->lock);
        if (!flow->blocks)
            *flow = ptx_flow(function, &kernel->arena);
        pthread_mutex_unlock(&kernel->lock);
        *known = sequence_in(flow, barrier->insn->index - function->insns->index,
                             landmark->insn->index - function->insns->index);
    }
    return (Sequence)*known;
}

static bool has_passed(const Gang *gang, uint32_t number, const GangMask *lanes)
{
    VEC_EACH (passed, gang->check->landmarks)
        for (uint32_t warp = 0; passed->number == number && warp < gang->width; warp++)
            if (passed->lanes.warp[warp] & lanes->warp[warp])
                return true;
    return false;
}

/* In a loop, a thread with fewer rounds than the rest has passed the same landmarks as they. */
static bool follows(const Gang *waiter, const Path *waiting, const Op *landmark)
{
    const Op *op = waiting->op;
    for (const Frame *frame = waiting->frame; frame; op = frame->call, frame = frame->caller) {
        const Sequence sequence = sequence_of(waiter->worker, op, landmark);
        if (sequence == ONLY_LATER ||
            (sequence == ALWAYS_NEXT && !has_passed(waiter, op_check(landmark)->number, &waiting->lanes)))
            return true;
    }
    return false;
}

void sync_find_skippers(Gang *gang, const GangMask *exited, const Gang *waiter, const Path *waiting, Kind kind)
{
    const Launch *launch = launch_of(gang);
    VEC_EACH (passed, gang->check->landmarks) {
        GangMask skippers = passed->lanes;
        for (uint32_t warp = 0; warp < GANG_WARPS; warp++)
            skippers.warp[warp] &= exited->warp[warp];
        const Op *landmark = launch->kernel->check->accesses[passed->number].op;
        if (!landmark || !mask_any(&skippers) || !follows(waiter, waiting, landmark))
            continue;
        Draft draft;
        if (!blame_open(&draft, kind, waiter, waiting->op, NULL))
            return;
        draft_say(&draft, launch->kernel->function->name, "%s, and go on to the code after it.",
                  kind == KIND_WRONG_MASK ? "Lanes that this mask names skip the instruction"
                                          : "Some threads of the block skip this barrier");
        blame_thread(&draft, launch, "waits", blame_stack(waiter, waiting->frame, waiting->op),
                     first_thread(waiter, &waiting->lanes), gang->block->number);
        blame_thread(&draft, launch, "skipped it", blame_op(launch->kernel, landmark), first_thread(gang, &skippers),
                     gang->block->number);
        blame_submit(&draft, launch);
        return;
    }
}

/* bar.sync asks that all threads be at one instruction. barrier.sync does not. */
static bool is_aligned(const Op *op)
{
    return op->insn->op == PTX_OP_BAR || ptx_has_modifier(op->insn, "aligned");
}

static void compare_places(const Gang *gang, const Path *path, const Gang *first_gang, const Path *first)
{
    const Launch *launch = launch_of(gang);
    if (path->op == first->op || !is_aligned(path->op) || !is_aligned(first->op) ||
        path->op->insn->location == PTX_NONE)
        return;
    Trace here = blame_op(launch->kernel, path->op), there = blame_op(launch->kernel, first->op);
    if (here == there)
        return;
    const bool swapped = path->op->insn->index < first->op->insn->index;
    Draft draft;
    if (!draft_open(&draft, KIND_SKIPPED_BARRIER, swapped ? here : there, swapped ? there : here))
        return;
    draft_say(&draft, launch->kernel->function->name, "Threads of one block wait at different barriers.");
    for (int side = 0; side < 2; side++) {
        const Gang *own_gang = side != swapped ? gang : first_gang;
        const Path *own = side != swapped ? path : first;
        blame_thread(&draft, launch, "waits", blame_stack(own_gang, own->frame, own->op),
                     first_thread(own_gang, &own->lanes), gang->block->number);
    }
    blame_submit(&draft, launch);
}

static void check_attendance(const Block *block)
{
    const Gang *first_gang = NULL;
    const Path *first = NULL;
    for (uint32_t i = 0; i < block->gang_count; i++)
        VEC_EACH (path, block->gangs[i]->parked) {
            if (path->wait != WAIT_BARRIER || path->subject >= BARRIERS) /* it names a number of threads */
                return;
            if (first)
                compare_places(block->gangs[i], path, first_gang, first);
            first_gang = first ? first_gang : block->gangs[i];
            first = first ? first : path;
        }
    for (uint32_t i = 0; first && i < block->gang_count; i++) {
        Gang *gang = block->gangs[i];
        GangMask exited = gang->threads;
        mask_remove(&exited, &gang->live);
        if (mask_any(&exited))
            sync_find_skippers(gang, &exited, first_gang, first, KIND_SKIPPED_BARRIER);
    }
}

void sync_level(BlockCheck *check)
{
    order_barrier(&check->order);
    postponed_drop(check);
    copies_settle(check);
}

void check_barrier_arrival(Block *block, uint32_t number, uint32_t warps)
{
    order_arrive(&block->check->order, number, warps);
}

void check_barrier_release(Block *block, uint32_t number, uint32_t warps)
{
    BlockOrder *order = &block->check->order;
    bool whole = true;
    for (uint32_t i = 0; i < block->gang_count; i++)
        for (uint32_t warp = 0; warp < block->gangs[i]->width; warp++)
            whole &= !block->gangs[i]->live.warp[warp] || warps >> (block->gangs[i]->first_warp + warp) & 1;
    if (!whole) {
        order_arrive(order, number, warps);
        order_leave(order, number, warps);
        return;
    }
    if (launch_of(block->gangs[0])->check->tools & 1u << TOOL_SYNC)
        check_attendance(block);
    for (uint32_t i = 0; i < block->gang_count; i++)
        block->gangs[i]->check->landmarks.count = 0;
    sync_level(block->check);
}
