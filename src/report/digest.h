/* What a report says, worked out once for every format. */
#pragma once

#include "advice/advice.h"
#include "report/report.h"
#include "timeline/timeline.h"

struct Digest {
    const Profile *profile;
    VEC(const ProfileEntry *) entries;       /* those that the filter passes */
    VEC(const Finding *) findings, silenced; /* likewise; a filter passes none of the timeline's */
    bool filtered;
    VEC(ProfileNote) notes;   /* the profile's and those that follow from it, the gravest first */
    const char *engine, *gpu; /* NULL if unknown, or if the runs differ */
    Analysis *analysis;
    Timeline timeline;
    struct json_t *sweep; /* as in ReportOptions */
    Advice advice;        /* owns the findings, with those of the timeline */
};

Digest digest_of(const Profile *profile, const KernelFilter *filter);
void digest_free(Digest *digest);

/* "modelled" or "measured" */
const char *time_source_of(Engine engine);
/* How the entry's counts were made, in the profile's words; NULL if it has none. */
const char *count_method_of(const ProfileEntry *entry);
