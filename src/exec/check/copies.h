/* Asynchronous copies into shared memory. Their bytes arrive at once here, but on a GPU only by the time that their
 * thread has waited for them, so another access must be ordered after that wait. Bulk copies are not followed. */
#pragma once

#include "exec/check/state.h"

CopyStep copy_step_of(const PtxInsn *insn);

/* Stands in for the `run` of a commit or a wait. */
const Op *checked_copy_step(Gang *gang, const Op *op);

/* Notes a copy's write to shared memory, or checks another access there against those noted. */
void copies_visit(const Span *span);

/* Call it once a barrier has ordered all waits so far. */
void copies_settle(BlockCheck *check);
void copies_forget(BlockCheck *check);
void copies_free(BlockCheck *check);
