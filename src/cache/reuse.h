/* Replays a sample in order of time, and tells how long ago each sector was last used. */
#pragma once

#include "cache/sample.h"

/* What a touch finds of its line. */
typedef struct LineState {
    uint32_t present, dirty; /* a bit for each sector that has been touched, and written */
    /* Of a present sector, in other lines of the sample: the longest that its line has lain unused since. A line goes
     * as a whole, so that gap decides whether the sector is still there. */
    uint32_t gaps[LINE_SECTORS];
} LineState;

/* Takes touches of one cache, in order of time, and fills in a state for each. `fetched` gives the sectors that reads
 * of the given ones bring in. */
void reuse_replay(const Touch *touches, size_t count, uint32_t (*fetched)(uint32_t sectors), LineState *states);
