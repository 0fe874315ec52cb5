#include "advice/accesses.h"

#include "advice/words.h"
#include "record/access.h"
#include "symbol/symbol.h"

/* Of the kernel's cost: that one line must waste, or many lines together. */
static const double LEAST_SHARE = 0.01, LEAST_SPREAD_SHARE = 0.1;

bool access_of(const Subject *subject, const Step *step, PtxSpace space, Access *access)
{
    const InsnCounts *counts = step->counts;
    const PtxInsn *insn = step->insn;
    const Cost global = {(double)counts->global_requests, (double)counts->global_sectors,
                         (double)counts->global_sectors_ideal};
    const Cost shared = {(double)counts->shared_requests, (double)counts->shared_wavefronts,
                         (double)counts->shared_wavefronts_ideal};
    const Cost cost = space == PTX_GLOBAL ? global : shared;
    const PtxOperand *address = cost.requests > 0 ? insn_address(insn, space) : NULL;
    if (!address || insn->op == PTX_OP_WMMA)
        return false;
    *access = (Access){.step = step, .insn = insn, .cost = cost, .layout.kind = LAYOUT_SCATTERED};
    access->address = step_address(step, space);
    const AccessSample *sample = entry_sample(subject->entry, insn->index, space);
    if (sample && sample->lanes && sample->size) {
        access->sampled = true;
        access->sample = *sample;
        access->layout = layout_of(sample);
    }
    return true;
}

void access_lines_add(AccessLines *lines, const Access *access)
{
    const Place place = access->step->place;
    size_t at = 0;
    while (at < lines->count && place_compare(lines->items[at].place, place) != 0)
        at++;
    if (at == lines->count)
        VEC_PUSH(*lines, (AccessLine){.place = place, .worst = *access});
    AccessLine *line = &lines->items[at];
    line->cost.requests += access->cost.requests;
    line->cost.actual += access->cost.actual;
    line->cost.ideal += access->cost.ideal;
    if (access->cost.actual - access->cost.ideal > line->worst.cost.actual - line->worst.cost.ideal)
        line->worst = *access;
    VEC_PUSH(line->accesses, *access);
}

double least_line_waste(const AccessLines *lines, double kernel_cost)
{
    double all = 0, most = 0;
    VEC_EACH (line, *lines) {
        all += line->cost.actual - line->cost.ideal;
        most = MAX_OF(most, line->cost.actual - line->cost.ideal);
    }
    return all >= LEAST_SPREAD_SHARE * kernel_cost ? MIN_OF(LEAST_SHARE * kernel_cost, most / 2)
                                                   : LEAST_SHARE * kernel_cost;
}

void access_lines_free(AccessLines *lines)
{
    VEC_EACH (line, *lines)
        VEC_FREE(line->accesses);
    VEC_FREE(*lines);
}

static const char *access_kind(const PtxInsn *insn, PtxSpace space)
{
    switch (insn->op) {
    case PTX_OP_ATOM:
    case PTX_OP_RED: return "atomic";
    case PTX_OP_CP: return insn->spaces[0] == space ? "store" : "load";
    default: return ptx_op_properties(insn->op) & PTX_WRITES ? "store" : "load";
    }
}

bool access_is_steady(const Access *access)
{
    return access->cost.actual >= 0.9 * access->sample.cost * access->cost.requests;
}

bool access_has_pattern(const Access *access)
{
    const bool could_be_chance = !access_is_steady(access) || lane_count(access->sample.lanes) <= WARP_LANES / 2;
    return access->layout.kind != LAYOUT_SCATTERED && !(access->address.spread == SPREAD_DATA && could_be_chance);
}

bool access_is_consecutive(const Access *access)
{
    const double packed = (double)access->step->counts->enabled * step_bytes(access->step) / (double)SECTOR_BYTES;
    return access->cost.actual >= 0.9 * packed && access->address.spread > SPREAD_COARSE &&
           (access->cost.actual <= 1.5 * access->cost.ideal || access->layout.kind == LAYOUT_CONTIGUOUS);
}

void add_shared_array(Text *text, const Access *access)
{
    if (!access->address.variable) {
        text_add(text, "the shared array");
        return;
    }
    char *name = symbol_variable_name(access->address.variable->name);
    text_printf(text, "`%s`", name);
    free(name);
}

Site *blame_access_line(Remedy *remedy, const AccessLine *line, PtxSpace space)
{
    const Cost cost = line->cost;
    Site *site = remedy_blame(remedy, line->worst.step, cost.actual - cost.ideal);
    site->warp = line->worst.sample;
    text_printf(&site->evidence, "%g %s a request where %g would do: in the %s%s, ",
                tenths(cost.actual / cost.requests), space == PTX_GLOBAL ? "sectors" : "passes through the banks",
                tenths(cost.ideal / cost.requests), space == PTX_GLOBAL ? "" : "shared ",
                access_kind(line->worst.insn, space));
    return site;
}
