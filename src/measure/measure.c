#include "measure/measure.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/warp.h"
#include "device/files.h"
#include "measure/meter.h"
#include "measure/rig.h"
#include "measure/shapes.h"

enum { SECTOR_WORDS = 8, QUEUED = 200 /* launches or copies, which is fewer than a stream holds */, REPEATS = 5 };

extern const EmbeddedFile microbenchmarks[];

/* As many blocks as are resident at once. */
static Trial on_all(const Rig *rig, const char *kernel, size_t count)
{
    const uint32_t blocks = rig->device->multiprocessors * (rig->device->max_threads_per_sm / BLOCK_THREADS);
    return (Trial){kernel, blocks, BLOCK_THREADS, (uint32_t)count};
}

static double round_ns(Rig *rig, Trial trial)
{
    return rig_round_ns(rig, &trial);
}

static double steps_per_ns(Rig *rig, Trial trial)
{
    return (double)trial.blocks * trial.threads * STEPS / rig_round_ns(rig, &trial);
}

/* Of each multiprocessor, with all of them busy. */
static double steps_per_clock(Rig *rig, const Ceilings *ceilings, const char *kernel, size_t count)
{
    return steps_per_ns(rig, on_all(rig, kernel, count)) * 1000 / ceilings->clock_mhz / rig->device->multiprocessors;
}

/* Of a block that has the GPU to itself. */
static double step_clocks(Rig *rig, const Ceilings *ceilings, const char *kernel, uint32_t threads)
{
    return round_ns(rig, (Trial){kernel, 1, threads, 0}) / STEPS * ceilings->clock_mhz / 1000;
}

static void measure_clock(Rig *rig, Ceilings *ceilings)
{
    /* An idle GPU takes a while to raise its clock. */
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        round_ns(rig, on_all(rig, "multiply_rate", 1));
        ceilings->clock_mhz = 1024 * 1000 / round_ns(rig, (Trial){"spin", 1, 1, 0});
    }
}

static void measure_bandwidth(Rig *rig, Ceilings *ceilings)
{
    const size_t far = rig->data_bytes / ITEM_BYTES;
    ceilings->dram_write_gbs = (double)rig->data_bytes / round_ns(rig, on_all(rig, "write_memory", far));
    ceilings->dram_read_gbs = (double)rig->data_bytes / round_ns(rig, on_all(rig, "read_memory", far));
    const Trial copy = {"copy_memory", (uint32_t)(far / 2 / BLOCK_THREADS), BLOCK_THREADS, (uint32_t)far};
    ceilings->dram_copy_gbs = (double)rig->data_bytes / rig_launch_ns(rig, &copy, 1);

    /* A cache in two halves keeps a copy in each, so only a good deal less than half of it is sure to hit. */
    const Trial all = on_all(rig, NULL, 0);
    const size_t near = ROUND_UP(rig->device->l2_bytes / 4 / ITEM_BYTES, (size_t)all.blocks * all.threads);
    const double near_bytes = (double)(near * ITEM_BYTES);
    ceilings->l2_write_gbs = near_bytes / round_ns(rig, on_all(rig, "write_memory", near));
    ceilings->l2_read_gbs = near_bytes / round_ns(rig, on_all(rig, "read_memory", near));
    const Trial alone = {"read_memory", 1, DEVICE_THREADS_PER_BLOCK, (uint32_t)near};
    ceilings->l2_bytes_per_clock = near_bytes / round_ns(rig, alone) * 1000 / ceilings->clock_mhz;
    ceilings->l1_bytes_per_clock = ITEM_BYTES * steps_per_clock(rig, ceilings, "read_l1", 0);
    ceilings->shared_bytes_per_clock = ITEM_BYTES * steps_per_clock(rig, ceilings, "read_shared", 0);
}

static void measure_rates(Rig *rig, Ceilings *ceilings)
{
    ceilings->fp32_per_clock = CHAINS * steps_per_clock(rig, ceilings, "fp32_rate", 1);
    ceilings->fp64_per_clock = CHAINS * steps_per_clock(rig, ceilings, "fp64_rate", 1);
    ceilings->fp16_per_clock = 2 * CHAINS * steps_per_clock(rig, ceilings, "fp16_rate", 1);
    ceilings->integer_per_clock = CHAINS * steps_per_clock(rig, ceilings, "integer_rate", 1);
    ceilings->integer_multiply_per_clock = CHAINS * steps_per_clock(rig, ceilings, "multiply_rate", 1);
    ceilings->conversion_per_clock = CHAINS * steps_per_clock(rig, ceilings, "conversion_rate", 1);
    ceilings->conversion64_per_clock = CHAINS * steps_per_clock(rig, ceilings, "conversion64_rate", 1);
    ceilings->special_per_clock = CHAINS * steps_per_clock(rig, ceilings, "special_rate", 1);
    ceilings->shuffle_per_clock = CHAINS * steps_per_clock(rig, ceilings, "shuffle_rate", 1);
    const uint32_t small_halves = 0x33FF33FF;
    const bool deep = rig->device->sm >= 80;
    ceilings->tensor_per_clock =
        (double)CHAINS * MMA_FMAS * (deep ? 2 : 1) / WARP_LANES *
        steps_per_clock(rig, ceilings, deep ? "deep_tensor_rate" : "tensor_rate", small_halves);
}

