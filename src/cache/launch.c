#include "cache/launch.h"

/* What the L1 sample halves at each of its first levels. Waves follow, and then lines again. */
typedef enum Halved { SMS, LINES } Halved;
static const Halved FIRST_LEVELS[] = {SMS, SMS, LINES, SMS, LINES, SMS, SMS, LINES, LINES};

enum { FEWEST_WAVES = 2, MOST_WAVE_HALVINGS = 16 };

static uint64_t wave_blocks(const CacheLaunch *launch)
{
    return (uint64_t)launch->device->multiprocessors * launch->blocks_per_sm;
}

static uint64_t wave_count(const CacheLaunch *launch)
{
    return (launch->blocks - 1) / wave_blocks(launch) + 1;
}

static uint32_t wave_halvings(const CacheLaunch *launch)
{
    uint32_t halvings = 0;
    for (uint64_t waves = wave_count(launch) / 2; waves >= FEWEST_WAVES; waves /= 2)
        halvings++;
    return MIN_OF(halvings, (uint32_t)MOST_WAVE_HALVINGS);
}

BlockSeat block_seat(const CacheLaunch *launch, uint64_t block)
{
    BlockSeat seat = {.wave = block / wave_blocks(launch), .sm = (uint32_t)(block % launch->device->multiprocessors)};
    const uint64_t position = block - seat.wave * wave_blocks(launch);
    seat.reader = position < MIN_OF(32u, launch->device->multiprocessors) ? 1u << position : 0;
    for (uint32_t hash = seat.sm * LINE_HASH_STEP; seat.depth < COUNT_OF(FIRST_LEVELS); seat.depth++) {
        if (FIRST_LEVELS[seat.depth] == LINES)
            continue;
        if (hash >> 31)
            return seat;
        hash <<= 1;
    }
    const uint64_t waves = wave_count(launch);
    for (uint32_t halving = 1, most = wave_halvings(launch); halving <= most; halving++, seat.depth++)
        if (seat.wave >= waves >> halving)
            return seat;
    seat.depth = DEEPEST;
    return seat;
}

uint32_t l1_line_halvings(const CacheLaunch *launch, uint32_t level)
{
    uint32_t halvings = 0;
    for (uint32_t i = 0; i < MIN_OF(level, COUNT_OF(FIRST_LEVELS)); i++)
        halvings += FIRST_LEVELS[i] == LINES;
    const uint32_t lines_again = (uint32_t)COUNT_OF(FIRST_LEVELS) + wave_halvings(launch);
    return halvings + (level > lines_again ? level - lines_again : 0);
}
