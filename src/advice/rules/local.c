/* local-memory: an array or spilled registers live in the thread's stack, which is device memory behind L1. */
#include <math.h>

#include "advice/edits.h"
#include "advice/rule.h"
#include "advice/sharing.h"
#include "advice/words.h"
#include "ptx/flow.h"

enum { LARGEST_IN_REGISTERS = 512, LARGEST_CALL_FRAMES = 128, LEAST_SPILL = 16, WORD_BYTES = 4 };
enum { REGISTER_UNIT = 8, MOST_REGISTERS = 255 };

static const double LEAST_SHARE = 0.01; /* of the kernel's instructions, that use local memory */

typedef struct Frame {
    uint64_t declared_bytes; /* of the arrays that the PTX declares, in the kernel and what it can call */
    bool calls;
} Frame;

static Frame frame_of(const Subject *subject)
{
    const PtxModule *ptx = subject->entry->kernel->module->ptx;
    Arena arena = {0};
    const PtxReach reach = ptx_reach(ptx, subject->kernel, &arena);
    Frame frame = {0};
    for (uint32_t f = 0; f < ptx->function_count; f++) {
        const PtxFunction *function = ptx->functions[f];
        frame.calls |= reach.functions[f] && function != subject->kernel;
        for (uint32_t v = 0; reach.functions[f] && v < function->variable_count; v++)
            frame.declared_bytes += function->variables[v]->space == PTX_LOCAL ? function->variables[v]->size : 0;
    }
    arena_free(&arena);
    return frame;
}

static bool is_local(const Step *step)
{
    return step->counts->local_lanes && (step->insn->op == PTX_OP_LD || step->insn->op == PTX_OP_ST);
}

/* The arguments of printf, and the slow path of sinf and its kin, pass through local memory too. */
static bool is_librarys(const Subject *subject, const Step *local)
{
    VEC_EACH (step, subject->steps) {
        if (place_compare(step->place, local->place) != 0)
            continue;
        const PtxFunction *callee = insn_callee(step->insn);
        const PtxVariable *table =
            step->counts->global_requests ? step_address(step, PTX_GLOBAL).origin.variable : NULL;
        if ((callee && !callee->has_body) || (table && strstr(table->name, "__cudart_")))
            return true;
    }
    return false;
}

/* The accesses go, and so does the work on their addresses in loops, which are unrolled. */
static void keep_in_registers(const Subject *subject, Remedy *remedy)
{
    bool *finds_address = alloc_zeroed(subject->steps.count, sizeof *finds_address);
    VEC_EACH (step, subject->steps)
        if (is_local(step))
            mark_address_steps(subject, step, PTX_LOCAL, finds_address);
    VEC_EACH (step, subject->steps)
        if (is_local(step) || (step->loop && finds_address[step->row]))
            work_row_scale(remedy_row(remedy, step), 0);
    free(finds_address);
}

/* The block's size, halved while its threads' arrays overfill shared memory and that size is free. */
static uint32_t threads_that_fit(const Subject *subject, uint64_t bytes)
{
    uint32_t threads = subject->shape.threads;
    while (!subject->cooperates && bytes * threads > DEVICE_SHARED_PER_BLOCK && threads % (4 * WARP_LANES) == 0)
        threads /= 2;
    return threads;
}

static void advise_on_array(const Subject *subject, uint64_t bytes, bool by_lane, Remedy *remedy)
{
    const uint32_t threads = threads_that_fit(subject, bytes);
    const uint64_t shared_bytes = subject->shape.shared_bytes + bytes * threads;
    const bool to_registers = !by_lane && bytes <= LARGEST_IN_REGISTERS;
    const bool to_shared = !to_registers && shared_bytes <= DEVICE_SHARED_PER_BLOCK;
    if (to_registers)
        text_add(&remedy->fix, "Make each index into the array a constant, so that it can live in registers: give the "
                               "loops over it bounds that the compiler knows, and #pragma unroll them.");
    else if (to_shared)
        text_printf(&remedy->fix,
                    "Registers cannot be indexed by a variable. Move the array to __shared__ memory, as "
                    "a[N][%u] with thread t using a[i][t], which has no bank conflicts.%s",
                    threads, threads < subject->shape.threads ? " For that to fit, make the blocks that small." : "");
    else
        text_add(&remedy->fix, "The array is too large for registers or shared memory. Make it smaller: work through "
                               "it in pieces, or let a warp share one in __shared__ memory.");
    remedy->rough = !to_registers && !to_shared;
    if (to_shared) {
        remedy_set_work(remedy, work_regrouped(subject, threads));
        remedy->after.shape.shared_bytes = (uint32_t)shared_bytes;
    } else if (to_registers && subject->shape.registers) {
        remedy->after.shape.registers = MIN_OF(subject->shape.registers + (uint32_t)bytes / WORD_BYTES, MOST_REGISTERS);
    }
    if (to_registers)
        keep_in_registers(subject, remedy);
    VEC_EACH (step, subject->steps)
        if (is_local(step) && !to_registers)
            row_to_shared(remedy_row(remedy, step), ceil((double)step_bytes(step) / WORD_BYTES));
}

