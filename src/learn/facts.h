/* What a learner may know of a launch. A model file names the facts that it uses, so a name keeps its meaning. */
#pragma once

#include "model/model.h"

typedef enum FactGroup {
    /* Terms, which add up. */
    GROUP_ONE = 1 << 0,
    GROUP_COUNT = 1 << 1, /* portable */
    GROUP_RATE = 1 << 2,  /* portable counts over the time */
    GROUP_ESTIMATE = 1 << 3,
    GROUP_LOAD = 1 << 4, /* how busy a unit is, over the time */
    /* A forest's inputs: binary logarithms and shares. Rates and loads serve as inputs too. */
    GROUP_SIZE = 1 << 5, /* portable */
    GROUP_MIX = 1 << 6,  /* portable */
    GROUP_TERM = 1 << 7, /* the estimate's, as shares of its time */
} FactGroup;

#define FACT_LIST(FACT)                 \
    FACT(ONE, one)                      \
    FACT(COUNT, instructions)           \
    FACT(COUNT, fp64_instructions)      \
    FACT(COUNT, special_instructions)   \
    FACT(COUNT, tensor_flops)           \
    FACT(COUNT, lines)                  \
    FACT(COUNT, sectors)                \
    FACT(COUNT, stored_sectors)         \
    FACT(COUNT, footprint)              \
    FACT(COUNT, wavefronts)             \
    FACT(COUNT, atomics)                \
    FACT(COUNT, blocks)                 \
    FACT(COUNT, instructions_a_warp)    \
    FACT(COUNT, loads_a_warp)           \
    FACT(COUNT, lines_a_block)          \
    FACT(SIZE, log_instructions)        \
    FACT(SIZE, log_bytes)               \
    FACT(SIZE, log_footprint)           \
    FACT(SIZE, log_blocks)              \
    FACT(SIZE, log_warps)               \
    FACT(SIZE, log_block_threads)       \
    FACT(SIZE, log_shared_bytes)        \
    FACT(SIZE, log_instructions_a_warp) \
    FACT(MIX, log_intensity)            \
    FACT(MIX, log_reuse)                \
    FACT(MIX, log_sectors_a_request)    \
    FACT(MIX, log_lines_a_request)      \
    FACT(MIX, log_wavefronts_a_request) \
    FACT(MIX, active_lanes)             \
    FACT(MIX, fp32_share)               \
    FACT(MIX, fp64_share)               \
    FACT(MIX, special_share)            \
    FACT(MIX, tensor_share)             \
    FACT(MIX, integer_share)            \
    FACT(MIX, load_share)               \
    FACT(MIX, store_share)              \
    FACT(MIX, shared_share)             \
    FACT(MIX, atomic_share)             \
    FACT(MIX, shuffle_share)            \
    FACT(MIX, barrier_share)            \
    FACT(MIX, branch_share)             \
    FACT(MIX, divergent_share)          \
    FACT(ESTIMATE, estimate_ns)         \
    FACT(TERM, launch_term)             \
    FACT(TERM, tail_term)               \
    FACT(TERM, latency_term)            \
    FACT(TERM, issue_term)              \
    FACT(TERM, pipe_term)               \
    FACT(TERM, l1_term)                 \
    FACT(TERM, l2_term)                 \
    FACT(TERM, dram_term)               \
    FACT(TERM, atomic_term)             \
    FACT(TERM, block_term)              \
    FACT(TERM, occupancy)               \
    FACT(TERM, log_waves)               \
    FACT(RATE, instruction_rate)        \
    FACT(RATE, lane_rate)               \
    FACT(RATE, fp32_rate)               \
    FACT(RATE, fp64_rate)               \
    FACT(RATE, tensor_rate)             \
    FACT(RATE, sector_rate)             \
    FACT(RATE, footprint_rate)          \
    FACT(RATE, wavefront_rate)          \
    FACT(LOAD, sm_load)                 \
    FACT(LOAD, issue_load)              \
    FACT(LOAD, lane_load)               \
    FACT(LOAD, fp16_load)               \
    FACT(LOAD, fp32_load)               \
    FACT(LOAD, flop_load)               \
    FACT(LOAD, fp64_load)               \
    FACT(LOAD, integer_load)            \
    FACT(LOAD, special_load)            \
    FACT(LOAD, tensor_load)             \
    FACT(LOAD, texture_load)            \
    FACT(LOAD, block_load)              \
    FACT(LOAD, request_load)            \
    FACT(LOAD, line_load)               \
    FACT(LOAD, l1_load)                 \
    FACT(LOAD, shared_request_load)     \
    FACT(LOAD, wavefront_load)          \
    FACT(LOAD, l2_load)                 \
    FACT(LOAD, l2_read_load)            \
    FACT(LOAD, merged_load)             \
    FACT(LOAD, spill_read_load)         \
    FACT(LOAD, spill_write_load)        \
    FACT(LOAD, stream_read_load)        \
    FACT(LOAD, stream_write_load)       \
    FACT(LOAD, refetch_load)

typedef enum Fact {
#define FACT(group, name) FACT_##name,
    FACT_LIST(FACT)
#undef FACT
        FACT_COUNT
} Fact;

typedef struct Facts {
    double of[FACT_COUNT];
} Facts;

const char *fact_name(Fact fact);
FactGroup fact_group(Fact fact);
/* Rates and loads are those of launches of `time_ns` that follow each other in a stream. */
Facts facts_of(const Work *work, const ModelTarget *target, const Estimate *estimate, double time_ns);
