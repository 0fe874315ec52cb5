#include "inject/serial.h"

#include <pthread.h>

/* A block is slowed by about 50 ns. In fewer waves that is less than the 2 us that the serial mode leaves idle. */
enum { LEAST_WAVES = 24 };
enum { LEAST_CUPTI_VERSION = 130000 }; /* changing modes between launches is untried on older ones */

/* The mode belongs to the process, so launches take turns while it may change. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const Context *only_context;
static uint32_t only_stream;
static atomic_bool is_ruled_out, is_serial;
static _Thread_local bool holds_lock;

static bool has_many_waves(const Device *device, const LaunchShape *shape)
{
    const uint64_t blocks = dim3_volume(shape->grid), rounds = (uint64_t)LEAST_WAVES * device->multiprocessors;
    return blocks >= rounds * device->max_blocks_per_sm ||
           blocks * dim3_volume(shape->block) >= rounds * device->max_threads_per_sm;
}

static bool can_change_modes(void)
{
    uint32_t version = 0;
    return api.cuptiGetVersion(&version) == CUPTI_SUCCESS && version >= LEAST_CUPTI_VERSION;
}

static void change_mode(CUpti_ActivityKind from, CUpti_ActivityKind to)
{
    if (api.cuptiActivityDisable(from) == CUPTI_SUCCESS && api.cuptiActivityEnable(to) == CUPTI_SUCCESS)
        return;
    is_ruled_out = true;
    api.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

/* A launch in the only stream may block for long, so only one that has changed the mode is waited for. */
static void await_concurrent_mode(void)
{
    if (!is_serial || holds_lock)
        return;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

void serial_rule_out(void)
{
    if (!is_ruled_out)
        is_ruled_out = true;
    await_concurrent_mode();
}

void serial_before_launch(const Context *context, const Launch *launch, uint32_t stream)
{
    if (is_ruled_out || !context || launch->starts_early || pthread_mutex_trylock(&lock) != 0) {
        serial_rule_out();
        return;
    }
    holds_lock = true;
    if (!only_context) {
        only_context = context;
        only_stream = stream;
        if (!can_change_modes())
            is_ruled_out = true;
    }
    if (context != only_context || stream != only_stream)
        is_ruled_out = true;
    if (!has_many_waves(context->device, &launch->shape))
        return;
    is_serial = true; /* ahead of the test, so that a thread which rules it out meanwhile waits */
    if (is_ruled_out)
        is_serial = false;
    else
        change_mode(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_KERNEL);
}

void serial_after_launch(void)
{
    if (!holds_lock)
        return;
    if (is_serial) {
        change_mode(CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        is_serial = false;
    }
    holds_lock = false;
    pthread_mutex_unlock(&lock);
}
