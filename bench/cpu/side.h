/* What the CUDA and the OpenCL program each provide to their common main. These end the process on failure. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Problem {
    const char *kernel;
    int n;
    size_t threads[2], block[2];
    size_t bytes; /* of each array */
    const float *a, *b;
} Problem;

void side_prepare(const Problem *wanted);
/* Launches the kernel and waits for it. */
void side_run(void);
/* Comes last. */
void side_read(float *c);

#ifdef __cplusplus
}
#endif
