/* For `first ? sums[0] : 0` the compiler lets all threads load, and then selects. Such a load is a guess, and counts
 * for races only in the lanes that go on to choose its value. */
#pragma once

#include "exec/check/state.h"

/* Keeps a request of an op that has Choices. */
void guess_note(const Span *span);
/* The running path is at a selection. */
void guesses_settle(Gang *gang, const Op *select);
