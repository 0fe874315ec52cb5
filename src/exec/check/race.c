#include "exec/check/race.h"

#include "exec/check/blame.h"

typedef struct Visit {
    const Span *span;
    BlockOrder *order;
    Shadow *shadow;
    uint32_t time_bits;
    Cell own;                 /* lacks only the thread */
    Cell identity;            /* the bits that tell threads apart */
    Cell settled, settled_by; /* cells in this range are the block's own, from before its last barrier or the like */
    bool compares, writes_through;

    /* The lane in hand. */
    uint32_t warp, lane, thread;
    uint64_t offset;
    uint64_t cell_address;
    uint32_t cell_bytes;
} Visit;

static Visit visit_begin(const Span *span, uint64_t time, bool compares)
{
    BlockOrder *order = &span->gang->block->check->order;
    const OpCheck *check = op_check(span->op);
    const bool shared = span->target->shared;
    const uint32_t time_bits = shared ? CELL_STAMP_BITS : launch_of(span->gang)->check->time_bits;
    const uint64_t last_time = (UINT64_C(1) << time_bits) - 1, first = shared ? order->past : order->block << time_bits;
    const uint64_t floor = compares ? order_floor(order, span->gang->first_warp, span->warps) : order->barrier;
    if (time > last_time)
        findings_warn("A block synchronised more often than the race tool can count, so its later races in global "
                      "memory may be missed.");
    return (Visit){
        .span = span,
        .order = order,
        .shadow = span->target->shadow,
        .time_bits = time_bits,
        .own = (first + MIN_OF(time, last_time)) << CELL_STAMP_SHIFT | (Cell)span->number << CELL_SITE_SHIFT |
               (span->strong && (shared || !check->block_scope) ? CELL_STRONG : 0),
        .identity = (CELL_THREADS - 1) | (shared ? 0 : ~last_time << CELL_STAMP_SHIFT),
        .settled = shared ? 0 : first << CELL_STAMP_SHIFT,
        .settled_by = (shared ? first + floor : MIN_OF(floor, last_time + 1)) << CELL_STAMP_SHIFT,
        .compares = compares,
        .writes_through = compares && span->stores && !span->strong,
    };
}

/* A quick test that leaves only the cells of other threads that no barrier has ordered. */
static inline bool is_open(const Visit *visit, Cell cell, Cell own)
{
    return (cell != 0) & (cell - visit->settled >= visit->settled_by) & (((cell ^ own) & visit->identity) != 0);
}

static uint32_t number_of(Cell cell)
{
    return (cell >> CELL_SITE_SHIFT) % CELL_SITES;
}

static const Op *op_of(const Visit *visit, Cell cell)
{
    return launch_of(visit->span->gang)->kernel->check->accesses[number_of(cell)].op;
}

static Moment moment_of(const Visit *visit, Cell cell)
{
    const uint64_t stamp = cell >> CELL_STAMP_SHIFT;
    const bool shared = visit->span->target->shared;
    return (Moment){.block = shared ? visit->order->block : stamp >> visit->time_bits,
                    .time = shared ? stamp - visit->order->past : stamp & ((UINT64_C(1) << visit->time_bits) - 1),
                    .thread = cell % CELL_THREADS,
                    .strong = cell & CELL_STRONG || (op_check(op_of(visit, cell))->is_volatile_store &&
                                                     has_polled(visit->span->gang->block->check, visit->shadow))};
}

static bool is_unordered(const Visit *visit, Cell cell)
{
    return is_open(visit, cell, visit->own | visit->thread) &&
           !order_precedes(visit->order, moment_of(visit, cell), visit->thread);
}

/* Compilers load a whole float4 for three of its fields. */
static bool is_dropped_by(const Visit *visit, const Op *load)
{
    const unsigned unread = op_check(load)->unread;
    if (!unread)
        return false;
    const uint64_t within = visit->cell_address % access_size(&load->access);
    for (uint64_t at = within; at < within + visit->cell_bytes; at += load->access.element_bytes)
        if (!(unread >> at / load->access.element_bytes & 1))
            return false;
    return true;
}

