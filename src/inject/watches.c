#include "inject/watches.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "inject/catalog.h"
#include "inject/compiler.h"
#include "inject/graphs.h"
#include "inject/links.h"
#include "inject/pause.h"
#include "inject/quiet.h"
#include "inject/serial.h"
#include "inject/session.h"
#include "inject/snapshot.h"
#include "inject/streams.h"
#include "inject/timers.h"
#include "inject/trace.h"
#include "inject/transfers.h"

#define PARAMETERS(function) ((const function##_params *)call->functionParams)

static _Atomic uint64_t init_start_ns;
static _Thread_local uint64_t context_start_ns;

static void loaded_module(Call *call)
{
    catalog_loaded(*PARAMETERS(cuModuleLoadData)->module, false, PARAMETERS(cuModuleLoadData)->image);
}

static void loaded_module_file(Call *call)
{
    catalog_loaded_file(*PARAMETERS(cuModuleLoad)->module, false, PARAMETERS(cuModuleLoad)->fname);
}

static void loaded_library(Call *call)
{
    catalog_loaded(*PARAMETERS(cuLibraryLoadData)->library, true, PARAMETERS(cuLibraryLoadData)->code);
}

static void loaded_library_file(Call *call)
{
    catalog_loaded_file(*PARAMETERS(cuLibraryLoadFromFile)->library, true, PARAMETERS(cuLibraryLoadFromFile)->fileName);
}

static void got_library_module(Call *call)
{
    catalog_module_of_library(*PARAMETERS(cuLibraryGetModule)->pMod, PARAMETERS(cuLibraryGetModule)->library);
}

static void linked_data(Call *call)
{
    const cuLinkAddData_v2_params *given = PARAMETERS(cuLinkAddData_v2);
    links_add(given->state, given->data, given->size);
}

static void linked_file(Call *call)
{
    links_add_file(PARAMETERS(cuLinkAddFile_v2)->state, PARAMETERS(cuLinkAddFile_v2)->path);
}

static void completed_link(Call *call)
{
    const cuLinkComplete_params *given = PARAMETERS(cuLinkComplete);
    if (given->cubinOut)
        links_complete(given->state, *given->cubinOut, given->sizeOut ? *given->sizeOut : SIZE_MAX);
}

static void destroying_link(Call *call)
{
    links_destroy(PARAMETERS(cuLinkDestroy)->state);
}

static void unloading_module(Call *call)
{
    catalog_unloading(PARAMETERS(cuModuleUnload)->hmod);
}

static void unloading_library(Call *call)
{
    catalog_unloading(PARAMETERS(cuLibraryUnload)->library);
}

static void describe_memory(MemoryKind kind, uint64_t address, size_t size)
{
    LogEvent *event = trace_event();
    if (event->kind == EVENT_ALLOCATE || event->kind == EVENT_FREE) {
        event->memory = kind;
        event->address = address;
        event->bytes = size;
    }
}

static void add_memory(Call *call, CUdeviceptr start, size_t size)
{
    Context *context = context_of(call->context);
    describe_memory(MEMORY_DEVICE, start, size);
    if (context)
        context_add_memory(context, (Range){start, size});
    else
        snapshot_expect(MEMORY_UNTRACKED);
}

static void asking_for_room(Call *call)
{
    if (!quiet_any_capture())
        snapshot_give_back_memory(context_of(call->context));
}

static void allocated(Call *call)
{
    add_memory(call, *PARAMETERS(cuMemAlloc_v2)->dptr, PARAMETERS(cuMemAlloc_v2)->bytesize);
}

/* During a capture, the memory may be a graph's, and exist only while that runs. */
static void allocated_in_stream(Call *call)
{
    if (quiet_any_capture()) {
        describe_memory(MEMORY_DEVICE, *PARAMETERS(cuMemAlloc_v2)->dptr, PARAMETERS(cuMemAlloc_v2)->bytesize);
        snapshot_expect(MEMORY_UNTRACKED);
    } else {
        allocated(call);
    }
}

static void allocated_pitched(Call *call)
{
    const cuMemAllocPitch_v2_params *given = PARAMETERS(cuMemAllocPitch_v2);
    add_memory(call, *given->dptr, *given->pPitch * given->Height);
}

static void mapped(Call *call)
{
    add_memory(call, PARAMETERS(cuMemMap)->ptr, PARAMETERS(cuMemMap)->size);
}

