#include "exec/run/special.h"

#include "exec/run/worker.h"
#include "exec/vector/vector.h"

enum {
    RESERVED_FOR_GROUPS = 256, /* the scratch space of cooperative groups, below SHARED_START */
    CYCLES_PER_INSTRUCTION = 4,
    LONGEST_SLEEP_NS = 1000000, /* PTX's limit */
    STEADY_CLOCK_READS = 256,   /* after these the clock runs ahead, so that a loop that only waits for it ends soon */
};

enum { MASK_EQ, MASK_LT, MASK_LE, MASK_GT, MASK_GE };
enum { OF_TIME_NS, OF_TIME_CYCLES, HIGH_HALF };
enum { SMS, WARPS_PER_SM, GRID_ID, DYNAMIC_SHARED, TOTAL_SHARED, WORKSPACE_HIGH, WORKSPACE_LOW, PARAMETERS };

static uint32_t axis_of(Dim3 size, uint32_t axis)
{
    return axis == 0 ? size.x : axis == 1 ? size.y : size.z;
}

#define READER(name)                                                                                      \
    static uint64_t name(__attribute__((unused)) const Gang *gang, __attribute__((unused)) uint32_t warp, \
                         __attribute__((unused)) uint32_t lane, __attribute__((unused)) uint32_t variant)

READER(read_fixed)
{
    return variant;
}

READER(read_thread)
{
    return gang->thread_index[variant][warp * WARP_LANES + lane];
}

READER(read_block_size)
{
    return axis_of(gang->worker->launch->request.block, variant);
}

READER(read_block)
{
    return axis_of(gang->block->index, variant);
}

READER(read_grid_size)
{
    return axis_of(gang->worker->launch->request.grid, variant);
}

READER(read_lane)
{
    return lane;
}

READER(read_warp)
{
    return gang->first_warp + warp;
}

READER(read_active_mask)
{
    return gang->lanes.warp[warp];
}

READER(read_lane_mask)
{
    const LaneMask own = 1u << lane, below = own - 1;
    const LaneMask masks[] = {
        [MASK_EQ] = own, [MASK_LT] = below, [MASK_LE] = below | own, [MASK_GT] = ~(below | own), [MASK_GE] = ~below};
    return masks[variant];
}

READER(read_multiprocessor)
{
    return gang->block->number % gang->worker->launch->kernel->module->device.multiprocessors;
}

READER(read_launch)
{
    const Launch *launch = gang->worker->launch;
    const Device *device = &launch->kernel->module->device;
    switch (variant) {
    case SMS: return device->multiprocessors;
    case WARPS_PER_SM: return device->max_threads_per_sm / WARP_LANES;
    case GRID_ID: return launch->serial;
    case DYNAMIC_SHARED: return launch->request.dynamic_shared_bytes;
    case TOTAL_SHARED: return launch->shared_bytes;
    case WORKSPACE_HIGH: return launch->workspace >> 32;
    case WORKSPACE_LOW: return (uint32_t)launch->workspace;
    default: return launch->parameters.low;
    }
}

static void raise_to(atomic_uint_fast64_t *most, uint64_t value)
{
    for (uint_fast64_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);)
        continue;
}

READER(read_time)
{
    Launch *launch = gang->worker->launch;
    const uint64_t mhz = MAX_OF(launch->kernel->module->device.boost_mhz, 1u);
    const uint64_t hurried = gang->clock_reads > STEADY_CLOCK_READS ? gang->clock_reads - STEADY_CLOCK_READS : 0;
    const uint64_t elapsed = gang->issued * CYCLES_PER_INSTRUCTION + gang->clock_reads + hurried * hurried * 16 +
                             gang->slept_ns * mhz / 1000;
    if (hurried)
        raise_to(&launch->clock_ns, elapsed * 1000 / mhz);
    const uint64_t time = variant & OF_TIME_CYCLES ? launch->request.start_ns * mhz / 1000 + elapsed
                                                   : launch->request.start_ns + elapsed * 1000 / mhz;
    return variant & HIGH_HALF ? time >> 32 : time;
}

#define AXES(name, read, varies, per_lane)                                                              \
    {name ".x", read, 0, varies, WIDTH_32, per_lane}, {name ".y", read, 1, varies, WIDTH_32, per_lane}, \
    {                                                                                                   \
        name ".z", read, 2, varies, WIDTH_32, per_lane                                                  \
    }
#define FIXED(name, value)                          \
    {                                               \
        name, read_fixed, value, 0, WIDTH_32, false \
    }
#define LANE(name, read, variant)                    \
    {                                                \
        name, read, variant, BY_LANE, WIDTH_32, true \
    }
#define LAUNCH(name, variant, width)                \
    {                                               \
        name, read_launch, variant, 0, width, false \
    }
#define TIME(name, variant, width)                      \
    {                                                   \
        name, read_time, variant, BY_TIME, width, false \
    }