/* Races that correct programs have on purpose. */
static bool is_harmless(const Visit *visit, Cell cell, Plane plane)
{
    const Span *span = visit->span;
    const OpCheck *own = op_check(span->op), *other = op_check(op_of(visit, cell));
    const Moment earlier = moment_of(visit, cell);
    const bool same_block = earlier.block == visit->order->block;
    const ExecKernel *kernel = launch_of(span->gang)->kernel;
    if (is_dropped_by(visit, span->op) || is_dropped_by(visit, op_of(visit, cell)))
        return true;
    /* A volatile store that counts as plain may still be a flag, for others to poll or take back. */
    const bool own_flag = own->is_volatile_store && !span->strong;
    const bool other_flag = other->is_volatile_store && !(cell & CELL_STRONG);
    if (own_flag && other_flag)
        return blame_is_library(kernel, span->op);
    if ((own_flag && (cell & CELL_STRONG || other->block_scope)) || (other_flag && span->strong))
        return !own->blind && !other->blind;
    if (same_block && span->strong && (earlier.strong || other->strong[IN_GLOBAL]) && !span->target->shared)
        return true; /* at least one has the scope of a block */
    if (plane >= PLANE_READ ? other->steers && own->skippable : own->steers && other->skippable)
        return true; /* a look ahead of an atomic */
    if (!span->stores && cell & CELL_ECHOED)
        return same_block ? visit->order->warps[visit->thread / WARP_LANES].echoed : visit->order->echoed;
    /* Thrust and CUB overwrite their input in place, once an unfenced look-back has shown that it was read. */
    if (plane >= PLANE_READ && !same_block && visit->order->ticket_count && blame_is_library(kernel, span->op) &&
        blame_is_library(kernel, op_of(visit, cell)))
        return true;
    /* The block that draws the last ticket resets the counter. */
    return span->stores && !span->strong && earlier.strong && !same_block &&
           order_holds_ticket(visit->order, span->target->base + visit->offset);
}

typedef struct Side {
    const Op *op;
    Trace trace;
    uint32_t thread;
    uint64_t block;
    bool writes;
} Side;

static const char *verb_of(const Side *side)
{
    const PtxOp op = side->op->insn->op;
    return op == PTX_OP_ATOM || op == PTX_OP_RED ? "atomic" : side->writes ? "write" : "read";
}

static void report(const Visit *visit, Cell cell, Plane plane, bool lacks_fence)
{
    const Span *span = visit->span;
    const Launch *launch = launch_of(span->gang);
    const Moment earlier = moment_of(visit, cell);
    const bool same_block = earlier.block == visit->order->block;
    const Kind kind = lacks_fence                                                 ? KIND_UNFENCED_READ
                      : !same_block                                               ? KIND_RACE_IN_GRID
                      : earlier.thread / WARP_LANES == visit->thread / WARP_LANES ? KIND_RACE_IN_WARP
                                                                                  : KIND_RACE_IN_BLOCK;
    const Op *other = op_of(visit, cell);
    Side sides[] = {
        {span->op, blame_number(launch->kernel, span->number), visit->thread, span->gang->block->number, span->stores},
        {other, blame_number(launch->kernel, number_of(cell)), earlier.thread,
         same_block ? span->gang->block->number : earlier.block, plane < PLANE_READ}};
    /* Whichever ran first, the finding is the plain write's, or else the earlier instruction's. */
    const int ranks[] = {span->stores + (span->stores && !span->strong), (plane < PLANE_READ) + (plane == PLANE_WRITE)};
    const bool swapped = ranks[0] != ranks[1] ? ranks[1] > ranks[0] : other->insn->index < span->op->insn->index;
    const Side *first = &sides[swapped], *second = &sides[!swapped];
    Draft draft;
    if (!draft_open(&draft, kind, first->trace, second->trace))
        return;
    char *memory = target_describe(span->target);
    if (lacks_fence)
        draft_say(&draft, launch->kernel->function->name,
                  "Only a volatile flag orders this %s and a read by another thread, at byte %llu of %s. The compiler "
                  "may move that read ahead of the wait for the flag.",
                  verb_of(first), (unsigned long long)visit->offset, memory);
    else
        draft_say(&draft, launch->kernel->function->name, "Nothing orders this %s and %s %s by %s, at byte %llu of %s.",
                  verb_of(first), *verb_of(second) == 'a' ? "an" : "a", verb_of(second),
                  kind == KIND_RACE_IN_GRID    ? "another block"
                  : kind == KIND_RACE_IN_BLOCK ? "another warp of the block"
                                               : "another lane of the warp",
                  (unsigned long long)visit->offset, memory);
    free(memory);
    sides[0].trace = blame_stack(span->gang, span->gang->frame, span->op);
    blame_thread(&draft, launch, verb_of(first), first->trace, first->thread, first->block);
    blame_thread(&draft, launch, verb_of(second), second->trace, second->thread, second->block);
    blame_target(&draft, span->target);
    blame_submit(&draft, launch);
}

