#pragma once

#include "profile/profile.h"

/* Whether the entry's counts can differ between two runs of one program: a value that depends on the order in which
 * threads ran, such as an atomic's result or a volatile load, reaches a guard or an address. */
bool depends_on_scheduling(const ProfileEntry *entry);
/* Whether such a value steers loops that have a good part of its instructions, as when threads spin or retry. */
bool spins_or_retries(const ProfileEntry *entry);
