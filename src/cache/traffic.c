#include "cache/traffic.h"

#include <math.h>

#include "cache/geometry.h"
#include "record/access.h"
#include "record/totals.h"

Traffic traffic_of(const TrafficQuery *query)
{
    const Totals totals = totals_of(query->module, query->counts);
    const CacheFigures *figures = &query->counts->cache.figures;
    Traffic traffic = {.source = TRAFFIC_GUESSED, .per_launch = 1 / fmax((double)query->launches, 1), .l1_scale = 1};
    const double bytes = SECTOR_BYTES * traffic.per_launch;
    traffic.l1_capacity = l1_shape(query->device, query->shared_bytes, query->blocks_per_sm).bytes;
    traffic.l2_capacity = (double)query->device->l2_bytes;
    traffic.l2_read = traffic.l1_read = (double)totals.global_load_sectors * bytes;
    traffic.l2_written = traffic.l1_written =
        (double)(totals.global_store_sectors + totals.global_atomic_sectors) * bytes;
    traffic.footprint_read = (double)totals.global_load_sectors_ideal * bytes;
    traffic.footprint_written = (double)totals.global_store_sectors_ideal * bytes;
    traffic.footprint = traffic.footprint_read + traffic.footprint_written;
    if (figures->footprint_launches) {
        const double each = SECTOR_BYTES / (double)figures->footprint_launches;
        traffic.source = TRAFFIC_ESTIMATED;
        traffic.footprint = (double)figures->footprint * each;
        traffic.footprint_read = (double)figures->footprint_read * each;
        traffic.footprint_written = (double)figures->footprint_written * each;
    }
    traffic.l1_misses.compulsory = traffic.l2_read;
    traffic.l2_misses.compulsory = traffic.dram_read = traffic.footprint_read;
    traffic.dram_written = traffic.footprint_written;
    traffic.l1_hit_rate = 1 - traffic.l2_read / traffic.l1_read;
    traffic.l2_hit_rate = 1 - traffic.dram_read / traffic.l2_read;
    traffic.l2_scale = traffic.dram_read / fmax(traffic.l2_read, 1);
    return traffic;
}

InsnTraffic traffic_of_insn(const Traffic *traffic, const PtxInsn *insn, const InsnCounts *counts)
{
    const double bytes = (double)counts->global_sectors * SECTOR_BYTES * traffic->per_launch;
    return (InsnTraffic){bytes, bytes, global_use_of(insn) == GLOBAL_LOAD ? bytes * traffic->l2_scale : 0};
}

const char *traffic_source_name(TrafficSource source)
{
    static const char *const names[] = {"simulated", "sampled", "estimated", "guessed"};
    return names[source];
}
