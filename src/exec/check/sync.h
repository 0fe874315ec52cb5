/* Barriers, fences and warp-wide instructions under the checker. */
#pragma once

#include "exec/check/state.h"

/* Stands in for a warp-wide op's `run`. */
const Op *checked_collective(Gang *gang, const Op *op);
/* The running path fences, with an op's scope. */
void sync_fence(Gang *gang, const Op *op);
/* All that the block has done so far precedes all that it will do. */
void sync_level(BlockCheck *check);
void sync_note_landmark(Gang *gang, const Op *op, const GangMask *lanes);

/* Threads that have exited count as arrived, and returning early is fine. Reports those of `exited` that instead went
 * round the op at which `waiting` lanes of another or the same gang wait, and on to the code after it. */
void sync_find_skippers(Gang *gang, const GangMask *exited, const Gang *waiter, const Path *waiting, Kind kind);
