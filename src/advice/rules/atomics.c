/* atomic-contention: many atomics go to the same few addresses, and are done one after another. */
#include <math.h>

#include "advice/edits.h"
#include "advice/layout.h"
#include "advice/rule.h"
#include "advice/words.h"
#include "record/access.h"

enum { LARGEST_TABLE = 32 * 1024, BLOCKS_PER_SM = 4, SHUFFLES = 6, CLASHES = 3 };

/* A slice of L2 serves so many neighbouring bytes, and a whole sector in this share of one word's turn. */
static const double SLICE_BYTES = 512, SECTOR_ROUND = 0.4;
static const double LEAST_QUEUE = 128;   /* atomics of a launch on one address */
static const double LEAST_PER_BLOCK = 4; /* of those; fewer have been combined already */
static const double LEAST_SHARED_TURNS = 8;
static const double LEAST_SPEEDUP = 1.05; /* where each warp makes only one */

/* Of a warp's atomics on one address, the compiler or the hardware makes one if they are of 32-bit integers. Others
 * queue in global memory, and in shared memory are retried until each succeeds. */
static bool is_merged(const Step *step)
{
    return ptx_type_kind(step->insn->types[0]) != PTX_KIND_FLOAT && step_bytes(step) == sizeof(uint32_t);
}

static bool can_combine(const Step *step)
{
    return !ptx_has_modifier(step->insn, "cas") && !ptx_has_modifier(step->insn, "exch");
}

static bool reads_register(const PtxOperand *operand, uint32_t reg)
{
    for (uint32_t i = 0; i < operand->item_count; i++)
        if (reads_register(&operand->items[i], reg))
            return true;
    return operand->kind == PTX_OPERAND_REGISTER && operand->reg == reg;
}

static bool uses_result(const Step *step)
{
    const PtxFunction *function = step->code->function;
    if (!step->insn->has_result || step->insn->operands[0].kind != PTX_OPERAND_REGISTER)
        return false;
    for (const PtxInsn *insn = function->insns; insn < function->insns + function->insn_count; insn++)
        for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
            if (reads_register(&insn->operands[i], step->insn->operands[0].reg))
                return true;
    return false;
}

static Site *blame(const Subject *subject, Remedy *remedy, const Step *step, PtxSpace space)
{
    Site *site = remedy_blame(remedy, step, step->work->lanes);
    const AccessSample *sample = entry_sample(subject->entry, step->insn->index, space);
    if (sample)
        site->warp = *sample;
    text_clear(&site->evidence);
    add_amount(&site->evidence, site->waste);
    return site;
}

/* All threads of a block use one address, as for a sum or a counter. */
static void advise_on_total(const Subject *subject, const Step *step, Remedies *remedies)
{
    const double blocks = (double)subject->shape.blocks;
    const bool is_per_block = step_address(step, PTX_GLOBAL).inputs & INPUT_BLOCK;
    const bool moves = step->loop && step_stride(step, step->loop, PTX_GLOBAL) != 0;
    const double sums = blocks * (moves ? fmax(1, step->work->warps / subject->warps) : 1);
    if (step->work->lanes < LEAST_PER_BLOCK * sums || step->work->lanes / (is_per_block ? sums : 1) < LEAST_QUEUE)
        return;
    Text fix = {0};
    if (!can_combine(step))
        text_add(&fix, "Combine the values within each block first, and let one thread of the block do the update. "
                       "Where atomicAdd, atomicMin or atomicMax can do the job, use it instead of a lock or a loop.");
    else if (uses_result(step))
        text_add(&fix, "Let the block's threads take their places from a __shared__ counter, and one thread reserve "
                       "all of them with one atomic on the global counter.");
    else
        text_printf(&fix,
                    "Combine the values within each block first (%s__shfl_down_sync, then __shared__ memory), and "
                    "let one thread of the block do the atomic.",
                    step->loop && !moves ? "a local variable, " : "");
    Remedy *remedy = remedy_with(remedies, subject, fix.bytes);
    text_free(&fix);
    remedy->rough = !can_combine(step);
    if (step->work->lanes < 2 * step->work->warps)
        remedy->least_speedup = LEAST_SPEEDUP;
    WorkRow *row = remedy_row(remedy, step);
    const double requests = row->requests;
    work_row_scale(row, sums / requests);
    row->lanes = row->turns = row->warps;
    row->contended = fmin(row->contended, is_per_block ? 1 : sums);
    row->shared_requests = row->wavefronts = SHUFFLES * fmin(requests, sums / blocks * subject->warps);
    Site *site = blame(subject, remedy, step, PTX_GLOBAL);
    text_printf(&site->evidence, " atomics a launch go to %s, where they queue%s",
                is_per_block || moves ? "one address for each block" : "one address",
                !is_merged(step) || !can_combine(step) ? "" : ", though the compiler merges those of a warp");
}

/* The bytes that an atomic's addresses lie within, as far as one warp shows them. */
static double span_of(const AccessSample *sample)
{
    uint64_t low = UINT64_MAX, high = 0;
    EACH_LANE (lane, sample->lanes) {
        low = MIN_OF(low, sample->addresses[lane]);
        high = MAX_OF(high, sample->addresses[lane]);
    }
    return (double)(high - low) + sample->size;
}

