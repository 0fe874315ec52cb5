/* uncoalesced-global: a warp's request touches more 32-byte sectors than its bytes would fill. */
#include <math.h>

#include "advice/edits.h"
#include "advice/rules/sector_cure.h"
#include "advice/words.h"

enum { SHARING_BLOCK = 256 };

static const double LEAST_RATIO = 1.5; /* of an access's sectors to its ideal */

static bool is_wasteful(const Access *access)
{
    const Cost cost = access->cost;
    if (cost.actual <= LEAST_RATIO * cost.ideal || cost.actual - cost.ideal < cost.requests)
        return false;
    /* These are coalesced: they pay for one more sector at an end, or for the elements of idle lanes. */
    if (access->layout.kind == LAYOUT_CONTIGUOUS || (access->layout.kind == LAYOUT_ROWS && access->layout.has_gaps))
        return false;
    /* Atomics that scatter, as a histogram's do, are better off than those that meet. */
    const bool by_data = access->address.spread == SPREAD_DATA && access->step->code->function->is_kernel;
    return !step_is_atomic(access->step) ||
           (access->layout.kind == LAYOUT_STRIDED && access_has_pattern(access) && !by_data);
}

/* A line may have other faults beside the worst, which this cure leaves. Lanes that share a loop cure all that walks
 * along with it. */
static bool is_cured(const Cure *cure, const Access *access)
{
    const Access *worst = &cure->line->worst;
    if (cure->kind == CURE_SHARE_LIST || (cure->kind == CURE_WARP_PER_ROW && access->layout.kind != worst->layout.kind))
        return access->step->loop && !isnan(step_stride(access->step, access->step->loop, PTX_GLOBAL));
    return cure->kind >= CURE_SORT || access->layout.kind == worst->layout.kind;
}

static bool same_cure(const Cure *a, const Cure *b)
{
    return a->kind == b->kind && a->elements == b->elements && a->misaligned == b->misaligned;
}

/* Sums over the loads, or the stores, that a remedy changes. */
typedef struct Flow {
    double ideal, l2, dram;
} Flow;

static double ideal_sectors(const Access *access, const WorkRow *row)
{
    return access->cost.ideal *
           fmin(access->step->work->sectors / access->cost.actual, row->requests / access->cost.requests);
}

static Flow *flow_of(Flow flows[2], const Access *access)
{
    return &flows[global_use_of(access->insn) != GLOBAL_LOAD];
}

static void coalesce_row(WorkRow *row, const Cure *cure, double ideal, const Flow *flow)
{
    work_row_coalesce(row, ideal);
    row->l2_sectors = ideal * fmin(1, flow->l2 / flow->ideal);
    row->dram_sectors = ideal * fmin(1, flow->dram / flow->ideal);
    if (cure->kind == CURE_VECTOR && cure->elements)
        row_repack(row, 1 / (double)cure->elements);
    if (cure->kind == CURE_TILE)
        row->shared_requests = row->wavefronts = 2 * row->requests;
}

/* Fields of one sector share its miss, which the first of them pays. Apart, each pays for its own. */
static void coalesce(Remedy *remedy, const CureList *group)
{
    Flow flows[2] = {0};
    VEC_EACH (cure, *group) {
        VEC_EACH (access, cure->line->accesses) {
            const WorkRow *row = remedy_row(remedy, access->step);
            Flow *flow = flow_of(flows, access);
            if (is_cured(cure, access))
                *flow = (Flow){flow->ideal + ideal_sectors(access, row), flow->l2 + row->l2_sectors,
                               flow->dram + row->dram_sectors};
        }
    }
    VEC_EACH (cure, *group) {
        VEC_EACH (access, cure->line->accesses) {
            WorkRow *row = remedy_row(remedy, access->step);
            if (is_cured(cure, access))
                coalesce_row(row, cure, ideal_sectors(access, row), flow_of(flows, access));
        }
    }
}

