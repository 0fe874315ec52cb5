#include "inject/pause.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/vec.h"
#include "inject/session.h"
#include "record/settings.h"

typedef enum Axis { AXIS_CALLS, AXIS_TIME, AXES } Axis;

typedef struct Switch {
    uint64_t at[AXES];
} Switch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(Switch) switches; /* off, on, off and so on */
static atomic_size_t switch_count;

__attribute__((constructor)) static void start_paused_if_asked(void)
{
    if (getenv(ENV_START_PAUSED)) {
        VEC_PUSH(switches, (Switch){{0, 0}});
        switch_count = 1;
    }
}

/* Returns the time of the switch before, or 0 if there was none or nothing changes. */
static uint64_t switch_to(bool paused, uint32_t correlation)
{
    uint64_t last_ns = 0;
    pthread_mutex_lock(&lock);
    if (pause_holds() != paused) {
        last_ns = switches.count ? switches.items[switches.count - 1].at[AXIS_TIME] : 0;
        VEC_PUSH(switches, (Switch){{correlation, clock_now_ns()}});
        switch_count++;
    }
    pthread_mutex_unlock(&lock);
    return last_ns;
}

void pause_begin(uint32_t correlation)
{
    switch_to(true, correlation);
}

void pause_end(uint32_t correlation)
{
    const uint64_t start_ns = switch_to(false, correlation);
    if (start_ns)
        session_log_overhead("paused", start_ns);
}

bool pause_holds(void)
{
    return switch_count % 2;
}

static bool held_at(Axis axis, uint64_t place)
{
    if (!switch_count)
        return false;
    pthread_mutex_lock(&lock);
    size_t passed = switches.count;
    while (passed && switches.items[passed - 1].at[axis] > place)
        passed--;
    pthread_mutex_unlock(&lock);
    return passed % 2;
}

bool pause_held_at_call(uint32_t correlation)
{
    return held_at(AXIS_CALLS, correlation);
}

bool pause_held_at_time(uint64_t time_ns)
{
    return held_at(AXIS_TIME, time_ns);
}
