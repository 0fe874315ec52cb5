/* A point in modelled time, on two clocks that differ only in whether the program's own host code takes time. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

typedef struct Moment {
    uint64_t ns;      /* the timeline's: host code takes as long as it really did */
    uint64_t bare_ns; /* what the program can read, and so the same in every run: host code takes no time */
} Moment;

static inline Moment moment_later(Moment a, Moment b)
{
    return (Moment){MAX_OF(a.ns, b.ns), MAX_OF(a.bare_ns, b.bare_ns)};
}

static inline Moment moment_after(Moment moment, uint64_t ns)
{
    return (Moment){moment.ns + ns, moment.bare_ns + ns};
}
