#include "host.h"

#include <pthread.h>

namespace lanewise
{

constexpr int MAX_DEVICES = 256;
constexpr uint64_t KEPT_WORKSPACE_BYTES = 256 << 20;

cudaError_t current_device(Device *device)
{
    int index;
    TRY(cudaGetDevice(&index));
    TRY(cudaDeviceGetAttribute(&device->multiprocessors, cudaDevAttrMultiProcessorCount, index));
    TRY(cudaDeviceGetAttribute(&device->threads, cudaDevAttrMaxThreadsPerMultiProcessor, index));
    return cudaDeviceGetAttribute(&device->shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, index);
}

/* Code from older PTX cannot wait for the kernel ahead of it, whatever GPU it runs on, so it starts in turn. */
cudaError_t launch_early(const void *kernel, dim3 blocks, dim3 threads, void **arguments, size_t shared_bytes,
                         cudaStream_t stream)
{
    constexpr int FIRST_PTX_THAT_WAITS = 90;
    cudaFuncAttributes code;
    TRY(cudaFuncGetAttributes(&code, kernel));
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {blocks, threads, shared_bytes,
                                       stream, &early,  code.ptxVersion >= FIRST_PTX_THAT_WAITS};
    return cudaLaunchKernelExC(&config, kernel, arguments);
}

/* The default pool hands its memory back at every synchronisation, and its settings are the program's to choose. */
static cudaError_t create_pool(cudaMemPool_t *pool, int device)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    uint64_t kept = KEPT_WORKSPACE_BYTES;

    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed; /* the first call may come during a capture */
    TRY(cudaThreadExchangeStreamCaptureMode(&mode));
    cudaError_t status = cudaMemPoolCreate(pool, &properties);
    if (status == cudaSuccess)
        status = cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &kept);
    return first_error(status, cudaThreadExchangeStreamCaptureMode(&mode));
}

cudaError_t borrow_workspace(void **memory, size_t bytes, cudaStream_t stream)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cudaMemPool_t pools[MAX_DEVICES];

    int device;
    TRY(cudaGetDevice(&device));
    if (device >= MAX_DEVICES)
        return cudaErrorInvalidDevice;
    pthread_mutex_lock(&lock);
    const cudaError_t status = pools[device] ? cudaSuccess : create_pool(&pools[device], device);
    pthread_mutex_unlock(&lock);
    TRY(status);
    return cudaMallocFromPoolAsync(memory, bytes, pools[device], stream);
}

} // namespace lanewise
