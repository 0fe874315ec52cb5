/* Findings: waste in a profile, with its cause, a fix and what the fix is worth. */
#pragma once

#include "analysis/analysis.h"

static const double MINOR_BELOW_SPEEDUP = 1.05;

/* Modelled, over the whole run. `speedup` is that of the kernel or, for a finding on the timeline, of the run.
 * NaN where it is unknown, as for a GPU that the device table lacks. */
typedef struct Gain {
    double saved_ns, speedup;
} Gain;

/* One per rule, kernel and line, over all of the kernel's launch shapes. */
typedef struct Finding {
    const char *rule;
    const ProfileKernel *kernel; /* NULL for a finding on the timeline that is of no one kernel */
    Place place;                 /* its source is NULL where no line is known */
    const char *evidence, *fix;  /* the first is a clause with no full stop, the second is sentences */
    const ProfileEntry *entry;   /* the shape that loses the most, which those describe; NULL for the timeline */
    const PtxInsn *insn;         /* the instruction that wastes the most, or NULL */
    /* For a bad access, one real warp's request at `insn`, with its space, as the machine makes it; else NULL. */
    const AccessSample *warp;
    const struct Finding *leader; /* the kernel's first finding with this fix, which may be this one */
    Gain own, joint;              /* of this line; of all lines with that leader */
    bool rough; /* how much of the waste the fix removes depends on the data or on a rewrite; half is assumed */
    bool minor; /* it gains little; such findings come last */
} Finding;

typedef struct Advice {
    VEC(Finding) findings; /* in order of time saved, once ranked */
    VEC(Finding) silenced; /* by a comment on their lines: `lanewise: ignore`, or `lanewise: ignore RULE, ...` */
    Arena arena;
} Advice;

/* The findings of the kernel rules, not yet ranked. */
Advice advice_for(const Profile *profile, Analysis *analysis);
/* Adds a finding, with copies of its evidence and fix. Its `leader` and `joint` may be left zero. */
void advice_add(Advice *advice, const Finding *finding);
/* Call it once, after the last finding is added. */
void advice_rank(Advice *advice);
void advice_free(Advice *advice);