static bool is_plain_shared_read(const Span *span)
{
    return span->target->shared && !span->stores && !span->strong && !op_check(span->op)->uncached;
}

static __attribute__((noinline)) void weigh(const Visit *visit, Cell cell, Plane plane)
{
    if (cell & visit->own & CELL_STRONG ||
        order_precedes_plain_read(visit->order, moment_of(visit, cell), visit->thread))
        return;
    const bool unordered = is_unordered(visit, cell);
    if ((unordered || is_plain_shared_read(visit->span)) && !is_harmless(visit, cell, plane))
        report(visit, cell, plane, !unordered);
}

static inline void compare(const Visit *visit, const Page *page, Plane plane, uint32_t at)
{
    const Cell cell = page->planes[plane] ? page->planes[plane][at] : 0;
    if (is_open(visit, cell, visit->own | visit->thread) && !(cell & visit->own & CELL_STRONG))
        weigh(visit, cell, plane);
}

/* 2 for different blocks, 1 for different warps. */
static inline int distance(const Visit *visit, Cell a, Cell b)
{
    const Cell differing = (a ^ b) & visit->identity;
    return differing >= CELL_THREADS ? 2 : differing >= WARP_LANES;
}

/* Into the first of a pair of planes, or the second if the first holds a rival. */
static inline void remember(const Visit *visit, Page *page, Plane plane, uint32_t at)
{
    const Cell own = visit->own | visit->thread;
    Cell *first = &page_plane(visit->shadow, page, plane)[at];
    const bool may_follow = visit->order->eventful || visit->order->warps[visit->thread / WARP_LANES].synced;
    /* Nothing orders lanes that made the same request at the same time. */
    const bool is_fellow = ((*first ^ own) & ~(Cell)(WARP_LANES - 1)) == 0;
    if (!is_open(visit, *first, own) || (may_follow && !is_fellow && !is_unordered(visit, *first))) {
        *first = own;
        return;
    }
    Cell *second = &page_plane(visit->shadow, page, plane + 1)[at];
    if (!is_open(visit, *second, own) || distance(visit, *first, own) >= distance(visit, *first, *second))
        *second = own;
}

static bool changes_nothing(const Visit *visit)
{
    const Span *span = visit->span;
    return memcmp(span->target->bytes + visit->offset, span_data(span, visit->warp, visit->lane), span->size) == 0;
}

static inline void visit_write(const Visit *visit, Page *page, uint32_t at)
{
    Cell *last = &page_plane(visit->shadow, page, PLANE_WRITE)[at];
    if (is_open(visit, *last, visit->own | visit->thread) || *last & CELL_ECHOED) {
        const bool unordered = is_unordered(visit, *last);
        const bool concurrent = *last - visit->settled >= visit->settled_by && *last & CELL_ECHOED;
        if ((unordered || concurrent) && changes_nothing(visit)) {
            *last |= CELL_ECHOED;
            visit->order->echoed = visit->order->warps[visit->thread / WARP_LANES].echoed = true;
            return;
        }
        if (unordered)
            weigh(visit, *last, PLANE_WRITE);
    }
    for (Plane plane = PLANE_STRONG_WRITE; plane < PLANE_COUNT; plane++)
        compare(visit, page, plane, at);
    *last = visit->own | visit->thread;
}

