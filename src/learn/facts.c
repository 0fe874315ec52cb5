#include "learn/facts.h"

#include <math.h>

#include "ptx/mix.h"
#include "record/access.h"

static const struct {
    const char *name;
    FactGroup group;
} infos[FACT_COUNT] = {
#define FACT(group, name) {#name, GROUP_##group},
    FACT_LIST(FACT)
#undef FACT
};

const char *fact_name(Fact fact)
{
    return infos[fact].name;
}

FactGroup fact_group(Fact fact)
{
    return infos[fact].group;
}

/* A launch's rows, summed. */
typedef struct Tally {
    double warps, lanes, class_warps[PTX_CLASS_COUNT], class_lanes[PTX_CLASS_COUNT];
    double special, loads, stores, stored_sectors, divergent;
    double requests, lines, sectors, shared_requests, wavefronts;
} Tally;

static bool is_special(PtxOp op)
{
    switch (op) {
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_SIN:
    case PTX_OP_COS:
    case PTX_OP_LG2:
    case PTX_OP_EX2:
    case PTX_OP_TANH: return true;
    default: return false;
    }
}

static Tally tally_of(const Work *work)
{
    const PtxModule *module = model_kernel_module(work->kernel);
    Tally tally = {0};
    VEC_EACH (row, work->rows) {
        const PtxInsn *insn = &module->insns[row->insn];
        const PtxClass kind = ptx_class_of(insn);
        const bool is_store = row->requests > 0 && global_use_of(insn) == GLOBAL_STORE;
        tally.warps += row->warps;
        tally.lanes += row->active_lanes;
        tally.class_warps[kind] += row->warps;
        tally.class_lanes[kind] += row->lanes;
        tally.special += is_special(insn->op) ? row->warps : 0;
        *(is_store ? &tally.stores : &tally.loads) += row->requests;
        tally.stored_sectors += is_store ? row->sectors : 0;
        tally.divergent += row->divergent;
        tally.requests += row->requests;
        tally.lines += row->lines;
        tally.sectors += row->sectors;
        tally.shared_requests += row->shared_requests;
        tally.wavefronts += row->wavefronts;
    }
    return tally;
}

static double log_ratio(double above, double below)
{
    return log2((above + 1) / (below + 1));
}

static void add_counts(double *of, const Work *work, const Tally *tally)
{
    const LaunchShape *shape = &work->shape;
    const double blocks = fmax(1, (double)shape->blocks);
    const double warps = blocks * fmax(1, ceil((double)shape->threads / WARP_LANES));
    of[FACT_one] = 1;
    of[FACT_instructions] = tally->warps;
    of[FACT_fp64_instructions] = tally->class_warps[PTX_CLASS_FP64];
    of[FACT_special_instructions] = tally->special;
    of[FACT_tensor_flops] = work->flops_tensor;
    of[FACT_lines] = tally->lines;
    of[FACT_sectors] = tally->sectors;
    of[FACT_stored_sectors] = tally->stored_sectors;
    of[FACT_footprint] = work->traffic.footprint;
    of[FACT_wavefronts] = tally->wavefronts;
    of[FACT_atomics] = tally->class_lanes[PTX_CLASS_ATOMIC];
    of[FACT_blocks] = blocks;
    of[FACT_instructions_a_warp] = tally->warps / warps;
    of[FACT_loads_a_warp] = tally->loads / warps;
    of[FACT_lines_a_block] = tally->lines / blocks;

    of[FACT_log_instructions] = log2(1 + tally->warps);
    of[FACT_log_bytes] = log2(1 + tally->sectors * SECTOR_BYTES);
    of[FACT_log_footprint] = log2(1 + of[FACT_footprint]);
    of[FACT_log_blocks] = log2(blocks);
    of[FACT_log_warps] = log2(warps);
    of[FACT_log_block_threads] = log2(1 + shape->threads);
    of[FACT_log_shared_bytes] = log2(256.0 + shape->shared_bytes);
    of[FACT_log_instructions_a_warp] = log_ratio(tally->warps, warps);
}

