#include "model/frame.h"

#include <math.h>

/* As seen in the code of ptxas 13. */
enum {
    SAVED_WORDS = 5,        /* by a function that calls others */
    WORKING_REGISTERS = 10, /* beside those that a stretch is given */
    FULL_EXCESS = 12,       /* registers too many, from which a loop touches all that is spilled */
};
static const double SPILL_REPEATS = 1.3;

double frame_words(const ModelKernel *kernel, const Part *part, uint32_t stretch, LaunchShape shape)
{
    const Outline *outline = &part->outline;
    if (!stretch && !outline->function->is_kernel && outline->calls)
        return SAVED_WORDS;
    if (kernel->module->debug || shape.local_bytes <= kernel->declared_frame || !shape.registers)
        return 0;
    const double spilled = (shape.local_bytes - kernel->declared_frame) / 4.0;
    const Stretch *here = &outline->stretches[stretch];
    if (here->loop == PTX_NONE)
        return !stretch && outline->function->is_kernel ? spilled : 0;
    const double excess = (double)here->once.given_words + WORKING_REGISTERS - shape.registers;
    return SPILL_REPEATS * spilled * fmin(fmax(excess / FULL_EXCESS, 0), 1);
}
