#include "model/site.h"

#include <string.h>

#include "base/alloc.h"
#include "ptx/fusion.h"

typedef struct Usage {
    uint32_t reads, writes;
    uint32_t writer;   /* the position of the last one */
    uint32_t absorbed; /* reads by instructions that do the writer's work themselves */
    bool divides;      /* it has been an integer divisor */
} Usage;

enum { MOST_INPUTS = 3 };

/* Of an instruction and those that it has absorbed. For an addition, only whether there are any. */
typedef struct Inputs {
    const PtxOperand *operands[MOST_INPUTS];
    uint32_t count;
} Inputs;

typedef struct Lowering {
    const FunctionCode *code;
    const Variation *variations;
    Site *sites;
    Usage *usages; /* by register */
    uint32_t position;
} Lowering;

static void count_read(void *context, uint32_t reg)
{
    ((Lowering *)context)->usages[reg].reads++;
}

static void count_write(void *context, uint32_t reg)
{
    Lowering *self = context;
    self->usages[reg].writes++;
    self->usages[reg].writer = self->position;
}

static SiteKind kind_of(const PtxInsn *insn)
{
    const unsigned properties = ptx_op_properties(insn->op);
    switch (insn->op) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return ptx_has_modifier(insn, "warp") ? SITE_ARITHMETIC : SITE_BARRIER;
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE:
        return ptx_has_modifier(insn, "cta") || ptx_has_modifier(insn, "proxy") ? SITE_ARITHMETIC : SITE_FENCE;
    case PTX_OP_ATOM:
    case PTX_OP_RED:
    case PTX_OP_SURED: return SITE_ATOMIC;
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_SULD: return SITE_TEXTURE;
    case PTX_OP_CP: return insn->spaces[1] ? SITE_COPY : strstr(insn->mnemonic, "wait") ? SITE_AWAIT : SITE_ARITHMETIC;
    case PTX_OP_WMMA:
        return ptx_has_modifier(insn, "load")    ? SITE_LOAD
               : ptx_has_modifier(insn, "store") ? SITE_STORE
                                                 : SITE_ARITHMETIC;
    case PTX_OP_CALL: return SITE_BRANCH;
    default: break;
    }
    if (properties & PTX_ENDS_BLOCK)
        return SITE_BRANCH;
    if (!(properties & (PTX_READS | PTX_WRITES)) || insn->spaces[0] == PTX_PARAM)
        return SITE_ARITHMETIC;
    return insn->spaces[0] == PTX_CONST ? SITE_CONSTANT : properties & PTX_WRITES ? SITE_STORE : SITE_LOAD;
}

static void describe_atomic(const Lowering *self, Site *site)
{
    const PtxInsn *insn = site->insn;
    const bool is_integer = ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT;
    const bool exchanges = ptx_has_modifier(insn, "cas") || ptx_has_modifier(insn, "exch");
    const PtxOperand *value = &insn->operands[insn->operand_count - 1];
    const bool is_read =
        insn->has_result && insn->operands[0].kind == PTX_OPERAND_REGISTER && self->usages[insn->operands[0].reg].reads;
    const bool counts = insn->spaces[0] == PTX_SHARED && ptx_has_modifier(insn, "add") && !is_read &&
                        value->kind == PTX_OPERAND_INTEGER && value->value == 1;
    site->is_awaited = is_read;
    site->swaps = !exchanges && (!is_integer || site->bytes > 4);
    const bool is_uniform = !(variation_of(self->variations, value) & VARIES_THREAD);
    site->combined =
        is_integer && !exchanges && (site->bytes == 4 || is_uniform) && (counts || !(site->varies & VARIES_THREAD));
    if (site->combined && !counts)
        site->cost.issues += is_read ? 8 : 5;
}

