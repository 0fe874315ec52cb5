/* Special registers, and other values that come from the launch. */
#pragma once

#include "exec/run/machine.h"

/* What a value depends on. One that has none of these is the same throughout a launch. */
typedef enum Varies { BY_LANE = 1, BY_BLOCK = 2, BY_TIME = 4 } Varies;

typedef struct Special {
    const char *name;
    uint64_t (*read)(const Gang *gang, uint32_t warp, uint32_t lane, uint32_t variant);
    uint32_t variant;
    unsigned varies;
    Width width;
    bool per_lane; /* `read` depends on the lane, and not only on the warp */
} Special;

/* NULL for a register that we do not know. */
const Special *special_find(const char *name);
extern const Special special_active_mask, special_parameters;

/* The detail is a Special. */
const Op *op_special(Gang *gang, const Op *op);
/* Moves the clock on by its operand, and takes no real time. */
const Op *op_nanosleep(Gang *gang, const Op *op);
/* These load access.element_bytes, from access.offset in the kernel's parameters or from that address. */
const Op *op_parameter(Gang *gang, const Op *op);
const Op *op_constant(Gang *gang, const Op *op);
