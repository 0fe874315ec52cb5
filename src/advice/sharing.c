#include "advice/sharing.h"

#include <math.h>

#include "advice/edits.h"

static const double LEAST_SHARE = 0.6;       /* of the kernel's instructions, in all the loops */
static const double LEAST_LOOP_SHARE = 0.05; /* in one */
static const double LEAST_ITERATIONS = 4;

static bool same_address(const Step *a, const Step *b)
{
    const PtxOperand *first = insn_address(a->insn, PTX_GLOBAL), *second = insn_address(b->insn, PTX_GLOBAL);
    return first->value == second->value && first->items[0].kind == second->items[0].kind &&
           first->items[0].reg == second->items[0].reg && first->items[0].variable == second->items[0].variable;
}

/* Whether an iteration may read what another wrote: the store's line reads its array somewhere else, or updates
 * an element that the data picks. */
static bool reads_own_results(const Subject *subject, const Loop *loop, const Step *store)
{
    const Value address = step_address(store, PTX_GLOBAL);
    const Step *end = subject->steps.items + subject->steps.count;
    VEC_EACH (load, subject->steps) {
        if (!address.origin.variable || load->place.line != store->place.line || !loop_is_within(load->loop, loop) ||
            !step_is_plain_global(load, PTX_OP_LD) ||
            !origin_equals(step_address(load, PTX_GLOBAL).origin, address.origin))
            continue;
        const Step *next = load + 1;
        while (next < end && !(step_is_plain_global(next, PTX_OP_ST) && same_address(load, next)))
            next++;
        if (next == end || address.inputs & INPUT_MEMORY)
            return true;
    }
    return false;
}

static bool adds_grid_size(const Step *step, const Loop *loop)
{
    for (uint32_t i = 1; step->insn->op == PTX_OP_ADD && i < step->insn->operand_count; i++) {
        const unsigned inputs = value_of(&step->code->values, &step->insn->operands[i]).inputs;
        if (inputs & INPUT_GRID_DIM && !(inputs & (INPUT_THREAD | INPUT_BLOCK)) &&
            loop_stride(loop, &step->insn->operands[i]) == 0)
            return true;
    }
    return false;
}

bool loop_spans_grid(const Subject *subject, const Loop *loop)
{
    VEC_EACH (step, subject->steps)
        if (step->loop == loop && adds_grid_size(step, loop))
            return true;
    return false;
}

static bool leaves_by_data(const Step *step, const Loop *loop)
{
    if (step->insn->op != PTX_OP_BRA || step->insn->guard == PTX_NONE ||
        step->code->values.registers[step->insn->guard].spread != SPREAD_DATA)
        return false;
    const PtxFlow *flow = &step->code->flow;
    const PtxBlock *block = &flow->blocks[flow->block_of[step->insn - step->code->function->insns]];
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (!loop->has_block[block->successors[i]])
            return true;
    return false;
}

bool loop_ends_by_data(const Subject *subject, const Loop *loop)
{
    VEC_EACH (step, subject->steps)
        if (loop_is_within(step->loop, loop) && leaves_by_data(step, loop))
            return true;
    return false;
}

typedef struct Verdict {
    bool can_share, sums, spans_grid;
    LoopRun run;
} Verdict;

static Verdict judge(const Subject *subject, const FunctionCode *code, const Loop *loop)
{
    Verdict verdict = {.sums = loop->sums, .run = loop_run(subject, code, loop)};
    if (!verdict.run.end || verdict.run.iterations < LEAST_ITERATIONS ||
        verdict.run.instructions < LEAST_LOOP_SHARE * subject->instructions)
        return verdict;
    bool walks = false, is_ordered = loop->recurs || loop_ends_by_data(subject, loop);
    VEC_EACH (step, subject->steps) {
        if (!loop_is_within(step->loop, loop))
            continue;
        const bool moves = step->counts->global_requests && step_stride(step, loop, PTX_GLOBAL) != 0;
        const bool stores = step_is_plain_global(step, PTX_OP_ST);
        walks |= moves;
        verdict.sums |= stores && !moves;

        is_ordered = is_ordered || step_is_barrier(step) || (stores && moves && reads_own_results(subject, loop, step));
    }
    verdict.spans_grid = loop_spans_grid(subject, loop);
    verdict.can_share = verdict.spans_grid || (!is_ordered && (walks || verdict.sums));
    return verdict;
}

const Loop *sharing_loop(const Sharing *sharing, const Step *step)
{
    for (size_t i = 0; i < sharing->count; i++)
        if (loop_is_within(step->loop, sharing->loops[i]))
            return sharing->loops[i];
    return NULL;
}

typedef struct Search {
    const Subject *subject;
    Sharing found;
    VEC(const Loop *) judged;
    double instructions;
} Search;

/* Tries the loops around a step from the outside in. */
static void try_loops(Search *self, const Step *step, const Loop *loop)
{
    VEC_EACH (judged, self->judged)
        if (*judged == loop)
            return;
    if (loop->parent)
        try_loops(self, step, loop->parent);
    VEC_PUSH(self->judged, loop);
    Sharing *found = &self->found;
    if (sharing_loop(found, step) || found->count == MOST_SHARED_LOOPS)
        return;
    const Verdict verdict = judge(self->subject, step->code, loop);
    if (!verdict.can_share)
        return;
    found->loops[found->count++] = loop;
    found->sums |= verdict.sums;
    self->instructions += verdict.run.instructions;
    if (verdict.run.instructions > found->longest.instructions) {
        found->longest = verdict.run;
        found->spans_grid = verdict.spans_grid;
    }
}

Sharing sharing_of(const Subject *subject)
{
    Search self = {.subject = subject};
    VEC_EACH (step, subject->steps)
        if (step->loop)
            try_loops(&self, step, step->loop);
    VEC_FREE(self.judged);
    const double launched = (double)subject->shape.blocks * subject->shape.threads;
    self.found.threads = fmax(1, fmin(self.found.longest.entry_lanes, launched) / subject_repeats(subject));
    return self.instructions >= LEAST_SHARE * subject->instructions ? self.found : (Sharing){0};
}

Work work_shared(const Subject *subject, const Sharing *sharing, double ways, uint32_t threads)
{
    Work work = work_copy(&subject->model->work);
    const LoopRun *run = &sharing->longest;
    const double repeats = subject_repeats(subject), warps = ceil(sharing->threads * ways / WARP_LANES);
    const double fill = fmin(1, run->entry_lanes / run->entries / WARP_LANES);
    work.shape.threads = threads;
    work.shape.blocks = (uint64_t)ceil(warps * WARP_LANES / threads);
    work.warp_imbalance = work.block_imbalance = 1;
    VEC_EACH (step, subject->steps) {
        WorkRow *row = &work.rows.items[step->row];
        if (sharing_loop(sharing, step)) {
            row_repack(row, fill / repeats);
            row->sectors = fmax(fmin(row->sectors, step->work->sectors / repeats), row->l2_sectors);
            row->lines = fmin(row->lines, row->sectors);
        } else if (step->code == run->end->code) {
            /* Each thread sets itself up. */
            row_repack(row, warps / fmax(step->loop ? fmin(subject->warps, run->entries) : step->work->warps, 1));
        }
    }
    for (size_t i = 0; sharing->sums && i < sharing->count; i++)
        work_hoist(&work, subject, sharing->loops[i], run->iterations / ways);
    return work;
}