/* A counter differs between lanes that leave its loop at different times, and cannot be unrolled away. */
static bool in_uneven_loop(const Subject *subject, const Step *access)
{
    return access->loop && loop_ends_by_data(subject, access->loop);
}

static void find_arrays(const Subject *subject, uint64_t bytes, Remedies *remedies)
{
    double accesses = 0, by_lane = 0;
    VEC_EACH (step, subject->steps)
        accesses += is_local(step) ? step->work->warps : 0;
    if (accesses < LEAST_SHARE * subject->instructions)
        return;
    Remedy *remedy = remedy_start(remedies, subject);
    VEC_EACH (step, subject->steps) {
        if (!is_local(step))
            continue;
        remedy_blame(remedy, step, step->work->warps);
        by_lane += step_address(step, PTX_LOCAL).spread > SPREAD_COARSE || in_uneven_loop(subject, step)
                       ? step->work->warps
                       : 0;
    }
    VEC_EACH (site, remedy->sites)
        if (is_librarys(subject, site->step))
            site->waste = 0;
    remedy_prune(remedy, LEAST_SHARE * subject->instructions);
    VEC_EACH (site, remedy->sites) {
        add_amount(&site->evidence, site->waste / subject->warps);
        text_printf(&site->evidence,
                    " loads and stores a thread go to its %.0f bytes of local memory, where the "
                    "compiler puts an array that is indexed by a variable",
                    (double)bytes);
    }
    advise_on_array(subject, bytes, by_lane > 0, remedy);
}

/* The model prices spills by the size of the stack, since ptxas does not say where they are. */
static void find_spills(const Subject *subject, uint32_t bytes, Remedies *remedies)
{
    Remedy *remedy = remedy_start(remedies, subject);
    LaunchShape *shape = &remedy->after.shape;
    shape->local_bytes -= MIN_OF(bytes, shape->local_bytes);
    shape->registers = MIN_OF(ROUND_UP(shape->registers + bytes / WORD_BYTES, REGISTER_UNIT), MOST_REGISTERS);
    remedy->rough = true;
    text_printf(&remedy_blame_line(remedy, subject->heading)->evidence,
                "ptxas spills %u bytes a thread to local memory, since it may use only %u registers", bytes,
                subject->shape.registers);
    if (subject->shape.registers >= MOST_REGISTERS)
        text_add(&remedy->fix, "Keep fewer values alive at once: unroll less, give a thread a smaller tile, or split "
                               "the kernel in two.");
    else
        text_printf(&remedy->fix, "Allow it about %u registers: %s.", shape->registers,
                    subject->kernel->max_threads.x ? "ask for fewer threads or blocks in __launch_bounds__"
                                                   : "raise or drop -maxrregcount or __maxnreg__");
}

void find_local_memory(const Subject *subject, Remedies *remedies)
{
    const ProfileKernel *kernel = subject->entry->kernel;
    /* ptxas may yet keep an array in registers, and a debug build keeps everything in memory. */
    if (kernel->local_bytes == 0 || kernel->module->ptx->debug)
        return;
    const Frame frame = frame_of(subject);
    const uint64_t bytes = MIN_OF(frame.declared_bytes, (uint64_t)kernel->local_bytes);
    if (bytes)
        find_arrays(subject, bytes, remedies);
    if (kernel->local_bytes != LOG_UNKNOWN && subject->shape.registers &&
        kernel->local_bytes >= bytes + (frame.calls ? LARGEST_CALL_FRAMES : LEAST_SPILL))
        find_spills(subject, kernel->local_bytes - (uint32_t)bytes, remedies);
}