/* Whether each block comes to an address only once or twice, as when it adds a copy of its own. */
static bool adds_a_private_table(const Subject *subject, const Step *step)
{
    const Value address = step_address(step, PTX_GLOBAL);
    const Dim3 block = subject->entry->block;
    const double rows = address.inputs & INPUT_THREAD_Y ? 1 : block.y;
    const bool stays = step->loop && step_stride(step, step->loop, PTX_GLOBAL) == 0;
    const double visits = step->work->lanes / (double)subject->shape.blocks / (subject->shape.threads / rows);
    return address.spread == SPREAD_ORDERED && (visits < LEAST_PER_BLOCK || (step->loop && !stays && rows == 1)) &&
           step->work->sectors * SECTOR_BYTES >= step->work->lanes * step_bytes(step) &&
           step->work->lanes <= (double)subject->shape.blocks * LARGEST_TABLE / step_bytes(step);
}

/* The threads of all blocks use one small table, as for a histogram. */
static void advise_on_table(const Subject *subject, const Step *step, Remedies *remedies)
{
    const AccessSample *sample = entry_sample(subject->entry, step->insn->index, PTX_GLOBAL);
    const CacheFigures *figures = &subject->entry->sum.counts.cache.figures;
    const Value address = step_address(step, PTX_GLOBAL);
    if (!sample || !sample->lanes || !sample->size || !can_combine(step) || uses_result(step))
        return;
    const double entries = span_of(sample) / sample->size, lines = ceil(span_of(sample) / 128);
    /* One warp's addresses may lie close together only because they are consecutive. */
    const bool is_one_table = figures->hottest_atomics
                                  ? step->work->contended * lines * 4 >= step->work->requests
                                  : layout_of(sample).kind == LAYOUT_SCATTERED || !(address.inputs & INPUT_BLOCK);
    const double blocks =
        ceil(fmin(fmin((double)subject->shape.blocks, BLOCKS_PER_SM * subject->device->multiprocessors),
                  step->work->lanes / (LEAST_PER_BLOCK * entries)));
    if (!is_one_table || adds_a_private_table(subject, step) || span_of(sample) > LARGEST_TABLE ||
        step->work->lanes < LEAST_QUEUE * entries)
        return;
    Text fix = {0};
    Names names = {0};
    names_add(&names, global_array_name(subject, step));
    text_add(&fix, "Give each block its own copy of ");
    add_names(&fix, &names, "the table");
    text_add(&fix, " in __shared__ memory, do the atomics there, and merge it into the global one at the end.");
    if (blocks < (double)subject->shape.blocks)
        text_printf(&fix, " Use a grid-stride loop with about %.0f blocks, so that there are few copies to merge.",
                    blocks);
    Remedy *remedy = remedy_with(remedies, subject, fix.bytes);
    text_free(&fix);
    remedy->after.shape.blocks = (uint64_t)blocks;
    WorkRow *row = remedy_row(remedy, step);
    row_to_shared(row, is_merged(step) ? CLASHES : 2 * CLASHES);
    row->requests = row->lines = blocks * lines;
    row->l2_sectors = row->sectors = row->ideal_sectors = blocks * ceil(span_of(sample) / SECTOR_BYTES);
    row->turns = row->requests;
    row->contended = blocks * fmax(1, fmin(span_of(sample), SLICE_BYTES) / SECTOR_BYTES * SECTOR_ROUND);
    Site *site = blame(subject, remedy, step, PTX_GLOBAL);
    text_printf(&site->evidence, " atomics a launch go to a table of about %.0f element%s, where they queue", entries,
                entries == 1 ? "" : "s");
}

static void advise_on_shared(const Subject *subject, const Step *step, Remedies *remedies)
{
    const bool is_one_word = step_address(step, PTX_SHARED).spread <= SPREAD_COARSE;
    const double turns = (is_one_word ? step->work->lanes : step->work->wavefronts) / step->work->warps;
    if (is_merged(step) || !can_combine(step) || turns < LEAST_SHARED_TURNS)
        return;
    Remedy *remedy = remedy_with(
        remedies, subject,
        is_one_word
            ? "Combine the values of each warp with __shfl_down_sync, and let only its first lane do the atomic."
            : "Keep a copy of the table for each lane, indexed with i * 32 + lane, and add the copies up at the end.");
    WorkRow *row = remedy_row(remedy, step);
    row->lanes = is_one_word ? row->warps : row->lanes;
    row->turns = row->warps;
    row->wavefronts = row->warps * (is_one_word ? SHUFFLES : 1);
    text_printf(&blame(subject, remedy, step, PTX_SHARED)->evidence,
                " atomics a launch, of which %.0f in each warp go to one word of shared memory and take turns", turns);
}

void find_contention(const Subject *subject, Remedies *remedies)
{
    VEC_EACH (step, subject->steps) {
        if (!step_is_atomic(step) || !(step->work->lanes > 0))
            continue;
        const Value address = step_address(step, PTX_GLOBAL);
        if (!step->counts->global_requests)
            advise_on_shared(subject, step, remedies);
        else if (address.defined && !(address.inputs & INPUT_THREAD))
            advise_on_total(subject, step, remedies);
        else
            advise_on_table(subject, step, remedies);
    }
}
