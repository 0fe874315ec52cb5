/* What a request costs, by the rules of record/access.c. */
#pragma once

#include "twin/emit.h"

/* The functions that measure the sites whose probes do not stand in line. */
void costs_write_routines(const Emitter *emitter);
/* From lw$address and lw$on: lw$lanes = the lanes that take part; lw$cost = their sectors or wavefronts. */
void costs_measure(const Emitter *emitter, const Site *site);
/* Then lw$c = by how much that exceeds the ideal. */
void costs_find_waste(const Emitter *emitter, const Site *site);