static double chase_clocks(Rig *rig, const Ceilings *ceilings, const char *kernel, size_t bytes)
{
    const Trial link = on_all(rig, "link_ring", bytes / ITEM_BYTES / LINE_ITEMS);
    rig_queue(rig, rig_function(rig, link.kernel), &link, 1);
    return step_clocks(rig, ceilings, kernel, 1);
}

static void measure_latencies(Rig *rig, Ceilings *ceilings)
{
    ceilings->alu_latency = step_clocks(rig, ceilings, "fp32_latency", WARP_LANES) / CHAINS;
    ceilings->fp64_latency = step_clocks(rig, ceilings, "fp64_latency", WARP_LANES) / CHAINS;
    ceilings->special_latency = step_clocks(rig, ceilings, "special_latency", WARP_LANES) / CHAINS;
    ceilings->shuffle_latency = step_clocks(rig, ceilings, "shuffle_latency", WARP_LANES) / CHAINS;
    ceilings->shared_latency = step_clocks(rig, ceilings, "chase_shared", 1);
    ceilings->l1_latency = chase_clocks(rig, ceilings, "chase_l1", 4 << 10);
    ceilings->l2_latency = chase_clocks(rig, ceilings, "chase_l2", 64 << 10);
    ceilings->atomic_latency = chase_clocks(rig, ceilings, "chase_atomic", 64 << 10);
    ceilings->dram_latency = chase_clocks(rig, ceilings, "chase_l2", rig->data_bytes);
}

static void measure_synchronization(Rig *rig, Ceilings *ceilings)
{
    const uint32_t blocks = rig->device->multiprocessors;
    ceilings->atomic_same_per_ns = steps_per_ns(rig, (Trial){"global_atomics", blocks, WARP_LANES, 0});
    ceilings->atomic_spread_per_ns = steps_per_ns(rig, on_all(rig, "global_atomics", 1));
    ceilings->atomic_scattered_per_ns =
        steps_per_ns(rig, (Trial){"global_atomics", 2 * blocks, BLOCK_THREADS, 4 * SECTOR_WORDS});
    ceilings->shared_atomic_same_per_clock = steps_per_clock(rig, ceilings, "shared_atomics", 0);
    ceilings->shared_atomic_spread_per_clock = steps_per_clock(rig, ceilings, "shared_atomics", 1);
    const double few = step_clocks(rig, ceilings, "barriers", 2 * WARP_LANES);
    const double many = step_clocks(rig, ceilings, "barriers", 32 * WARP_LANES);
    ceilings->barrier_warp_clocks = (many - few) / 30;
    ceilings->barrier_clocks = few - 2 * ceilings->barrier_warp_clocks;
}

static double empty_block_ns(Rig *rig, uint32_t threads)
{
    const uint32_t blocks = rig->device->multiprocessors * rig->device->multiprocessors * 16;
    const double once = rig_launch_ns(rig, &(Trial){"empty", blocks, threads, 0}, 1);
    return (rig_launch_ns(rig, &(Trial){"empty", 2 * blocks, threads, 0}, 1) - once) / blocks;
}

/* Keeps the GPU busy for 2 ms, so that what is queued next waits for the GPU and not for the host. */
static void hold_stream(Rig *rig, const Ceilings *ceilings)
{
    const Trial spin = {"spin", 1, 1, 0};
    rig_queue(rig, rig_function(rig, spin.kernel), &spin, 2 * (uint32_t)ceilings->clock_mhz);
}

static void queue_empty_kernels(Rig *rig, bool wait_for_each)
{
    const Trial empty = {"empty", 1, WARP_LANES, 0};
    CUfunction function = rig_function(rig, empty.kernel);
    for (int i = 0; i < QUEUED; i++) {
        rig_queue(rig, function, &empty, 1);
        if (wait_for_each)
            RIG_CALL(rig, cuStreamSynchronize, rig->stream);
    }
}

/* A figure that is still 0 has no value yet. */
static void keep_least(double *figure, double value)
{
    *figure = *figure > 0 ? fmin(*figure, value) : value;
}

