/* Puts the processes' clocks on one axis. */
#pragma once

#include "profile/mpi_job.h"

/* The spans come on their own processes' clocks, in any order. `clocks` is by process, and zeroed for one without. */
void history_align(History *history, const LogClock *clocks, const MpiCalls *calls);
