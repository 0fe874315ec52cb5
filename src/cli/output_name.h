/* Where a run's profile goes. */
#pragma once

#include "record/log.h"

/* Whether the process is one of several that an mpirun or srun started. */
static inline bool is_one_of_ranks(const LogProcess *process)
{
    return process->rank != LOG_UNKNOWN && process->ranks != 1;
}

/* Fills in %r, %h, %j, %p, %q{VARIABLE} and %%. A name that several ranks might share gets the rank before its
 * extension. The caller frees it. */
char *output_name_expand(const char *pattern, const LogProcess *process, Error *error);