static void measure_launches(Rig *rig, Ceilings *ceilings)
{
    ceilings->block_ns = empty_block_ns(rig, WARP_LANES);
    ceilings->warp_ns = empty_block_ns(rig, DEVICE_THREADS_PER_BLOCK) * WARP_LANES / DEVICE_THREADS_PER_BLOCK;
    CUgraph graph = NULL;
    CUgraphExec chain = NULL;
    RIG_CALL(rig, cuStreamBeginCapture, rig->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    queue_empty_kernels(rig, false);
    RIG_CALL(rig, cuStreamEndCapture, rig->stream, &graph);
    RIG_CALL(rig, cuGraphInstantiateWithFlags, &chain, graph, 0);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        hold_stream(rig, ceilings);
        rig_start(rig);
        RIG_CALL(rig, cuGraphLaunch, chain, rig->stream);
        keep_least(&ceilings->kernel_ns, rig_stop_ns(rig) / QUEUED);

        hold_stream(rig, ceilings);
        rig_start(rig);
        uint64_t begin = clock_now_ns();
        queue_empty_kernels(rig, false);
        keep_least(&ceilings->launch_call_ns, (double)(clock_now_ns() - begin) / QUEUED);
        keep_least(&ceilings->launch_ns, rig_stop_ns(rig) / QUEUED);

        begin = clock_now_ns();
        queue_empty_kernels(rig, true);
        keep_least(&ceilings->launch_wait_ns, (double)(clock_now_ns() - begin) / QUEUED);
    }
    RIG_CALL(rig, cuGraphExecDestroy, chain);
    RIG_CALL(rig, cuGraphDestroy, graph);
}

static double copy_ns(Rig *rig, void *host, bool to_device, size_t bytes, int copies)
{
    double shortest = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        rig_start(rig);
        for (int i = 0; i < copies; i++) {
            if (to_device)
                RIG_CALL(rig, cuMemcpyHtoDAsync, rig->data, host, bytes, rig->stream);
            else
                RIG_CALL(rig, cuMemcpyDtoHAsync, host, rig->data, bytes, rig->stream);
        }
        keep_least(&shortest, rig_stop_ns(rig) / copies);
    }
    return shortest;
}

static void measure_copies(Rig *rig, Ceilings *ceilings)
{
    const size_t bytes = MIN_OF(rig->data_bytes, (size_t)64 << 20);
    void *pinned = NULL, *pageable = alloc_zeroed(bytes, 1);
    RIG_CALL(rig, cuMemAllocHost, &pinned, bytes);
    ceilings->pinned_to_host_gbs = (double)bytes / copy_ns(rig, pinned, false, bytes, 1);
    ceilings->pinned_to_device_gbs = (double)bytes / copy_ns(rig, pinned, true, bytes, 1);
    ceilings->pageable_to_host_gbs = (double)bytes / copy_ns(rig, pageable, false, bytes, 1);
    ceilings->pageable_to_device_gbs = (double)bytes / copy_ns(rig, pageable, true, bytes, 1);
    ceilings->pinned_copy_ns = (copy_ns(rig, pinned, true, 4, QUEUED) + copy_ns(rig, pinned, false, 4, QUEUED)) / 2;
    ceilings->pageable_copy_ns =
        (copy_ns(rig, pageable, true, 4, QUEUED) + copy_ns(rig, pageable, false, 4, QUEUED)) / 2;
    RIG_CALL(rig, cuMemFreeHost, pinned);
    free(pageable);
}

static void measure_idle_power(Rig *rig, Ceilings *ceilings)
{
    Sensor *sensor = sensor_open(rig->handle, &(Error){0});
    if (sensor)
        ceilings->idle_w = meter_idle(sensor);
    sensor_close(sensor);
}

bool measure_ceilings(const Device *device, int ordinal, void (*announce)(const char *group), Ceilings *ceilings,
                      Error *error)
{
    static const struct {
        const char *name;
        void (*measure)(Rig *rig, Ceilings *ceilings);
    } groups[] = {
        {"the clock", measure_clock},     {"idle power", measure_idle_power},
        {"bandwidth", measure_bandwidth}, {"arithmetic", measure_rates},
        {"latencies", measure_latencies}, {"atomics and barriers", measure_synchronization},
        {"launches", measure_launches},   {"copies", measure_copies},
    };
    *ceilings = (Ceilings){0};
    size_t data_bytes = 1 << 20; /* a power of two, and several times the L2 cache */
    while (data_bytes < 16 * device->l2_bytes && data_bytes < device->memory_bytes / 8)
        data_bytes *= 2;
    Rig rig;
    rig_open(&rig, device, ordinal, microbenchmarks->begin, data_bytes);
    for (size_t i = 0; i < COUNT_OF(groups) && !rig.failed; i++) {
        announce(groups[i].name);
        groups[i].measure(&rig, ceilings);
        if (rig.failed)
            error_prefix(&rig.error, "measuring %s", groups[i].name);
    }
    rig_close(&rig);
    *error = rig.error;
    return !rig.failed;
}
