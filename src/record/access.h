/* The definition of what one warp's memory request costs. */
#pragma once

#include "base/warp.h"
#include "ptx/ir.h"

enum { SECTOR_BYTES = 32, SHARED_BANKS = 32, BANK_BYTES = 4 };

typedef struct AccessCost {
    uint32_t actual, ideal;
} AccessCost;

/* How lanes share a pass through the banks. */
typedef enum BankRule {
    BANKS_LOAD,   /* lanes that want one word share it, and wide loads can merge their groups */
    BANKS_STORE,  /* lanes that want one word share it; also for ldmatrix and cp.async */
    BANKS_ATOMIC, /* each lane takes its own turn */
} BankRule;

BankRule access_bank_rule(const PtxInsn *insn);

/* For both, `lanes` is not empty, and each address is aligned to `size`, a power of two up to 32. */
AccessCost access_sectors(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size);
AccessCost access_wavefronts(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size, BankRule rule);
/* How many lanes go through the banks together. Each such group has passes of its own. */
uint32_t access_group_lanes(const uint64_t addresses[WARP_LANES], LaneMask lanes, uint32_t size, BankRule rule);
