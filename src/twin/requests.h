/* The memory requests that an instruction makes. */
#pragma once

#include "base/error.h"
#include "record/access.h"

/* Part of a wmma tile, which is `lines` rows or columns cut into chunks. Lane i takes chunk first_chunk + i, and
 * consecutive chunks lie in consecutive lines. */
typedef struct Tile {
    uint32_t lines; /* 0 for an ordinary request */
    uint32_t first_chunk, element_bits;
    PtxOperand stride; /* in elements */
} Tile;

typedef struct Request {
    const PtxOperand *address;
    PtxSpace space; /* global, shared, local or generic */
    uint32_t size;  /* bytes per lane */
    BankRule rule;
    bool reads, writes;
    uint32_t lane_limit;           /* only lanes below it take part */
    const PtxOperand *source_size; /* of a cp.async: lanes for which it is 0, or a true predicate, read nothing */
    Tile tile;
} Request;

enum { MAX_REQUESTS = 4 };

typedef struct Requests {
    Request items[MAX_REQUESTS];
    uint32_t count;
} Requests;

/* False for an instruction whose requests we cannot count. */
bool requests_of(const PtxInsn *insn, Requests *requests);