static void advise(const Context *context, const CureList *group, Remedies *remedies)
{
    const Subject *subject = context->subject;
    const Cure *first = group->items;
    Remedy *remedy = remedy_start(remedies, subject);
    Names names = {0};
    VEC_EACH (cure, *group) {
        sector_cure_describe(cure, &blame_access_line(remedy, cure->line, PTX_GLOBAL)->evidence);
        VEC_EACH (access, cure->line->accesses)
            if (is_cured(cure, access))
                names_add(&names, global_array_name(subject, access->step));
    }
    Text arrays = {0};
    add_names(&arrays, &names, "the array");
    sector_cure_word(context, first, arrays.bytes, &remedy->fix);
    text_free(&arrays);
    /* Where some threads' elements straddle a sector, they need another layout before they can be a vector. */
    const Access *worst = &first->line->worst;
    const bool straddles = first->kind == CURE_VECTOR && worst->sample.cost > worst->layout.stride;
    remedy->rough = first->kind >= CURE_SHARE_LIST || straddles;
    if (first->kind == CURE_WARP_PER_ROW)
        remedy_set_work(remedy, work_shared(subject, &context->sharing, WARP_LANES, SHARING_BLOCK));
    coalesce(remedy, group);
}

static void advise_by_cure(const Context *context, CureList *cures, Remedies *remedies)
{
    while (cures->count) {
        CureList group = {0};
        const Cure first = cures->items[0];
        size_t kept = 0;
        VEC_EACH (cure, *cures) {
            if (same_cure(cure, &first))
                VEC_PUSH(group, *cure);
            else
                cures->items[kept++] = *cure;
        }
        cures->count = kept;
        advise(context, &group, remedies);
        VEC_FREE(group);
    }
}

/* A sum that is kept in memory belongs in a register, and not in another layout. */
static bool is_repeated(const Subject *subject, const Step *step)
{
    return step->loop && !subject->cooperates && !step_is_atomic(step) &&
           step_stride(step, step->loop, PTX_GLOBAL) == 0 && step->work->warps > 4 * subject->warps;
}

static void find_cures(const Subject *subject, bool only_vectors, Remedies *remedies)
{
    Context context = {.subject = subject};
    AccessLines lines = {0};
    const Dim3 grid = subject->entry->grid, block = subject->entry->block;
    const bool is_flat = dim3_volume(grid) == grid.x && dim3_volume(block) == block.x;
    double sectors = 0;
    VEC_EACH (step, subject->steps) {
        Access access;
        if (!access_of(subject, step, PTX_GLOBAL, &access))
            continue;
        const bool uses_y = access.address.inputs & INPUT_YZ;
        sectors += access.cost.actual;
        context.has_second_axis |= uses_y && !is_flat;
        if (is_wasteful(&access) && !is_repeated(subject, step))
            access_lines_add(&lines, &access);
        else if (uses_y && access_is_consecutive(&access))
            context.walks_along_rows = true;
    }
    if (lines.count)
        context.sharing = sharing_of(subject);
    CureList cures = {0};
    const double least = least_line_waste(&lines, sectors);
    VEC_EACH (line, lines)
        VEC_PUSH(cures, sector_cure_for(&context, line));
    sector_cures_share_swap(&cures);
    size_t kept = 0;
    VEC_EACH (cure, cures)
        if (cure->line->cost.actual - cure->line->cost.ideal >= least && (!only_vectors || cure->kind == CURE_VECTOR))
            cures.items[kept++] = *cure;
    cures.count = kept;
    advise_by_cure(&context, &cures, remedies);
    VEC_FREE(cures);
    access_lines_free(&lines);
}

void find_uncoalesced(const Subject *subject, Remedies *remedies)
{
    find_cures(subject, false, remedies);
}

void find_split_vectors(const Subject *subject, Remedies *remedies)
{
    find_cures(subject, true, remedies);
}
