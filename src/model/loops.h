#pragma once

#include "model/outline.h"

/* From stretches that have only their positions and successors, makes those of an Outline, less their schedules.
 * `count` falls by the number that cannot be reached from the first. */
Stretch *loops_find(const Stretch *stretches, uint32_t *count, const Site *sites, Arena *arena);
