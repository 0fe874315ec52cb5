/* Makes the profile of a run whose lanewise was killed, from the logs in its workspace. */
#pragma once

#include "cli/outcome.h"
#include "cli/workspace.h"

/* Leaves in the workspace what recovery needs to know. Call it again after writing the profile. */
void recovery_prepare(const Workspace *workspace, const Outcome *outcome);

typedef enum RunState {
    RUN_NONE, /* the folder is not the workspace of one of this user's runs */
    RUN_GOING,
    RUN_ELSEWHERE, /* it began on another host, so we cannot tell */
    RUN_ABANDONED, /* neither lanewise nor its guard is left */
} RunState;

/* Waits a while for a guard that is at work. */
RunState recovery_state(const char *folder);

/* Writes the profile to `output`, or if that is NULL to where the run would have, unless a newer file is there.
 * `*path` is where it went, for the caller to free; NULL if there was nothing to keep. */
bool recovery_save(const char *folder, const char *output, char **path, Error *error);
/* For the guard: lets the program end, and saves the profile. Returns false if the logs are still needed. */
bool recovery_take_over(const char *folder);
