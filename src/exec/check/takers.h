/* Finds the loads that the compiler may have made ahead of their condition, and where lanes take their values up. It
 * does that only where an address is sure to be valid, and never across a synchronisation. */
#pragma once

#include "exec/check/survey.h"

enum { MOST_TAKINGS = 3, NO_GATE = UINT8_MAX };

/* An instruction takes a load's value up: in all its lanes, or in those where one of its inputs is true, or false. */
typedef struct Taking {
    uint32_t load; /* its index */
    uint8_t gate;  /* that input, or NO_GATE */
    bool if_true;
} Taking;

typedef struct Taker {
    Taking takings[MOST_TAKINGS];
    uint8_t count;
    bool is_guess; /* the instruction is such a load itself */
} Taker;

/* By position in the function. */
const Taker *takers_find(const Survey *survey, Arena *arena);
