/* What a kernel's code says by itself, worked out per function when a rule first asks. */
#pragma once

#include "model/machine.h"
#include "profile/profile.h"

typedef struct Code Code;

/* The kernel must have a module. */
Code *code_open(const ProfileKernel *kernel);
/* Takes NULL. */
void code_close(Code *code);
/* For the function that holds the instruction. */
const FunctionCode *code_around(Code *code, const PtxInsn *insn);
