#include "exec/check/takers.h"

#include "base/alloc.h"
#include "base/vec.h"

enum { MOST_CARRIERS = 16, MOST_STRAIGHT_STEPS = 64, MOST_SEARCHES = 64 };

typedef struct Found {
    uint32_t position;
    Taking taking;
} Found;

/* Follows one load. */
typedef struct Search {
    const PtxFunction *function;
    const PtxInsn *load;
    uint32_t carriers[MOST_CARRIERS], carrier_count;        /* the registers that depend on it */
    uint32_t straight[MOST_STRAIGHT_STEPS], straight_count; /* the positions that always come next */
    VEC(Found) found;
} Search;

static bool carries(const Search *search, const PtxOperand *operand)
{
    for (uint32_t i = 0; i < search->carrier_count; i++)
        if (survey_mentions(operand, search->carriers[i]))
            return true;
    return false;
}

static bool reads_carrier(const Search *search, const PtxInsn *insn)
{
    bool found =
        insn->guard != PTX_NONE && carries(search, &(PtxOperand){.kind = PTX_OPERAND_REGISTER, .reg = insn->guard});
    for (uint32_t i = insn->has_result; i < insn->operand_count; i++)
        found |= carries(search, &insn->operands[i]);
    return found;
}

static bool add_carriers(Search *search, const PtxOperand *result)
{
    bool fits = result->kind != PTX_OPERAND_REGISTER || search->carrier_count < MOST_CARRIERS;
    if (fits && result->kind == PTX_OPERAND_REGISTER)
        search->carriers[search->carrier_count++] = result->reg;
    for (uint32_t i = 0; i < result->item_count; i++)
        fits = fits && add_carriers(search, &result->items[i]);
    return fits;
}

/* `a == 0 && b == 0` becomes `(a | b) == 0`. */
static bool is_joint_test(const Search *search, const PtxInsn *insn)
{
    const PtxInsn *test = insn + 1;
    return insn->op == PTX_OP_OR && test < search->function->insns + search->function->insn_count &&
           test->op == PTX_OP_SETP && test->operand_count == 3 &&
           (ptx_has_modifier(test, "eq") || ptx_has_modifier(test, "ne")) &&
           survey_mentions(&test->operands[1], insn->operands[0].reg) &&
           test->operands[2].kind == PTX_OPERAND_INTEGER && !test->operands[2].value;
}

/* A selection has a gate, and so has the `and` or `or` of two conditions. */
static Taking taking_by(const Search *search, const PtxInsn *insn)
{
    const uint32_t load = search->load->index;
    const bool is_logic = ((insn->op == PTX_OP_AND || insn->op == PTX_OP_OR) && insn->types[0] == PTX_PRED) ||
                          is_joint_test(search, insn);
    if (insn->operand_count != (is_logic ? 3 : 4) || !(is_logic || insn->op == PTX_OP_SELP))
        return (Taking){load, NO_GATE, false};
    const bool first = carries(search, &insn->operands[1]), second = carries(search, &insn->operands[2]);
    if (first == second || (!is_logic && carries(search, &insn->operands[3])))
        return (Taking){load, NO_GATE, false};
    return is_logic ? (Taking){load, first, insn->op == PTX_OP_AND} : (Taking){load, 2, first};
}

static bool synchronises(const PtxInsn *insn)
{
    return ptx_op_properties(insn->op) & (PTX_SYNCS | PTX_WARP_WIDE) || insn->op == PTX_OP_CALL;
}

/* Up to the first test. Returns false if every lane uses the value there. */
static bool follow_straight_code(Search *search)
{
    const PtxInsn *const insns = search->function->insns;
    for (uint32_t at = (uint32_t)(search->load - insns) + 1; at < search->function->insn_count; at++) {
        const PtxInsn *insn = &insns[at];
        if (search->straight_count == MOST_STRAIGHT_STEPS)
            return search->found.count > 0;
        search->straight[search->straight_count++] = at;
        const Taking taking = taking_by(search, insn);
        if (taking.gate != NO_GATE)
            VEC_PUSH(search->found, (Found){at, taking});
        else if (reads_carrier(search, insn) &&
                 !(ptx_op_properties(insn->op) & PTX_PURE && insn->has_result && add_carriers(search, insn->operands)))
            return false;
        if (insn->op == PTX_OP_BRA && insn->guard == PTX_NONE && insn->operands[0].value > at)
            at = (uint32_t)insn->operands[0].value - 1;
        else if (ptx_op_properties(insn->op) & PTX_ENDS_BLOCK || synchronises(insn))
            break;
    }
    return true;
}

static bool is_straight(const Search *search, uint32_t position)
{
    for (uint32_t i = 0; i < search->straight_count; i++)
        if (search->straight[i] == position)
            return true;
    return false;
}

/* Returns false if a use may lie past a synchronisation, or in a loop's next round. */
static bool find_later_takers(Search *search)
{
    bool is_in_reach = false;
    for (uint32_t at = 0; at < search->function->insn_count; at++) {
        const PtxInsn *insn = &search->function->insns[at];
        if (reads_carrier(search, insn) && !is_straight(search, at)) {
            if (!is_in_reach && insn > search->load)
                return false;
            VEC_PUSH(search->found, (Found){at, taking_by(search, insn)});
        }
        is_in_reach = insn == search->load || (is_in_reach && !synchronises(insn));
    }
    return true;
}

static void add_takers(const Search *search, Taker *takers)
{
    VEC_EACH (found, search->found)
        if (takers[found->position].count == MOST_TAKINGS)
            return;
    VEC_EACH (found, search->found)
        takers[found->position].takings[takers[found->position].count++] = found->taking;
    takers[search->load - search->function->insns].is_guess = search->found.count > 0;
}

static bool is_plain_load(const PtxInsn *insn)
{
    return insn->op == PTX_OP_LD && !insn->modifier_count &&
           (insn->spaces[0] == PTX_SHARED || insn->spaces[0] == PTX_GLOBAL);
}

const Taker *takers_find(const Survey *survey, Arena *arena)
{
    const PtxFunction *function = survey->function;
    Taker *takers = ARENA_NEW(arena, Taker, function->insn_count + 1);
    uint32_t searches = 0;
    for (uint32_t at = 0; at < function->insn_count && searches < MOST_SEARCHES; at++) {
        Search search = {.function = function, .load = &function->insns[at]};
        if (is_plain_load(search.load) && survey_is_fixed(survey, search.load) &&
            add_carriers(&search, search.load->operands) && follow_straight_code(&search)) {
            searches++;
            if (find_later_takers(&search))
                add_takers(&search, takers);
        }
        VEC_FREE(search.found);
    }
    return takers;
}