static void describe_access(const Lowering *self, Site *site)
{
    const PtxInsn *insn = site->insn;
    site->bytes = (uint8_t)MIN_OF(MAX_OF(ptx_type_bits(insn->types[0]) / 8 * insn->vector, 1), 32);
    site->merge = (Merge){site->bytes, 1};
    site->is_awaited = site->kind != SITE_STORE;
    site->read_only = site->kind >= SITE_TEXTURE || ptx_has_modifier(insn, "nc");
    for (uint32_t i = 0; i < insn->operand_count; i++)
        if (insn->operands[i].kind == PTX_OPERAND_ADDRESS) {
            site->varies |= variation_of(self->variations, &insn->operands[i]);
            site->scattered |= value_of(&self->code->values, &insn->operands[i]).spread >= SPREAD_INDEXED;
        }
    site->lanes_differ = site->varies & VARIES_THREAD && insn->spaces[0] != PTX_GENERIC;
    if (insn->spaces[0] == PTX_LOCAL)
        site->varies |= VARIES_THREAD | VARIES_BLOCK;
    if (site->kind == SITE_ATOMIC && insn->operand_count)
        describe_atomic(self, site);
    if (self->code->function->debug)
        return;
    site->merge = machine_merge(self->code, insn, site->bytes);
    site->cost.issues /= (float)site->merge.members;
    /* A constant at a fixed address is an operand of the instruction that uses it. */
    const PtxOperand *address = insn_address(insn, PTX_CONST);
    if (site->kind == SITE_CONSTANT && address && address->items[0].kind != PTX_OPERAND_REGISTER) {
        site->kind = SITE_ARITHMETIC;
        site->cost.issues /= 2;
    }
}

static bool has_steady_divisor(Lowering *self, const PtxInsn *insn)
{
    if ((insn->op != PTX_OP_DIV && insn->op != PTX_OP_REM) || insn->operand_count != 3 ||
        insn->operands[2].kind != PTX_OPERAND_REGISTER)
        return false;
    Usage *divisor = &self->usages[insn->operands[2].reg];
    const bool is_steady = divisor->divides && divisor->writes == 1;
    divisor->divides = true;
    return is_steady;
}

static bool is_integer_add(const PtxInsn *insn)
{
    return (insn->op == PTX_OP_ADD || insn->op == PTX_OP_SUB) && ptx_type_kind(insn->types[0]) != PTX_KIND_FLOAT;
}

static bool is_logic(const PtxInsn *insn)
{
    return insn->op == PTX_OP_AND || insn->op == PTX_OP_OR || insn->op == PTX_OP_XOR || insn->op == PTX_OP_NOT;
}

static bool scales_by_constant(const PtxInsn *insn)
{
    return insn->op == PTX_OP_SHL && insn->operand_count == 3 && insn->operands[2].kind == PTX_OPERAND_INTEGER;
}

/* The one instruction that writes an operand ahead of the instruction at hand; or NULL. */
static Usage *usage_of(const Lowering *self, const PtxOperand *operand)
{
    Usage *usage = operand->kind == PTX_OPERAND_REGISTER ? &self->usages[operand->reg] : NULL;
    return usage && usage->writes == 1 && usage->writer < self->position ? usage : NULL;
}

/* IMAD, IMAD.WIDE, LEA and IADD3 each add to the result of one other operation. */
static void fold_into_add(Lowering *self, Site *site, Inputs *inputs)
{
    for (uint32_t i = 1; i < site->insn->operand_count; i++) {
        Usage *usage = usage_of(self, &site->insn->operands[i]);
        Site *inner = usage ? &self->sites[usage->writer] : NULL;
        if (!inner || inputs[usage->writer].count)
            continue;
        const bool multiplies = inner->insn->op == PTX_OP_MUL && !ptx_has_modifier(inner->insn, "hi");
        if (!multiplies && !scales_by_constant(inner->insn) && !(is_integer_add(inner->insn) && usage->reads == 1))
            continue;
        inputs[self->position].count = MOST_INPUTS;
        if (multiplies)
            site->cost = cost_of(inner->insn, (CostContext){0});
        if (++usage->absorbed == usage->reads)
            inner->cost = (Cost){0};
        return;
    }
}

/* Fails if it would be one too many. */
static bool add_input(Inputs *inputs, const PtxOperand *operand)
{
    for (uint32_t i = 0; i < inputs->count; i++) {
        const PtxOperand *known = inputs->operands[i];
        if (is_same_base(known, operand) || (known->kind == PTX_OPERAND_INTEGER &&
                                             operand->kind == PTX_OPERAND_INTEGER && known->value == operand->value))
            return true;
    }
    if (inputs->count == MOST_INPUTS)
        return false;
    inputs->operands[inputs->count++] = operand;
    return true;
}

