#pragma once

#include "profile/profile.h"

/* A short name for each entry's kernel. Those that would be equal, as of overloads or of Thrust's lambdas, also
 * get the line of the user's that runs the most: "static_kernel<use_default> at app.cu:11". They live in the arena. */
const char **distinct_names(const ProfileEntry *const *entries, size_t count, Arena *arena);
