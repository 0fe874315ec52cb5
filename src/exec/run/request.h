/* One warp's memory request, in full generality: any space, any addresses, every check and every count.
 * The vector code takes the common cases and leaves the rest here. */
#pragma once

#include "exec/run/machine.h"

enum { MAX_ACCESS_BYTES = 32 };

typedef struct Request {
    const Op *op; /* its access.site receives the counts */
    uint32_t warp;
    LaneMask lanes;
    PtxSpace space;
    const uint64_t *addresses;
    uint32_t size;
    bool stores, counted;
} Request;

/* Where the lanes of a request fall. */
typedef struct Resolved {
    LaneMask shared, local;
    uint64_t addresses[WARP_LANES]; /* within each lane's space */
} Resolved;

/* Checks and counts. Like the next two, it returns false after a fault. */
bool request_resolve(Gang *gang, const Request *request, Resolved *resolved);
/* Also moves each lane's bytes, in one piece, to or from data + lane * stride. */
bool request_transfer(Gang *gang, const Request *request, uint8_t *data, size_t stride);
/* Does a load or store op for one warp. */
bool request_run(Gang *gang, const Op *op, uint32_t warp);

static inline uint64_t request_base(const Gang *gang, const Op *op)
{
    return lane_read(gang, op->operands[OPERAND_BASE], 0, 0) + (uint64_t)op->access.offset;
}

/* The address of a lane whose address operand has the given value. */
static inline uint64_t request_address(const Access *access, uint64_t base, uint64_t value)
{
    const uint64_t index = access->form == ADDRESS_SIGNED ? (uint64_t)(int64_t)(int32_t)value : value;
    return (base + index * access->scale) & (access->form == ADDRESS_WRAPPING ? UINT32_MAX : UINT64_MAX);
}

static inline void request_addresses(const Gang *gang, const Op *op, uint32_t warp, uint64_t addresses[WARP_LANES])
{
    const Access access = op->access;
    const Operand varying = op->operands[OPERAND_ADDRESS];
    const uint64_t base = request_base(gang, op), *wide = row64(gang, varying, warp);
    const uint32_t *narrow = row32(gang, varying, warp);
    if (access.form == ADDRESS_WIDE)
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            addresses[lane] = base + wide[lane];
    else
        for (uint32_t lane = 0; lane < WARP_LANES; lane++)
            addresses[lane] = request_address(&access, base, narrow[lane]);
}

/* These two take a request that lies wholly in PTX_GLOBAL or PTX_SHARED. */
AccessCost request_cost(const Request *request);
/* Keeps a request as the site's worst so far. */
void request_sample(const Gang *gang, RequestTally *tally, const Request *request, AccessCost cost);

static inline char *shared_bytes(const Gang *gang, uint64_t address)
{
    return gang->block->shared + address;
}

/* Each size is one host access, so that other host threads never see half of it. */
static inline void request_copy_element(void *target, const void *source, uint32_t size)
{
    switch (size) {
    case 1: memcpy(target, source, 1); break;
    case 2: memcpy(target, source, 2); break;
    case 4: memcpy(target, source, 4); break;
    default: memcpy(target, source, 8);
    }
}

static inline void request_copy(void *target, const void *source, uint32_t size)
{
    if (size <= 8)
        request_copy_element(target, source, size);
    else
        for (uint32_t at = 0; at < size; at += 16)
            memcpy((char *)target + at, (const char *)source + at, 16);
}

const Op *op_transfer(Gang *gang, const Op *op);
