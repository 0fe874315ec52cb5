#include "model/machine.h"

#include <stdlib.h>

enum {
    WIDEST_ACCESS = 16,
    MERGE_WINDOW = 512,        /* instructions to search each way; it only bounds our own time */
    PREDICATED_LENGTH = 7,     /* machine instructions, besides stores */
    PREDICATED_WITH_LOAD = 18, /* ptxas goes further to start a global load early */
    NEVER_PREDICATED = 100,
};

const PtxOperand *insn_address(const PtxInsn *insn, PtxSpace space)
{
    /* A copy has two, in the order of its spaces. */
    const uint32_t first = insn->op == PTX_OP_CP && insn->spaces[0] != space ? 1 : 0;
    for (uint32_t i = first; i < insn->operand_count; i++)
        if (insn->operands[i].kind == PTX_OPERAND_ADDRESS && insn->operands[i].item_count == 1)
            return &insn->operands[i];
    return NULL;
}

static bool is_plain_shared(const PtxInsn *insn)
{
    return (insn->op == PTX_OP_LD || insn->op == PTX_OP_ST) && insn->spaces[0] == PTX_SHARED &&
           insn->modifier_count == 0; /* volatile and ordered accesses stay as they are */
}

bool is_same_base(const PtxOperand *a, const PtxOperand *b)
{
    if (a->kind == PTX_OPERAND_VARIABLE)
        return b->kind == PTX_OPERAND_VARIABLE && a->variable == b->variable && a->value == b->value;
    return a->kind == PTX_OPERAND_REGISTER && b->kind == PTX_OPERAND_REGISTER && a->reg == b->reg;
}

/* Whether an access cannot be moved past `other`. */
static bool blocks_merging(const FunctionCode *code, const PtxInsn *access, const PtxInsn *other)
{
    const unsigned properties = ptx_op_properties(other->op);
    const PtxOperand *address = insn_address(access, PTX_SHARED), *other_address = insn_address(other, PTX_SHARED);
    if (properties & PTX_SYNCS || other->op == PTX_OP_CALL ||
        (other->has_result && is_same_base(&other->operands[0], &address->items[0])))
        return true;
    if (access->op == PTX_OP_ST && properties & PTX_ENDS_BLOCK)
        return true;
    if (!other_address || (other->spaces[0] != PTX_SHARED && other->spaces[0] != PTX_GENERIC) ||
        !(properties & (access->op == PTX_OP_LD ? PTX_WRITES : PTX_READS)))
        return false;
    const PtxVariable *array = value_of(&code->values, address).variable;
    const PtxVariable *other_array = value_of(&code->values, other_address).variable;
    return !array || !other_array || array == other_array;
}

/* Marks the elements of an aligned 16 bytes that accesses like this one reach, searching one way from it. */
static uint32_t neighbours(const FunctionCode *code, const PtxInsn *insn, uint32_t size, uint32_t offset, int step)
{
    const PtxOperand *address = insn_address(insn, PTX_SHARED);
    const int64_t position = insn - code->function->insns;
    uint32_t elements = 0;
    for (int64_t at = position + step;
         at >= 0 && at < code->function->insn_count && llabs(at - position) < MERGE_WINDOW; at += step) {
        const PtxInsn *other = &code->function->insns[at];
        if (other->has_result && ptx_op_properties(other->op) == PTX_PURE &&
            !is_same_base(other->operands, address->items))
            continue;
        if (blocks_merging(code, insn, other))
            break;
        const PtxOperand *other_address = insn_address(other, PTX_SHARED);
        if (other->op != insn->op || !is_plain_shared(other) || !other_address || other->guard != insn->guard ||
            ptx_type_bits(other->types[0]) / 8 * other->vector != size ||
            !is_same_base(&other_address->items[0], &address->items[0]))
            continue;
        const uint64_t other_offset = offset + other_address->value - address->value;
        if (other_offset < WIDEST_ACCESS)
            elements |= 1u << other_offset / size;
    }
    return elements;
}

Merge machine_merge(const FunctionCode *code, const PtxInsn *insn, uint32_t size)
{
    const Merge alone = {size, 1};
    const PtxOperand *address = insn_address(insn, PTX_SHARED);
    if (!is_plain_shared(insn) || !address || size < 4 || size >= WIDEST_ACCESS)
        return alone;
    const Value value = value_of(&code->values, address);
    const uint32_t alignment = 1u << value.known_bits, own = value.low / size;
    if (alignment <= size)
        return alone;
    const uint32_t elements =
        1u << own | neighbours(code, insn, size, value.low, -1) | neighbours(code, insn, size, value.low, 1);
    const uint32_t count = (uint32_t)__builtin_popcount(elements);
    /* A load of three words reads the fourth too. */
    if (alignment == WIDEST_ACCESS && (count * size == WIDEST_ACCESS || (count == 3 && insn->op == PTX_OP_LD)))
        return (Merge){WIDEST_ACCESS, count};
    return elements >> (own ^ 1) & 1 ? (Merge){2 * size, 2} : alone;
}

/* About how many machine instructions it becomes. */
static uint32_t machine_length(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVTA:
    case PTX_OP_NEG: /* these three become part of the instruction that uses them */
    case PTX_OP_ABS:
    case PTX_OP_SHL:
    case PTX_OP_ST: return 0;
    case PTX_OP_MUL: return !ptx_has_modifier(insn, "wide");
    case PTX_OP_BRA: return insn->guard != PTX_NONE;
    case PTX_OP_LD: return insn->spaces[0] != PTX_PARAM && insn->spaces[0] != PTX_CONST;
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_RCP:
    case PTX_OP_SQRT: return ptx_has_modifier(insn, "approx") || ptx_has_modifier(insn, "full") ? 4 : NEVER_PREDICATED;
    case PTX_OP_CALL: return NEVER_PREDICATED;
    default: return ptx_op_properties(insn->op) & (PTX_SYNCS | PTX_WARP_WIDE) ? NEVER_PREDICATED : 1;
    }
}

typedef struct Path {
    uint32_t length, blocks;
    bool loads;
} Path;

/* Follows every way to `end`, until the path is too long, as any loop makes it. */
static void measure(const FunctionCode *code, uint32_t block, uint32_t end, Path *path)
{
    if (block == end || path->length > PREDICATED_WITH_LOAD)
        return;
    if (++path->blocks > PREDICATED_WITH_LOAD)
        path->length = NEVER_PREDICATED;
    const PtxBlock *here = &code->flow.blocks[block];
    for (uint32_t at = here->begin; at < here->end; at++) {
        const PtxInsn *insn = &code->function->insns[at];
        path->length += machine_length(insn);
        path->loads |= ptx_op_properties(insn->op) & PTX_READS &&
                       (insn->spaces[0] == PTX_GLOBAL || insn->spaces[0] == PTX_GENERIC);
    }
    for (uint32_t i = 0; i < here->successor_count; i++)
        measure(code, here->successors[i], end, path);
}

bool machine_predicates(const FunctionCode *code, uint32_t block, uint32_t end)
{
    Path path = {0};
    measure(code, block, end, &path);
    return path.length <= (path.loads ? PREDICATED_WITH_LOAD : PREDICATED_LENGTH);
}
