#include "cache/demand.h"

#include "cache/geometry.h"
#include "record/access.h"
#include "record/totals.h"

double row_bytes(const Traffic *traffic, uint64_t sectors)
{
    return (double)sectors * SECTOR_BYTES * traffic->per_modelled_launch;
}

const CacheRow *row_of(const Traffic *traffic, uint32_t insn)
{
    return traffic->per_modelled_launch > 0 ? cache_counts_row(traffic->counts, insn) : NULL;
}

double requested_bytes(const Traffic *traffic, const InsnCounts *counts, const CacheRow *row)
{
    const double counted = (double)counts->global_sectors * SECTOR_BYTES * traffic->per_launch;
    return counted + (row ? row_bytes(traffic, row->texel_sectors) : 0);
}

double local_bytes_of(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts, const CacheRow *row)
{
    if (row && row->local_sectors)
        return row_bytes(traffic, row->local_sectors);
    Totals totals = {0};
    if (counts->local_lanes)
        totals_add(&totals, insn, counts);
    return (double)totals.local_bytes * traffic->per_launch;
}

static void add_load(Demand *demand, const Traffic *traffic, const PtxInsn *insn, const CacheRow *row, double bytes)
{
    demand->loaded += bytes;
    if (bytes > 0 && bypasses_l1(insn))
        demand->bypassing += bytes;
    else
        demand->rows_l1_missed += row ? row_bytes(traffic, row->l1_missed) : bytes;
    demand->rows_merged += row ? row_bytes(traffic, row->merged) : 0;
}

Demand demand_of(const Traffic *traffic, const TrafficQuery *query)
{
    Demand demand = {0};
    VEC_EACH (counted, query->counts->rows) {
        demand.shared_requests += counted->counts.shared_requests;
        const CacheRow *row = row_of(traffic, counted->insn);
        const double bytes = requested_bytes(traffic, &counted->counts, row);
        if (bytes <= 0 && !counted->counts.local_lanes)
            continue;
        const PtxInsn *insn = &query->module->insns[counted->insn];
        const double ideal = (double)counted->counts.global_sectors_ideal * SECTOR_BYTES * traffic->per_launch;
        const double local = local_bytes_of(traffic, insn, &counted->counts, row);
        const GlobalUse use = global_use_of(insn);
        demand.rows_l2_missed += row ? row_bytes(traffic, row->l2_missed) : use == GLOBAL_STORE ? 0 : bytes;
        switch (use) {
        case GLOBAL_LOAD:
            add_load(&demand, traffic, insn, row, bytes);
            demand.loaded_ideal += ideal;
            demand.load_requests += counted->counts.global_requests;
            demand.local_loaded += local;
            break;
        case GLOBAL_STORE:
            demand.stored += bytes;
            demand.sent += row ? row_bytes(traffic, row->l1_missed) : bytes;
            demand.stored_ideal += ideal;
            demand.local_stored += local;
            break;
        case GLOBAL_ATOMIC:
            demand.atomic += bytes;
            demand.sent += row ? row_bytes(traffic, row->l1_missed) : bytes;
            break;
        }
    }
    return demand;
}
