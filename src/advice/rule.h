/* What a rule gives back: changes to the kernel, each with the work that would be left after it. */
#pragma once

#include "advice/subject.h"
#include "base/text.h"

/* A line that a remedy changes. */
typedef struct Site {
    Place place;
    const Step *step;  /* the one that wastes the most; NULL for a kernel's heading */
    AccessSample warp; /* with no lanes, if there is none to show */
    double waste;      /* in any unit: the sites split the remedy's gain by it */
    double step_waste;
    Text evidence;
} Site;

typedef struct Remedy {
    VEC(Site) sites;
    Text fix;
    Work after;
    double added_ns;      /* of waits that the fix brings, and that no row can stand for */
    double least_speedup; /* below which it is not worth a mention; 0 for waste that always is */
    bool rough;           /* as in Finding: only half of what `after` saves is promised */
} Remedy;

typedef VEC(Remedy *) Remedies;

/* Adds a remedy that has no sites yet, and leaves the work as it is. One that never gets a site is dropped. */
Remedy *remedy_start(Remedies *remedies, const Subject *subject);
/* The remedy that has this fix, which is started if there is none. */
Remedy *remedy_with(Remedies *remedies, const Subject *subject, const char *fix);
/* Both return the line's site, which is valid until the next call. */
Site *remedy_blame(Remedy *remedy, const Step *step, double waste);
Site *remedy_blame_line(Remedy *remedy, Place place);
/* Forgets all sites unless they waste so much together; else those that waste far less than the worst. */
void remedy_prune(Remedy *remedy, double least_waste);
/* Takes over `after`. */
void remedy_set_work(Remedy *remedy, Work after);
void remedies_free(Remedies *remedies);

static inline WorkRow *remedy_row(Remedy *remedy, const Step *step)
{
    return &remedy->after.rows.items[step->row];
}

/* RULE(name, function). Each function is in rules/, with the rule's thresholds and wording. */
#define KERNEL_RULES(RULE)                       \
    RULE("uncoalesced-global", find_uncoalesced) \
    RULE("bank-conflict", find_bank_conflicts)   \
    RULE("divergence", find_divergence)          \
    RULE("partial-warp", find_partial_warps)     \
    RULE("small-grid", find_small_grid)          \
    RULE("tail-effect", find_tail)               \
    RULE("low-occupancy", find_low_occupancy)    \
    RULE("local-memory", find_local_memory)      \
    RULE("missed-reuse", find_missed_reuse)      \
    RULE("narrow-access", find_narrow_accesses)  \
    RULE("atomic-contention", find_contention)   \
    RULE("fp64-use", find_fp64)                  \
    RULE("barrier-heavy", find_heavy_barriers)

#define RULE(name, function) void function(const Subject *subject, Remedies *remedies);
KERNEL_RULES(RULE)
#undef RULE

/* Neighbouring elements that a thread moves one at a time, which is both uncoalesced and narrow. */
void find_split_vectors(const Subject *subject, Remedies *remedies);
/* The part of missed-reuse that is between the threads of a block. */
void find_missed_tiles(const Subject *subject, Remedies *remedies);
