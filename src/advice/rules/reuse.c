/* missed-reuse: the kernel goes to global memory again and again for what it could keep closer. */
#include <math.h>

#include "advice/accesses.h"
#include "advice/edits.h"
#include "advice/words.h"

enum { WIDEST_TILE = 32, WIDEST_LOAD = 16, LEAST_WINDOW = 8 };

static const double LEAST_TRIPS = 4;
static const double LEAST_SHARERS = 8;        /* threads of a block that load each element */
static const double LEAST_LOADS = 16;         /* per thread */
static const double LEAST_SHARE = 0.1;        /* of the kernel's requests, that loops must repeat */
static const double LEAST_TILE_SHARE = 0.4;   /* of the kernel's requests, that tiles must take over */
static const double LEAST_STEP_SHARE = 0.002; /* likewise, for one load */
static const double UNCOALESCED_RATIO = 3;
static const double ADDRESSES_LEFT = 0.25;
static const double LEAST_SPEEDUP = 1.05;

static double all_requests(const Subject *subject)
{
    double requests = 0;
    VEC_EACH (step, subject->steps)
        requests += step->work->requests + step->work->shared_requests;
    return requests;
}

/* Values that belong in a register. */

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
    if (run.iterations < LEAST_TRIPS || loop_communicates(subject, loop) || !loop_stores(subject, loop))
        return;
    work_hoist(&self->remedy->after, subject, loop, run.iterations);
    VEC_EACH (step, subject->steps) {
        if (!repeats_itself(step, loop))
            continue;
        const bool is_store = step->insn->op == PTX_OP_ST;
        /* A store is the better one to show, since it also holds up the loads after it. */
        Site *site = remedy_blame(self->remedy, step, step->work->requests * (is_store ? 1.01 : 1));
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
    Text *fix = &self.remedy->fix, unused = {0};
    text_add(fix, self.stores ? "Keep the element of " : "Read the element of ");
    add_names(fix, self.stores ? &self.stored : &self.loaded, "the array");
    add_names(&unused, self.stores ? &self.loaded : &self.stored, "");
    text_free(&unused);
    text_add(fix, self.stores ? " in a local variable during the loop, and store it once, after the loop."
                              : " into a local variable before the loop.");
    text_add(fix, " The compiler cannot, as long as the pointers may overlap (they are not __restrict__).");
    remedy_prune(self.remedy, LEAST_SHARE * all_requests(subject));
}

/* Values that belong in a tile. */

/* How many loads of one array a step is among that lie side by side, as the taps of a filter do. */
static double window_of(const Subject *subject, const Step *step)
{
    const PtxOperand *address = insn_address(step->insn, PTX_GLOBAL);
    const double size = step_bytes(step);
    double taps = 0;
    VEC_EACH (other, subject->steps) {
        const PtxOperand *near = step_is_plain_global(other, PTX_OP_LD) ? insn_address(other->insn, PTX_GLOBAL) : NULL;
        taps += near && near->items[0].kind == PTX_OPERAND_REGISTER && near->items[0].reg == address->items[0].reg &&
                other->code == step->code && fabs((double)(int64_t)(near->value - address->value)) < WARP_LANES * size;
    }
    if (!step->loop)
        return taps;
    const LoopRun run = loop_run(subject, step->code, step->loop);
    const bool slides = fabs(step_stride(step, step->loop, PTX_GLOBAL)) * run.trips <= 1.01 * run.iterations * size;
    return slides ? fmax(taps, run.iterations) : taps;
}

/* The threads of a block that load each element, or 1. */
static double sharers_of(const Subject *subject, const Access *access)
{
    const Dim3 block = subject->entry->block;
    const unsigned ignored = subject->inputs & ~(unsigned)access->address.inputs;
    const double sharers = (ignored & INPUT_THREAD_X ? block.x : 1) * (ignored & INPUT_THREAD_Y ? block.y : 1) *
                           (ignored & INPUT_THREAD_Z ? block.z : 1);
    if (sharers > 1 || !access_is_consecutive(access) || access->address.spread == SPREAD_DATA)
        return sharers;
    const double window = window_of(subject, access->step);
    /* The rows of a two-dimensional window overlap too, which only the footprint shows. */
    const Traffic *traffic = &subject->model->work.traffic;
    const double uses = traffic->source == TRAFFIC_GUESSED ? 1 : traffic->l1_read / fmax(traffic->footprint_read, 1);
    const double area = subject->inputs & INPUT_THREAD_Y ? fmin(window * window, uses) : 1;
    return fmax(window, area) >= LEAST_WINDOW ? fmax(window, area) : 1;
}

/* That reach a step. */
static double share_of_threads(const Subject *subject, const Step *step)
{
    const double lanes = step->loop ? loop_run(subject, step->code, step->loop).entry_lanes : step->work->lanes;
    return fmin(1, lanes / (double)subject->shape.blocks / subject->shape.threads);
}

/* Whether its value is only put into shared memory, which is the cure and not the fault. */
static bool fills_a_tile(const Subject *subject, const Step *load)
{
    VEC_EACH (step, subject->steps)
        if (step->insn->op == PTX_OP_ST && step->counts->shared_requests &&
            place_compare(step->place, load->place) == 0)
            return true;
    return false;
}

