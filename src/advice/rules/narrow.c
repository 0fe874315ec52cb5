/* narrow-access: a warp's requests are coalesced but small, so that too few bytes are on their way at once. */
#include <math.h>

#include "advice/accesses.h"
#include "advice/edits.h"
#include "advice/sharing.h"
#include "advice/words.h"

enum { ELEMENTS = 4, WORD_BYTES = 4 };

static const double LEAST_SHARE = 0.75;             /* of the kernel's requests, that can be widened */
static const double LEAST_LINE_SHARE = 0.1;         /* of the narrowest access's requests */
static const double LEAST_SPEEDUP_FOR_WORDS = 1.15; /* words are the usual thing, and mostly fast enough */

static bool can_widen(const Subject *subject, const Step *step)
{
    Access access;
    if (!(step_is_plain_global(step, PTX_OP_LD) || step_is_plain_global(step, PTX_OP_ST)) ||
        step_bytes(step) > WORD_BYTES || !access_of(subject, step, PTX_GLOBAL, &access))
        return false;
    /* A vector must be aligned, which an access that spills into one more sector is not. */
    return access_is_consecutive(&access) && access.cost.actual <= 1.05 * access.cost.ideal &&
           access.address.spread == SPREAD_ORDERED && access.address.inputs & INPUT_THREAD_X &&
           step->work->lanes > 0.75 * WARP_LANES * step->work->warps;
}

static const char *vector_type(const Step *step)
{
    const bool is_float = ptx_type_kind(step->insn->types[0]) == PTX_KIND_FLOAT;
    switch (step_bytes(step)) {
    case 1: return "uchar4";
    case 2: return "ushort4 (or two __half2)";
    default: return is_float ? "float4" : "int4 or float4";
    }
}

/* A thread that takes several elements works out one address for them, and makes one test of its bounds. */
static bool is_done_once(const Step *step, const bool *finds_address, const Loop *loop)
{
    if (loop && !loop_is_within(step->loop, loop))
        return false;
    const bool steers = step->insn->op == PTX_OP_SETP || ptx_op_properties(step->insn->op) & PTX_ENDS_BLOCK;
    const uint32_t tested = step->insn->has_result ? step->insn->operands[0].reg : step->insn->guard;
    const bool by_data = steers && tested < step->code->function->register_count &&
                         step->code->values.registers[tested].spread == SPREAD_DATA;
    return finds_address[step->row] || step->insn->spaces[0] == PTX_PARAM || (steers && !by_data && step->loop == loop);
}

static void widen(const Subject *subject, const Loop *loop, Remedy *remedy)
{
    bool *finds_address = alloc_zeroed(subject->steps.count, sizeof *finds_address);
    VEC_EACH (step, subject->steps) {
        if (!can_widen(subject, step))
            continue;
        mark_address_steps(subject, step, PTX_GLOBAL, finds_address);
        finds_address[step->row] = true;
    }
    VEC_EACH (step, subject->steps)
        if (is_done_once(step, finds_address, loop))
            row_repack(remedy_row(remedy, step), 1.0 / ELEMENTS);
    free(finds_address);
    if (!loop)
        remedy->after.shape.blocks = (subject->shape.blocks + ELEMENTS - 1) / ELEMENTS;
}

static void describe(const Subject *subject, const Step *narrowest, Remedy *remedy)
{
    Names names = {0};
    VEC_EACH (step, subject->steps) {
        if (!can_widen(subject, step) || step->work->requests < LEAST_LINE_SHARE * narrowest->work->requests)
            continue;
        names_add(&names, global_array_name(subject, step));
        Site *site = remedy_blame(remedy, step, step->work->requests / step_bytes(step));
        const uint32_t bytes = step_bytes(site->step);
        text_clear(&site->evidence);
        text_printf(&site->evidence,
                    "each thread moves %u byte%s at a time, so a warp's request carries %u of the 512 "
                    "bytes that it could",
                    bytes, bytes == 1 ? "" : "s", bytes * WARP_LANES);
    }
    text_printf(&remedy->fix, "Let each thread take %u neighbouring elements of ", ELEMENTS);
    add_names(&remedy->fix, &names, "each array");
    text_printf(&remedy->fix, ", and move them as one %s%s.", vector_type(narrowest),
                narrowest->loop ? "" : ", with a quarter of the blocks");
}

static double narrowness(const Step *step)
{
    return step->work->requests / step_bytes(step);
}

void find_narrow_accesses(const Subject *subject, Remedies *remedies)
{
    find_split_vectors(subject, remedies);
    double requests = 0, narrow = 0;
    const Step *narrowest = NULL;
    VEC_EACH (step, subject->steps) {
        requests += step->work->requests;
        if (!can_widen(subject, step))
            continue;
        narrow += step->work->requests;
        narrowest = !narrowest || narrowness(step) > narrowness(narrowest) ? step : narrowest;
    }
    if (!narrowest || narrow < LEAST_SHARE * requests)
        return;
    /* With a block's threads tied to a tile, or each to a column, taking more elements is no small change. */
    if (narrowest->loop ? !loop_spans_grid(subject, narrowest->loop) : subject->cooperates)
        return;
    /* Words are narrow only once the GPU is full of warps; until then, other rules have the cure. */
    const Estimate *estimate = &subject->model->estimate;
    if (step_bytes(narrowest) == WORD_BYTES && (estimate->waves < 0.5 || estimate->occupancy.theoretical <= 0.5))
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    remedy->least_speedup = step_bytes(narrowest) < WORD_BYTES ? 0 : LEAST_SPEEDUP_FOR_WORDS;
    widen(subject, narrowest->loop, remedy);
    describe(subject, narrowest, remedy);
}
