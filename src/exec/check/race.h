/* Finds two accesses to one place, at least one a write, that nothing orders. */
#pragma once

#include "exec/check/state.h"

/* Compares a request with its target's shadow, and adds it there. It also makes a plain store's writes, so that no
 * other host thread finds the record without its value. */
void race_visit(const Span *span);
/* The cell that a request would leave, but for its thread. */
Cell race_cell(const Span *span);
/* Only adds a request that was made at an earlier time, and races with nothing there. */
void race_remember(const Span *span, uint64_t time);
