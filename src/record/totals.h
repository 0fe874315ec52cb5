/* The named counts of a report. */
#pragma once

#include "record/counts.h"

/* TOTAL(name): the names are those of the JSON report. */
#define TOTALS(TOTAL)                 \
    TOTAL(warp_instructions)          \
    TOTAL(thread_instructions)        \
    TOTAL(branches)                   \
    TOTAL(divergent_branches)         \
    TOTAL(flops_fp16)                 \
    TOTAL(flops_fp32)                 \
    TOTAL(flops_fp64)                 \
    TOTAL(flops_tensor)               \
    TOTAL(global_load_requests)       \
    TOTAL(global_store_requests)      \
    TOTAL(global_load_sectors)        \
    TOTAL(global_store_sectors)       \
    TOTAL(global_load_sectors_ideal)  \
    TOTAL(global_store_sectors_ideal) \
    TOTAL(global_atomic_sectors)      \
    TOTAL(shared_requests)            \
    TOTAL(shared_wavefronts)          \
    TOTAL(shared_wavefronts_ideal)    \
    TOTAL(local_bytes)                \
    TOTAL(atomics)                    \
    TOTAL(barriers)

typedef struct Totals {
#define TOTAL(name) uint64_t name;
    TOTALS(TOTAL)
#undef TOTAL
} Totals;

typedef enum GlobalUse { GLOBAL_LOAD, GLOBAL_STORE, GLOBAL_ATOMIC } GlobalUse;

/* What an instruction's global requests do. */
GlobalUse global_use_of(const PtxInsn *insn);
/* Adds what one instruction's counts amount to. */
void totals_add(Totals *totals, const PtxInsn *insn, const InsnCounts *counts);
Totals totals_of(const PtxModule *module, const CountSet *set);
