/* Most reads of shared memory meet no write before the next barrier. They are only listed, and reach their array's
 * shadow if a write does come. */
#pragma once

#include "exec/check/state.h"

/* Takes note of a request to shared memory. True if it is a read that needs nothing more for now. */
bool postpone(const Span *span);
/* At a barrier of the whole block. */
void postponed_drop(BlockCheck *check);
void postponed_free(BlockCheck *check);
