/* Gives a launch that was not observed the rates of one that was. */
#pragma once

#include "record/counts.h"

typedef struct Precedent {
    CacheCounts cache;
    VEC(InsnCounts) counts; /* for each of cache.rows */
    uint64_t sectors;       /* of all its requests */
    bool has_texels;
} Precedent;

Precedent precedent_of(const CountSet *counts);
void precedent_free(Precedent *precedent);
/* Whether a launch asked for about as many sectors. */
bool precedent_fits(const Precedent *precedent, const CountSet *counts);
/* Fills in counts->cache; the reuse of what earlier work left only `with_inherited`. */
void precedent_scale(const Precedent *precedent, bool with_inherited, CountSet *counts);
