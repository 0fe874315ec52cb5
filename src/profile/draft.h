/* Turns the logs of a run into a profile. The profile is built beside its destination, and takes the place
 * of an earlier one only when it is whole. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* What only the command that ran the program knows. */
typedef struct ProfileRun {
    const char *const *command; /* the program and its arguments, then NULL */
    const char *directory;      /* where it ran; NULL for here */
    uint32_t exit_status;       /* the program's, or 128 + signal; LOG_UNKNOWN if nobody saw it end */
    const char *warning;        /* a note on the whole run, such as that it was interrupted; or NULL */
    bool is_rank;               /* the command was itself started by mpirun or srun */
    uint32_t rank;
} ProfileRun;

typedef struct ProfileTally {
    uint64_t processes; /* that used CUDA */
    uint64_t launches, copies, faults, refusals;
} ProfileTally;

typedef struct ProfileDraft {
    char *path;        /* of the draft, which profile_load can read */
    char *destination; /* with symbolic links followed */
    ProfileTally tally;
} ProfileDraft;

/* Whether a profile could be put at this path. Ask before the program runs, so that no run is wasted. */
bool profile_check_destination(const char *path, Error *error);

/* Also reads the source files that the PTX names. A failure leaves no file behind. */
bool profile_draft_build(ProfileDraft *draft, const char *destination, const char *log_folder, const ProfileRun *run,
                         Error *error);
/* Moves the draft to its destination. A device, such as /dev/null, is written to and not replaced. */
bool profile_draft_keep(ProfileDraft *draft, Error *error);
/* Removes a draft that was not kept. */
void profile_draft_free(ProfileDraft *draft);
