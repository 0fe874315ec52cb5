/* The executor's calls into the checker. Under `lanewise check`, each op's `run` is a wrapper around its own, and
 * arrays lie far apart, so that an address alone says which one it overruns. Otherwise none of this is called. */
#pragma once

#include "check/object.h"
#include "exec/run/request.h"

/* Modules and kernels. */

/* The unused bytes that a global or constant variable gets on each side. */
size_t check_variable_margin(const PtxVariable *variable);
void check_module_load(ExecModule *module);
void check_module_unload(ExecModule *module);
/* Also moves the kernel's shared variables apart. */
void check_kernel_create(ExecKernel *kernel, uint32_t *shared_offsets);
void check_kernel_free(ExecKernel *kernel);

/* Decoding. */

/* A function's local variables, which nvcc packs into one "depot". */
typedef struct Depot {
    const PtxVariable *variable; /* NULL if it has none */
    LocalSlot place;             /* in the frame; the decoder fills it in */
    const LocalSlot *pieces;     /* within the place, in order */
    uint32_t piece_count;
} Depot;

/* A copy of the function whose depot has gaps between its variables, or the function itself. */
const PtxFunction *check_spread_locals(const PtxFunction *function, Arena *arena, Depot *depot);
/* Room for an op's operands, which has the checker's record of the op ahead of it. `code` is a VectorOp. */
Operand *check_new_operands(Arena *arena, uint8_t inputs, uint8_t outputs, uint32_t code);
/* Wraps the finished ops of a function's body. */
void check_instrument(ExecKernel *kernel, const PtxFunction *function, Op *ops, size_t count);

/* Launches, blocks and frames. */

void check_launch_begin(Launch *launch);
void check_worker_begin(struct Worker *worker);
/* Once all workers have finished. */
void check_launch_end(Launch *launch);
/* Provides the block's shared memory. */
void check_block_begin(Block *block, const Launch *launch);
void check_block_free(Block *block);
/* The lanes are about to enter the gang's current frame. */
void check_frame_begin(Gang *gang, const GangMask *lanes);
void check_frame_free(Frame *frame);
/* Follows a copy within local memory. */
void check_local_copy(Gang *gang, const GangMask *lanes, uint32_t to, uint32_t from, uint32_t bytes);

/* Memory. These two do the whole request, and return false after a fault. */

bool check_transfer(Gang *gang, const Request *request, uint8_t *data, size_t stride);
bool check_atomic(Gang *gang, const Request *request);
/* Device malloc and free. */
uint64_t check_malloc(Gang *gang, const Op *op, uint64_t size, uint64_t align);
void check_free(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint64_t address);

/* Synchronisation. `warps` has a bit for each of the block's, and they are still parked. */

void check_barrier_arrival(Block *block, uint32_t number, uint32_t warps);
void check_barrier_release(Block *block, uint32_t number, uint32_t warps);
/* Some `lanes` of the current frame are about to finish a warp-wide op, which all of `present` take part in. */
void check_meeting(Gang *gang, const Op *op, uint32_t warp, LaneMask lanes, LaneMask present);

/* Faults that end a launch. */

void check_fault(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, ExecStatus status, const char *message);
void check_deadlock(const Block *block, const char *message);
