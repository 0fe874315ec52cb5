/* Each PTX instruction of a function as it stands in the machine code, after ptxas has folded and merged its
 * neighbours into it. */
#pragma once

#include "model/cost.h"
#include "model/machine.h"
#include "model/variation.h"

typedef enum SiteKind {
    SITE_ARITHMETIC,
    SITE_BRANCH,
    SITE_BARRIER,
    SITE_FENCE,
    SITE_AWAIT, /* for asynchronous copies */
    /* The rest reach memory. */
    SITE_LOAD,
    SITE_STORE,
    SITE_ATOMIC,
    SITE_COPY, /* asynchronous */
    SITE_TEXTURE,
    SITE_CONSTANT,
} SiteKind;

typedef struct Site {
    const PtxInsn *insn;
    Cost cost;
    SiteKind kind;
    Variation varies;    /* of its address, or of a branch's condition */
    Variation condition; /* of the branches that a predicate has replaced */
    uint8_t bytes;       /* that a lane reads or writes */
    Merge merge;         /* of a shared access */
    bool lanes_differ;   /* in their addresses, which for local memory are within each lane's own */
    bool scattered;      /* its lanes' addresses follow no order */
    bool predicated;     /* ptxas puts it under a predicate, so it issues whether or not a lane needs it */
    bool counts_loop;    /* it steps or tests a loop's counter, which unrolling does once for several turns */
    bool combined;       /* an atomic that ptxas or the hardware does once for all lanes on an address */
    bool swaps;          /* an atomic that shared memory does by a loop of compare-and-swap */
    bool is_awaited;     /* an access that some instruction waits for */
    bool read_only;      /* a load that may pass stores */
} Site;

/* Fills in one site for each instruction. */
void sites_fill(Site *sites, const FunctionCode *code, Arena *arena);

/* Calls `visit` for each register that an operand names. */
static inline void operand_registers(const PtxOperand *operand, void (*visit)(void *, uint32_t), void *context)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        visit(context, operand->reg);
    for (uint32_t i = 0; i < operand->item_count; i++)
        operand_registers(&operand->items[i], visit, context);
}

static inline void insn_sources(const PtxInsn *insn, void (*visit)(void *, uint32_t), void *context)
{
    if (insn->guard != PTX_NONE)
        visit(context, insn->guard);
    for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
        operand_registers(&insn->operands[i], visit, context);
}
