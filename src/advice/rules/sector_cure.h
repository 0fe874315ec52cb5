/* Which change suits a line whose global accesses waste sectors, and the words for it. */
#pragma once

#include "advice/accesses.h"
#include "advice/sharing.h"

typedef enum CureKind {
    CURE_FIELDS,
    CURE_SWAP,
    CURE_TILE,
    CURE_TRANSPOSED_COPY,
    CURE_VECTOR,
    CURE_SMALL_GROUP,
    CURE_INTERLEAVE,
    CURE_WARP_PER_ROW,
    CURE_STRIDE,
    CURE_WIDER_BLOCK,
    CURE_WHOLE_ROWS,
    CURE_SHARE_LIST, /* this and the rest are rough */
    CURE_SORT,
    CURE_SCATTER,
} CureKind;

/* The fix for one line. Lines with equal ones share a remedy. */
typedef struct Cure {
    CureKind kind;
    uint64_t elements; /* from one thread to the next, or the lanes to share a list; if the words give them */
    bool misaligned;   /* its rows start in the middle of a sector */
    const AccessLine *line;
} Cure;

typedef VEC(Cure) CureList;

/* What the kernel's other accesses say about a fix. */
typedef struct Context {
    const Subject *subject;
    Sharing sharing;
    bool has_second_axis;  /* some address depends on y or z */
    bool walks_along_rows; /* of a matrix, somewhere: a swap of x and y would spoil that access */
} Context;

Cure sector_cure_for(const Context *context, const AccessLine *line);
/* If x and y are swapped for one line, that also cures those where x alone picks a row. */
void sector_cures_share_swap(CureList *cures);
/* Appends the pattern that was found. */
void sector_cure_describe(const Cure *cure, Text *evidence);
/* `arrays` names those that it changes. */
void sector_cure_word(const Context *context, const Cure *cure, const char *arrays, Text *fix);
