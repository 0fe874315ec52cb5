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

/* Each round after the first is in an order of its own, as on a GPU. A fixed order would give one multiprocessor whole
 * columns of a grid whose width divides their number. */
static uint32_t sm_of(uint64_t block, uint32_t sms)
{
    const uint64_t round = block / sms;
    uint32_t sm = (uint32_t)(block - round * sms);
    if (!round || sms == 1)
        return sm;
    const int bits = 32 - __builtin_clz(sms - 1);
    const uint32_t mask = UINT32_MAX >> (32 - bits), key = (uint32_t)(round * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    do {
        sm = (sm * (key >> 8 | 1) + (key >> 20)) & mask;
        sm ^= sm >> (bits + 1) / 2;
    } while (sm >= sms);
    return sm;
}

BlockSeat block_seat(const CacheLaunch *launch, uint64_t block)
{
    BlockSeat seat = {
        .block = block, .wave = block / wave_blocks(launch), .sm = sm_of(block, launch->device->multiprocessors)};
    const uint32_t sms = launch->device->multiprocessors, position = (uint32_t)(block % sms);
    seat.round = (uint32_t)(block / sms % launch->blocks_per_sm);
    /* After the first wave only blocks that are dealt together start together. */
    if (position < 2 * CLUSTER_SMS && (!seat.wave || !seat.round))
        seat.reader = 1u << (position / CLUSTER_SMS * CLUSTER_SMS + (position + 5 * seat.round) % CLUSTER_SMS);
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