/* The inputs of a logic instruction that absorbs those of its sources which have a bit in `absorbed`. */
static bool gather_inputs(const Lowering *self, const PtxInsn *insn, unsigned absorbed, const Inputs *inputs,
                          Inputs *all)
{
    *all = (Inputs){0};
    for (uint32_t i = 1; i < insn->operand_count; i++) {
        const Usage *usage = usage_of(self, &insn->operands[i]);
        const bool absorbs = absorbed >> (i - 1) & 1;
        if (absorbs && !(usage && usage->reads == 1 && is_logic(self->sites[usage->writer].insn)))
            return false;
        const Inputs own = absorbs ? inputs[usage->writer] : (Inputs){{&insn->operands[i]}, 1};
        for (uint32_t at = 0; at < own.count; at++)
            if (!add_input(all, own.operands[at]))
                return false;
    }
    return true;
}

/* LOP3 is any function of three inputs, and a comparison can combine its result with another predicate. */
static void fold_into_logic(Lowering *self, Site *site, Inputs *inputs)
{
    const PtxInsn *insn = site->insn;
    if (insn->operand_count > 3)
        return;
    unsigned absorbed = 3;
    while (!gather_inputs(self, insn, absorbed, inputs, &inputs[self->position]))
        absorbed--;
    for (uint32_t i = 1; i < insn->operand_count; i++) {
        const Usage *usage = usage_of(self, &insn->operands[i]);
        if (usage && absorbed >> (i - 1) & 1)
            self->sites[usage->writer].cost = (Cost){0};
        else if (usage && usage->reads == 1 && self->sites[usage->writer].insn->op == PTX_OP_SETP)
            site->cost = (Cost){0};
    }
}

static void fold(Lowering *self, Arena *arena)
{
    const PtxFunction *function = self->code->function;
    const PtxFusion *fusions = ptx_fusions(function, arena);
    Inputs *inputs = ARENA_NEW(arena, Inputs, function->insn_count);
    for (self->position = 0; self->position < function->insn_count; self->position++) {
        Site *site = &self->sites[self->position];
        if (fusions[self->position].multiply != PTX_NONE)
            self->sites[fusions[self->position].multiply].cost = (Cost){0};
        else if (is_integer_add(site->insn))
            fold_into_add(self, site, inputs);
        else if (is_logic(site->insn))
            fold_into_logic(self, site, inputs);
    }
}

/* Since Turing, integer work that is the same for all lanes has a data path of its own, which ptxas often uses. */
static void spare_pipes(const Lowering *self, Site *site)
{
    const PtxInsn *insn = site->insn;
    if (!insn->has_result || variation_of(self->variations, &insn->operands[0]) & (VARIES_THREAD | VARIES_LOADED))
        return;
    site->cost.pipes[PIPE_LOGIC] /= 2;
    site->cost.pipes[PIPE_MULTIPLY] /= 2;
}

void sites_fill(Site *sites, const FunctionCode *code, Arena *arena)
{
    const PtxFunction *function = code->function;
    Lowering self = {code, variations_of(function, arena), sites, ARENA_NEW(arena, Usage, function->register_count), 0};
    for (; self.position < function->insn_count; self.position++) {
        const PtxInsn *insn = &function->insns[self.position];
        insn_sources(insn, count_read, &self);
        if (insn->has_result)
            operand_registers(&insn->operands[0], count_write, &self);
    }
    for (uint32_t i = 0; i < function->insn_count; i++) {
        const PtxInsn *insn = &function->insns[i];
        Site *site = &sites[i];
        *site = (Site){.insn = insn, .kind = kind_of(insn)};
        site->cost =
            cost_of(insn, (CostContext){.steady_divisor = has_steady_divisor(&self, insn) && !function->debug});
        if (function->debug)
            site->cost = cost_unoptimized(site->cost);
        if (site->kind >= SITE_LOAD)
            describe_access(&self, site);
        else if (site->kind == SITE_BRANCH)
            site->varies = insn->op == PTX_OP_BRX    ? variation_of(self.variations, &insn->operands[0])
                           : insn->guard != PTX_NONE ? self.variations[insn->guard]
                                                     : 0;
    }
    if (function->debug)
        return;
    fold(&self, arena);
    for (uint32_t i = 0; i < function->insn_count; i++)
        spare_pipes(&self, &sites[i]);
}
