#include "exec/run/library.h"

#include "exec/check/check.h"
#include "exec/run/fault.h"
#include "exec/run/format.h"
#include "exec/run/frames.h"
#include "exec/run/request.h"
#include "exec/run/worker.h"

enum { MAX_ARGUMENTS = 5, MAX_TEXT_BYTES = 1 << 20, MAX_PRINTED_BYTES = 32 << 20, MALLOC_ALIGN = 16 };

typedef struct Caller {
    Gang *gang;
    const Op *op;
    uint32_t warp, lane;
    uint64_t arguments[MAX_ARGUMENTS];
    uint64_t result;
    AddressRange range; /* that held the last address read */
} Caller;

static bool read_generic(void *self, uint64_t address, void *bytes, uint32_t size)
{
    Caller *caller = self;
    const Gang *gang = caller->gang;
    if (range_holds((AddressRange){LOCAL_WINDOW, LOCAL_WINDOW + gang->local_bytes}, address, size)) {
        local_read(gang, caller->warp, caller->lane, (uint32_t)address, bytes, size);
        return true;
    }
    if (range_holds((AddressRange){SHARED_WINDOW, SHARED_WINDOW + gang->block->shared_bytes}, address, size)) {
        memcpy(bytes, shared_bytes(gang, (uint32_t)address), size);
        return true;
    }
    if (!range_holds(caller->range, address, size))
        caller->range = worker_range_of(gang->worker, address);
    if (!range_holds(caller->range, address, size))
        return false;
    memcpy(bytes, host_bytes((const void *)(uintptr_t)address), size);
    return true;
}

/* A GPU leaves the formatting to the host, so an argument that cannot be read is no fault. */
static bool call_printf(Caller *caller)
{
    Launch *launch = caller->gang->worker->launch;
    Text format = {0}, *output = &caller->gang->block->output;
    const size_t before = output->length;
    int used = -1;
    if (caller->arguments[0] && launch->printed_bytes < MAX_PRINTED_BYTES &&
        format_read_string(read_generic, caller, caller->arguments[0], MAX_TEXT_BYTES, &format))
        used = format_printf(read_generic, caller, text_string(&format), caller->arguments[1], output);
    text_free(&format);
    caller->result = (uint32_t)used;
    const uint64_t added = output->length - before, earlier = atomic_fetch_add(&launch->printed_bytes, added);
    if (earlier < MAX_PRINTED_BYTES && earlier + added >= MAX_PRINTED_BYTES)
        text_printf(output, "\nlanewise: this launch has printed %d MiB, and the rest is dropped\n",
                    MAX_PRINTED_BYTES >> 20);
    return true;
}

static bool allocate(Caller *caller, uint64_t align)
{
    const Launch *launch = caller->gang->worker->launch;
    const uint64_t size = caller->arguments[0];
    if (align && (align & (align - 1)) == 0)
        caller->result = launch->check ? check_malloc(caller->gang, caller->op, size, align)
                                       : memory_heap_allocate(launch->kernel->module->memory,
                                                              launch->request.heap_bytes, size, align);
    return true;
}

static bool call_malloc(Caller *caller)
{
    return allocate(caller, MALLOC_ALIGN);
}

static bool call_aligned_malloc(Caller *caller)
{
    return allocate(caller, caller->arguments[1]);
}

static bool call_free(Caller *caller)
{
    const uint64_t address = caller->arguments[0];
    if (address && caller->gang->check) {
        check_free(caller->gang, caller->op, caller->warp, caller->lane, address);
        return true;
    }
    if (!address || memory_heap_free(caller->gang->worker->launch->kernel->module->memory, address))
        return true;
    gang_fault(caller->gang, caller->op, caller->warp, caller->lane, EXEC_ILLEGAL_ADDRESS,
               "free of 0x%llx, which is no live allocation of the device heap", (unsigned long long)address);
    return false;
}

