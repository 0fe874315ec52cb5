/* The inside of a ModelKernel, for this folder only. */
#pragma once

#include "base/vec.h"
#include "model/kernel.h"
#include "model/outline.h"

/* A function that the kernel can run. Its sites and stretches are numbered on from those of the parts before it. */
typedef struct Part {
    Outline outline;
    uint32_t first_site, first_stretch;
} Part;

struct ModelKernel {
    const PtxModule *module;
    VEC(Part) parts; /* in order of instruction */
    uint32_t entry;  /* the part that is the kernel itself */
    uint32_t site_count, stretch_count, most_slots;
    uint32_t declared_frame; /* bytes of stack for local arrays and calls: any more are spills */
    Arena arena;
};

/* NULL if no part holds the instruction. */
const Part *kernel_part_of(const ModelKernel *kernel, uint32_t insn);
const Site *kernel_site_of(const ModelKernel *kernel, uint32_t insn);
