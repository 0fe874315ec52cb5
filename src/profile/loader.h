/* What the parts of profile_load share. */
#pragma once

#include "base/map.h"
#include "profile/align.h"
#include "profile/profile.h"
#include "profile/reader.h"

/* How often an entry's launches refer to a count set. */
typedef struct SetUse {
    uint64_t set, entry, partial, times;
} SetUse;

/* A device as one process sees it. */
typedef struct ProcessDevice {
    const ProfileDevice *device;
    const HistoryProcess *process;
    uint32_t ordinal;
} ProcessDevice;

/* A file that one rank wrote. What none of its processes says is NULL or LOG_UNKNOWN. */
typedef struct RankFile {
    const char *path, *job;
    uint32_t rank, ranks;
} RankFile;

typedef struct Loader {
    Profile *profile;
    bool wants_history;
    Map known;                 /* the Keys of all files so far */
    VEC(LaunchSum) unfinished; /* by entry */
    VEC(LogClock) clocks;      /* by process; zeroed for one that has none */
    MpiCalls mpi_calls;
    VEC(RankFile) rank_files;
    Reader reader;
    struct { /* of the file being read: from its ids, and from paths, to addresses */
        Map processes, devices, sources, source_paths, modules, kernels, sets, shapes, sites, activities;
        Map use_positions, launch_activities, pool_sizes;
        VEC(SetUse) uses;
        RankFile rank;
    } file;
} Loader;

/* What makes two things the same: their kind, some figures and a text. */
typedef struct Key {
    char kind;
    uint64_t figures[12];
    const char *text;
} Key;

/* The place of the thing's address or position, which is 0 if it is new. */
uint64_t *loader_known(Loader *self, Key key);
/* A copy that lives as long as the profile. Equal texts are one pointer, and NULL stays NULL. */
const char *loader_text(Loader *self, const char *text);
void loader_define(Map *ids, uint64_t id, const void *address);
/* What the row's next column refers to. For a missing one the file is damaged, and it is NULL. */
void *loader_reference(Loader *self, Row *row, const Map *ids);
void *loader_look_up(Loader *self, const Map *ids, uint64_t id);

static inline LaunchSum *loader_sum(Loader *self, size_t entry, bool partial)
{
    return partial ? &self->unfinished.items[entry] : &self->profile->entries.items[entry].sum;
}

/* In load_launches.c and load_counts.c. */
void load_shapes(Loader *self);
void load_launches(Loader *self);
void load_counts(Loader *self);

/* In load_history.c. */
void load_events(Loader *self);
const Activity *loader_add_activity(Loader *self, Activity activity);

/* In load_ranks.c, after the last file. */
void note_on_ranks(Loader *self);
