#include "advice/lesson.h"

#include "base/alloc.h"

static const Lesson LESSONS[] = {
    {"out-of-bounds", "an access outside its array",
     "A GPU checks addresses only by the page. A small overrun reads or damages a neighbour without any error, and "
     "the program fails later, elsewhere, or only at another size.",
     "Raised for even one byte outside an allocation, a variable, or a shared, local or constant array; for a copy "
     "that does not fit; and for a null or host pointer in a kernel. Forming such an address is fine.",
     "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
     "out[i] = in[i];\n",
     "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
     "if (i < n)\n"
     "    out[i] = in[i];\n",
     "A grid is rounded up to whole blocks, so its last threads need a guard. Sizes given to cudaMalloc, cudaMemcpy "
     "and the launch's shared memory are in bytes."},
    {"misaligned", "an address that is no multiple of its size",
     "A GPU moves 2, 4, 8 or 16 bytes only from an address that is a multiple of that size. Any other ends the kernel, "
     "and every later call fails.",
     "Raised when a cast pointer, such as a float4 * into the middle of an array, is used at such an address.",
     "extern __shared__ char bytes[];\n"
     "char *flags = bytes;\n"
     "double *sums = (double *)(bytes + n);\n",
     "extern __shared__ double sums[];\n"
     "char *flags = (char *)(sums + n);\n",
     "Put the widest type first, round offsets up, or handle the ends of a vectorised loop one element at a time."},
    {"use-after-free", "memory used or freed after it was freed",
     "Freed memory is soon handed out again, so a stale pointer reads or damages another array.",
     "Raised for a kernel, a copy or the host touching freed memory, and for a second free. The finding shows where "
     "it was allocated and freed.",
     "cudaFree(data);\n"
     "cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost);\n",
     "cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost);\n"
     "cudaFree(data);\n",
     "Free memory after its last use. In C++, beware of an owner that is copied, as when it is passed to a kernel."},
    {"race", "two accesses that nothing orders",
     "Lanes, warps, blocks and streams all run in any order. If one writes what another touches, with nothing between "
     "them, the result depends on that order, and may be right for years.",
     "Raised whatever order the run happened to take. Barriers, warp syncs, a fence followed by a flag, and events "
     "give order. Atomics do not race with one another, and nor do stores of the same value.",
     "tile[threadIdx.x] = in[i];\n"
     "out[i] = tile[blockDim.x - 1 - threadIdx.x];\n",
     "tile[threadIdx.x] = in[i];\n"
     "__syncthreads();\n"
     "out[i] = tile[blockDim.x - 1 - threadIdx.x];\n",
     "Use __syncwarp() within a warp, __syncthreads() within a block, an atomic or a second kernel between blocks, and "
     "an event between streams. volatile orders nothing."},
    {"uninitialized", "a value that was never set is used",
     "Device and shared memory hold what was there before. That is often zero in a small test, and not later.",
     "Raised when such a value decides a branch or an address, or enters arithmetic whose result reaches global "
     "memory. Copying it, as with a structure's padding, is fine. The finding is at the read, and shows the use.",
     "cudaMalloc(&total, sizeof(float));\n"
     "sum<<<blocks, 256>>>(data, total); // atomicAdd(total, ...)\n",
     "cudaMalloc(&total, sizeof(float));\n"
     "cudaMemset(total, 0, sizeof(float));\n"
     "sum<<<blocks, 256>>>(data, total);\n",
     "Clear what is accumulated into, and fill the edges of a shared tile that no thread loads."},
    {"barrier-divergence", "a barrier or mask that threads disagree on",
     "A barrier holds only the threads that reach it. The others run on into code that counts on it. A warp-wide "
     "instruction is undefined unless its mask names exactly the lanes that arrive.",
     "Raised when threads go round a barrier to the code after it, or wait at different ones; for a mask that does not "
     "fit; and when a shuffle's value from an absent lane is used. Threads that return early are fine.",
     "if (i < n) {\n"
     "    tile[threadIdx.x] = in[i];\n"
     "    __syncthreads();\n"
     "}\n"
     "out[i] = tile[0];\n",
     "if (i < n)\n"
     "    tile[threadIdx.x] = in[i];\n"
     "__syncthreads();\n"
     "out[i] = tile[0];\n",
     "Put the condition around the work, and not around the barrier. Take a mask from __ballot_sync ahead of the "
     "branch."},
    {"deadlock", "threads wait for what can never come", "On a GPU the kernel hangs, and with it the program.",
     "Raised when all of a block waits at barriers that cannot complete, or when every running thread spins on a value "
     "that nothing is left to write.",
     "if (threadIdx.x == 32)\n"
     "    while (!ready) {}\n"
     "__syncthreads();\n"
     "ready = 1;\n",
     "if (threadIdx.x == 0)\n"
     "    ready = 1;\n"
     "__syncthreads();\n",
     "Make the write ahead of any wait that its thread must pass. Blocks may wait for one another only if all are "
     "resident, which a cooperative launch ensures."},
    {"leak", "memory that is never freed",
     "A GPU has little memory, and a leak in a function that is called often uses it up.",
     "Raised at the place of allocation, for device, managed, pinned and heap memory that is still held at exit or at "
     "cudaDeviceReset.",
     "cudaMalloc(&scratch, bytes);\n"
     "step<<<blocks, 256>>>(scratch);\n",
     "cudaMalloc(&scratch, bytes);\n"
     "step<<<blocks, 256>>>(scratch);\n"
     "cudaFree(scratch);\n",
     "Free it on every path, or give it to an owner such as thrust::device_vector."},
    {"api-error", "a CUDA call or launch that fails",
     "CUDA reports errors only to those who ask. A launch that fails does nothing, and the program goes on with the "
     "old contents of its arrays.",
     "Raised for a failed call, launch or assertion, for the wrong kind of free, and for the host using a device "
     "pointer. Answers such as cudaErrorNotReady are fine.",
     "scale<<<1, n>>>(data, n); // n is 4096\n",
     "scale<<<(n + 255) / 256, 256>>>(data, n);\n"
     "if (cudaGetLastError() != cudaSuccess)\n"
     "    abort();\n",
     "Correct the call, and test what every call returns."},
    {"missing-sync", "the host does not wait for the GPU",
     "A launch or an asynchronous copy returns before its work begins. Until the host waits, the results may not be "
     "there, and the inputs may still be needed.",
     "Raised when the host touches bytes of managed or pinned memory that such work uses, and when it exits with a "
     "launch that it never waited for.",
     "scale<<<blocks, 256>>>(managed, n);\n"
     "printf(\"%f\\n\", managed[0]);\n",
     "scale<<<blocks, 256>>>(managed, n);\n"
     "cudaDeviceSynchronize();\n"
     "printf(\"%f\\n\", managed[0]);\n",
     "Wait for the device, for the work's stream, or for an event recorded after it."},
};

const Lessons check_lessons = {"Errors (lanewise check)", LESSONS, COUNT_OF(LESSONS)};
