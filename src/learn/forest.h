/* Regression by extremely randomised trees (Geurts, Ernst and Wehenkel, 2006). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Inputs and answers are fixed-point numbers from -64 to 64: logarithms, or shares. */
typedef int16_t Fixed;

enum { FIXED_ONE = 512, FOREST_LEAF = UINT8_MAX };

/* Saturates. NaN is 0. */
Fixed fixed_of(double value);

/* A tree is in preorder, so a branch's lower side comes right after it. */
typedef struct ForestNode {
    uint8_t input;  /* FOREST_LEAF for a leaf */
    Fixed level;    /* a branch's upper side takes inputs above it; a leaf's answer */
    uint32_t upper; /* the position of that side */
} ForestNode;

/* A zeroed Forest has no trees, and answers 0. */
typedef struct Forest {
    VEC(ForestNode) nodes;
    VEC(uint32_t) roots;
} Forest;

typedef struct ForestData {
    size_t count, width; /* at least one example, and fewer inputs than FOREST_LEAF */
    const Fixed *inputs; /* `width` for each example */
    const double *answers;
} ForestData;

typedef struct ForestPlan {
    uint32_t trees, least_leaf; /* examples */
    uint64_t seed;
} ForestPlan;

Forest forest_grow(const ForestData *data, const ForestPlan *plan);
/* The mean of the trees' answers. */
double forest_answer(const Forest *forest, const Fixed *inputs);
/* Finds the roots and upper sides of nodes that have only inputs and levels. False unless they form whole trees. */
bool forest_link(Forest *forest);
void forest_free(Forest *forest);
