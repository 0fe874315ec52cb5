#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct Profile Profile;

/* Reads one or more profiles into memory, as one. It reads no other file and runs nothing that they hold. */
Profile *profile_load(const char *const *paths, size_t path_count, Error *error);
/* The same, and fills Profile.history, which takes 48 bytes for each launch and event. */
Profile *profile_load_history(const char *const *paths, size_t path_count, Error *error);
void profile_free(Profile *profile);