/* Without clusters, each block is a cluster of its own. */
static const Special specials[] = {
    AXES("%tid", read_thread, BY_LANE, true),
    AXES("%ntid", read_block_size, 0, false),
    AXES("%ctaid", read_block, BY_BLOCK, false),
    AXES("%nctaid", read_grid_size, 0, false),
    AXES("%clusterid", read_block, BY_BLOCK, false),
    AXES("%nclusterid", read_grid_size, 0, false),
    FIXED("%cluster_ctaid.x", 0),
    FIXED("%cluster_ctaid.y", 0),
    FIXED("%cluster_ctaid.z", 0),
    FIXED("%cluster_nctaid.x", 1),
    FIXED("%cluster_nctaid.y", 1),
    FIXED("%cluster_nctaid.z", 1),
    FIXED("%cluster_ctarank", 0),
    FIXED("%cluster_nctarank", 1),
    FIXED("%tid.w", 0),
    FIXED("%ntid.w", 0),
    FIXED("%ctaid.w", 0),
    FIXED("%nctaid.w", 0),
    {"%is_explicit_cluster", read_fixed, 0, 0, WIDTH_PREDICATE, false},
    {"%current_graph_exec", read_fixed, 0, 0, WIDTH_64, false},
    LANE("%laneid", read_lane, 0),
    LANE("%warpid", read_warp, 0),
    LANE("%lanemask_eq", read_lane_mask, MASK_EQ),
    LANE("%lanemask_lt", read_lane_mask, MASK_LT),
    LANE("%lanemask_le", read_lane_mask, MASK_LE),
    LANE("%lanemask_gt", read_lane_mask, MASK_GT),
    LANE("%lanemask_ge", read_lane_mask, MASK_GE),
    {"%smid", read_multiprocessor, 0, BY_BLOCK, WIDTH_32, false},
    LAUNCH("%nsmid", SMS, WIDTH_32),
    LAUNCH("%nwarpid", WARPS_PER_SM, WIDTH_32),
    LAUNCH("%gridid", GRID_ID, WIDTH_64),
    LAUNCH("%dynamic_smem_size", DYNAMIC_SHARED, WIDTH_32),
    LAUNCH("%total_smem_size", TOTAL_SHARED, WIDTH_32),
    LAUNCH("%aggr_smem_size", TOTAL_SHARED, WIDTH_32),
    LAUNCH("%envreg1", WORKSPACE_HIGH, WIDTH_32),
    LAUNCH("%envreg2", WORKSPACE_LOW, WIDTH_32),
    FIXED("%reserved_smem_offset_begin", 0),
    FIXED("%reserved_smem_offset_end", SHARED_START),
    FIXED("%reserved_smem_offset_cap", SHARED_START),
    FIXED("%reserved_smem_offset_0", 0),
    FIXED("%reserved_smem_offset_1", RESERVED_FOR_GROUPS),
    TIME("%clock", OF_TIME_CYCLES, WIDTH_32),
    TIME("%clock_hi", OF_TIME_CYCLES | HIGH_HALF, WIDTH_32),
    TIME("%clock64", OF_TIME_CYCLES, WIDTH_64),
    TIME("%globaltimer_lo", OF_TIME_NS, WIDTH_32),
    TIME("%globaltimer_hi", OF_TIME_NS | HIGH_HALF, WIDTH_32),
    TIME("%globaltimer", OF_TIME_NS, WIDTH_64),
};

const Special special_active_mask = {"activemask", read_active_mask, 0, BY_TIME, WIDTH_32, false};
const Special special_parameters = LAUNCH("parameters", PARAMETERS, WIDTH_64);

const Special *special_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (strcmp(specials[i].name, name) == 0)
            return &specials[i];
    return NULL;
}

const Op *op_special(Gang *gang, const Op *op)
{
    const Special *special = op->detail;
    gang->clock_reads += special->read == read_time;
    EACH_WARP (warp, gang->warps) {
        const LaneMask lanes = gang->lanes.warp[warp];
        if (special->per_lane)
            EACH_LANE (lane, lanes)
                lane_write(gang, op->operands[0], warp, lane, special->read(gang, warp, lane, special->variant));
        else
            vector_code()->fill_row(gang, op->operands[0], warp, lanes, special->read(gang, warp, 0, special->variant));
    }
    return op + 1;
}

const Op *op_nanosleep(Gang *gang, const Op *op)
{
    uint64_t ns = 0;
    EACH_WARP (warp, gang->warps)
        ns = MAX_OF(ns, lane_read(gang, op->operands[0], warp, (uint32_t)__builtin_ctz(gang->lanes.warp[warp])));
    gang->slept_ns += MIN_OF(ns, LONGEST_SLEEP_NS);
    raise_to(&gang->worker->launch->slept_ns, gang->slept_ns);
    return op + 1;
}

static const Op *load_everywhere(Gang *gang, const Op *op, uint64_t address)
{
    uint64_t value = 0;
    memcpy(&value, (const void *)(uintptr_t)address, op->access.element_bytes);
    EACH_WARP (warp, gang->warps)
        vector_code()->fill_row(gang, op->operands[0], warp, gang->lanes.warp[warp], value);
    return op + 1;
}

const Op *op_parameter(Gang *gang, const Op *op)
{
    return load_everywhere(gang, op, gang->worker->launch->parameters.low + (uint64_t)op->access.offset);
}

const Op *op_constant(Gang *gang, const Op *op)
{
    return load_everywhere(gang, op, (uint64_t)op->access.offset);
}