static inline void visit_cell(const Visit *visit, Page *page, uint32_t at)
{
    const Span *span = visit->span;
    if (span->stores && !span->strong) {
        visit_write(visit, page, at);
        return;
    }
    const Plane end = !visit->compares ? PLANE_WRITE : span->stores ? PLANE_COUNT : PLANE_READ;
    for (Plane plane = PLANE_WRITE; plane < end; plane++)
        compare(visit, page, plane, at);
    remember(visit, page, span->stores ? PLANE_STRONG_WRITE : PLANE_READ, at);
}

/* The planes of the page in hand, as the quick tests need them. */
typedef struct Sheet {
    Page *page; /* locked; or NULL */
    uint64_t number;
    Cell *into;
    const Cell *rivals[PLANE_COUNT]; /* those in which an open cell calls for a closer look */
    uint32_t rival_count;
    bool one_cell; /* to an access */
} Sheet;

static void sheet_refresh(const Visit *visit, Sheet *sheet)
{
    const Span *span = visit->span;
    const Plane into = !span->stores ? PLANE_READ : span->strong ? PLANE_STRONG_WRITE : PLANE_WRITE;
    sheet->into = page_plane(visit->shadow, sheet->page, into);
    sheet->one_cell = span->size == 1u << sheet->page->cell_shift;
    sheet->rival_count = 0;
    for (Plane plane = visit->compares ? PLANE_WRITE : into; plane < PLANE_COUNT; plane++)
        if (sheet->page->planes[plane] && (into == PLANE_WRITE || plane != into + 1))
            sheet->rivals[sheet->rival_count++] = sheet->page->planes[plane];
}

static void sheet_turn(const Visit *visit, Sheet *sheet, uint64_t offset)
{
    const Span *span = visit->span;
    if (sheet->page)
        page_unlock(sheet->page);
    sheet->page = shadow_lock(visit->shadow, offset, span->size, &span->gang->worker->check->pages);
    sheet->number = offset >> PAGE_SHIFT;
    sheet_refresh(visit, sheet);
}

/* The usual case, in loops that vectorise: a whole warp's row of cells, none of which has a rival. */
static VECTOR_CLONES bool visit_quiet_row(const Visit *visit, const Sheet *sheet, uint32_t at, Cell own)
{
    const Visit copy = *visit;
    Cell open = 0;
    for (uint32_t i = 0; i < sheet->rival_count; i++)
        for (size_t lane = 0; lane < WARP_LANES; lane++)
            open |= is_open(&copy, sheet->rivals[i][at + lane], own + lane);
    Cell *cells = sheet->into + at;
    for (size_t lane = 0; !open && lane < WARP_LANES; lane++)
        cells[lane] = own + lane;
    return !open;
}

static bool visit_row(const Visit *visit, Sheet *sheet, uint32_t warp)
{
    const Span *span = visit->span;
    const uint64_t offset = span_offset(span, warp, 0);
    const uint32_t within = offset % PAGE_BYTES, bytes = WARP_LANES * span->size;
    if (!sheet->page || offset >> PAGE_SHIFT != sheet->number)
        sheet_turn(visit, sheet, offset);
    if (!sheet->one_cell || within + bytes > PAGE_BYTES ||
        !visit_quiet_row(visit, sheet, within >> sheet->page->cell_shift, visit->own | thread_of(span->gang, warp, 0)))
        return false;
    char *memory = span->target->bytes + offset;
    if (visit->writes_through && span->lane_stride == span->size)
        memcpy(memory, span_data(span, warp, 0), bytes);
    else
        for (uint32_t lane = 0; visit->writes_through && lane < WARP_LANES; lane++)
            request_copy(memory + (size_t)lane * span->size, span_data(span, warp, lane), span->size);
    return true;
}

