/* The probes of a stretch of instructions are placed together, after it. They share one addition to memory, one
 * test for a new worst request, and one jump past them for the warps that are not sampled. */
#pragma once

#include "twin/emit.h"

/* Zeroed, it is empty. */
typedef struct Tally {
    Text code;
    Slot first_slot, slot_end; /* of the values for counters in memory */
    VEC(uint32_t) sites;       /* whose waste is in lw$waste<cost slot> */
} Tally;

/* The function that keeps worst requests, once in a module. */
void tally_write_routine(const Emitter *emitter);
void tally_declare(const Emitter *emitter);

/* An emitter whose code waits in the tally. */
Emitter tally_later(const Emitter *emitter);
/* Adds a value up to 255 that all active lanes agree on. Slots come in rising order. */
void tally_count(const Emitter *later, Slot slot, const char *value);
/* Keeps the site's noted request if its waste is the highest so far. */
void tally_offer_sample(const Emitter *later, uint32_t site, const char *waste);

/* Whether holding more would cost too many registers. */
bool tally_is_full(const Tally *tally);
/* Writes out all that waits. The lanes that are together now must be those that were. */
void tally_place(const Emitter *emitter);
void tally_free(Tally *tally);

/* Adds up the function's counters in registers, for the lanes of lw$on. */
void tally_add_up_registers(const Emitter *emitter);
