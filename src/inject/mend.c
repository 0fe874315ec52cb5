#include "inject/mend.h"

#include "inject/compiler.h"

enum { UNIT_BYTES = 16, THREADS = 256, LEAST_BYTES = 64 << 10 };

/* A thread for each unit. The saved copy is read as a stream, which leaves the cache to the program's memory. */
static const char mend_ptx[] =
    ".version 7.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".visible .entry " MEND_KERNEL "(.param .u64 memory, .param .u64 saved, .param .u64 bytes)\n"
    "{\n"
    ".reg .pred %p;\n"
    ".reg .b32 %block, %threads, %thread;\n"
    ".reg .b64 %at, %wide, %to, %from, %now<2>, %then<2>;\n"
    "mov.u32 %block, %ctaid.x;\n"
    "mov.u32 %threads, %ntid.x;\n"
    "mov.u32 %thread, %tid.x;\n"
    "cvt.u64.u32 %wide, %thread;\n"
    "mad.wide.u32 %at, %block, %threads, %wide;\n"
    "shl.b64 %at, %at, 4;\n"
    "ld.param.u64 %wide, [bytes];\n"
    "setp.ge.u64 %p, %at, %wide;\n"
    "@%p ret;\n"
    "ld.param.u64 %to, [memory];\n"
    "ld.param.u64 %from, [saved];\n"
    "add.u64 %to, %to, %at;\n"
    "add.u64 %from, %from, %at;\n"
    "ld.global.v2.b64 {%now0, %now1}, [%to];\n"
    "ld.global.cs.v2.b64 {%then0, %then1}, [%from];\n"
    "setp.ne.b64 %p, %now0, %then0;\n"
    "setp.ne.or.b64 %p, %now1, %then1, %p;\n"
    "@%p st.global.v2.b64 [%to], {%then0, %then1};\n"
    "ret;\n"
    "}\n";

/* NULL if it cannot be loaded. */
static CUfunction kernel_in(Context *context)
{
    if (context->has_tried_mending)
        return context->mend;
    context->has_tried_mending = true;
    Text ptx = {0};
    text_printf(&ptx, "%s", mend_ptx);
    CUmodule module;
    bool was_slow;
    Error error;
    if (!compiler_load(context, &ptx, &module, &was_slow, &error) ||
        api.cuModuleGetFunction(&context->mend, module, MEND_KERNEL) != CUDA_SUCCESS)
        context->mend = NULL;
    text_free(&ptx);
    return context->mend;
}

/* Returns how many bytes from the start are seen to. */
static uint64_t launch_mend(Context *context, Range range, CUdeviceptr saved)
{
    uint64_t bytes = range.size / UNIT_BYTES * UNIT_BYTES;
    if (bytes < LEAST_BYTES || (range.start | saved) % UNIT_BYTES || !kernel_in(context))
        return 0;
    const unsigned blocks = (unsigned)((bytes / UNIT_BYTES + THREADS - 1) / THREADS);
    const CUlaunchConfig config = {blocks, 1, 1, THREADS, 1, 1, .hStream = context->work_stream};
    void *parameters[] = {&range.start, &saved, &bytes};
    return api.cuLaunchKernelEx(&config, context->mend, parameters, NULL) == CUDA_SUCCESS ? bytes : 0;
}

CUresult mend(Context *context, Range range, CUdeviceptr saved)
{
    const uint64_t done = launch_mend(context, range, saved);
    return done == range.size
               ? CUDA_SUCCESS
               : api.cuMemcpyAsync(range.start + done, saved + done, range.size - done, context->work_stream);
}
