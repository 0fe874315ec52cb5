/* Which launches of a kernel are counted. Those of one shape form a series. Thread-safe. */
#pragma once

#include "inject/catalog.h"
#include "inject/launch.h"

/* One launch's place in its series. */
typedef struct Turn {
    struct Series *series;
    bool is_due;           /* a twin should count it */
    bool is_early_repeat;  /* its shape has counts, and too few launches for a pause to be lost among them */
    bool is_unaffordable;  /* it is the first of its shape, and yet not due */
    uint32_t known_counts; /* those of an earlier launch that must have done the same, or LOG_UNKNOWN */
    bool repeats;
    uint64_t parameters_hash;
} Turn;

typedef struct Counted {
    uint32_t id;        /* in the log, or LOG_UNKNOWN */
    uint64_t rows_hash; /* of the exact counts: a footprint's sample moves with the addresses */
} Counted;

Turn series_next(Kernel *kernel, const Launch *launch);
/* Counting has held the program up for this long, besides compiling, which each kernel needs once. */
void series_charge(uint64_t more_ns);
/* The launch was counted. */
void series_add(const Turn *turn, Counted counted);
/* No later launch of the series is due. */
void series_end(const Turn *turn);
