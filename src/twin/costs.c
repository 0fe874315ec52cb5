#include "twin/costs.h"

enum { ROW_BYTES = SHARED_BANKS * BANK_BYTES };

/* lw$same = the lanes of the request whose address lies in the same `unit` bytes as this lane's.
 * Comparing 32 bits halves the cost; sectors that differ only beyond them are a multiple of 128 GB apart. */
static void match_units(const Emitter *emitter, unsigned unit)
{
    emit(emitter, "shr.u64 lw$wide, lw$address, %d; cvt.u32.u64 lw$c, lw$wide;", __builtin_ctz(unit));
    emit(emitter, "match.any.sync.b32 lw$same, lw$c, lw$active; and.b32 lw$same, lw$same, lw$lanes;");
}

/* lw$first = whether the lane takes part and is the lowest of lw$same; lw$b = the mask of such lanes. */
static void find_first_lanes(const Emitter *emitter)
{
    emit(emitter, "and.b32 lw$a, lw$same, lw$below; setp.eq.and.u32 lw$first, lw$a, 0, lw$on;");
    emit(emitter, "vote.sync.ballot.b32 lw$b, lw$first, lw$active;");
}

static void measure_sectors(const Emitter *emitter)
{
    match_units(emitter, SECTOR_BYTES);
    find_first_lanes(emitter);
    emit(emitter, "popc.b32 lw$cost, lw$b;");
}

/* `result` = whether no lane's partner, lane^flip, takes part with another address. */
static void partners_agree(const Emitter *emitter, unsigned flip, const char *result)
{
    emit(emitter, "xor.b32 lw$a, lw$lanes, lw$same; xor.b32 lw$b, lw$lane, %u; shr.u32 lw$a, lw$a, lw$b;", flip);
    emit(emitter, "and.b32 lw$a, lw$a, 1; setp.ne.and.u32 %s, lw$a, 0, lw$on;", result);
    emit(emitter, "vote.sync.all.pred %s, !%s, lw$active;", result, result);
}

/* lw$group = the lanes that go through the banks with this one; lw$start = the lowest of them. */
static void find_group(const Emitter *emitter, const Request *request)
{
    const uint32_t lanes = ROW_BYTES / MAX_OF(request->size, BANK_BYTES);
    emit(emitter, "mov.u32 lw$a, %u;", lanes);
    if (request->rule == BANKS_LOAD && lanes < WARP_LANES) {
        partners_agree(emitter, 1, "lw$p");
        partners_agree(emitter, 2, "lw$q");
        emit(emitter, "or.pred lw$p, lw$p, lw$q; selp.u32 lw$a, %u, %u, lw$p;", 2 * lanes, lanes);
    }
    emit(emitter, "sub.u32 lw$a, %d, lw$a; and.b32 lw$start, lw$lane, lw$a;", WARP_LANES);
    emit(emitter, "mov.b32 lw$group, -1; shr.u32 lw$group, lw$group, lw$a; shl.b32 lw$group, lw$group, lw$start;");
}

/* A word's wavefront is its place in the queue at its bank, counted from the start of its group.
 * The cost is the number of different wavefronts. */
static void measure_wavefronts(const Emitter *emitter, const Request *request)
{
    match_units(emitter, BANK_BYTES);
    find_group(emitter, request);
    emit(emitter, "and.b32 lw$same, lw$same, %s;", request->rule == BANKS_ATOMIC ? "0" : "lw$group");
    find_first_lanes(emitter);
    emit(emitter, "and.b32 lw$c, lw$c, %d; match.any.sync.b32 lw$a, lw$c, lw$active;", SHARED_BANKS - 1);
    emit(emitter, "and.b32 lw$a, lw$a, lw$b; and.b32 lw$a, lw$a, lw$group; and.b32 lw$a, lw$a, lw$below;");
    emit(emitter, "popc.b32 lw$a, lw$a; add.u32 lw$c, lw$a, lw$start;");
    if (emitter->plan->target_sm >= 80) {
        emit(emitter, "selp.b32 lw$a, 1, 0, lw$first; shl.b32 lw$a, lw$a, lw$c;");
        emit(emitter, "redux.sync.or.b32 lw$b, lw$a, lw$active;");
    } else {
        emit(emitter, "match.any.sync.b32 lw$same, lw$c, lw$active; and.b32 lw$same, lw$same, lw$b;");
        emit(emitter, "and.b32 lw$a, lw$same, lw$below; setp.eq.and.u32 lw$first, lw$a, 0, lw$first;");
        emit(emitter, "vote.sync.ballot.b32 lw$b, lw$first, lw$active;");
    }
    emit(emitter, "popc.b32 lw$cost, lw$b;");
}

static void find_lanes(const Emitter *emitter, const Site *site)
{
    const bool all_take_part = site->always && site->request.lane_limit == WARP_LANES;
    emit(emitter, all_take_part ? "mov.b32 lw$lanes, lw$active;" : "vote.sync.ballot.b32 lw$lanes, lw$on, lw$active;");
}

void costs_write_routines(const Emitter *emitter)
{
    VEC_EACH (first, emitter->plan->routines) {
        const Site *site = &emitter->plan->sites.items[*first];
        text_printf(emitter->out, ".func (.reg .b32 cost) lw$measure%u(.reg .b64 address, .reg .b32 on)\n{",
                    site->routine);
        emit_registers(emitter);
        emit(emitter, "mov.b64 lw$address, address; setp.ne.u32 lw$on, on, 0; activemask.b32 lw$active;");
        find_lanes(emitter, site);
        measure_wavefronts(emitter, &site->request);
        text_add(emitter->out, "mov.b32 cost, lw$cost;\n\tret;\n}\n\n");
    }
}

void costs_measure(const Emitter *emitter, const Site *site)
{
    find_lanes(emitter, site);
    if (site->routine != PTX_NONE)
        emit(emitter, "selp.u32 lw$a, 1, 0, lw$on; call (lw$cost), lw$measure%u, (lw$address, lw$a);", site->routine);
    else if (site->space == PTX_SHARED)
        measure_wavefronts(emitter, &site->request);
    else if (site->space == PTX_GLOBAL)
        measure_sectors(emitter);
}

void costs_find_waste(const Emitter *emitter, const Site *site)
{
    const unsigned unit = site->space == PTX_SHARED ? ROW_BYTES : SECTOR_BYTES;
    emit(emitter, "popc.b32 lw$c, lw$lanes; mad.lo.u32 lw$c, lw$c, %u, %u; shr.u32 lw$c, lw$c, %d;", site->request.size,
         unit - 1, __builtin_ctz(unit));
    emit(emitter, "min.u32 lw$c, lw$c, lw$cost; sub.u32 lw$c, lw$cost, lw$c;");
}
