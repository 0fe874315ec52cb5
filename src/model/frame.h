/* What ptxas keeps on the stack, of which the PTX shows nothing: spilled registers, and those saved across calls. */
#pragma once

#include "model/kernel_parts.h"
#include "model/shape.h"

/* The words that a warp stores and loads back on each visit to a stretch. */
double frame_words(const ModelKernel *kernel, const Part *part, uint32_t stretch, LaunchShape shape);