static void gave_variable(Call *call)
{
    const cuModuleGetGlobal_v2_params *given = PARAMETERS(cuModuleGetGlobal_v2);
    Context *context = context_of(call->context);
    if (!given->dptr)
        return;
    Range range = {*given->dptr, given->bytes ? *given->bytes : 0};
    if (context && (given->bytes || api.cuMemGetAddressRange(&range.start, &range.size, *given->dptr) == CUDA_SUCCESS))
        context_add_variable(context, range);
    else
        snapshot_expect(MEMORY_UNTRACKED);
}

static void freeing(Call *call)
{
    describe_memory(MEMORY_NONE, PARAMETERS(cuMemFree_v2)->dptr, 0);
    context_remove_memory((Range){PARAMETERS(cuMemFree_v2)->dptr, 1});
}

static void unmapping(Call *call)
{
    context_remove_memory((Range){PARAMETERS(cuMemUnmap)->ptr, PARAMETERS(cuMemUnmap)->size});
}

static void got_untracked_memory(Call *call)
{
    (void)call;
    snapshot_expect(MEMORY_UNTRACKED);
}

static void allocating_managed(Call *call)
{
    (void)call;
    transfers_expect_migrations();
}

static void allocated_managed(Call *call)
{
    describe_memory(MEMORY_MANAGED, *PARAMETERS(cuMemAllocManaged)->dptr, PARAMETERS(cuMemAllocManaged)->bytesize);
    snapshot_expect(MEMORY_UNTRACKED);
}

static void allocated_pinned(Call *call)
{
    describe_memory(MEMORY_PINNED, (uintptr_t)*PARAMETERS(cuMemHostAlloc)->pp, PARAMETERS(cuMemHostAlloc)->bytesize);
    snapshot_expect(MEMORY_UNTRACKED);
}

static void created_memory(Call *call)
{
    describe_memory(MEMORY_DEVICE, 0, PARAMETERS(cuMemCreate)->size);
}

static void awaiting_stream(Call *call)
{
    const CUstream stream = stream_meant_by(call, PARAMETERS(cuStreamSynchronize)->hStream);
    if (trace_event()->kind == EVENT_SYNC)
        trace_event()->stream = stream_number_of(call->context, stream);
}

static void destroyed_stream(Call *call)
{
    (void)call;
    streams_forget_handles();
}

static void starting_context(Call *call)
{
    (void)call;
    context_start_ns = clock_now_ns();
}

/* The first call that needs a context makes it, and is not to blame for that. */
static void started_context(Call *call)
{
    (void)call;
    if (!pause_holds())
        session_log_overhead("starting CUDA", context_start_ns);
    trace_restart();
}

/* The first question about devices shows that cuInit, which called us, has returned. */
static void counting_devices(Call *call)
{
    (void)call;
    const uint64_t start_ns = atomic_exchange(&init_start_ns, 0);
    if (start_ns && !pause_holds())
        session_log_overhead("starting CUDA", start_ns);
}

static void ending_context(Call *call)
{
    compiler_stop();
    snapshot_give_back_memory(context_known(call->context));
}

static void got_kernel_function(Call *call)
{
    catalog_function_of_kernel(*PARAMETERS(cuKernelGetFunction)->pFunc, PARAMETERS(cuKernelGetFunction)->kernel);
}

static void started_profiler(Call *call)
{
    pause_end(call->correlationId);
}

static void stopped_profiler(Call *call)
{
    pause_begin(call->correlationId);
}

static void shared_memory(Call *call)
{
    (void)call;
    snapshot_expect(MEMORY_SHARED);
}

static void queuing_a_wait(Call *call)
{
    (void)call;
    quiet_expect_waits();
    serial_rule_out();
}

static void launching_graph(Call *call)
{
    graphs_before_launch(context_of(call->context), PARAMETERS(cuGraphLaunch)->hGraph, call->correlationId);
}

static void made_graph(Call *call)
{
    const cuGraphInstantiateWithFlags_params *given = PARAMETERS(cuGraphInstantiateWithFlags);
    graphs_define(context_of(call->context), *given->phGraphExec, given->hGraph);
}

static void updated_graph(Call *call)
{
    const cuGraphExecUpdate_v2_params *given = PARAMETERS(cuGraphExecUpdate_v2);
    graphs_define(context_of(call->context), given->hGraphExec, given->hGraph);
}

static void changed_graph(Call *call)
{
    graphs_forget(PARAMETERS(cuGraphExecDestroy)->hGraphExec);
}

static void began_capture(Call *call)
{
    (void)call;
    quiet_count_captures(+1);
}

static void ended_capture(Call *call)
{
    const CUresult result = *(const CUresult *)call->functionReturnValue;
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        quiet_count_captures(-1);
}

static void recorded_event(Call *call)
{
    timers_event_recorded(PARAMETERS(cuEventRecord)->hEvent);
}

