/* After the program has ended: keeps the profile, and tells the user what happened. */
#pragma once

#include <stdint.h>

#include "cli/child.h"

typedef struct Outcome {
    char *const *command;  /* as the user gave it */
    const char *directory; /* where it ran; NULL for here */
    const char *log_folder, *output;
    const char *kernel_filter; /* or NULL */
    bool start_paused, quiet;
    bool is_rank; /* of several that an mpirun or srun started */
    uint32_t rank;
    ChildEnd end;
} Outcome;

/* Of a job's ranks, only the first says what all could say. */
static inline bool outcome_speaks(const Outcome *outcome)
{
    return !outcome->is_rank || outcome->rank == 0;
}

/* Returns the status for `lanewise run` to exit with. */
int outcome_conclude(const Outcome *outcome);
/* Keeps the profile of a program whose end nobody has seen, and prints nothing. As after any run, it writes none that
 * would be of no use. */
bool outcome_save_unfinished(const Outcome *outcome, const char *warning, bool *written, Error *error);
bool outcome_cuda_still_runs(const char *log_folder);