static void add_mix(double *of, const Work *work, const Tally *tally)
{
    const double flops = work->flops_fp16 + work->flops_fp32 + work->flops_fp64 + work->flops_tensor;
    const double bytes = tally->sectors * SECTOR_BYTES, each = 1 / fmax(tally->warps, 1);
    of[FACT_log_intensity] = fmax(-6, fmin(log_ratio(flops, bytes), 10));
    of[FACT_log_reuse] = log_ratio(bytes, of[FACT_footprint]);
    of[FACT_log_sectors_a_request] = log_ratio(tally->sectors, tally->requests);
    of[FACT_log_lines_a_request] = log_ratio(tally->lines, tally->requests);
    of[FACT_log_wavefronts_a_request] = log_ratio(tally->wavefronts, tally->shared_requests);
    of[FACT_active_lanes] = each * tally->lanes / WARP_LANES;
    of[FACT_fp32_share] = each * (tally->class_warps[PTX_CLASS_FP32] + tally->class_warps[PTX_CLASS_FP16]);
    of[FACT_fp64_share] = each * tally->class_warps[PTX_CLASS_FP64];
    of[FACT_special_share] = each * tally->special;
    of[FACT_tensor_share] = each * tally->class_warps[PTX_CLASS_TENSOR];
    of[FACT_integer_share] = each * tally->class_warps[PTX_CLASS_INTEGER];
    of[FACT_load_share] = each * tally->loads;
    of[FACT_store_share] = each * tally->stores;
    of[FACT_shared_share] = each * tally->shared_requests;
    of[FACT_atomic_share] = each * tally->class_warps[PTX_CLASS_ATOMIC];
    of[FACT_shuffle_share] = each * tally->class_warps[PTX_CLASS_WARP];
    of[FACT_barrier_share] = each * tally->class_warps[PTX_CLASS_SYNC];
    of[FACT_branch_share] = each * tally->class_warps[PTX_CLASS_CONTROL];
    of[FACT_divergent_share] = each * tally->divergent;
}

static void add_terms(double *of, const Estimate *estimate)
{
    const double *unit_ns = estimate->unit_ns, time_ns = estimate->time_ns;
    double pipe_ns = 0;
    for (Unit unit = UNIT_FP16; unit <= UNIT_TENSOR; unit++)
        pipe_ns = fmax(pipe_ns, unit_ns[unit]);
    of[FACT_estimate_ns] = time_ns;
    of[FACT_launch_term] = estimate->launch_ns / time_ns;
    of[FACT_tail_term] = estimate->tail_ns / time_ns;
    of[FACT_latency_term] = estimate->latency_ns / time_ns;
    of[FACT_issue_term] = unit_ns[UNIT_ISSUE] / time_ns;
    of[FACT_pipe_term] = pipe_ns / time_ns;
    of[FACT_l1_term] = unit_ns[UNIT_L1] / time_ns;
    of[FACT_l2_term] = unit_ns[UNIT_L2] / time_ns;
    of[FACT_dram_term] = unit_ns[UNIT_DRAM] / time_ns;
    of[FACT_atomic_term] = unit_ns[UNIT_ATOMICS] / time_ns;
    of[FACT_block_term] = unit_ns[UNIT_BLOCKS] / time_ns;
    of[FACT_occupancy] = estimate->achieved_occupancy;
    of[FACT_log_waves] = log2(estimate->waves + 0.001);
}

/* In thousands a nanosecond, which brings them into a forest's range. */
static void add_rates(double *of, const Work *work, const Tally *tally, double period_ns)
{
    const double each = 0.001 / period_ns;
    of[FACT_instruction_rate] = each * tally->warps;
    of[FACT_lane_rate] = each * tally->lanes / WARP_LANES;
    of[FACT_fp32_rate] = each * work->flops_fp32 / WARP_LANES;
    of[FACT_fp64_rate] = each * work->flops_fp64 / WARP_LANES;
    of[FACT_tensor_rate] = each * work->flops_tensor / 1024;
    of[FACT_sector_rate] = each * tally->sectors;
    of[FACT_footprint_rate] = each * of[FACT_footprint] / SECTOR_BYTES;
    of[FACT_wavefront_rate] = each * tally->wavefronts;
}

