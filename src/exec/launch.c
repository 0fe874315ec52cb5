#include <fenv.h>

#include "device/occupancy.h"
#include "exec/check/check.h"
#include "exec/pool.h"
#include "exec/run/collect.h"
#include "exec/run/grid.h"
#include "exec/run/watch.h"

enum {
    WEIGHT_WORTH_SHARING = 1 << 13, /* warp instructions: less is done before another thread could join */
    PARAMETER_SLACK = 64,
    WORKSPACE_BYTES = 64,
};

static Program *program_for(ExecKernel *kernel, uint32_t block_warps)
{
    size_t choice = 0;
    while (choice + 1 < COUNT_OF(kernel->programs) && kernel->programs[choice].gang_warps < block_warps)
        choice++;
    return &kernel->programs[choice];
}

/* The calling thread may be the program's, whose floating-point mode may flush denormals or round otherwise. */
static void take_part(void *argument)
{
    Launch *launch = argument;
    fenv_t before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    Worker *worker = worker_take(launch);
    if (launch->check)
        check_worker_begin(worker);
    grid_run(worker);
    fesetenv(&before);
    pthread_mutex_lock(&launch->lock);
    worker->next = launch->finished_workers;
    launch->finished_workers = worker;
    pthread_mutex_unlock(&launch->lock);
}

static char *copy_parameters(Launch *launch)
{
    const PtxFunction *function = launch->kernel->function;
    const size_t size = ptx_parameter_offset(function, function->parameter_count);
    const size_t padded = ROUND_UP(size, PARAMETER_SLACK) + PARAMETER_SLACK;
    char *copy = alloc_aligned(padded + WORKSPACE_BYTES);
    if (size)
        memcpy(copy, launch->request.parameters, size);
    launch->parameters = (AddressRange){(uintptr_t)copy, (uintptr_t)copy + padded + WORKSPACE_BYTES};
    if (launch->request.cooperative) {
        launch->workspace = (uintptr_t)copy + padded;
        memcpy(copy + padded, &(uint32_t){WORKSPACE_BYTES}, sizeof(uint32_t));
    }
    return copy;
}

static void shape_launch(Launch *launch)
{
    static atomic_uint_fast64_t launches;
    ExecKernel *kernel = launch->kernel;
    const Device *device = &kernel->module->device;
    const uint32_t dynamic_bytes = launch->request.dynamic_shared_bytes;
    launch->serial = ++launches;
    launch->block_count = dim3_volume(launch->request.grid);
    launch->block_threads = (uint32_t)dim3_volume(launch->request.block);
    const uint32_t warps = (launch->block_threads + WARP_LANES - 1) / WARP_LANES;
    launch->program = program_for(kernel, warps);
    launch->block_gangs = (warps + launch->program->gang_warps - 1) / launch->program->gang_warps;
    launch->shared_bytes = dynamic_bytes ? kernel->dynamic_shared_offset + dynamic_bytes : kernel->static_shared_bytes;
    const Occupancy occupancy = occupancy_of(device, launch->block_threads, 0, launch->shared_bytes);
    launch->resident_limit = (uint64_t)MAX_OF(occupancy.blocks_per_sm, 1u) * device->multiprocessors;
    launch->worker_limit = (uint32_t)MIN_OF((uint64_t)pool_size(), MAX_OF(launch->block_count, 1u));
}

/* Judges by the kernel's last launch. One that turns out longer is shared from within its loops. */
static bool is_worth_sharing(const Launch *launch)
{
    const uint64_t block_weight = launch->program->block_weight;
    return !block_weight || launch->block_count >= WEIGHT_WORTH_SHARING / block_weight;
}

static void finish_workers(Launch *launch)
{
    collect_results(launch->finished_workers, launch->result);
    watch_finish(launch);
    if (launch->check)
        check_launch_end(launch);
    uint64_t blocks = 0, weight = 0;
    for (Worker *worker = launch->finished_workers, *next; worker; worker = next) {
        blocks += worker->blocks_run;
        weight += worker->weight_run;
        next = worker->next;
        worker_return(worker);
    }
    launch->program->block_weight = blocks ? weight / blocks : 0;
    if (launch->request.progress)
        launch->request.progress->blocks_done = blocks;
}

void exec_launch(ExecKernel *kernel, const ExecLaunch *request, ExecResult *result)
{
    result->status = EXEC_OK;
    result->error.message[0] = '\0';
    result->counts.rows.count = result->counts.samples.count = 0;
    cache_counts_free(&result->counts.cache);
    result->counts.cache = (CacheCounts){0};
    text_clear(&result->output);
    text_clear(&result->asserts);

    Launch launch = {.request = *request, .kernel = kernel, .result = result, .lock = PTHREAD_MUTEX_INITIALIZER};
    shape_launch(&launch);
    watch_begin(&launch);
    char *parameters = copy_parameters(&launch);
    if (kernel->check)
        check_launch_begin(&launch);
    launch.job = (PoolJob){.run = take_part, .argument = &launch, .seats = launch.worker_limit - 1};
    if (is_worth_sharing(&launch))
        launch_share(&launch);
    take_part(&launch);
    if (launch.shared)
        pool_finish(&launch.job);
    finish_workers(&launch);
    result->clock_ns = launch.clock_ns;
    result->slept_ns = launch.slept_ns;
    free(parameters);
}

void exec_result_free(ExecResult *result)
{
    count_set_free(&result->counts);
    text_free(&result->output);
    text_free(&result->asserts);
}
