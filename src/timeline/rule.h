/* The timeline's rules. Each gathers a case over all tracks, and raises at most one finding. */
#pragma once

#include "base/label.h"
#include "base/map.h"
#include "base/text.h"
#include "timeline/timeline.h"
#include "timeline/track.h"

/* What some events add up to. */
typedef struct Tally {
    uint64_t count, bytes;
    double time_ns;  /* that they take now */
    double saved_ns; /* by the fix */
} Tally;

/* The calls from one line, or those of one name where no line is known. */
typedef struct Suspect {
    const Activity *call; /* NULL for work whose call is not known */
    Tally tally;
    const Span *worst; /* the one call that could save most; NULL likewise */
    double worst_ns;
} Suspect;

enum { CASE_FIGURES = 5 };

/* A zeroed one is empty. */
typedef struct Case {
    Tally total;
    VEC(Suspect) suspects; /* by time saved, when a rule is asked to describe them */
    Map numbers;
    double figures[CASE_FIGURES]; /* the rule's own */
    const char *name;             /* likewise */
} Case;

typedef struct TimelineRule {
    const char *name;
    uint64_t least_count;
    double least_share; /* of the span, less what the cpu engine cannot model, unless that is what the rule is about */
    bool is_about_host;
    void (*examine)(const Track *track, Case *found);
    void (*describe)(const Case *found, const Timeline *timeline, Text *evidence, Text *fix);
} TimelineRule;

extern const TimelineRule pageable_copy_rule, small_copies_rule, no_overlap_rule, managed_thrash_rule,
    launch_bound_rule, low_concurrency_rule, default_stream_rule, gpu_idle_rule, allocation_in_loop_rule;

enum { RULE_COUNT = 9 };

/* Charges a call, which may be NULL. */
void case_add(Case *found, const Call *call, Tally tally);
/* Adds a side case to the main one if it would save at least this share of the track's span. It is freed either way. */
void case_admit(Case *found, Case *side, const Track *track, double least_share);

void rules_examine(Case cases[RULE_COUNT], const Track *track);
/* Frees the cases. */
void rules_finish(Case cases[RULE_COUNT], Timeline *timeline, const History *history);

static inline Label label_ns(double ns)
{
    return label_time((double)(uint64_t)(ns + 0.5));
}
