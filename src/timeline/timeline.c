#include "timeline/timeline.h"

#include <math.h>

const char *run_bound_name(RunBound bound)
{
    static const char *const names[RUN_BOUND_COUNT] = {"compute", "memory", "kernels", "transfers", "launches", "host"};
    return names[bound];
}

Timeline timeline_of(const Profile *profile, Analysis *analysis)
{
    (void)profile, (void)analysis; /* no profile holds events yet */
    return (Timeline){.utilisation = NAN, .overlap = NAN, .concurrency = NAN, .imbalance = NAN};
}

void timeline_free(Timeline *timeline)
{
    VEC_FREE(timeline->processes);
    VEC_FREE(timeline->devices);
    VEC_FREE(timeline->copies);
    VEC_FREE(timeline->calls);
    VEC_FREE(timeline->ranges);
    VEC_FREE(timeline->findings);
    arena_free(&timeline->arena);
}