static void add_core_loads(double *of, const Work *work, const Tally *tally, const ModelTarget *target,
                           const Estimate *estimate, double period_ns)
{
    const double *unit_ns = estimate->unit_ns, each = 1 / period_ns, active = of[FACT_active_lanes] * each;
    const double clocks = target->device.multiprocessors * period_ns * target->ceilings.clock_mhz / 1000;
    of[FACT_issue_load] = each * unit_ns[UNIT_ISSUE];
    of[FACT_lane_load] = active * unit_ns[UNIT_ISSUE];
    of[FACT_fp16_load] = active * unit_ns[UNIT_FP16];
    of[FACT_fp32_load] = active * unit_ns[UNIT_FP32];
    of[FACT_flop_load] = work->flops_fp32 / (2 * target->ceilings.fp32_per_clock) / clocks;
    /* A narrow FP64 pipe is a small part of the chip, however busy. */
    of[FACT_fp64_load] =
        active * unit_ns[UNIT_FP64] * fmin(1, 2.0 * target->device.fp64_lanes / target->device.fp32_lanes);
    of[FACT_integer_load] = active * unit_ns[UNIT_INTEGER];
    of[FACT_special_load] = active * unit_ns[UNIT_SPECIAL];
    of[FACT_tensor_load] = each * unit_ns[UNIT_TENSOR];
    of[FACT_texture_load] = each * unit_ns[UNIT_TEXTURE];
    of[FACT_block_load] = each * unit_ns[UNIT_BLOCKS];
    of[FACT_request_load] = tally->requests / clocks;
    of[FACT_line_load] = tally->lines / clocks;
    of[FACT_l1_load] = tally->sectors * SECTOR_BYTES / target->ceilings.l1_bytes_per_clock / clocks;
    of[FACT_shared_request_load] = tally->shared_requests / clocks;
    of[FACT_wavefront_load] = tally->wavefronts / clocks;
}

static double ramp(double value, double from, double to)
{
    return fmax(0, fmin((value - from) / (to - from), 1));
}

/* What a repeated launch moves to and from DRAM depends on how much of its footprint the last repeat left in L2, and
 * not on what the program did before. Some spills well before L2 is full, and all streams once it is far too small. */
static void add_memory_loads(double *of, const Traffic *traffic, const ModelTarget *target, const Estimate *estimate,
                             double period_ns)
{
    const double of_l2 = 1 / (target->ceilings.l2_read_gbs * period_ns);
    const double of_dram = 1 / (target->ceilings.dram_read_gbs * period_ns);
    const double fullness = traffic->footprint / (double)target->device.l2_bytes;
    const double spills = ramp(fullness, 0.35, 0.7) * of_dram, streams = ramp(fullness, 0.7, 1.4) * of_dram;
    const double read = traffic->footprint_read, written = traffic->footprint_written;
    of[FACT_l2_load] = estimate->unit_ns[UNIT_L2] / period_ns;
    of[FACT_l2_read_load] = of_l2 * traffic->l2_read;
    of[FACT_merged_load] = of_l2 * traffic->merged;
    of[FACT_spill_read_load] = spills * read;
    of[FACT_spill_write_load] = spills * written;
    of[FACT_stream_read_load] = streams * read;
    of[FACT_stream_write_load] = streams * written;
    of[FACT_refetch_load] = of_dram * (fmax(0, traffic->dram_read - read) + fmax(0, traffic->dram_written - written));
}

Facts facts_of(const Work *work, const ModelTarget *target, const Estimate *estimate, double time_ns)
{
    const Ceilings *ceilings = &target->ceilings;
    const double period_ns =
        fmax(time_ns + fmax(0, ceilings->launch_ns - ceilings->kernel_ns), ceilings->launch_call_ns);
    const Tally tally = tally_of(work);
    Facts facts = {0};
    add_counts(facts.of, work, &tally);
    add_mix(facts.of, work, &tally);
    add_terms(facts.of, estimate);
    add_rates(facts.of, work, &tally, period_ns);
    add_core_loads(facts.of, work, &tally, target, estimate, period_ns);
    add_memory_loads(facts.of, &work->traffic, target, estimate, period_ns);
    facts.of[FACT_sm_load] = fmin(1, facts.of[FACT_blocks] / target->device.multiprocessors) *
                             fmax(0, time_ns - estimate->launch_ns) / period_ns;
    return facts;
}
