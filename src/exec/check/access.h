/* Loads, stores and atomics under the checker. */
#pragma once

#include "exec/check/state.h"

/* These stand in for an op's `run` and `move`. */
const Op *checked_access(Gang *gang, const Op *op);
void checked_move(Gang *gang, const Op *op, const Plan *plan, char *first);

/* Puts a request that is in bounds to every tool, ahead of its data's move, which the caller leaves out if the span
 * is then `written`. */
void span_begin(Span *span);
/* The race tool's part of that. */
void span_look_for_races(Span *span);
/* Moves a plain store's data. */
void span_write(const Span *span);
void span_end(const Span *span);
