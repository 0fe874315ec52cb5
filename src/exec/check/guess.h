/* For `first && flag`, or `first ? sums[0] : 0`, the compiler lets all threads load and tests afterwards. Such a load
 * is a guess, and counts for races only in the lanes that go on to take its value up. */
#pragma once

#include "exec/check/state.h"

void guess_note(const Span *span);
/* Stands in for the wrapper of an op that has takings. */
const Op *checked_taker(Gang *gang, const Op *op);
