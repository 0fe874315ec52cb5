/* The bytes that a piece of a stream's work touched, for finding its races with other streams and the host. */
#pragma once

#include "base/vec.h"
#include "check/object.h"

/* Offsets within an object, all of which were touched. */
typedef struct Run {
    uint64_t low, high;
    Trace trace; /* NULL for a copy or a fill */
} Run;

typedef VEC(Run) Runs;

typedef enum Contact {
    CONTACT_READ,
    CONTACT_WRITE,
    CONTACT_SIGNAL, /* an atomic */
    CONTACT_KINDS
} Contact;

/* Of a scattered pattern it holds a sample, which includes both ends. */
typedef struct Footprint {
    Object *object; /* a reference */
    Runs runs[CONTACT_KINDS];
    bool changed; /* some write altered memory */
} Footprint;

typedef struct Footprints {
    VEC(Footprint) objects;
    bool hands_over;   /* it orders itself with other kernels, by fences and flags */
    bool signals_host; /* and with the host */
} Footprints;

/* The object's entry, added if need be. It is valid until the next is added. */
Footprint *footprint_of(Footprints *footprints, Object *object);
/* Sorts the runs and joins those that touch, as the next two need. */
void footprints_settle(Footprints *footprints);
/* The first run that holds any of the offsets from `low` up to `high`, or NULL. */
const Run *runs_find(const Runs *runs, uint64_t low, uint64_t high);
/* Finds a run of each that share a byte. */
bool runs_meet(const Runs *a, const Runs *b, const Run **of_a, const Run **of_b);
void footprints_free(Footprints *footprints);
