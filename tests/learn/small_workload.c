/* Launches every kernel of the training workload, at small sizes. */
#include <stdio.h>

#include "train/workload.h"

int main(void)
{
    Cases cases = workload_cases(2, 1024);
    Error error;
    const bool ok = workload_launch(&cases, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    VEC_FREE(cases);
    return !ok;
}
