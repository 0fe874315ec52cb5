/* In most launches no two threads touch the same element of an array that is written. A bit for each element shows
 * that cheaply, so the array's shadow gets its cells only once it fails, from a list of the requests until then. */
#pragma once

#include "exec/check/state.h"

Claims *claims_new(Shadow *shadow, size_t bytes);
/* Also frees its ledgers. */
void claims_free(Claims *claims);
/* One host thread's list. */
Ledger *claims_add_ledger(Claims *claims);

/* Returns true if only a request's own threads have touched its bytes, and has then also made a store's writes.
 * Otherwise the shadow's cells are up to date, and hold everything from now on. */
bool claims_take(const Span *span);
