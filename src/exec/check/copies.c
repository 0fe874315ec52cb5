#include "exec/check/copies.h"

#include "exec/check/blame.h"
#include "exec/check/sync.h"

enum { WORD_BYTES = 4, RECENT_GROUPS = 8, BLOCK_THREADS = MAX_BLOCK_WARPS * WARP_LANES };

/* The last copy into a word. All zero is one that arrived long ago. */
typedef struct CopiedWord {
    uint64_t group;
    uint32_t thread, number;
} CopiedWord;

/* A thread's groups of copies are numbered from 1, on through all blocks. */
typedef struct Groups {
    uint64_t open, awaited; /* the group that new copies join, and the last that the thread has waited for */
    uint64_t awaited_at[RECENT_GROUPS];
} Groups;

typedef struct Copies {
    Groups threads[BLOCK_THREADS];
    uint64_t first_group; /* of this block */
    uint64_t last_group;
} Copies;

CopyStep copy_step_of(const PtxInsn *insn)
{
    if (insn->op != PTX_OP_CP || ptx_has_modifier(insn, "bulk"))
        return COPY_NONE;
    return ptx_has_modifier(insn, "commit_group")                                     ? COPY_COMMIT
           : ptx_has_modifier(insn, "wait_group")                                     ? COPY_WAIT
           : ptx_has_modifier(insn, "wait_all") || ptx_has_modifier(insn, "mbarrier") ? COPY_WAIT_FOR_ALL
                                                                                      : COPY_ISSUE;
}

static Groups *groups_of(BlockCheck *check, uint32_t thread)
{
    if (!check->copies) {
        check->copies = alloc_zeroed(1, sizeof *check->copies);
        check->copies->first_group = check->copies->last_group = 1;
    }
    Groups *groups = &check->copies->threads[thread];
    if (groups->open < check->copies->first_group)
        *groups = (Groups){.open = check->copies->first_group, .awaited = check->copies->first_group - 1};
    return groups;
}

static void take_step(BlockCheck *check, uint32_t thread, CopyStep step, uint64_t left_pending)
{
    Groups *groups = groups_of(check, thread);
    groups->open += step != COPY_WAIT;
    check->order.warps[thread / WARP_LANES].accessed = check->order.now;
    check->copies->last_group = MAX_OF(check->copies->last_group, groups->open);
    while (step != COPY_COMMIT && groups->open - groups->awaited - 1 > left_pending)
        groups->awaited_at[++groups->awaited % RECENT_GROUPS] = check->order.now;
}

/* An arrival on an mbarrier counts as a wait, and then hands that on. */
const Op *checked_copy_step(Gang *gang, const Op *op)
{
    const OpCheck *check = op_check(op);
    const uint64_t left_pending = check->copy_step == COPY_WAIT ? op->insn->operands[0].value : 0;
    EACH_WARP (warp, gang->warps)
        EACH_LANE (lane, gang->lanes.warp[warp])
            take_step(gang->block->check, thread_of(gang, warp, lane), (CopyStep)check->copy_step, left_pending);
    if (check->fences)
        sync_fence(gang, op);
    return check->run(gang, op);
}

/* When the copy's thread waited for it: 0 if long ago, and UINT64_MAX if it has not. */
static uint64_t arrival_of(const Copies *copies, const CopiedWord *word)
{
    const Groups *groups = &copies->threads[word->thread];
    if (word->group < copies->first_group || word->group + RECENT_GROUPS <= groups->awaited)
        return 0;
    return word->group > groups->awaited ? UINT64_MAX : groups->awaited_at[word->group % RECENT_GROUPS];
}

static void report(const Span *span, const CopiedWord *word, uint32_t thread, uint64_t offset)
{
    const Launch *launch = launch_of(span->gang);
    const Trace copy = blame_number(launch->kernel, word->number);
    const char *verb = span->stores ? "write" : "read";
    Draft draft;
    if (!draft_open(&draft, KIND_COPY_NOT_AWAITED, copy, blame_number(launch->kernel, span->number)))
        return;
    char *memory = target_describe(span->target);
    draft_say(&draft, launch->kernel->function->name,
              "This asynchronous copy may not have arrived by the time of a %s, at byte %llu of %s: %s.", verb,
              (unsigned long long)offset, memory,
              arrival_of(span->gang->block->check->copies, word) == UINT64_MAX
                  ? "its thread has not waited for it"
                  : "its thread has waited for it, but no barrier has followed");
    free(memory);
    blame_thread(&draft, launch, "copy", copy, word->thread, span->gang->block->number);
    blame_thread(&draft, launch, verb, blame_stack(span->gang, span->gang->frame, span->op), thread,
                 span->gang->block->number);
    blame_target(&draft, span->target);
    blame_submit(&draft, launch);
}

static void check_lane(const Span *span, uint32_t thread, uint64_t offset)
{
    const BlockCheck *check = span->gang->block->check;
    for (uint64_t at = offset / WORD_BYTES; at * WORD_BYTES < offset + span->size; at++) {
        const CopiedWord *word = &span->target->copied[at];
        const uint64_t arrival = arrival_of(check->copies, word);
        if (arrival < check->order.barrier ||
            (arrival != UINT64_MAX &&
             order_precedes(&check->order, (Moment){check->order.block, arrival, word->thread, false}, thread)))
            continue;
        report(span, word, thread, MAX_OF(offset, at * WORD_BYTES));
        return;
    }
}

static void note_lane(const Span *span, uint32_t thread, uint64_t offset)
{
    const CopiedWord word = {groups_of(span->gang->block->check, thread)->open, thread, span->number};
    for (uint64_t at = offset / WORD_BYTES; at * WORD_BYTES < offset + span->size; at++)
        span->target->copied[at] = word;
}

static size_t words_of(const Target *target)
{
    return (target->size + WORD_BYTES - 1) / WORD_BYTES;
}

void copies_visit(const Span *span)
{
    Target *target = span->target;
    const bool is_copy = op_check(span->op)->copy_step == COPY_ISSUE;
    if (!is_copy && !(target->activity.under_way & span_parts(span)))
        return;
    if (is_copy && target->copied_words < words_of(target)) {
        free(target->copied);
        target->copied_words = words_of(target);
        target->copied = alloc_zeroed(target->copied_words, sizeof *target->copied);
    }
    target->activity.under_way |= is_copy ? span_parts(span) : 0;
    EACH_WARP (warp, span->warps)
        EACH_LANE (lane, span->lanes->warp[warp])
            (is_copy ? note_lane : check_lane)(span, thread_of(span->gang, warp, lane), span_offset(span, warp, lane));
}

static bool is_under_way(const Copies *copies, const Target *target, uint32_t part)
{
    const uint32_t shift = target->activity.part_shift;
    const uint64_t end = MIN_OF((uint64_t)(part + 1) << shift, target->size);
    for (uint64_t at = ((uint64_t)part << shift) / WORD_BYTES; at * WORD_BYTES < end; at++)
        if (arrival_of(copies, &target->copied[at]) == UINT64_MAX)
            return true;
    return false;
}

void copies_settle(BlockCheck *check)
{
    VEC_EACH (target, check->targets)
        for (uint64_t left = target->activity.under_way; left; left &= left - 1)
            if (!is_under_way(check->copies, target, (uint32_t)__builtin_ctzll(left)))
                target->activity.under_way &= ~(left & -left);
}

void copies_forget(BlockCheck *check)
{
    if (check->copies)
        check->copies->first_group = ++check->copies->last_group;
}

void copies_free(BlockCheck *check)
{
    VEC_EACH (target, check->targets)
        free(target->copied);
    free(check->copies);
}
