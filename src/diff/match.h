/* Pairs the kernels or lines of two versions of a program, by keys and then by likeness. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

#define NO_PARTNER SIZE_MAX

/* Hashes of what a thing is made of, with repeats. */
typedef VEC(uint64_t) Traits;

/* Adds each word and each sign of the code. */
void traits_add_tokens(Traits *traits, const char *code);

enum { MATCH_KEYS = 3 };

typedef struct Candidate {
    uint64_t keys[MATCH_KEYS]; /* one for each round */
    Traits traits;
    size_t partner; /* the result: a position in the other list, or NO_PARTNER */
} Candidate;

typedef VEC(Candidate) Candidates;

/* Each round pairs what is left with an equal key and a likeness, from 0 to 1, of at least its `least`. The most
 * alike go first, and equals in order. */
void match_candidates(Candidates *old, Candidates *new, const double least[MATCH_KEYS]);
void candidates_free(Candidates *candidates);
