/* missed-reuse: the kernel goes to global memory again and again for what it could keep closer. */
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/words.h"

static const double LEAST_ITERATIONS = 4;
static const double LEAST_SHARE = 0.1;    /* of the kernel's requests, that loops must repeat */
static const double LEAST_SPEEDUP = 1.05; /* for threads that repeat one another */

/* Other threads may be meant to see or change the value in a loop that waits or synchronises. */
static bool loop_communicates(const Subject *subject, const Loop *loop)
{
    VEC_EACH (step, subject->steps)
        if (loop_is_within(step->loop, loop) &&
            (ptx_op_properties(step->insn->op) & PTX_SYNCS || step_is_atomic(step) || step->insn->op == PTX_OP_CALL))
            return true;
    return false;
}

static bool loop_stores(const Subject *subject, const Loop *loop)
{
    VEC_EACH (step, subject->steps)
        if (loop_is_within(step->loop, loop) && step->insn->op == PTX_OP_ST && step->counts->global_requests)
            return true;
    return false;
}

static bool repeats_itself(const Step *step, const Loop *loop)
{
    return step->loop == loop && (step_is_plain_global(step, PTX_OP_LD) || step_is_plain_global(step, PTX_OP_ST)) &&
           !ptx_has_modifier(step->insn, "nc") && step_stride(step, loop, PTX_GLOBAL) == 0;
}

typedef struct Hoisting {
    Remedy *remedy;
    Names stored, loaded;
    bool stores;
} Hoisting;

/* With no store in the loop, ptxas moves the loads out by itself. */
static void hoist_from(const Subject *subject, const Step *first, Hoisting *self)
{
    const Loop *loop = first->loop;
    const LoopRun run = loop_run(subject, first->code, loop);
    if (run.iterations < LEAST_ITERATIONS || loop_communicates(subject, loop) || !loop_stores(subject, loop))
        return;
    work_hoist(&self->remedy->after, subject, loop, run.iterations);
    VEC_EACH (step, subject->steps) {
        if (!repeats_itself(step, loop))
            continue;
        const bool is_store = step->insn->op == PTX_OP_ST;
        /* A store counts twice, since it also holds up the loads after it. */
        Site *site = remedy_blame(self->remedy, step, step->work->requests * (is_store ? 2 : 1));
        names_add(is_store ? &self->stored : &self->loaded, global_array_name(subject, step));
        self->stores |= is_store;
        if (site->step != step)
            continue;
        text_clear(&site->evidence);
        text_printf(&site->evidence, "each of the loop's %.0f iterations %s the same address in global memory%s",
                    run.iterations, is_store ? "stores to" : "loads",
                    is_store ? ", and the next one's loads must wait for that store"
                             : ", in case a store has changed it");
    }
}

static void find_repeats_in_loops(const Subject *subject, Remedies *remedies)
{
    Hoisting self = {0};
    VEC(const Loop *) seen = {0};
    VEC_EACH (step, subject->steps) {
        bool is_new = step->loop && repeats_itself(step, step->loop);
        VEC_EACH (loop, seen)
            is_new &= *loop != step->loop;
        if (!is_new)
            continue;
        VEC_PUSH(seen, step->loop);
        self.remedy = self.remedy ? self.remedy : remedy_start(remedies, subject);
        hoist_from(subject, step, &self);
    }
    VEC_FREE(seen);
    if (!self.remedy)
        return;
    Text *fix = &self.remedy->fix;
    text_add(fix, self.stores ? "Keep the element of " : "Read the element of ");
    add_names(fix, self.stores ? &self.stored : &self.loaded, "the array");
    names_free(&self.loaded);
    text_add(fix, self.stores ? " in a local variable during the loop, and store it once, after the loop."
                              : " into a local variable before the loop.");
    text_add(fix, " The compiler cannot, as long as the pointers may overlap (they are not __restrict__).");
    remedy_prune(self.remedy, LEAST_SHARE * subject->requests);
}

static void find_repeated_threads(const Subject *subject, Remedies *remedies)
{
    const uint32_t repeats = subject_repeats(subject);
    if (repeats == 1 || subject->entry->block.x % WARP_LANES)
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    remedy->least_speedup = LEAST_SPEEDUP;
    remedy->after.shape.threads /= repeats;
    VEC_EACH (step, subject->steps) {
        WorkRow *row = remedy_row(remedy, step);
        work_row_scale(row, 1.0 / repeats);
        row->l2_sectors = fmin(row->sectors, step->work->l2_sectors);
        row->dram_sectors = fmin(row->sectors, step->work->dram_sectors);
    }
    const char axis = subject->entry->block.y > 1 && !(subject->inputs & INPUT_THREAD_Y) ? 'y' : 'z';
    text_printf(&remedy_blame_line(remedy, subject->heading)->evidence,
                "the kernel never reads threadIdx.%c, so %u threads of a block repeat each one's work", axis, repeats);
    text_printf(&remedy->fix, "Launch it with a blockDim.%c of 1.", axis);
}

void find_missed_reuse(const Subject *subject, Remedies *remedies)
{
    find_repeats_in_loops(subject, remedies);
    find_missed_tiles(subject, remedies);
    find_repeated_threads(subject, remedies);
}
