#include "advice/lesson.h"
#include "base/alloc.h"

static const Lesson lessons[] = {
    {
        .rule = "uncoalesced-global",
        .summary = "a warp's addresses are spread over many sectors",
        .why =
            "Global memory moves in sectors of 32 bytes. When the 32 threads of a warp read consecutive floats, four "
            "sectors serve them all. When each reads from a row of its own, the same instruction needs 32, and "
            "takes eight times as long in the caches.",
        .when = "A load or store needs over 1.5 times the sectors that its bytes would fill. A run that only starts in "
                "the middle of a sector, or that skips idle lanes, is left alone.",
        .before = "int row = blockIdx.x * blockDim.x + threadIdx.x;\n"
                  "int col = blockIdx.y * blockDim.y + threadIdx.y;\n"
                  "out[row * n + col] = 2 * in[row * n + col];\n",
        .after = "int col = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "int row = blockIdx.y * blockDim.y + threadIdx.y;\n"
                 "out[row * n + col] = 2 * in[row * n + col];\n",
        .fix = "Let threadIdx.x pick the last index. For an array of structs, keep one array per field. Where one "
               "access must go down a column, as in a transpose, pass the data through a __shared__ tile.",
    },
};

const Lessons kernel_lessons = {"Kernels", lessons, COUNT_OF(lessons)};
