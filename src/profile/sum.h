/* Adds up the counts of many launches. */
#pragma once

#include "record/counts.h"

/* For qsort and bsearch: by instruction, then global before shared. */
int sample_order(const void *left, const void *right);

/* Adds `set` so many times. Both have their rows in order, and the sum its samples too. */
void count_set_add(CountSet *sum, const CountSet *set, uint64_t times);
