/* missed-reuse, between threads: many of a block load the same elements, which belong in a shared tile. */
#include <math.h>

#include "advice/accesses.h"
#include "advice/edits.h"
#include "advice/words.h"

enum { WIDEST_TILE = 32, WIDEST_LOAD = 16, LEAST_WINDOW = 8 };

static const double LEAST_SHARERS = 8;        /* threads of a block that load each element */
static const double LEAST_LOADS = 16;         /* per thread */
static const double LEAST_SHARE = 0.4;        /* of the kernel's requests, that tiles must take over */
static const double LEAST_STEP_SHARE = 0.002; /* likewise, for one load */
static const double UNCOALESCED_RATIO = 3;    /* of sectors to their ideal, from which that is to be cured first */
static const double ADDRESSES_LEFT = 0.25;    /* of a loop's work on them, once a tile is indexed by constants */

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

/* The share of the threads that reach a step. */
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

/* The threads that a load's elements could be staged for; 0 if it is too rare, or belongs in a register. */
static double stageable_for(const Subject *subject, const Step *step, Access *access)
{
    const bool is_rare = step->work->requests < fmax(subject->warps / 2, LEAST_STEP_SHARE * subject->requests);
    if (is_rare || !step_is_plain_global(step, PTX_OP_LD) || !access_of(subject, step, PTX_GLOBAL, access) ||
        (step->loop && step_stride(step, step->loop, PTX_GLOBAL) == 0) || fills_a_tile(subject, step))
        return 0;
    return sharers_of(subject, access) * share_of_threads(subject, step);
}

static void stage(const Subject *subject, const Access *access, double sharers, Remedy *remedy)
{
    const Step *step = access->step;
    load_from_tile(remedy_row(remedy, step), access, sharers);
    if (step->loop)
        remedy->added_ns =
            fmax(remedy->added_ns, filling_ns(subject, loop_run(subject, step->code, step->loop).iterations));
    Site *site = remedy_blame(remedy, step, step->work->requests);
    text_clear(&site->evidence);
    add_amount(&site->evidence, site->waste / subject->warps);
    text_printf(&site->evidence,
                " global loads a thread, of elements that %.0f threads of the block each load for themselves",
                fmin(sharers, subject->shape.threads));
}

void find_missed_tiles(const Subject *subject, Remedies *remedies)
{
    if (entry_per_launch(subject->entry, subject->entry->totals.global_load_requests) < LEAST_LOADS * subject->warps)
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    Names names = {0};
    bool is_uncoalesced = false;
    bool *finds_address = alloc_zeroed(subject->steps.count, sizeof *finds_address);
    VEC_EACH (step, subject->steps) {
        Access access;
        const double sharers = stageable_for(subject, step, &access);
        if (sharers < LEAST_SHARERS)
            continue;
        is_uncoalesced |=
            access.cost.actual > UNCOALESCED_RATIO * access.cost.ideal && access.layout.kind == LAYOUT_STRIDED;
        stage(subject, &access, sharers, remedy);
        mark_address_steps(subject, step, PTX_GLOBAL, finds_address);
        names_add(&names, global_array_name(subject, step));
    }
    VEC_EACH (step, subject->steps)
        if (finds_address[step->row] && step->loop)
            work_row_scale(remedy_row(remedy, step), ADDRESSES_LEFT);
    free(finds_address);
    word_tiles(subject, &names, &remedy->fix);
    remedy_prune(remedy, is_uncoalesced ? INFINITY : LEAST_SHARE * subject->requests);
}
