/* The model's view of a profile. Each entry is worked out when it is first asked for, and kept. */
#pragma once

#include "model/model.h"
#include "model/roofline.h"
#include "profile/profile.h"

typedef struct Analysis Analysis;

typedef struct EntryModel {
    const ProfileEntry *entry;
    const ModelTarget *target; /* the profile's GPU, or the default if the table lacks it */
    bool device_known;
    Work work; /* its rows are those of entry->sum.counts */
    Estimate estimate;
    double time_ns; /* of a launch: the profile's, or else the estimate's */
    Roofline roofline;
} EntryModel;

typedef struct LineStalls {
    Place place;
    Stalls stalls;
    double share; /* their sum */
} LineStalls;

typedef VEC(LineStalls) LineStallList;

/* The profile must outlive it. */
Analysis *analysis_open(const Profile *profile);
/* Takes NULL. */
void analysis_close(Analysis *analysis);
/* NULL for an entry with no counts. */
const EntryModel *analysis_entry(Analysis *analysis, const ProfileEntry *entry);
/* NULL if the table lacks it. */
const ModelTarget *analysis_target(Analysis *analysis, const ProfileDevice *device);

LaunchShape entry_shape(const ProfileEntry *entry);
/* What warps wait for at each line, in order of file and line. The caller frees the list. */
LineStallList entry_stalls(const EntryModel *model);