static __attribute__((noinline)) void visit_closely(Visit *visit, Sheet *sheet, uint32_t lane, uint32_t thread)
{
    Page *page = sheet->page;
    visit->lane = lane;
    visit->thread = thread;
    visit->offset = span_offset(visit->span, visit->warp, lane);
    const uint32_t within = visit->offset % PAGE_BYTES, end = MIN_OF(within + visit->span->size, (uint32_t)PAGE_BYTES);
    visit->cell_bytes = 1u << page->cell_shift;
    for (uint32_t at = within >> page->cell_shift; at << page->cell_shift < end; at++) {
        visit->cell_address = visit->span->target->base + visit->offset - within + (at << page->cell_shift);
        visit_cell(visit, page, at);
    }
}

/* Where a warp stores one value to one place, as for a flag, or meets at an mbarrier, two lanes show all that the rest
 * would. */
static LaneMask lanes_to_visit(const Visit *visit, uint32_t warp)
{
    const Span *span = visit->span;
    const LaneMask lanes = span->lanes->warp[warp], from_second = lanes & (lanes - 1);
    const LaneMask rest = from_second & (from_second - 1);
    if (span->high - span->low != (int32_t)span->size || !rest)
        return lanes;
    if (!visit->writes_through)
        return span->op->insn->op == PTX_OP_MBARRIER ? lanes & ~rest : lanes;
    const uint8_t *first = span_data(span, warp, first_lane(lanes));
    if (lanes == ALL_LANES && span->lane_stride == span->size)
        return memcmp(first, first + span->size, (size_t)span->size * (WARP_LANES - 1)) == 0 ? lanes & ~rest : lanes;
    EACH_LANE (lane, from_second)
        for (uint32_t i = 0; i < span->size; i++)
            if (span_data(span, warp, lane)[i] != first[i])
                return lanes;
    return lanes & ~rest;
}

static void visit_lanes(Visit *visit, Sheet *sheet, uint32_t warp)
{
    const Visit copy = *visit;
    const Span span = *visit->span;
    char *const bytes = span.target->bytes;
    const uint32_t first = thread_of(span.gang, warp, span.by_first_lane ? first_lane(span.gang->lanes.warp[warp]) : 0);
    visit->warp = warp;
    EACH_LANE (lane, lanes_to_visit(visit, warp)) {
        const uint64_t offset = span_offset(&span, warp, lane);
        const uint32_t thread = span.by_first_lane ? first : first + lane;
        if (!sheet->page || offset >> PAGE_SHIFT != sheet->number)
            sheet_turn(visit, sheet, offset);
        const uint32_t at = (uint32_t)(offset % PAGE_BYTES) >> sheet->page->cell_shift;
        bool open = !sheet->one_cell || sheet->into[at] & CELL_ECHOED;
        for (uint32_t i = 0; i < sheet->rival_count; i++)
            open |= is_open(&copy, sheet->rivals[i][at], copy.own | thread);
        if (open)
            visit_closely(visit, sheet, lane, thread);
        else
            sheet->into[at] = copy.own | thread;
        if (copy.writes_through)
            request_copy(bytes + offset, span_data(&span, warp, lane), span.size);
    }
}

static void visit_span(Visit *visit)
{
    Sheet sheet = {0};
    EACH_WARP (warp, visit->span->warps)
        if (!(visit->span->contiguous_warps >> warp & 1) || !visit_row(visit, &sheet, warp))
            visit_lanes(visit, &sheet, warp);
    if (sheet.page)
        page_unlock(sheet.page);
}

void race_visit(const Span *span)
{
    Visit visit = visit_begin(span, span->gang->block->check->order.now, true);
    visit_span(&visit);
}

Cell race_cell(const Span *span)
{
    return visit_begin(span, span->gang->block->check->order.now, false).own;
}

void race_remember(const Span *span, uint64_t time)
{
    Visit visit = visit_begin(span, time, false);
    visit_span(&visit);
}