/* Arguments: the condition, the file, the line and the function. */
static bool call_assert_fail(Caller *caller)
{
    Text condition = {0}, file = {0}, function = {0};
    format_read_string(read_generic, caller, caller->arguments[0], MAX_TEXT_BYTES, &condition);
    format_read_string(read_generic, caller, caller->arguments[1], MAX_TEXT_BYTES, &file);
    format_read_string(read_generic, caller, caller->arguments[3], MAX_TEXT_BYTES, &function);
    Launch *launch = caller->gang->worker->launch;
    const Dim3 block = caller->gang->block->index, thread = gang_thread_index(caller->gang, caller->warp, caller->lane);
    pthread_mutex_lock(&launch->lock);
    text_printf(&launch->result->asserts, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                text_string(&file), (uint32_t)caller->arguments[2], text_string(&function), block.x, block.y, block.z,
                thread.x, thread.y, thread.z, text_string(&condition));
    pthread_mutex_unlock(&launch->lock);
    gang_fault(caller->gang, caller->op, caller->warp, caller->lane, EXEC_ASSERT, "the assertion `%s` failed",
               text_string(&condition));
    text_free(&condition);
    text_free(&file);
    text_free(&function);
    return false;
}

/* The handle of a conditional graph node is the device address of its value. */
static bool call_set_conditional(Caller *caller)
{
    const uint64_t handle = caller->arguments[0];
    if (handle % sizeof(uint32_t) ||
        !range_holds(worker_range_of(caller->gang->worker, handle), handle, sizeof(uint32_t))) {
        gang_fault(caller->gang, caller->op, caller->warp, caller->lane, EXEC_ILLEGAL_ADDRESS,
                   "cudaGraphSetConditional on 0x%llx, which is no handle", (unsigned long long)handle);
        return false;
    }
    *(uint32_t *)host_bytes((void *)(uintptr_t)handle) = (uint32_t)caller->arguments[1];
    return true;
}

typedef struct LibraryFunction {
    const char *name;
    bool (*call)(Caller *caller);
} LibraryFunction;

static const LibraryFunction *find_function(const char *name)
{
    static const LibraryFunction functions[] = {
        {"vprintf", call_printf},
        {"malloc", call_malloc},
        {"__nv_aligned_device_malloc", call_aligned_malloc},
        {"__nv_aligned_device_malloc_impl", call_aligned_malloc},
        {"free", call_free},
        {"__assertfail", call_assert_fail},
        {"cudaGraphSetConditional", call_set_conditional},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

static bool call_for_lane(Gang *gang, const Op *op, const LibraryFunction *function, uint32_t warp, uint32_t lane)
{
    const Call *call = op->detail;
    const uint32_t base = gang->frame->local_base;
    Caller caller = {.gang = gang, .op = op, .warp = warp, .lane = lane};
    for (uint32_t i = 0; i < MIN_OF(call->argument_count, (uint32_t)MAX_ARGUMENTS); i++)
        local_read(gang, warp, lane, base + call->arguments[i].offset, &caller.arguments[i],
                   MIN_OF(call->arguments[i].size, 8u));
    if (!function->call(&caller))
        return false;
    if (call->result_count)
        local_write(gang, warp, lane, base + call->results[0].offset, &caller.result,
                    MIN_OF(call->results[0].size, 8u));
    return true;
}

bool library_call(Gang *gang, const Op *op, const PtxFunction *callee, const GangMask *lanes)
{
    const LibraryFunction *function = find_function(callee->name);
    if (!function) {
        const bool runtime = strstr(callee->name, "cuda") != NULL;
        gang_fault(gang, op, 0, 0, EXEC_UNSUPPORTED, "the cpu engine cannot call %s (%s)", callee->name,
                   runtime ? "dynamic parallelism and the device runtime are not supported"
                           : "the program holds no PTX for it");
        return false;
    }
    bool ok = true; /* every lane has its say, as each that fails an assertion prints it */
    for (uint32_t warp = 0; warp < gang->width; warp++)
        EACH_LANE (lane, lanes->warp[warp])
            ok &= call_for_lane(gang, op, function, warp, lane);
    return ok;
}
