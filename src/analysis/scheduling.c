#include "analysis/scheduling.h"

#include "base/map.h"
#include "base/text.h"

/* What may hold a value that depends on scheduling. It goes by neither the order of instructions nor addresses. */
typedef struct Taint {
    Map registers;   /* by Register */
    uint32_t spaces; /* a bit per PtxSpace; never global memory, where the results of most atomics end up */
    bool grew;
} Taint;

typedef struct Register {
    uint32_t function, number;
} Register;

static bool holds(const Taint *taint, Register reg)
{
    return map_find(&taint->registers, &reg, sizeof reg) != NULL;
}

static bool is_clock_or_place(const char *special)
{
    return string_starts_with(special, "%clock") || string_starts_with(special, "%globaltimer") ||
           strcmp(special, "%smid") == 0 || strcmp(special, "%warpid") == 0;
}

static bool reads_taint(const Taint *taint, uint32_t function, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        return holds(taint, (Register){function, operand->reg});
    if (operand->kind == PTX_OPERAND_SPECIAL)
        return is_clock_or_place(operand->name);
    for (uint32_t i = 0; i < operand->item_count; i++)
        if (reads_taint(taint, function, &operand->items[i]))
            return true;
    return false;
}

static void taint_result(Taint *taint, uint32_t function, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER) {
        const Register reg = {function, operand->reg};
        taint->grew |= !(*map_entry(&taint->registers, &reg, sizeof reg))++;
    }
    for (uint32_t i = 0; i < operand->item_count; i++)
        taint_result(taint, function, &operand->items[i]);
}

/* The cpu engine runs a block's warps in a fixed order, so there only global memory counts. */
static bool sees_other_threads(const PtxInsn *insn, const InsnCounts *counts, Engine engine)
{
    if (insn->op == PTX_OP_ATOM)
        return counts->global_requests || engine != ENGINE_CPU;
    return insn->op == PTX_OP_LD && counts->global_requests &&
           (ptx_has_modifier(insn, "volatile") || ptx_has_modifier(insn, "relaxed") ||
            ptx_has_modifier(insn, "acquire"));
}

static uint32_t private_spaces(const InsnCounts *counts)
{
    return (counts->shared_requests ? 1u << PTX_SHARED : 0) | (counts->local_lanes ? 1u << PTX_LOCAL : 0);
}

/* Spreads the taint over one instruction. Returns whether it reaches a guard or an address there. */
static bool step(Taint *taint, const ProfileEntry *entry, const CountRow *row)
{
    const ProfileModule *module = entry->kernel->module;
    const PtxInsn *insn = &module->ptx->insns[row->insn];
    const PtxFunction *owner = module->owner_of[row->insn];
    if (insn->guard != PTX_NONE && holds(taint, (Register){owner->index, insn->guard}))
        return true;
    uint32_t spaces = private_spaces(&row->counts);
    bool tainted = sees_other_threads(insn, &row->counts, entry->device->engine);
    for (uint32_t i = insn->has_result; i < insn->operand_count; i++) {
        const PtxOperand *operand = &insn->operands[i];
        const bool is_address = operand->kind == PTX_OPERAND_ADDRESS;
        if (reads_taint(taint, owner->index, operand)) {
            if (is_address || insn->op == PTX_OP_BRX)
                return true;
            tainted = true;
        }
        /* The arguments and results of calls, as against the kernel's own parameters. */
        if (is_address && insn->spaces[0] == PTX_PARAM &&
            !(owner->is_kernel && operand->item_count && operand->items[0].variable &&
              string_starts_with(operand->items[0].variable->name, owner->name)))
            spaces |= 1u << PTX_PARAM;
    }
    const unsigned properties = ptx_op_properties(insn->op);
    tainted |= (properties & PTX_READS) && (spaces & taint->spaces);
    if (tainted && insn->has_result && insn->operand_count)
        taint_result(taint, owner->index, &insn->operands[0]);
    if (tainted && insn->op == PTX_OP_ST && (spaces & ~taint->spaces)) {
        taint->spaces |= spaces;
        taint->grew = true;
    }
    return false;
}

/* Returns whether it reaches any guard or address. */
static bool spread(Taint *taint, const ProfileEntry *entry)
{
    bool reaches = false;
    do {
        taint->grew = false;
        VEC_EACH (row, entry->sum.counts.rows)
            reaches |= step(taint, entry, row);
    } while (taint->grew);
    return reaches;
}

bool depends_on_scheduling(const ProfileEntry *entry)
{
    Taint taint = {0};
    const bool depends = spread(&taint, entry);
    map_free(&taint.registers);
    return depends;
}

static bool is_jump(const PtxInsn *insn)
{
    return insn->op == PTX_OP_BRA && insn->operand_count;
}

/* Whether a tainted guard decides a backward jump, or one that leaves its loop. */
static bool steers_loop(const Taint *taint, const PtxFunction *function, const PtxInsn *back)
{
    const uint64_t first = back->operands[0].value, last = (uint64_t)(back - function->insns);
    for (const PtxInsn *insn = function->insns + first; insn <= back; insn++)
        if (is_jump(insn) && (insn == back || insn->operands[0].value > last) && insn->guard != PTX_NONE &&
            holds(taint, (Register){function->index, insn->guard}))
            return true;
    return false;
}

bool spins_or_retries(const ProfileEntry *entry)
{
    static const double LEAST_SHARE = 0.25;
    Taint taint = {0};
    const bool depends = spread(&taint, entry);
    double all = 0, looping = 0;
    uint32_t loop_start = UINT32_MAX; /* the lowest of the steered loops that end later */
    for (size_t i = depends ? entry->sum.counts.rows.count : 0; i-- > 0;) {
        const CountRow *row = &entry->sum.counts.rows.items[i];
        const PtxFunction *owner = entry->kernel->module->owner_of[row->insn];
        const PtxInsn *insn = &entry->kernel->module->ptx->insns[row->insn];
        if (is_jump(insn) && insn->operands[0].value <= (uint64_t)(insn - owner->insns) && row->counts.enabled &&
            steers_loop(&taint, owner, insn))
            loop_start = MIN_OF(loop_start, owner->insns[insn->operands[0].value].index);
        all += (double)row->counts.warps;
        looping += row->insn >= loop_start ? (double)row->counts.warps : 0;
    }
    map_free(&taint.registers);
    return looping > LEAST_SHARE * all;
}
