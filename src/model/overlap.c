#include "model/overlap.h"

#include <math.h>

/* Fitted to an H100. First the p for the pipes of a quarter, for the resources of a multiprocessor, and for those of
 * the GPU. */
static const double PIPES_OVERLAP = 6.7;
static const double SM_OVERLAP = 4.8;
static const double GPU_OVERLAP = 3.9;
/* A block's latency with the load of its multiprocessor. */
static const double LATENCY_OVERLAP = 2.5;
/* Memory is a queue, in which a block's time grows by this times u / (1 - u) at a use of u: the first for blocks that
 * mostly wait, and the second for those that mostly work. */
static const double WAITING_QUEUE = 0.26;
static const double WORKING_QUEUE = 0.041;
/* Clocks for each instruction issued, with conflicts among the banks of registers. */
static const double ISSUE_CLOCKS = 1.13;
/* Of the FP64 pipe's time, for which it keeps other instructions from issuing. */
static const double FP64_BLOCKING = 0.37;

double overlap_of(double alone, double own, double all, double p)
{
    if (all <= own)
        return fmax(alone, all);
    return pow(pow(alone, p) - pow(fmin(own, alone), p) + pow(all, p), 1 / p);
}

static double norm_of(const double *clocks, size_t count, double p)
{
    enum { NEGLIGIBLE = 5 }; /* times less than the most */
    double most = 0, sum = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX_OF(most, clocks[i]);
    for (size_t i = 0; i < count; i++)
        sum += clocks[i] > most / NEGLIGIBLE ? pow(clocks[i] / most, p) : 0;
    return most * pow(sum, 1 / p);
}

static double weighted_load(const Demand *demand, double of_quarters, double of_sm)
{
    double pipes[RESOURCE_FIRST_OF_SM], all[1 + RESOURCE_FIRST_OF_GPU - RESOURCE_FIRST_OF_SM];
    memcpy(pipes, demand->clocks, sizeof pipes);
    pipes[RESOURCE_ISSUE] = pipes[RESOURCE_ISSUE] * ISSUE_CLOCKS + pipes[RESOURCE_FP64] * FP64_BLOCKING;
    all[0] = norm_of(pipes, COUNT_OF(pipes), PIPES_OVERLAP) * of_quarters;
    for (size_t i = 1; i < COUNT_OF(all); i++)
        all[i] = demand->clocks[RESOURCE_FIRST_OF_SM + i - 1] * of_sm;
    return norm_of(all, COUNT_OF(all), SM_OVERLAP);
}

double warp_load(const Setting *setting, const Demand *demand)
{
    const double share = 1 / (setting->blocks * setting->block_warps);
    return weighted_load(demand, SM_QUARTERS * share, share);
}

double sm_load(const Setting *setting, const Demand *demand, double blocks)
{
    /* A warp stays on its quarter, so the fullest quarter counts. */
    const double warps = ceil(blocks) * setting->block_warps, share = blocks / setting->blocks;
    return weighted_load(demand, share * ceil(warps / SM_QUARTERS) * SM_QUARTERS / warps, share);
}

double gpu_load(const Demand *demand)
{
    return norm_of(demand->clocks + RESOURCE_FIRST_OF_GPU, RESOURCE_COUNT - RESOURCE_FIRST_OF_GPU, GPU_OVERLAP);
}

double crowded_clocks(const Setting *setting, const Demand *demand, double alone, double blocks, double all_blocks)
{
    const double load = sm_load(setting, demand, blocks);
    const double in_sm = overlap_of(alone, blocks == 1 ? load : sm_load(setting, demand, 1), load, LATENCY_OVERLAP);
    const double memory = gpu_load(demand) * all_blocks / setting->blocks;
    const double queue = WAITING_QUEUE + (WORKING_QUEUE - WAITING_QUEUE) * (in_sm > 0 ? load / in_sm : 0);
    return (in_sm + memory + sqrt((in_sm - memory) * (in_sm - memory) + 4 * queue * in_sm * memory)) / 2;
}
