#include "runtime/delay.h"

#include "runtime/launch.h"

static bool reads_clock(const PtxInsn *insn)
{
    for (uint32_t i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].kind == PTX_OPERAND_SPECIAL &&
            (string_starts_with(insn->operands[i].name, "%clock") ||
             string_starts_with(insn->operands[i].name, "%globaltimer")))
            return true;
    return false;
}

/* The clock also runs ahead for a kernel that times its accesses, or polls with a time limit. */
static bool spins_on_clock(const PtxModule *module, const CountSet *counts)
{
    uint64_t reads = 0, requests = 0;
    VEC_EACH (row, counts->rows) {
        reads += reads_clock(&module->insns[row->insn]) ? row->counts.warps : 0;
        requests += row->counts.global_requests + row->counts.shared_requests;
    }
    return requests < reads / 4;
}

uint64_t delay_ns(const Launch *launch, const ExecResult *result)
{
    const Function *function = launch->function;
    /* How often a kernel sleeps while it waits for a flag depends on the emulator. */
    uint64_t block_ns = function->signalling == SIGNALS_BY_MEMORY ? 0 : result->slept_ns;
    if (result->clock_ns && spins_on_clock(function->module->ptx, &result->counts))
        block_ns = MAX_OF(block_ns, result->clock_ns);
    if (!block_ns)
        return 0;
    const Occupancy occupancy =
        function_occupancy(function, (uint32_t)dim3_volume(launch->block), launch->dynamic_shared_bytes);
    const uint64_t resident = (uint64_t)MAX_OF(occupancy.blocks_per_sm, 1) * runtime.device.multiprocessors;
    return (uint64_t)runtime.target.ceilings.kernel_ns +
           (dim3_volume(launch->grid) + resident - 1) / resident * block_ns;
}
