/* Where ptxas makes machine code that lacks a cost which the PTX has. docs/advice.md lists the observations. */
#pragma once

#include "model/values.h"
#include "ptx/flow.h"

typedef struct FunctionCode {
    const PtxFunction *function;
    PtxFlow flow;
    Values values;
} FunctionCode;

/* The operand through which an instruction reaches a space, or NULL. */
const PtxOperand *insn_address(const PtxInsn *insn, PtxSpace space);
/* For the first items of two addresses. */
bool is_same_base(const PtxOperand *a, const PtxOperand *b);

typedef struct Merge {
    uint32_t size;    /* of the one access that the machine makes */
    uint32_t members; /* PTX accesses that it stands for; 1 if none are merged */
} Merge;

/* Neighbouring shared accesses become one wide access where their alignment can be proved. */
Merge machine_merge(const FunctionCode *code, const PtxInsn *insn, uint32_t size);

/* Whether the path from a block to `end` is so short that it runs under a predicate, with no branch. */
bool machine_predicates(const FunctionCode *code, uint32_t block, uint32_t end);
