/* barrier-heavy: a block's warps do little between one barrier and the next, and spend their time meeting. */
#include <math.h>

#include "advice/rule.h"
#include "advice/words.h"

enum { SHUFFLE_TREE_STEPS = 6, SHUFFLE_TREE_OTHERS = 12 }; /* instructions a warp: shuffles and shared ones; the rest */

static const double LEAST_BARRIERS = 4; /* per warp, in a stretch */
static const double MOST_BETWEEN = 20;  /* instructions a warp, from one barrier to the next */
static const double LEAST_SHARE = 0.15; /* of the kernel's instructions, that a stretch must hold */

/* A loop with barriers, or straight code from a barrier to the last one before the next global access. */
typedef struct Stretch {
    const Loop *loop;
    const Step *first, *last;      /* barriers */
    double barriers, instructions; /* per warp that enters, summed */
    double loads, stores;          /* lanes */
    double barrier_lanes;
    bool uses_global, uses_shared, multiplies;
    bool picks_lanes; /* it tests threadIdx.x, and not only the row that a thread is in */
} Stretch;

static bool uses_memory(const Step *step)
{
    return step->counts->shared_requests || step->counts->global_requests;
}

static bool stretch_has(const Stretch *stretch, const Step *step)
{
    return stretch->loop ? loop_is_within(step->loop, stretch->loop) : step >= stretch->first && step <= stretch->last;
}

static const Step *last_barrier(const Subject *subject, const Step *first)
{
    const Step *last = first;
    for (const Step *step = first; step < subject->steps.items + subject->steps.count; step++) {
        if (step->code != first->code || (!first->loop && (step->loop || step->counts->global_requests)))
            break;
        last = step_is_barrier(step) && step->loop == first->loop ? step : last;
    }
    return last;
}

static Stretch stretch_from(const Subject *subject, const Step *first)
{
    Stretch self = {.loop = first->loop, .first = first, .last = last_barrier(subject, first)};
    VEC_EACH (step, subject->steps) {
        if (!stretch_has(&self, step))
            continue;
        const PtxOp op = step->insn->op;
        const bool writes = ptx_op_properties(op) & PTX_WRITES;
        self.instructions += step->work->warps;
        self.barriers += step_is_barrier(step) ? step->work->warps : 0;
        self.barrier_lanes += step_is_barrier(step) ? step->work->lanes : 0;
        if (uses_memory(step))
            *(writes ? &self.stores : &self.loads) += step->work->lanes;
        self.uses_global |= step->counts->global_requests > 0;
        self.uses_shared |= step->counts->shared_requests > 0;
        self.picks_lanes |= op == PTX_OP_BRA && step->insn->guard != PTX_NONE &&
                            step->code->values.registers[step->insn->guard].inputs & INPUT_THREAD_X;
        self.multiplies |= (op == PTX_OP_MUL || op == PTX_OP_FMA || op == PTX_OP_DIV) &&
                           ptx_type_kind(step->insn->types[0]) == PTX_KIND_FLOAT;
    }
    return self;
}

/* A tree over n threads has log2(n) barriers, and stores n values in all, each made from two. */
static bool is_tree(const Subject *subject, const Stretch *stretch)
{
    const double stores = stretch->stores / stretch->barrier_lanes * log2(subject->shape.threads);
    return stretch->uses_global != stretch->uses_shared && stretch->picks_lanes && !stretch->multiplies &&
           stores > 0.4 && stores < 2.6 && stretch->loads >= 0.9 * stretch->stores &&
           stretch->loads <= 2.1 * stretch->stores;
}

static void replace_tree(const Subject *subject, const Stretch *stretch, Remedy *remedy)
{
    const double trees = fmax(subject->warps, stretch->barriers / log2(subject->shape.threads));
    double accesses = 0;
    VEC_EACH (step, subject->steps)
        accesses += stretch_has(stretch, step) && uses_memory(step) ? step->work->warps : 0;
    const double others = fmax(1, stretch->instructions - accesses - stretch->barriers);
    VEC_EACH (step, subject->steps) {
        if (!stretch_has(stretch, step))
            continue;
        WorkRow *row = remedy_row(remedy, step);
        work_row_scale(row, step_is_barrier(step) ? trees / stretch->barriers
                            : uses_memory(step)   ? SHUFFLE_TREE_STEPS * trees / accesses
                                                  : fmin(1, SHUFFLE_TREE_OTHERS * trees / others));
        row->wavefronts = row->shared_requests;
        /* A tree in global memory must still read its input. */
        row->dram_sectors = row->l2_sectors = step->insn->op == PTX_OP_LD ? step->work->dram_sectors : 0;
        row->sectors = fmax(row->sectors, row->l2_sectors);
        row->divergent = 0;
    }
}

static void advise(const Subject *subject, const Stretch *stretch, Remedies *remedies)
{
    const bool is_needless = stretch->stores == 0;
    const bool tree = !is_needless && is_tree(subject, stretch);
    const char *fix =
        is_needless ? "No thread writes anything here that another could read. Remove the barrier."
        : tree      ? "Reduce within each warp with __shfl_down_sync, which needs no barrier. Store one value per warp "
                      "in shared memory, __syncthreads() once, and let the first warp reduce those in the same way."
               : "Meet half as often: do two steps, or a tile twice as deep, between barriers, or write to a second "
                 "buffer so that a step needs one barrier and not two. Within a warp, __syncwarp() is enough.";
    Remedy *remedy = remedy_with(remedies, subject, fix);
    remedy->rough = !tree && !is_needless;
    if (tree)
        replace_tree(subject, stretch, remedy);
    VEC_EACH (step, subject->steps)
        if (!tree && stretch_has(stretch, step) && step_is_barrier(step))
            work_row_scale(remedy_row(remedy, step), is_needless ? 0 : 0.5);

    Site *site = remedy_blame(remedy, stretch->first, stretch->barriers);
    text_clear(&site->evidence);
    text_add(&site->evidence, "each warp waits at ");
    add_amount(&site->evidence, stretch->barriers / subject->warps);
    text_printf(&site->evidence, " barriers%s, with only %.0f instructions from one to the next",
                tree ? " of a tree reduction" : "", stretch->instructions / stretch->barriers);
}

void find_heavy_barriers(const Subject *subject, Remedies *remedies)
{
    /* The barrier of a single warp costs nothing. */
    if (subject->shape.threads <= WARP_LANES)
        return;
    VEC(Stretch) stretches = {0};
    VEC_EACH (step, subject->steps) {
        bool is_new = step_is_barrier(step) && step->work->lanes > 0;
        VEC_EACH (known, stretches)
            is_new &= !(known->loop == step->loop && stretch_has(known, step));
        if (is_new)
            VEC_PUSH(stretches, stretch_from(subject, step));
    }
    VEC_EACH (stretch, stretches)
        if (stretch->barriers >= LEAST_BARRIERS * subject->warps &&
            stretch->instructions <= MOST_BETWEEN * stretch->barriers &&
            stretch->instructions >= LEAST_SHARE * subject->instructions)
            advise(subject, stretch, remedies);
    VEC_FREE(stretches);
}
