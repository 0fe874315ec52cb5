/* Words and places for findings on the device. */
#pragma once

#include "exec/check/state.h"

/* An op's line, and those that it was inlined into. Copies of one line, as in an unrolled loop, get the same. */
Trace blame_op(const ExecKernel *kernel, const Op *op);
/* The same, and then those of a call, which may be NULL. */
Trace blame_call(const ExecKernel *kernel, const Op *op, const Op *call);
Trace blame_number(const ExecKernel *kernel, uint32_t number);
/* The same, and then the calls that led to a frame. */
Trace blame_stack(const Gang *gang, const Frame *frame, const Op *op);
bool blame_has_user_line(const PtxModule *ptx, const PtxInsn *insn);
/* For an op in a library's function, the innermost call in the user's code, or else the kernel's. Otherwise NULL. */
const Op *blame_user_call(const Frame *frame, const Op *op);
/* Whether the op comes from Thrust or CUB, or was inlined into them. */
bool blame_is_library(const ExecKernel *kernel, const Op *op);

/* Within the block. The mask is not empty. */
uint32_t first_thread(const Gang *gang, const GangMask *lanes);
/* Adds a place, with a thread and block that are given by number. */
void blame_thread(Draft *draft, const Launch *launch, const char *role, Trace trace, uint32_t thread, uint64_t block);
/* The same for a lane of the running path. */
void blame_lane(Draft *draft, const Gang *gang, const char *role, const Op *op, uint32_t warp, uint32_t lane);
/* draft_open for a finding at an op. */
bool blame_open(Draft *draft, Kind kind, const Gang *gang, const Op *op, const void *other);
/* draft_submit, with the place of the launch. */
void blame_submit(Draft *draft, const Launch *launch);

/* As in "the shared array `tile` (4096 bytes)". The caller frees it. */
char *target_describe(const Target *target);
void blame_target(Draft *draft, const Target *target);
