#include "twin/probes.h"

#include <inttypes.h>

#include "twin/costs.h"
#include "twin/footprint.h"
#include "twin/tally.h"

static const PtxRegister *register_of(const Emitter *emitter, uint32_t reg)
{
    return &emitter->function->function->registers[reg];
}

static void count_if(const Emitter *emitter, Slot slot, const char *predicate)
{
    emit(emitter, "selp.u32 lw$a, 1, 0, %s;", predicate);
    tally_count(emitter, slot, "lw$a");
}

/* lw$skips = whether the warp is outside the sample: the middle block, or that block's middle warp. Work that grows
 * or shrinks along the grid is at its mean there. */
static void choose_sample(const Emitter *emitter)
{
    const bool may_leave = emitter->plan->options.mode == TWIN_DRY;
    emit(emitter, ".reg .pred lw$skips; mov.pred lw$skips, 0;");
    for (const char *axis = "xyz"; *axis; axis++) {
        emit(emitter, "mov.u32 lw$a, %%nctaid.%c; sub.u32 lw$a, lw$a, 1; shr.u32 lw$a, lw$a, 1;", *axis);
        emit(emitter, "mov.u32 lw$b, %%ctaid.%c; setp.ne.or.u32 lw$skips, lw$a, lw$b, lw$skips;", *axis);
    }
    if (may_leave)
        emit(emitter, "@lw$skips exit;");
    if (emitter->plan->options.sampling != SAMPLING_WARP)
        return;
    emit(emitter, "mov.u32 lw$a, %%ntid.x; mov.u32 lw$b, %%ntid.y; mov.u32 lw$c, %%ntid.z;");
    emit(emitter, "mul.lo.u32 lw$a, lw$a, lw$b; mad.lo.u32 lw$a, lw$a, lw$c, -1; shr.u32 lw$start, lw$a, %d;",
         __builtin_ctz(2 * WARP_LANES));
    emit_linear_index(emitter, "lw$a", "tid");
    emit(emitter, "shr.u32 lw$a, lw$a, %d; setp.ne.or.u32 lw$skips, lw$a, lw$start, lw$skips;",
         __builtin_ctz(WARP_LANES));
    if (!emitter->plan->skips_probes)
        emit(emitter, "@lw$skips exit;");
}

void probe_function_entry(const Emitter *emitter)
{
    const TwinPlan *plan = emitter->plan;
    emit_registers(emitter);
    emit(emitter, ".reg .pred lw$noted_on<%u>; .reg .b64 lw$noted_address<%u>, " VARIABLE_REGISTER ";",
         plan->slot_count, plan->slot_count);
    if (plan->options.sampling == SAMPLING_GRID)
        footprint_declare(emitter);
    else
        choose_sample(emitter);
    tally_declare(emitter);
}

void probe_block_entry(const Emitter *emitter)
{
    if (emitter->block->checks_stop)
        emit(emitter, "ld.volatile.global.u32 lw$a, [lw$buffer+%d]; setp.ne.u32 lw$p, lw$a, %d; @lw$p exit;",
             TWIN_STOP_WORD * WORD_BYTES, TWIN_RUNNING);
    const Emitter later = tally_later(emitter);
    emit(&later, "mov.u32 lw$a, 1;");
    tally_count(&later, emitter->block->passes.warps, "lw$a");
    emit(&later, "not.b32 lw$a, lw$active; popc.b32 lw$a, lw$a;");
    tally_count(&later, emitter->block->passes.idle_lanes, "lw$a");
}

/* lw$on = whether the lane's guard holds. */
static void load_guard(const Emitter *emitter, const PtxInsn *insn)
{
    if (!insn || insn->guard == PTX_NONE)
        emit(emitter, "mov.pred lw$on, 1;");
    else
        emit(emitter, "%s.pred lw$on, %s;", insn->guard_negated ? "not" : "mov",
             register_of(emitter, insn->guard)->name);
}

void probe_function_exit(const Emitter *emitter, const PtxInsn *insn)
{
    if (!emitter->function->uses_registers)
        return;
    load_guard(emitter, insn);
    tally_add_up_registers(emitter);
}

/* lw$on = whether the lane will take this edge out of the block. */
static void load_edge(const Emitter *emitter, int edge)
{
    const PtxInsn *last = &emitter->function->function->insns[emitter->block->end - 1];
    load_guard(emitter, last->op == PTX_OP_BRA ? last : NULL);
    if (edge == EDGE_FALLS && last->op == PTX_OP_BRA)
        emit(emitter, "not.pred lw$on, lw$on;");
}

void probe_bare_edges(const Emitter *emitter)
{
    const BlockPlan *block = emitter->block;
    const Emitter later = tally_later(emitter);
    for (int edge = 0; edge < EDGE_COUNT; edge++) {
        const Passes passes = block->to_bare[edge].passes;
        if (passes.warps == block->passes.warps)
            continue;
        load_edge(&later, edge);
        emit(&later, "vote.sync.ballot.b32 lw$lanes, lw$on, lw$active; setp.ne.u32 lw$q, lw$lanes, 0;");
        count_if(&later, passes.warps, "lw$q");
        emit(&later, "not.b32 lw$a, lw$lanes; popc.b32 lw$a, lw$a; selp.u32 lw$a, lw$a, 0, lw$q;");
        tally_count(&later, passes.idle_lanes, "lw$a");
    }
    tally_place(emitter);
    for (int edge = 0; edge < EDGE_COUNT; edge++)
        if (block->to_bare[edge].exits && !block->loop_depth) {
            load_edge(emitter, edge);
            tally_add_up_registers(emitter);
        }
}

