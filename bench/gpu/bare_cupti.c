/* The least that a tracer can do, as the yardstick for a launch's cost: CUPTI records each kernel, and nobody reads
 * the records. CUDA_INJECTION64_PATH names this library. */
#include <cupti.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 8 << 20 };

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

__attribute__((visibility("default"))) int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(lend, take_back) != CUPTI_SUCCESS ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        abort();
    return 1;
}
