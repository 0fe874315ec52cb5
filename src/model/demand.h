/* What one instruction's executions take from a GPU's resources, and how long a warp waits for one of them. */
#pragma once

#include "model/model.h"
#include "model/site.h"

typedef enum Resource {
    /* Each quarter of a multiprocessor has its own. */
    RESOURCE_ISSUE,
    RESOURCE_FP32,
    RESOURCE_FP16,
    RESOURCE_FP64,
    RESOURCE_LOGIC,
    RESOURCE_MULTIPLY,
    RESOURCE_SPECIAL,
    RESOURCE_TENSOR,
    /* Each multiprocessor has its own. */
    RESOURCE_L1,
    RESOURCE_FROM_L2,
    RESOURCE_TO_L2,
    RESOURCE_TEXTURE,
    RESOURCE_CONSTANT,
    RESOURCE_BARRIER,
    /* The GPU has one. */
    RESOURCE_L2,
    RESOURCE_DRAM,
    RESOURCE_ATOMICS,
    RESOURCE_HOT_ADDRESS,
    RESOURCE_COUNT,
    RESOURCE_FIRST_OF_SM = RESOURCE_L1,
    RESOURCE_FIRST_OF_GPU = RESOURCE_L2,
} Resource;

enum { SM_QUARTERS = 4 };

/* How long each is busy. For those of multiprocessors, it is as if one multiprocessor did all the work. */
typedef struct Demand {
    double clocks[RESOURCE_COUNT];
} Demand;

/* One execution by a warp that has the GPU to itself, in clocks. */
typedef struct Timing {
    float issue;            /* until its next instruction can issue */
    float interval;         /* until its next instruction for the same resource can */
    float latency;          /* until the result is there, if it hits in L1 */
    float l1_miss, l2_miss; /* chances that it waits for L2, and for DRAM */
    float lines;            /* that it asks L2 for */
    float registers;        /* that a load holds while it is under way */
    uint8_t resource;       /* a Resource */
    uint8_t stall;          /* a Stall: what a warp that waits for it is waiting for */
} Timing;

/* All that is the same for every instruction of a launch. */
typedef struct Setting {
    const Work *work;
    const Ceilings *ceilings;
    bool is_debug;     /* built with -G */
    double blocks;     /* of the launch */
    double first_wave; /* the blocks that start at once */

    double multiprocessors;         /* of the GPU */
    double block_warps;             /* warps in a block */
    double resident_blocks;         /* on a multiprocessor that has any */
    double clocks_per_ns;           /* of a multiprocessor */
    double pipe_clocks[PIPE_COUNT]; /* of a multiprocessor, for a warp */
    double step_clocks[STEP_COUNT];
    double dram_read_clocks, dram_write_clocks; /* for a sector, at the launch's mix of the two */
} Setting;

Setting setting_of(const Work *work, const ModelTarget *target, uint32_t blocks_per_sm);

/* Adds a row's demand. Its stretch ran `visits` times, of which the timing is the mean. The row is NULL if no lane
 * reached the instruction. `turns` is how many turns of its loop ptxas has made one. */
Timing demand_add(Demand *demand, const Setting *setting, const Site *site, const WorkRow *row, double visits,
                  double turns);

Unit resource_unit(Resource resource);