void probe_failure(const Emitter *emitter, const PtxInsn *insn)
{
    load_guard(emitter, insn);
    emit(emitter, "mov.u32 lw$a, %d; @lw$on st.volatile.global.u32 [lw$buffer+%d], lw$a;", TWIN_FAILED,
         TWIN_STOP_WORD * WORD_BYTES);
    emit(emitter, "@lw$on exit;");
}

bool probe_bound_variable(const Emitter *emitter, const PtxVariable *variable, uint64_t offset)
{
    for (size_t i = 0; i < emitter->twin->bound.count; i++)
        if (emitter->twin->bound.items[i] == variable) {
            emit(emitter, "ld.global.nc.u64 " VARIABLE_REGISTER ", [lw$buffer+%zu];",
                 (TWIN_ADDRESS_WORD + i) * WORD_BYTES);
            emit(emitter, "add.s64 " VARIABLE_REGISTER ", " VARIABLE_REGISTER ", %" PRId64 ";", (int64_t)offset);
            return true;
        }
    return false;
}

/* lw$a = a 32-bit register or a constant. */
static void load_number(const Emitter *emitter, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        emit(emitter, "mov.b32 lw$a, %s;", register_of(emitter, operand->reg)->name);
    else
        emit(emitter, "mov.b32 lw$a, %" PRIu32 ";", (uint32_t)operand->value);
}

static void load_base(const Emitter *emitter, const PtxOperand *base, PtxSpace space)
{
    static const char *const spaces[] = {[PTX_GLOBAL] = "global",
                                         [PTX_SHARED] = "shared",
                                         [PTX_LOCAL] = "local",
                                         [PTX_CONST] = "const",
                                         [PTX_PARAM] = "param"};
    const PtxVariable *variable = base->variable;
    if (base->kind == PTX_OPERAND_REGISTER) {
        const PtxRegister *reg = register_of(emitter, base->reg);
        emit(emitter, "%s lw$address, %s;", ptx_type_bits(reg->type) == 64 ? "mov.b64" : "cvt.u64.u32", reg->name);
    } else if (!variable) {
        emit(emitter, "mov.u64 lw$address, %" PRIu64 ";", base->value);
    } else if (probe_bound_variable(emitter, variable, base->value)) {
        emit(emitter, "mov.u64 lw$address, " VARIABLE_REGISTER ";");
    } else {
        emit(emitter, "mov.u64 lw$address, %s; add.s64 lw$address, lw$address, %" PRId64 ";", variable->name,
             (int64_t)base->value);
        if (space == PTX_GENERIC)
            emit(emitter, "cvta.%s.u64 lw$address, lw$address;", spaces[variable->space]);
    }
}

/* lw$address = the lane's address as the instruction gives it. */
static void load_address(const Emitter *emitter, const Request *request)
{
    load_base(emitter, &request->address->items[0], request->space);
    if (request->address->value)
        emit(emitter, "add.s64 lw$address, lw$address, %" PRId64 ";", (int64_t)request->address->value);
    const Tile *tile = &request->tile;
    if (!tile->lines)
        return;
    load_number(emitter, &tile->stride);
    emit(emitter, "add.u32 lw$b, lw$lane, %u; rem.u32 lw$c, lw$b, %u; div.u32 lw$b, lw$b, %u;", tile->first_chunk,
         tile->lines, tile->lines);
    emit(emitter, "mul.lo.u32 lw$c, lw$c, %u; mul.wide.u32 lw$wide, lw$a, lw$c; shr.u64 lw$wide, lw$wide, 3;",
         tile->element_bits);
    emit(emitter, "add.u64 lw$address, lw$address, lw$wide; mad.wide.u32 lw$address, lw$b, %u, lw$address;",
         request->size);
}

/* Narrows lw$on to the lanes that take part in the site's request, and makes lw$address one within its space. */
static void select_lanes(const Emitter *emitter, const Site *site)
{
    const Request *request = &site->request;
    const PtxOperand *source_size = request->source_size;
    if (request->lane_limit < WARP_LANES)
        emit(emitter, "setp.lt.and.u32 lw$on, lw$lane, %u, lw$on;", request->lane_limit);
    if (source_size && source_size->kind == PTX_OPERAND_REGISTER &&
        register_of(emitter, source_size->reg)->type == PTX_PRED) {
        emit(emitter, "%s.pred lw$p, %s; and.pred lw$on, lw$on, lw$p;", source_size->negated ? "mov" : "not",
             register_of(emitter, source_size->reg)->name);
    } else if (source_size) {
        load_number(emitter, source_size);
        emit(emitter, "setp.ne.and.u32 lw$on, lw$a, 0, lw$on;");
    }
    if (request->space != PTX_GENERIC)
        return;
    if (site->space == PTX_GLOBAL)
        emit(emitter, "isspacep.shared lw$p, lw$address; isspacep.local lw$q, lw$address;"
                      " or.pred lw$p, lw$p, lw$q; not.pred lw$p, lw$p;");
    else
        emit(emitter, "isspacep.%s lw$p, lw$address;", site->space == PTX_SHARED ? "shared" : "local");
    emit(emitter, "and.pred lw$on, lw$on, lw$p;");
    if (site->space == PTX_SHARED)
        emit(emitter, "cvta.to.shared.u64 lw$address, lw$address;");
}

