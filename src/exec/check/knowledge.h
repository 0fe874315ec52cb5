/* What a thread has learnt of other threads' progress, through flags and atomics: a time for each of some keys.
 * Values are immutable and share their parts, so that handing one on is cheap. NULL knows nothing. */
#pragma once

#include <stdint.h>

typedef struct Knowledge Knowledge;

/* 0 if nothing is known of the key. */
uint64_t knowledge_time(const Knowledge *knowledge, uint64_t key);
/* Both replace a reference by one that also knows the rest, and keep the later of two times. */
void knowledge_add(Knowledge **knowledge, uint64_t key, uint64_t time);
void knowledge_join(Knowledge **knowledge, Knowledge *other);
/* Gives up a reference, and leaves NULL. */
void knowledge_drop(Knowledge **knowledge);
