#include "advice/lesson.h"
#include "base/alloc.h"

static const Lesson lessons[] = {
    {
        .rule = "pageable-copy",
        .summary = "a large copy goes through pageable host memory",
        .why = "A copy engine can reach only host memory that the system has promised not to move. Memory from malloc "
               "or new is not, so the driver first copies it, with one core, into a pinned buffer of its own. That is "
               "several times slower than the link, and the call blocks even if it is cudaMemcpyAsync.",
        .when =
            "Pinning the copies of over 64 KiB would save 5% of the run. Time that a kernel hides does not count. "
            "Nor do the copies before and after a loop of 100 launches or more, until they take a third of the run.",
        .before = "float *host = (float *)malloc(bytes);\n"
                  "for (int step = 0; step < steps; step++)\n"
                  "    cudaMemcpy(device, next(host), bytes, cudaMemcpyHostToDevice);\n",
        .after = "float *host;\n"
                 "cudaMallocHost(&host, bytes);\n"
                 "for (int step = 0; step < steps; step++)\n"
                 "    cudaMemcpy(device, next(host), bytes, cudaMemcpyHostToDevice);\n",
        .fix =
            "Allocate the buffer with cudaMallocHost, or pin one that exists with cudaHostRegister. In PyTorch, give "
            "the DataLoader pin_memory=True. cudaMallocHost takes longer than one copy, so it pays for a buffer that "
            "is "
            "used again, and pinned memory is lost to the rest of the system.",
    },
    {
        .rule = "small-copies",
        .summary = "many copies each move only a few bytes",
        .why = "A copy costs some microseconds whatever its size: a call, a command for the copy engine, and often a "
               "wait. In that time the link could have moved hundreds of kilobytes.",
        .when = "At least 16 copies of up to 64 KiB lose 10% of the run. Those that stand alone between kernels, as "
                "when each step reads its loss, count only once they take a fifth of it.",
        .before = "for (int row = 0; row < rows; row++)\n"
                  "    cudaMemcpy(device + row * n, host + row * stride, n * sizeof(float),\n"
                  "               cudaMemcpyHostToDevice);\n",
        .after = "cudaMemcpy2D(device, n * sizeof(float), host, stride * sizeof(float),\n"
                 "             n * sizeof(float), rows, cudaMemcpyHostToDevice);\n",
        .fix = "Gather the pieces in one buffer and copy that, or describe regular ones to cudaMemcpy2D. Pass a few "
               "values as kernel arguments. Keep sums and flags on the GPU, and read them every so many steps.",
    },
    {
        .rule = "no-overlap",
        .summary = "copies and kernels take turns",
        .why = "A GPU has a copy engine for each direction, beside its multiprocessors, and all three can work at "
               "once. One stream runs its work in order, so it keeps two of them idle at any time.",
        .when =
            "Uploads, kernels and downloads reach under a quarter of the overlap that they could, and splitting "
            "them into chunks would save 5% of the run after the cost of the added calls. Many kernels on one "
            "upload count only in a loop over batches. lanewise cannot tell whether a kernel needs all of its input.",
        .before = "cudaMemcpy(device, host, n * 4, cudaMemcpyHostToDevice);\n"
                  "square<<<n / 256, 256>>>(device);\n"
                  "cudaMemcpy(host, device, n * 4, cudaMemcpyDeviceToHost);\n",
        .after = "for (int at = 0, i = 0; at < n; at += m, i = (i + 1) % 4) {\n"
                 "    float *d = device + at, *h = pinned + at;\n"
                 "    cudaMemcpyAsync(d, h, m * 4, cudaMemcpyHostToDevice, streams[i]);\n"
                 "    square<<<m / 256, 256, 0, streams[i]>>>(d);\n"
                 "    cudaMemcpyAsync(h, d, m * 4, cudaMemcpyDeviceToHost, streams[i]);\n"
                 "}\n"
                 "cudaDeviceSynchronize();\n",
        .fix =
            "Cut the data into chunks of a megabyte or more, and deal them out to a few streams. The host memory "
            "must be pinned. Where a kernel needs its whole input, upload the next batch while it works on this one.",
    },
    {
        .rule = "low-concurrency",
        .summary = "small kernels run one at a time",
        .why = "A block runs on one multiprocessor, so a grid of a few blocks leaves most of the GPU idle. Kernels of "
               "different streams can use the rest, but those of one stream never overlap.",
        .when = "Four or more kernels in a row, each longer than two launch calls and with blocks for at most half of "
                "the multiprocessors, run alone, and overlapping them would save 20% of the run. Kernels that take "
                "turns many times are left alone, but lanewise cannot tell whether one needs another's results.",
        .before = "for (int i = 0; i < jobs; i++)\n"
                  "    solve<<<4, 256>>>(job[i]);\n",
        .after = "for (int i = 0; i < jobs; i++)\n"
                 "    solve<<<4, 256, 0, streams[i % 8]>>>(job[i]);\n"
                 "cudaDeviceSynchronize();\n",
        .fix = "Put independent launches in streams of their own, and wait once. Better still, make them one launch in "
               "which blockIdx.y picks the job. If each needs the one before, give the kernel more blocks instead.",
    },
    {
        .rule = "default-stream",
        .summary = "the default stream keeps other streams apart",
        .why = "Work in the legacy default stream waits for all earlier work of the streams that cudaStreamCreate "
               "made, and all their later work waits for it. One call that names no stream therefore undoes the "
               "overlap of all the others.",
        .when = "Work in the default stream stands between work of other streams, with no synchronisation by the "
                "host, and without that barrier the run would be 10% shorter. The same goes for threads that share it. "
                "Kernels that fill the GPU gain nothing "
                "from overlap, and are left alone.",
        .before = "for (int i = 0; i < 8; i++) {\n"
                  "    cudaMemsetAsync(sums[i], 0, bytes);\n"
                  "    add<<<4, 256, 0, streams[i]>>>(sums[i], parts[i]);\n"
                  "}\n",
        .after = "for (int i = 0; i < 8; i++) {\n"
                 "    cudaMemsetAsync(sums[i], 0, bytes, streams[i]);\n"
                 "    add<<<4, 256, 0, streams[i]>>>(sums[i], parts[i]);\n"
                 "}\n",
        .fix =
            "Give every launch, copy and memset a stream. Streams made with cudaStreamNonBlocking ignore the default "
            "one, and nvcc's --default-stream per-thread turns it into an ordinary one. With either, say what must "
            "be ordered with cudaStreamWaitEvent.",
    },
    {
        .rule = "launch-bound",
        .summary = "kernels are shorter than the time to launch them",
        .why = "A launch takes the host a few microseconds, and from Python several times that. If a kernel ends "
               "before the next has been queued, the GPU waits. Synchronising after each launch adds a round trip.",
        .when = "At least 24 launches each kept the GPU waiting for a third of their own length or more, and those "
                "waits are 15% of the run. Launches by a graph, and each kernel's first, do not count.",
        .before = "for (int i = 0; i < 1000; i++)\n"
                  "    step<<<8, 256, 0, stream>>>(state);\n",
        .after = "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);\n"
                 "for (int i = 0; i < 50; i++)\n"
                 "    step<<<8, 256, 0, stream>>>(state);\n"
                 "cudaStreamEndCapture(stream, &graph);\n"
                 "cudaGraphInstantiate(&steps, graph);\n"
                 "for (int i = 0; i < 20; i++)\n"
                 "    cudaGraphLaunch(steps, stream);\n",
        .fix = "A graph queues many kernels with one call. Fusing kernels, or a larger batch, saves their fixed cost "
               "on the GPU too. In PyTorch, torch.compile with mode=\"reduce-overhead\" does both.",
    },
    {
        .rule = "gpu-idle",
        .summary = "the GPU waits while the host works",
        .why = "A GPU works only on what has been queued. If the host waits for one step and only then prepares the "
               "next, the two take turns, and a faster kernel hardly shortens the run.",
        .when =
            "Gaps of 50 us or more take 20% of the run, and 10 ms, or 0.5 ms if they recur. Set-up does not count: the "
            "time before "
            "the first kernel and after the last, a loop's warm-up, and under 20 ms before a kernel's first launch. "
            "The line is that of the call that ends the gaps.",
        .before = "for (int i = 0; i < batches; i++) {\n"
                  "    prepare(batch[i]);\n"
                  "    process<<<grid, 256>>>(batch[i]);\n"
                  "    cudaDeviceSynchronize();\n"
                  "}\n",
        .after = "for (int i = 0; i < batches; i++) {\n"
                 "    prepare(batch[i]); // while the GPU has the batch before\n"
                 "    process<<<grid, 256>>>(batch[i]);\n"
                 "}\n"
                 "cudaDeviceSynchronize();\n",
        .fix = "Synchronise only where the host needs a result, so that it prepares one step while the GPU runs "
               "another. If the host's part is the longer, move it to the GPU or to more threads. NVTX ranges around "
               "the host's steps show which one it is.",
    },
    {
        .rule = "allocation-in-loop",
        .summary = "memory is freed and allocated again and again",
        .why = "cudaMalloc and cudaFree may have to map and unmap pages, which takes as long as tens of launches, and "
               "cudaFree first waits for all of the GPU's work. Pinned memory is slower still.",
        .when = "A line allocates at least 7 times after its earlier memory was freed, and the GPU is idle in those "
                "calls for 5% of the run. Memory from a pool does not count.",
        .before = "for (int i = 0; i < steps; i++) {\n"
                  "    cudaMalloc(&scratch, bytes);\n"
                  "    step<<<grid, 256>>>(state, scratch);\n"
                  "    cudaFree(scratch);\n"
                  "}\n",
        .after = "cudaMalloc(&scratch, bytes);\n"
                 "for (int i = 0; i < steps; i++)\n"
                 "    step<<<grid, 256>>>(state, scratch);\n"
                 "cudaFree(scratch);\n",
        .fix = "Allocate the largest size once. Where that is awkward, cudaMallocAsync and cudaFreeAsync reuse memory "
               "from a pool without waiting. Thrust's algorithms allocate at each call unless their policy has an "
               "allocator that keeps its memory.",
    },
    {
        .rule = "managed-thrash",
        .summary = "managed pages move to and fro between host and GPU",
        .why = "A managed page lies on one side at a time. Touching it from the other stops the thread until the "
               "driver has moved it, which is many times slower than a copy. If host and GPU take turns, each turn "
               "pays again.",
        .when = "Faults move pages that have already been to the GPU and back, at least three times and for 5% of the "
                "run. Prefetches do not count. The line is that of the launch that waits for the pages.",
        .before = "for (int i = 0; i < steps; i++) {\n"
                  "    relax<<<grid, 256>>>(field);\n"
                  "    cudaDeviceSynchronize();\n"
                  "    for (int j = 0; j < n; j++)\n"
                  "        field[j] *= damping;\n"
                  "}\n",
        .after = "for (int i = 0; i < steps; i++) {\n"
                 "    relax<<<grid, 256>>>(field);\n"
                 "    scale<<<grid, 256>>>(field, damping);\n"
                 "}\n",
        .fix = "Do the host's step on the GPU, and keep what the host must read in an allocation of its own. If the "
               "data has to move, cudaMemPrefetchAsync moves it at the link's speed. If neither side writes it, "
               "cudaMemAdviseSetReadMostly lets both keep a copy.",
    },
};

const Lessons timeline_lessons = {"The timeline", lessons, COUNT_OF(lessons)};
