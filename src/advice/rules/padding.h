/* Gaps after the rows of a shared array, which move them into other banks. */
#pragma once

#include "advice/accesses.h"
#include "record/access.h"

enum { ALL_BANKS_BYTES = SHARED_BANKS * BANK_BYTES };

typedef VEC(Access) Accesses;

typedef struct Padding {
    uint64_t pitch; /* of the rows */
    uint32_t bytes; /* 0 if no padding helps */
} Padding;

/* The passes that an access's worst request would take with a gap of `padding` bytes after every `pitch`. */
uint32_t padded_cost(const Access *access, uint64_t pitch, uint32_t padding);
/* For the array of a line's worst access. `all` are the kernel's shared accesses, since others may suffer by it. */
Padding padding_for(const Accesses *all, const AccessLine *line);
void padding_word(Padding padding, const AccessLine *line, Text *fix);
void padding_apply(Padding padding, const Subject *subject, const Accesses *all, const Access *worst, Remedy *remedy);
