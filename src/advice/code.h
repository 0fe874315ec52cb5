/* What a kernel's code says by itself, worked out per function when a rule first asks. */
#pragma once

#include "advice/loops.h"
#include "model/machine.h"
#include "profile/profile.h"

typedef struct Code Code;

/* The kernel must have a module. */
Code *code_open(const ProfileKernel *kernel);
/* Takes NULL. */
void code_close(Code *code);
/* Both are for the function that holds the instruction. */
const FunctionCode *code_around(Code *code, const PtxInsn *insn);
/* The innermost, or NULL. */
const Loop *loop_around(Code *code, const PtxInsn *insn);
