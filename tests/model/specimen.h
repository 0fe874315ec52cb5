/* Kernels written in a few lines of PTX, with counts made up for them. */
#pragma once

#include "model/kernel_parts.h"
#include "model/model.h"

typedef struct Specimen {
    PtxModule *module;
    ModelKernel *kernel;
    const Outline *outline;
    CountSet counts;
    Work work;
} Specimen;

/* The body can use %r, %rd, %f, %fd and %p up to 19, and the shared arrays `left` and `right`. It finds a thread's
 * index in %r0, a number of turns in %r1, a thread's own address in %rd0, and another in %rd1. Positions count from its
 * start. */
Specimen specimen_of(const char *body);
void specimen_free(Specimen *specimen);
const Site *specimen_site(const Specimen *specimen, uint32_t position);
const Stretch *specimen_stretch(const Specimen *specimen, uint32_t position);

/* Every warp runs every instruction, those of a loop `turns` times, with coalesced accesses that all go to DRAM. */
Work *specimen_work(Specimen *specimen, LaunchShape shape, uint64_t turns);
WorkRow *specimen_row(Specimen *specimen, uint32_t position);

/* From the data sheet, so that no calibration moves a test. */
ModelTarget data_sheet(const char *gpu);
