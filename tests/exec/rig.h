/* Runs a piece of PTX on the executor. Whatever goes wrong in here fails the current test. */
#pragma once

#include "exec/exec.h"
#include "record/totals.h"
#include "support/check.h"
#include "support/random.h"

enum { RIG_WORDS = 1 << 18 };

typedef struct Rig {
    uint32_t *data; /* RIG_WORDS of device memory, zeroed */
    ExecLaunch launch;
    ExecResult result;
    PtxModule *ptx;
    ExecMemory *memory;
    ExecModule *module;
} Rig;

/* `body` is a kernel's. It has registers %p, %h, %r, %rd and %f from 0 to 31; the address of the data in %data;
 * its thread's number in the block in %t and in the grid in %id; and the address of data[%id] in %own.
 * `prelude` goes before the kernel. */
Rig *rig_open(const char *prelude, const char *body);
ExecStatus rig_launch(Rig *rig, uint32_t blocks, uint32_t threads);
/* For a launch that must succeed. */
void rig_run(Rig *rig, uint32_t blocks, uint32_t threads);
void rig_close(Rig *rig);

/* Of the first instruction whose text holds `part`; zeros if it never ran. */
InsnCounts rig_counts(const Rig *rig, const char *part);