/* The load then comes from shared memory, and one in `sharers` is still made, to fill the tile. */
static void load_from_tile(WorkRow *row, const Access *access, double sharers)
{
    const WorkRow old = *row;
    const double bytes = step_bytes(access->step), fills = old.requests / fmin(sharers, WIDEST_TILE);
    /* ptxas merges neighbouring words that all lanes read into one wide load, of two passes. */
    const bool is_broadcast = !(access->address.inputs & INPUT_THREAD_X);
    row_to_shared(row, is_broadcast ? fmin(1, 2 * bytes / WIDEST_LOAD) + (bytes >= WIDEST_LOAD) : ceil(bytes / 4));
    row->wavefronts += fills * ceil(bytes / 4);
    row->requests = fills;
    row->sectors = row->ideal_sectors = fills * bytes;
    row->lines = fills * ceil(bytes / 4);
    row->l2_sectors = fmin(old.l2_sectors, row->sectors);
    row->dram_sectors = fmin(old.dram_sectors, row->sectors);
}

static bool is_flat(const Subject *subject)
{
    return subject->entry->block.y * subject->entry->block.z == subject_repeats(subject);
}

static uint32_t tile_depth(const Subject *subject)
{
    return is_flat(subject) ? subject->entry->block.x : MIN_OF(subject->entry->block.x, WIDEST_TILE);
}

/* A block waits for each tile to arrive and at two barriers, which its neighbours hide only in part. */
static double filling_ns(const Subject *subject, double iterations)
{
    const Ceilings *ceilings = &subject->model->target->ceilings;
    const Estimate *estimate = &subject->model->estimate;
    const double neighbours =
        fmin(estimate->occupancy.blocks_per_sm, (double)subject->shape.blocks / subject->device->multiprocessors);
    const double clocks =
        (ceilings->l2_latency + 2 * ceilings->barrier_clocks) * ceil(iterations / tile_depth(subject));
    return clocks * 1000 / ceilings->clock_mhz * fmax(1, estimate->waves) / sqrt(fmax(1, neighbours));
}

static void word_tiles(const Subject *subject, Names *names, Text *fix)
{
    const uint32_t depth = tile_depth(subject);
    text_add(fix, "Stage ");
    add_names(fix, names, "the data");
    if (is_flat(subject))
        text_printf(fix, " in __shared__ memory, %u elements at a time", depth);
    else
        text_printf(fix, " in __shared__ tiles of %u x %u", depth, depth);
    text_add(fix, ": the block's threads load them together, __syncthreads(), and all read from there.");
}

static void find_repeats_in_blocks(const Subject *subject, Remedies *remedies)
{
    const double requests = all_requests(subject);
    if (entry_per_launch(subject->entry, subject->entry->totals.global_load_requests) < LEAST_LOADS * subject->warps)
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    Names names = {0};
    bool is_uncoalesced = false;
    bool *finds_address = alloc_zeroed(subject->steps.count, sizeof *finds_address);

    VEC_EACH (step, subject->steps) {
        Access access;
        if (!step_is_plain_global(step, PTX_OP_LD) || !access_of(subject, step, PTX_GLOBAL, &access) ||
            step->work->requests < subject->warps / 2 || step->work->requests < LEAST_STEP_SHARE * requests ||
            (step->loop && step_stride(step, step->loop, PTX_GLOBAL) == 0))
            continue;
        const double sharers = sharers_of(subject, &access) * share_of_threads(subject, step);
        if (sharers < LEAST_SHARERS || fills_a_tile(subject, step))
            continue;

        /* That is to be cured first, and more simply. */
        is_uncoalesced |=
            access.cost.actual > UNCOALESCED_RATIO * access.cost.ideal && access.layout.kind == LAYOUT_STRIDED;
        load_from_tile(remedy_row(remedy, step), &access, sharers);
        mark_address_steps(subject, step, PTX_GLOBAL, finds_address);
        if (step->loop)
            remedy->added_ns =
                fmax(remedy->added_ns, filling_ns(subject, loop_run(subject, step->code, step->loop).iterations));
        names_add(&names, global_array_name(subject, step));
        Site *site = remedy_blame(remedy, step, step->work->requests);
        text_clear(&site->evidence);
        add_amount(&site->evidence, site->waste / subject->warps);
        text_printf(&site->evidence,
                    " global loads a thread, of elements that %.0f threads of the block each load "
                    "for themselves",
                    fmin(sharers, subject->shape.threads));
    }
    /* A tile is indexed by constants. */
    VEC_EACH (step, subject->steps)
        if (finds_address[step->row] && step->loop)
            work_row_scale(remedy_row(remedy, step), ADDRESSES_LEFT);
    free(finds_address);
    word_tiles(subject, &names, &remedy->fix);
    remedy_prune(remedy, is_uncoalesced ? INFINITY : LEAST_TILE_SHARE * requests);
}

/* Threads that all do the same. */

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
    find_repeats_in_blocks(subject, remedies);
    find_repeated_threads(subject, remedies);
}
