/* nvcc puts a function's local arrays into one, and takes the address of each by adding a constant to its start.
 * Those constants show where the arrays begin, and moving them leaves a gap for each overrun to fall into. */
#include "exec/check/check.h"

enum { GAP = 128, CROWDED_GAP = 64, CROWD = 32 };

typedef struct Spreader {
    const PtxFunction *function;
    Arena *arena;
    uint32_t bases[2]; /* the registers that hold the depot's local and generic address */
    VEC(uint32_t) starts;
    uint32_t gap;
} Spreader;

static bool is_base(const Spreader *spreader, const PtxOperand *operand)
{
    return operand->kind == PTX_OPERAND_REGISTER &&
           (operand->reg == spreader->bases[0] || operand->reg == spreader->bases[1]);
}

static bool mentions_base(const Spreader *spreader, const PtxOperand *operand)
{
    bool found = is_base(spreader, operand);
    for (uint32_t i = 0; operand->kind != PTX_OPERAND_ADDRESS && i < operand->item_count; i++)
        found |= mentions_base(spreader, &operand->items[i]);
    return found;
}

static bool takes_address(const Spreader *spreader, const PtxInsn *insn)
{
    return insn->op == PTX_OP_ADD && insn->operand_count == 3 && is_base(spreader, &insn->operands[1]) &&
           insn->operands[2].kind == PTX_OPERAND_INTEGER;
}

static bool names_depot(const PtxInsn *insn, const PtxVariable *depot)
{
    return insn->op == PTX_OP_MOV && insn->operand_count == 2 && insn->operands[0].kind == PTX_OPERAND_REGISTER &&
           insn->operands[1].kind == PTX_OPERAND_VARIABLE && insn->operands[1].variable == depot;
}

static void add_start(Spreader *spreader, uint32_t start)
{
    size_t at = 0;
    while (at < spreader->starts.count && spreader->starts.items[at] < start)
        at++;
    if (at == spreader->starts.count || spreader->starts.items[at] != start)
        VEC_INSERT(spreader->starts, at, start);
}

/* Returns the position of the instruction that names the depot, or PTX_NONE unless there is exactly one. */
static uint32_t find_starts(Spreader *spreader, const PtxVariable *depot)
{
    uint32_t named_at = PTX_NONE;
    bool understood = true;
    add_start(spreader, 0);
    for (uint32_t at = 0; at < spreader->function->insn_count; at++) {
        const PtxInsn *insn = &spreader->function->insns[at];
        if (names_depot(insn, depot)) {
            if (named_at != PTX_NONE)
                return PTX_NONE;
            named_at = at;
            spreader->bases[0] = insn->operands[0].reg;
        } else if (insn->op == PTX_OP_CVTA && insn->operand_count == 2 && is_base(spreader, &insn->operands[1]) &&
                   insn->operands[0].kind == PTX_OPERAND_REGISTER && spreader->bases[1] == PTX_NONE) {
            spreader->bases[1] = insn->operands[0].reg;
        } else if (takes_address(spreader, insn) && insn->operands[2].value < depot->size) {
            add_start(spreader, (uint32_t)insn->operands[2].value);
        } else {
            for (uint32_t i = 0; i < insn->operand_count; i++)
                understood &= !mentions_base(spreader, &insn->operands[i]);
        }
    }
    if (!understood)
        spreader->starts.count = 1;
    return named_at;
}

static uint64_t moved(const Spreader *spreader, uint64_t offset)
{
    size_t earlier = 0;
    while (earlier + 1 < spreader->starts.count && spreader->starts.items[earlier + 1] <= offset)
        earlier++;
    return offset + earlier * spreader->gap;
}

static PtxOperand *own_operands(const Spreader *spreader, PtxInsn *insn)
{
    PtxOperand *operands = arena_copy(spreader->arena, insn->operands, insn->operand_count, sizeof *operands);
    insn->operands = operands;
    return operands;
}

static void move_offsets(const Spreader *spreader, PtxInsn *insn)
{
    for (uint32_t i = 0; i < insn->operand_count; i++) {
        const PtxOperand *operand = &insn->operands[i];
        if ((i == 2 && takes_address(spreader, insn)) ||
            (operand->kind == PTX_OPERAND_ADDRESS && operand->item_count && is_base(spreader, operand->items)))
            own_operands(spreader, insn)[i].value = moved(spreader, operand->value);
    }
}

static const PtxFunction *spread(const Spreader *spreader, const PtxVariable *original, uint32_t named_at, Depot *depot)
{
    const uint32_t count = (uint32_t)spreader->starts.count, *starts = spreader->starts.items;
    LocalSlot *pieces = ARENA_NEW(spreader->arena, LocalSlot, count);
    for (uint32_t i = 0; i < count; i++)
        pieces[i] = (LocalSlot){starts[i] + (i + 1) * spreader->gap,
                                (i + 1 < count ? starts[i + 1] : (uint32_t)original->size) - starts[i]};
    PtxVariable *variable = arena_copy(spreader->arena, original, 1, sizeof *variable);
    variable->size += (uint64_t)(count + 1) * spreader->gap;
    *depot = (Depot){.variable = variable, .pieces = pieces, .piece_count = count};

    PtxFunction *function = arena_copy(spreader->arena, spreader->function, 1, sizeof *function);
    PtxInsn *insns = arena_copy(spreader->arena, function->insns, function->insn_count, sizeof *insns);
    function->insns = insns;
    for (uint32_t at = 0; at < function->insn_count; at++)
        move_offsets(spreader, &insns[at]);
    PtxOperand *named = &own_operands(spreader, &insns[named_at])[1];
    named->variable = variable;
    named->value += spreader->gap;
    return function;
}

const PtxFunction *check_spread_locals(const PtxFunction *function, Arena *arena, Depot *depot)
{
    *depot = (Depot){0};
    for (uint32_t i = 0; i < function->variable_count; i++) {
        const PtxVariable *variable = function->variables[i];
        if (variable->space != PTX_LOCAL || !string_starts_with(variable->name, "__local_depot") ||
            variable->size > WINDOW_BYTES)
            continue;
        Spreader spreader = {.function = function, .arena = arena, .bases = {PTX_NONE, PTX_NONE}};
        const uint32_t named_at = find_starts(&spreader, variable);
        spreader.gap = spreader.starts.count > CROWD ? CROWDED_GAP : GAP;
        if (named_at != PTX_NONE)
            function = spread(&spreader, variable, named_at, depot);
        VEC_FREE(spreader.starts);
        break;
    }
    return function;
}
