/* uncoalesced-global: a warp's request touches more 32-byte sectors than its bytes would fill. */
#include <inttypes.h>
#include <string.h>

#include "advice/accesses.h"
#include "advice/hints.h"
#include "record/access.h"

enum { LARGEST_STRUCT = 256, LARGEST_GROUP = 128 }; /* bytes; a longer stride is taken for a row */

/* What the kernel's other accesses say about a fix. */
typedef struct Context {
    const Subject *subject;
    bool has_second_axis;  /* some address depends on y or z */
    bool walks_along_rows; /* of a matrix, somewhere: a swap of x and y would spoil that access */
} Context;

static bool is_atomic(const PtxInsn *insn)
{
    return strcmp(access_kind(insn, PTX_GLOBAL), "atomic") == 0;
}

static bool is_wasteful(const Rule *rule, const Access *access)
{
    const Cost cost = access->cost;
    if (cost.actual <= rule->least_ratio * cost.ideal || cost.actual - cost.ideal < cost.requests)
        return false;
    /* These are coalesced: they pay for one more sector at an end, or for the elements of idle lanes. */
    if (access->layout.kind == LAYOUT_CONTIGUOUS || (access->layout.kind == LAYOUT_ROWS && access->layout.has_gaps))
        return false;
    /* Atomics that scatter, as a histogram's do, are better off than those that meet. */
    return !is_atomic(access->insn) || (access->layout.kind == LAYOUT_STRIDED && access_has_pattern(access));
}

static bool walks_consecutively(const Access *access)
{
    const uint32_t size = ptx_type_bits(access->insn->types[0]) / 8 * access->insn->vector;
    const double packed_sectors = (double)access->row->counts.enabled * size / (double)SECTOR_BYTES;
    return access->cost.actual >= 0.9 * packed_sectors && access->cost.actual <= 1.5 * access->cost.ideal;
}

static void advise_on_rows(const Context *context, const Access *access, Waste *waste)
{
    const uint32_t row_bytes = access->layout.run_lanes * access->sample.size;
    text_printf(&waste->evidence, "a warp covers separate rows of only %u bytes", row_bytes);
    if (context->subject->entry->block.x < WARP_LANES)
        text_printf(&waste->fix, "Make blockDim.x 32 instead of %u, so that a warp stays in one row.",
                    context->subject->entry->block.x);
    else
        text_add(&waste->fix, "Give the 32 threads of a warp consecutive elements of one row.");
    if (row_bytes >= SECTOR_BYTES) {
        text_add(&waste->evidence, ", which start in the middle of a sector");
        text_add(&waste->fix, " Or start each row at a multiple of 32 bytes: pad the rows (cudaMallocPitch), and "
                              "avoid offsets such as +1.");
    }
}

static uint64_t offset_in_stride(const AccessSample *sample, uint64_t stride)
{
    return sample->addresses[__builtin_ctz(sample->lanes)] % stride;
}

/* Whether threads also use the element next to this one, in another field or an unrolled iteration. */
static bool has_neighbour(const Subject *subject, const Access *access)
{
    const uint64_t stride = access->layout.stride, size = access->sample.size;
    const uint64_t offset = offset_in_stride(&access->sample, stride);
    VEC_EACH (other, subject->entry->sum.counts.samples) {
        if (other->space != PTX_GLOBAL || layout_of(other).stride != stride)
            continue;
        const uint64_t apart = (offset_in_stride(other, stride) + stride - offset) % stride;
        if (apart == size || apart == stride - size)
            return true;
    }
    return false;
}

