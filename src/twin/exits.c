#include "twin/exits.h"

static const PtxInsn *last_insn(const FunctionPlan *plan, uint32_t block)
{
    return &plan->function->insns[plan->blocks[block].end - 1];
}

static bool is_lone(const FunctionPlan *plan, uint32_t block, PtxOp op)
{
    const PtxInsn *insn = last_insn(plan, block);
    return block && plan->blocks[block].end - plan->blocks[block].begin == 1 && insn->op == op &&
           insn->guard == PTX_NONE;
}

/* The block with the kernel's one way out, if that is a lone ret that every thread reaches once; else PTX_NONE. */
static uint32_t find_only_ret(const FunctionPlan *plan, const PtxFlow *flow)
{
    const PtxFunction *function = plan->function;
    uint32_t found = PTX_NONE, ways_out = 0;
    for (uint32_t b = 0; b < flow->block_count; b++) {
        const PtxInsn *last = last_insn(plan, b);
        const bool falls_out =
            b + 1 == flow->block_count && (!(ptx_op_properties(last->op) & PTX_ENDS_BLOCK) || last->guard != PTX_NONE);
        const bool jumps_out = last->op == PTX_OP_BRA && last->operands[0].value == function->insn_count;
        ways_out += last->op == PTX_OP_RET || last->op == PTX_OP_EXIT || falls_out || jumps_out;
        if (last->op == PTX_OP_BRX)
            return PTX_NONE;
        if (is_lone(plan, b, PTX_OP_RET))
            found = b;
    }
    return ways_out == 1 && !flow->blocks[0].predecessor_count ? found : PTX_NONE;
}

static void mark_bare(FunctionPlan *plan, const PtxFlow *flow, uint32_t bare)
{
    plan->blocks[bare].is_bare = true;
    for (uint32_t i = 0; i < flow->blocks[bare].predecessor_count; i++) {
        const uint32_t before = flow->blocks[bare].predecessors[i];
        const PtxInsn *last = last_insn(plan, before);
        BlockPlan *block = &plan->blocks[before];
        if (is_lone(plan, before, PTX_OP_BRA) && flow->blocks[before].predecessor_count == 1) {
            mark_bare(plan, flow, before);
            continue;
        }
        if (last->op == PTX_OP_BRA && flow->block_of[last->operands[0].value] == bare)
            block->to_bare[EDGE_TAKEN] = (BareEdge){.block = bare, .exits = true};
        if (before + 1 == bare && (last->op != PTX_OP_BRA || last->guard != PTX_NONE))
            block->to_bare[EDGE_FALLS] = (BareEdge){.block = bare, .exits = true};
    }
}

void exits_find_bare(FunctionPlan *plan, const PtxFlow *flow)
{
    const uint32_t ret = find_only_ret(plan, flow);
    if (ret != PTX_NONE)
        mark_bare(plan, flow, ret);
}

void exits_find_bare_jumps(FunctionPlan *plan, const PtxFlow *flow)
{
    for (uint32_t b = 1; b < flow->block_count; b++) {
        const PtxInsn *branch = last_insn(plan, b - 1);
        if (!plan->blocks[b].is_bare && is_lone(plan, b, PTX_OP_BRA) && flow->blocks[b].predecessor_count == 1 &&
            branch->op == PTX_OP_BRA && branch->guard != PTX_NONE &&
            branch->operands[0].value != plan->blocks[b].begin) {
            plan->blocks[b].is_bare = true;
            plan->blocks[b - 1].to_bare[EDGE_FALLS].block = b;
        }
    }
}

void exits_share_counters(FunctionPlan *plan, const PtxFlow *flow)
{
    for (const BlockPlan *block = plan->blocks; block < plan->blocks + plan->block_count; block++)
        for (const BareEdge *edge = block->to_bare; edge < block->to_bare + EDGE_COUNT; edge++)
            for (uint32_t at = edge->block; at != PTX_NONE;) {
                const bool is_ret = edge->exits && !flow->blocks[at].successor_count;
                plan->blocks[at].passes = is_ret ? plan->blocks[0].passes : edge->passes;
                at = is_ret || !edge->exits ? PTX_NONE : flow->blocks[at].successors[0];
            }
}

/* Whether the block closes a loop that nothing else leaves. */
static bool is_only_way_out(const FunctionPlan *plan, uint32_t block)
{
    const PtxInsn *closing = last_insn(plan, block);
    const uint64_t end = plan->blocks[block].end;
    if (closing->op != PTX_OP_BRA || closing->operands[0].value >= end || plan->blocks[block].loop_depth > 1)
        return false;
    const uint64_t head = closing->operands[0].value;
    for (const PtxInsn *insn = &plan->function->insns[head]; insn < closing; insn++)
        if (insn->op == PTX_OP_BRA && (insn->operands[0].value < head || insn->operands[0].value >= end))
            return false;
    return true;
}

bool exits_leave_loops_early(const FunctionPlan *plan)
{
    for (uint32_t b = 0; b < plan->block_count; b++) {
        const BlockPlan *block = &plan->blocks[b];
        if (block->loop_depth &&
            (block->to_bare[EDGE_TAKEN].exits || (block->to_bare[EDGE_FALLS].exits && !is_only_way_out(plan, b))))
            return true;
    }
    return false;
}