static void measure_site(const Emitter *later, const Site *site)
{
    costs_measure(later, site);
    if (site->space == PTX_LOCAL) {
        emit(later, "popc.b32 lw$a, lw$lanes;");
        tally_count(later, site->requests, "lw$a");
        return;
    }
    if (!site->always) {
        emit(later, "setp.ne.u32 lw$q, lw$lanes, 0;");
        count_if(later, site->requests, "lw$q");
    }
    costs_find_waste(later, site);
    tally_count(later, site->cost, "lw$cost");
    tally_count(later, site->waste, "lw$c");
    tally_offer_sample(later, (uint32_t)(site - later->plan->sites.items), "lw$c");
}

/* lw$c = a number for the way that the lane goes: the first entry of the table with its label. */
static void find_jump_target(const Emitter *emitter, const PtxInsn *insn)
{
    const PtxOperand *table = &insn->operands[1];
    load_number(emitter, &insn->operands[0]);
    emit(emitter, "mov.b32 lw$c, lw$a;");
    for (uint32_t entry = 0; entry < table->item_count; entry++) {
        uint32_t first = 0;
        while (table->items[first].value != table->items[entry].value)
            first++;
        if (first != entry)
            emit(emitter, "setp.eq.u32 lw$p, lw$a, %u; selp.b32 lw$c, %u, lw$c, lw$p;", entry, first);
    }
    emit(emitter, "selp.b32 lw$c, lw$c, -1, lw$on;");
}

static void measure_outcome(const Emitter *emitter, const PtxInsn *insn, const InsnPlan *plan)
{
    if (plan->enabled != PTX_NONE) {
        emit(emitter, "vote.sync.ballot.b32 lw$lanes, lw$on, lw$active; popc.b32 lw$a, lw$lanes;");
        tally_count(emitter, plan->enabled, "lw$a");
    }
    if (insn->op == PTX_OP_BRX) {
        find_jump_target(emitter, insn);
        emit(emitter, "match.any.sync.b32 lw$lanes, lw$c, lw$active;");
    }
    if (plan->divergent != PTX_NONE) {
        emit(emitter, "setp.ne.u32 lw$q, lw$lanes, 0; setp.ne.and.u32 lw$q, lw$lanes, lw$active, lw$q;");
        count_if(emitter, plan->divergent, "lw$q");
    }
}

static Slot noting_slot(const Site *site)
{
    return site->space == PTX_LOCAL ? site->requests : site->cost;
}

/* The later code finds a request in registers that are named for one of its site's counters. */
static void note_request(const Emitter *emitter, const Site *site)
{
    load_guard(emitter, site->insn);
    load_address(emitter, &site->request);
    select_lanes(emitter, site);
    const Slot slot = noting_slot(site);
    emit(emitter, "mov.pred lw$noted_on%u, lw$on; mov.b64 lw$noted_address%u, lw$address;", slot, slot);
}

static void probe_use(const Emitter *emitter, const PtxInsn *insn, const SiteUse *use)
{
    const Site *site = &emitter->plan->sites.items[use->site];
    const Emitter later = tally_later(emitter);
    const bool measures = site->insn == insn;
    if (!measures && !use->marks_read && !use->marks_written)
        return;
    const Slot slot = noting_slot(site);
    emit(&later, "mov.pred lw$on, lw$noted_on%u; mov.b64 lw$address, lw$noted_address%u;", slot, slot);
    if (measures) {
        note_request(emitter, site);
        measure_site(&later, site);
    }
    if (use->marks_read)
        footprint_mark(&later, use->displacement, false);
    if (use->marks_written)
        footprint_mark(&later, use->displacement, true);
}

void probe_insn(const Emitter *emitter, const PtxInsn *insn, const InsnPlan *plan)
{
    if (plan->enabled != PTX_NONE || plan->divergent != PTX_NONE) {
        const Emitter later = tally_later(emitter);
        const Slot slot = MIN_OF(plan->enabled, plan->divergent);
        load_guard(emitter, insn);
        emit(emitter, "mov.pred lw$noted_on%u, lw$on;", slot);
        emit(&later, "mov.pred lw$on, lw$noted_on%u;", slot);
        measure_outcome(&later, insn, plan);
    }
    for (uint32_t i = 0; i < plan->use_count; i++)
        probe_use(emitter, insn, &emitter->plan->uses.items[plan->first_use + i]);
}
