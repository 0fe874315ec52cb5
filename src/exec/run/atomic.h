#pragma once

#include "exec/run/plan.h"

/* The detail of atom and red. After the address come the operands per element, the second one of a cas,
 * and the results per element. An exch or cas of 128 bits has two elements in each of those. */
typedef struct Atomic {
    IsaAtomic reference;
    enum { ATOMIC_OTHER, ATOMIC_ADD32, ATOMIC_ADD64, ATOMIC_SWAP128 } kind;
    bool compares, returns;
} Atomic;

void atomic_move(Gang *gang, const Op *op, const Plan *plan, char *first);
/* Updates the host's memory at each lane's place. `shared` has the lanes whose place no other host thread uses. */
void atomic_update(Gang *gang, const Op *op, uint32_t warp, char *const places[WARP_LANES], LaneMask shared);
/* For a warp of a gang that has no plan. False after a fault. */
bool atomic_run(Gang *gang, const Op *op, uint32_t warp);

/* The immediate is a memory_order. */
const Op *op_fence(Gang *gang, const Op *op);
