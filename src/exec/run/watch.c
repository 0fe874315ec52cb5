#include "exec/run/watch.h"

#include "base/hash.h"
#include "device/occupancy.h"
#include "exec/run/atomic.h"
#include "exec/run/worker.h"

void watch_begin(Launch *launch)
{
    const ExecLaunch *request = &launch->request;
    const ExecKernel *kernel = launch->kernel;
    const ExecModule *module = kernel->module;
    if (!request->caches)
        return;
    const Dim3 shape[] = {request->grid, request->block};
    const size_t parameter_bytes = ptx_parameter_offset(kernel->function, kernel->function->parameter_count);
    const Occupancy occupancy =
        occupancy_of(&module->device, launch->block_threads, request->registers, launch->shared_bytes);
    /* An address may come back for other memory, or may not, as the host's allocator pleases. */
    const uint64_t generation = memory_generation(module->memory);
    launch->cached = (CacheLaunch){.module = module->ptx,
                                   .device = &module->device,
                                   .kernel = kernel->serial,
                                   .shape = hash_bytes(shape, sizeof shape, launch->shared_bytes),
                                   .arguments = hash_bytes(request->parameters, parameter_bytes, generation),
                                   .blocks = launch->block_count,
                                   .blocks_per_sm = MAX_OF(occupancy.blocks_per_sm, 1u),
                                   .shared_bytes = launch->shared_bytes};
    launch->watched = cache_stream_wants(request->caches, &launch->cached);
}

Watch *watch_create(const Launch *launch)
{
    Watch *watch = alloc_zeroed(1, sizeof *watch);
    watch->observer = observer_create(&launch->cached);
    watch->memory = launch->kernel->module->memory;
    return watch;
}

static CacheObserver *merge_watches(Worker *workers)
{
    CacheObserver *sum = workers->watch->observer;
    for (Worker *worker = workers; worker; worker = worker->next) {
        if (worker != workers) {
            observer_merge(sum, worker->watch->observer);
            observer_destroy(worker->watch->observer);
        }
        free(worker->watch);
        worker->watch = NULL;
    }
    return sum;
}

void watch_finish(Launch *launch)
{
    CountSet *counts = &launch->result->counts;
    CacheObserver *observer = launch->watched ? merge_watches(launch->finished_workers) : NULL;
    if (launch->request.caches && launch->result->status == EXEC_OK) {
        cache_stream_finish(launch->request.caches, &launch->cached, observer, counts);
        CacheFigures *figures = &counts->cache.figures;
        figures->block_weight = figures->longest_block_weight = 0;
        for (const Worker *worker = launch->finished_workers; worker; worker = worker->next) {
            figures->block_weight += worker->block_lengths;
            figures->longest_block_weight = MAX_OF(figures->longest_block_weight, worker->longest_block);
        }
    }
    observer_destroy(observer);
}

/* Leaves out the lanes that read the launch's parameters. */
static LaneMask find_places(Gang *gang, const Resolved *resolved, LaneMask lanes, uint64_t places[WARP_LANES])
{
    AddressRange range = {0, 0};
    const WatchedRange *watched = NULL;
    EACH_LANE (lane, lanes) {
        const uint64_t address = resolved->addresses[lane];
        if (!watched || !range_holds(range, address, 1)) {
            range = worker_range_of(gang->worker, address);
            watched = watched_range(gang->watch, range);
        }
        places[lane] = address + watched->shift;
        lanes &= ~((LaneMask)!watched->is_device_memory << lane);
    }
    return lanes;
}

void watch_request(Gang *gang, const Request *request, const Resolved *resolved)
{
    uint64_t places[WARP_LANES];
    const LaneMask lanes = find_places(gang, resolved, request->lanes & ~resolved->shared & ~resolved->local, places);
    if (!lanes || !request->counted)
        return;
    CacheObserver *observer = gang->watch->observer;
    const GlobalUse use = request->op->access.move == atomic_move ? GLOBAL_ATOMIC
                          : request->stores                       ? GLOBAL_STORE
                                                                  : GLOBAL_LOAD;
    const CacheAccess access = watched_access(gang, request->op, use);
    if (observer_wants_shape(&access))
        observer_shape(observer, &access, places, lanes);
    if (request->space == PTX_CONST)
        return;
    if (use == GLOBAL_ATOMIC)
        observer_atomic(observer, places, lanes);
    const uint32_t limit = observer_begin(observer, &access, access_sectors(places, lanes, request->size).actual);
    uint32_t sectors = 0;
    for (LaneMask left = lanes; left;) {
        const uint64_t place = places[first_lane(left)], line = place / LINE_BYTES;
        sectors |= 1u << place / SECTOR_BYTES % LINE_SECTORS;
        left &= left - 1;
        if (left && places[first_lane(left)] / LINE_BYTES == line)
            continue;
        if (line_hash(line) <= limit)
            observer_touch(observer, &access, line, sectors);
        sectors = 0;
    }
}
