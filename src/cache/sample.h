/* A sample of the lines that a launch touches, which thins itself to stay small and cheap.
 *
 * Each touch has a depth, and a sample at level L holds all touches of depth L or more. The level rises while the
 * sample is too costly, and the cost at a level only grows as touches come. So the final sample is the same in whatever
 * order they come, and however they are shared out among samples that are then merged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "cache/geometry.h"

enum { DEEPEST = 47 };

/* Orders a launch's accesses: by wave, then by the instructions that the warp has issued, then by place in the code. */
typedef uint64_t Stamp;

enum { STAMP_INSN_BITS = 23, STAMP_ISSUED_BITS = 24, STAMP_WAVE_BITS = 16 };
#define NEVER UINT64_MAX

static inline Stamp stamp_of(uint64_t wave, uint64_t issued, uint32_t insn, bool only_writes)
{
    const uint64_t time =
        MIN_OF(wave, (1u << STAMP_WAVE_BITS) - 2) << STAMP_ISSUED_BITS | MIN_OF(issued, (1u << STAMP_ISSUED_BITS) - 1);
    return (time << STAMP_INSN_BITS | (insn & ((1u << STAMP_INSN_BITS) - 1))) << 1 | only_writes;
}

static inline uint32_t stamp_insn(Stamp stamp)
{
    return (uint32_t)(stamp >> 1) & ((1u << STAMP_INSN_BITS) - 1);
}

static inline bool stamp_in_first_wave(Stamp stamp)
{
    return !(stamp >> (STAMP_ISSUED_BITS + STAMP_INSN_BITS + 1));
}

static inline uint64_t stamp_issued(Stamp stamp)
{
    return stamp >> (STAMP_INSN_BITS + 1) & ((1u << STAMP_ISSUED_BITS) - 1);
}

/* False for NEVER too. */
static inline bool stamp_reads(Stamp stamp)
{
    return !(stamp & 1);
}

/* Accesses that agree in this count as one touch. */
typedef struct TouchKey {
    uint64_t line;
    uint64_t moment;
} TouchKey;

typedef struct Touch {
    TouchKey key;
    Stamp first[LINE_SECTORS];      /* each sector's earliest access, or NEVER */
    uint32_t readers[LINE_SECTORS]; /* a bit for each multiprocessor of the first two clusters */
    uint32_t latest_access;
    uint8_t written; /* a bit for each sector */
    uint8_t depth;
} Touch;

/* Set `effort`, and zero the rest. */
typedef struct Sample {
    uint64_t effort; /* bounds touches times accesses: the more often lines come back, the fewer are followed */
    VEC(Touch) touches;
    uint16_t *slots; /* a hash table of positions in `touches`, plus 1 */
    uint32_t slot_count;
    uint32_t level;
    uint64_t accesses;                 /* of the touches that it holds */
    uint64_t accesses_at[DEEPEST + 1]; /* the same, by depth */
} Sample;

/* Counts an access, once for each `serial`, of a depth no less than the level. The caller fills in the touch, and then
 * calls sample_thin. */
Touch *sample_touch(Sample *sample, TouchKey key, uint32_t depth, uint32_t serial);
/* Returns whether the level rose. */
bool sample_thin(Sample *sample);
void sample_merge(Sample *sum, const Sample *part);
/* After either, the sample takes no more touches. */
void sample_sort_by_line(Sample *sample);
void sample_sort_by_time(Sample *sample);
void sample_free(Sample *sample);

Stamp touch_start(const Touch *touch);
/* These give a bit for each sector. */
uint32_t touch_sectors(const Touch *touch);
uint32_t touch_first_reads(const Touch *touch);