static void advise_on_stride(const Context *context, const AccessLine *line, Waste *waste)
{
    const Access *access = &line->worst;
    const uint64_t stride = access->layout.stride, elements = stride / access->sample.size;
    const bool walks_on = has_neighbour(context->subject, access);
    const ProfileEntry *entry = context->subject->entry;
    /* Were y to pick the column, a row would need an element for most of its values. */
    const bool is_row = context->has_second_axis && 2 * elements >= (uint64_t)entry->grid.y * entry->block.y;
    const bool walks_down_column = is_row && stride >= (walks_on ? LARGEST_GROUP : SECTOR_BYTES);
    text_printf(&waste->evidence, "neighbouring threads are %" PRIu64 " bytes apart", stride);

    if (stride <= LARGEST_STRUCT && line_mentions_field(line->place)) {
        text_add(&waste->fix, "This is an array of structs. Keep one array per field instead (x[i], not p[i].x), so "
                              "that neighbouring threads use neighbouring addresses.");
    } else if (walks_down_column && context->walks_along_rows) {
        text_add(&waste->fix,
                 "threadIdx.x walks down a column here, but along a row elsewhere. Pass this array through "
                 "a __shared__ tile, so that both go along rows, or store it transposed.");
    } else if (walks_down_column) {
        text_add(&waste->fix, "threadIdx.x walks down a column, one row per thread. Swap the roles of x and y, so that "
                              "threadIdx.x picks the column (the last index).");
    } else if (walks_on && stride < LARGEST_GROUP) {
        text_printf(&waste->fix,
                    "Each thread goes through its own %" PRIu64
                    " bytes, a piece at a time. If they are a struct, keep one array per field. "
                    "If not, let thread t take elements t, t + blockDim.x and so on",
                    stride);
        text_add(&waste->fix, stride == 8 || stride == 16 ? ", or move them at once, as a float2 or float4." : ".");
    } else if (walks_on) {
        text_printf(&waste->fix,
                    "Each thread goes through its own row or chunk of %" PRIu64 " elements. Let "
                    "neighbouring threads take neighbouring elements: use a grid-stride loop, share a row "
                    "among a warp's threads, or store the data transposed.",
                    elements);
    } else {
        text_printf(&waste->fix,
                    "The index grows by %" PRIu64
                    " from one thread to the next. Make it grow by 1: let threadIdx.x pick the last index, or store "
                    "the elements that a warp uses next to each other (transposed, or one array per field).",
                    elements);
    }
}

static void advise(const Context *context, const AccessLine *line, Waste *waste)
{
    const Access *access = &line->worst;
    describe_cost(&waste->evidence, line->cost, "sectors");
    text_printf(&waste->evidence, ": in the %s, ", access_kind(access->insn, PTX_GLOBAL));
    if (access_has_pattern(access) && access->layout.kind == LAYOUT_ROWS) {
        advise_on_rows(context, access, waste);
    } else if (access_has_pattern(access)) {
        advise_on_stride(context, line, waste);
    } else if (access->address.spread == SPREAD_DATA) {
        text_add(&waste->evidence, "the addresses come from data and are scattered");
        text_add(&waste->fix,
                 "Sort or renumber the data so that neighbouring threads get nearby indices. If each thread "
                 "walks its own list, let a warp share one list. A small table can go in __shared__ memory.");
    } else {
        text_add(&waste->evidence, "the addresses are scattered");
        text_add(&waste->fix, "Choose the index so that neighbouring threads get neighbouring elements, or move a "
                              "block of the array in order and do the scattered part in __shared__ memory.");
    }
}

static void add_excess(Totals *excess, const Access *access)
{
    const InsnCounts *counts = &access->row->counts;
    InsnCounts wasted = {.global_requests = counts->global_requests,
                         .global_sectors = counts->global_sectors - counts->global_sectors_ideal};
    totals_add(excess, access->insn, &wasted);
    excess->global_load_requests = excess->global_store_requests = 0; /* the fix makes as many */
}

void find_uncoalesced(const Rule *rule, const Subject *subject, WasteList *found)
{
    Context context = {.subject = subject};
    AccessLines lines = {0};
    const Dim3 grid = subject->entry->grid, block = subject->entry->block;
    const bool is_flat = dim3_volume(grid) == grid.x && dim3_volume(block) == block.x;
    double sectors = 0;
    VEC_EACH (row, subject->entry->sum.counts.rows) {
        Access access;
        if (!access_of(subject, row, PTX_GLOBAL, &access))
            continue;
        sectors += access.cost.actual;
        context.has_second_axis |= access.address.from_y && !is_flat;
        if (is_wasteful(rule, &access))
            add_excess(&access_lines_add(&lines, subject_place(subject, row), &access)->excess, &access);
        else if (access.address.from_y && walks_consecutively(&access))
            context.walks_along_rows = true;
    }
    VEC_EACH (line, lines) {
        if (line->cost.actual - line->cost.ideal < rule->least_share * sectors)
            continue;
        Waste waste = {
            .place = line->place, .insn = line->worst.insn, .warp = line->worst.sample, .excess = line->excess};
        advise(&context, line, &waste);
        VEC_PUSH(*found, waste);
    }
    VEC_FREE(lines);
}
