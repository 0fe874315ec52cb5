#include "exec/run/watch.h"

#include "base/hash.h"
#include "device/occupancy.h"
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

/* Turns addresses into places, and leaves out the lanes that read the launch's parameters. */
static LaneMask find_places(Gang *gang, LaneMask lanes, uint64_t places[WARP_LANES])
{
    AddressRange range = {0, 0};
    const WatchedRange *watched = NULL;
    EACH_LANE (lane, lanes) {
        if (!watched || !range_holds(range, places[lane], 1)) {
            range = worker_range_of(gang->worker, places[lane]);
            watched = watched_range(gang->watch, range);
        }
        places[lane] += watched->shift;
        lanes &= ~((LaneMask)!watched->is_device_memory << lane);
    }
    return lanes;
}

/* Returns the sectors, of which one that lanes far apart share counts twice. */
static uint32_t touch_lines(CacheObserver *observer, const CacheAccess *access, const uint64_t places[WARP_LANES],
                            LaneMask lanes)
{
    const uint32_t limit = observer_begin(observer, access);
    uint32_t count = 0;
    while (lanes) {
        const uint64_t line = places[first_lane(lanes)] / LINE_BYTES;
        uint32_t sectors = 0;
        for (; lanes && places[first_lane(lanes)] / LINE_BYTES == line; lanes &= lanes - 1)
            sectors |= 1u << places[first_lane(lanes)] / SECTOR_BYTES % LINE_SECTORS;
        count += lane_count(sectors);
        if (line_hash(line) <= limit)
            observer_touch(observer, access, line, sectors);
    }
    observer_count(observer, access, count);
    return count;
}

void watch_request(Gang *gang, const Request *request, const Resolved *resolved)
{
    LaneMask lanes = request->lanes & ~resolved->shared & ~resolved->local;
    if (!lanes || !request->counted)
        return;
    uint64_t places[WARP_LANES];
    EACH_LANE (lane, lanes)
        places[lane] = resolved->addresses[lane];
    lanes = find_places(gang, lanes, places);
    CacheObserver *observer = gang->watch->observer;
    const CacheAccess access = watched_access(gang, request->op, watched_use(request->op, request->stores));
    if (lanes && requests_want(&gang->block->seat, &access))
        requests_add(&observer->requests, request->op->insn, &access, places, lanes);
    if (access.use == GLOBAL_ATOMIC)
        requests_add_atomic(&observer->requests, places, lanes);
    if (request->space != PTX_CONST)
        touch_lines(observer, &access, places, lanes);
}

void watch_texels(Gang *gang, const Op *op, LaneMask lanes, const uint8_t *const texels[WARP_LANES])
{
    uint64_t places[WARP_LANES];
    EACH_LANE (lane, lanes)
        places[lane] = (uintptr_t)texels[lane];
    lanes = find_places(gang, lanes, places);
    CacheObserver *observer = gang->watch->observer;
    const CacheAccess access = watched_access(gang, op, global_use_of(op->insn));
    requests_add_texels(&observer->requests, access.insn, touch_lines(observer, &access, places, lanes));
}

void watch_local(const Gang *gang, const Op *op)
{
    if (!op->insn || op->insn->spaces[0] == PTX_PARAM) /* a call's arguments are in registers on a GPU */
        return;
    const CacheAccess access = watched_access(gang, op, GLOBAL_LOAD);
    if (!requests_want(&gang->block->seat, &access))
        return;
    EACH_WARP (warp, gang->warps) {
        uint64_t addresses[WARP_LANES];
        request_addresses(gang, op, warp, addresses);
        requests_add_local(&gang->watch->observer->requests, access.insn, addresses, gang->lanes.warp[warp],
                           access_size(&op->access));
    }
}
