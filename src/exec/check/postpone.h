/* A request to shared memory needs cells only if one that it may race with comes before the next barrier. Mostly none
 * does, so requests wait in lists that each barrier empties. */
#pragma once

#include "exec/check/state.h"

/* Returns true if the request can wait. If not, all that it may race with now have their cells. */
bool postpone(const Span *span);
/* At a barrier of the whole block, and at its start. */
void postponed_drop(BlockCheck *check);
void postponed_free(BlockCheck *check);
