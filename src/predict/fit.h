/* Whether a launch is possible on a GPU. */
#pragma once

#include "analysis/analysis.h"

/* If it is not, writes why. `model` is NULL for an entry with no counts. */
bool launch_fits(const ProfileEntry *entry, const EntryModel *model, const Device *device, char *reason, size_t size);