static void measured_events(Call *call)
{
    const cuEventElapsedTime_params *given = call->functionParams;
    timers_correct(given->hStart, given->hEnd, given->pMilliseconds);
}

static const Watch watches[] = {
    {"cuLaunchKernel?(_ptsz)", .launch = launch_of_plain},
    {"cuLaunchKernelEx?(_ptsz)", .launch = launch_of_extended},
    {"cuLaunchCooperativeKernel?(_ptsz)", .launch = launch_of_cooperative},
    {"cuGraphLaunch*", .counts = launching_graph, .before = queuing_a_wait},
    {"cuGraphInstantiate*", .succeeded = made_graph},
    {"cuGraphExecUpdate*", .succeeded = updated_graph},
    {"cuGraphExec@(Destroy|?(Kernel|ChildGraph)NodeSetParams*)", .before = changed_graph},
    {"cu@(Launch|StreamAddCallback|StreamWaitValue|StreamBatchMemOp|WaitExternal|IpcOpenEvent)*",
     .before = queuing_a_wait},
    {"cuModuleLoad@(Data|DataEx|FatBinary)", .succeeded = loaded_module},
    {"cuModuleLoad", .succeeded = loaded_module_file},
    {"cuLibraryLoadData", .succeeded = loaded_library},
    {"cuLibraryLoadFromFile", .succeeded = loaded_library_file},
    {"cuLibraryGetModule", .succeeded = got_library_module},
    {"cuKernelGetFunction", .succeeded = got_kernel_function, .is_bare = true, .is_passive = true},
    {"cuLinkAddData*", .succeeded = linked_data, .is_passive = true},
    {"cuLinkAddFile*", .succeeded = linked_file, .is_passive = true},
    {"cuLinkComplete", .succeeded = completed_link, .is_passive = true},
    {"cuLinkDestroy", .before = destroying_link, .is_passive = true},
    {"cuModuleUnload", .before = unloading_module},
    {"cuLibraryUnload", .before = unloading_library},
    {"cuMemAlloc_v2", .succeeded = allocated},
    {"cuMemAlloc?(FromPool)Async*", .succeeded = allocated_in_stream},
    {"cuMemAllocPitch_v2", .succeeded = allocated_pitched},
    {"cuMemMap", .succeeded = mapped},
    {"cu@(ModuleGetGlobal_v2|LibraryGetGlobal)", .succeeded = gave_variable},
    {"cuMemAllocManaged", .before = allocating_managed, .succeeded = allocated_managed},
    {"cuMem@(AllocHost_v2|HostAlloc)", .succeeded = allocated_pinned},
    {"cuMemCreate", .before = asking_for_room, .succeeded = created_memory},
    {"cuMemFree@(_v2|Async*|Host)", .before = freeing},
    {"cuMemGetInfo_v2", .before = asking_for_room},
    {"cuMemUnmap", .before = unmapping},
    {"cu@(MemHostRegister|CtxEnablePeerAccess|GraphAddMemAllocNode)*", .succeeded = got_untracked_memory},
    {"cu@(Ipc*MemHandle|Mem*ShareableHandle|ImportExternalMemory|GraphicsMapResources|MemGetHandleForAddressRange)*",
     .succeeded = shared_memory},
    {"cuStreamBeginCapture*", .succeeded = began_capture},
    {"cuStreamEndCapture*", .after = ended_capture},
    {"cuEventRecord*", .succeeded = recorded_event},
    {"cuEventElapsedTime*", .succeeded = measured_events},
    {"cuStreamSynchronize*", .before = awaiting_stream, .is_passive = true},
    {"cuStreamDestroy*", .succeeded = destroyed_stream},
    {"cuProfilerStart", .after = started_profiler, .is_passive = true},
    {"cuProfilerStop", .after = stopped_profiler, .is_passive = true},
    {.names = "cu@(Memcpy|Memset|MemPrefetch|StreamWriteValue)*"},
    {"cu@(CtxDestroy|DevicePrimaryCtxRe[ls])*", .before = ending_context, .is_bare = true},
    {"cu@(CtxCreate|DevicePrimaryCtxRetain)*", .before = starting_context, .after = started_context,
     .is_passive = true},
    {"cuDeviceGet?(Count)", .before = counting_devices, .is_bare = true, .is_passive = true},
};

const Watch *watch_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(watches); i++)
        if (fnmatch(watches[i].names, name, FNM_EXTMATCH) == 0)
            return &watches[i];
    return NULL;
}

void watches_note_start(uint64_t start_ns)
{
    init_start_ns = start_ns;
}
