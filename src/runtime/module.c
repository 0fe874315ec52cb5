#include "runtime/module.h"

#include <dlfcn.h>
#include <string.h>

#include "device/table.h"
#include "ptx/flow.h"
#include "ptx/parse.h"
#include "runtime/context.h"
#include "runtime/queue.h"
#include "toolchain/toolchain.h"

/* A module in one context. */
typedef struct Instance {
    Context *context;
    ExecModule *code;
    Kernel *kernels;       /* by function index */
    VEC(void *) variables; /* their addresses */
} Instance;

static VEC(Module *) modules;

Module *module_register(const void *container)
{
    Module *module = handle_new(HANDLE_MODULE, sizeof *module);
    module->container = container;
    module->log_id = LOG_UNKNOWN;
    VEC_PUSH(modules, module);
    return module;
}

/* Where the PTX is for another GPU: the oldest one that it fits. */
static const DeviceRow *fitting_gpu(const Images *images)
{
    const DeviceTable table = device_table();
    const DeviceRow *best = NULL;
    VEC_EACH (image, *images)
        VEC_EACH (row, table)
            if (image->kind == IMAGE_PTX && image_fits(image, row->device.sm) &&
                !image_fits(image, runtime.device.sm) && (!best || row->device.sm < best->device.sm))
                best = row;
    return best;
}

static void note_unreadable(const void *container, NoteLevel level, const Error *error, const DeviceRow *fitting)
{
    Text message = {0};
    Dl_info object;
    if (dladdr(container, &object) && object.dli_fname)
        text_printf(&message, "%s: ", object.dli_fname);
    else
        text_printf(&message, "The code given to %s: ", caller.call.entry->name);
    text_add(&message, error->message);
    if (fitting)
        text_printf(&message, " (it fits the %s: --gpu %.*s)", fitting->device.name,
                    (int)strcspn(fitting->aliases, " "), fitting->aliases);
    log_note(runtime.log, level, LOG_UNKNOWN, "%s", text_string(&message));
    text_free(&message);
}

/* Text that ptxas rejects too is the program's own error, and no limit of ours. */
static bool ptxas_accepts(const Text *ptx)
{
    Text cubin = {0};
    Error ignored;
    const bool accepted = toolchain_assemble(ptx->bytes, ptx->length, runtime.device.sm, &cubin, &ignored);
    text_free(&cubin);
    return accepted;
}

static cudaError_t read_images(Module *module, size_t size, Images *images, Text *ptx, Error *error)
{
    if (!fatbin_list(module->container, size, images, error)) {
        note_unreadable(module->container, NOTE_REFUSAL, error, NULL);
        return cudaErrorInvalidKernelImage;
    }
    if (!fatbin_ptx(images, runtime.device.sm, ptx, error)) {
        note_unreadable(module->container, NOTE_REFUSAL, error, fitting_gpu(images));
        return cudaErrorNoKernelImageForDevice;
    }
    module->ptx = ptx_parse(ptx->bytes, ptx->length, error);
    if (!module->ptx) {
        const bool own_text = images->items[0].bytes == module->container;
        note_unreadable(module->container, own_text && !ptxas_accepts(ptx) ? NOTE_FAULT : NOTE_REFUSAL, error, NULL);
        return cudaErrorInvalidPtx;
    }
    const Image *cubin = fatbin_cubin(images, runtime.device.sm);
    module->cubin_sought = cubin && fatbin_unpack(cubin, &module->cubin, error); /* if not, ptxas is asked */
    return cudaSuccess;
}

static void read_container(Module *module, size_t size, Error *error)
{
    Images images = {0};
    Text ptx = {0};
    module->failure = read_images(module, size, &images, &ptx, error);
    module->container = NULL;
    text_free(&ptx);
    VEC_FREE(images);
}

static cudaError_t read_once(Module *module)
{
    Error error;
    if (module->unloaded)
        return cudaErrorInvalidResourceHandle;
    if (module->container)
        read_container(module, SIZE_MAX, &error);
    return module->failure;
}

cudaError_t module_load(const void *container, size_t size, Module **module, Error *error)
{
    if (!container || !module)
        return cudaErrorInvalidValue;
    Module *loaded = module_register(container);
    read_container(loaded, size, error);
    if (loaded->failure)
        module_unload(loaded);
    else
        *module = loaded;
    return loaded->failure;
}

static cudaError_t allocate_managed(Gpu *gpu, size_t size, void **storage)
{
    Allocation *allocation;
    RETURN_ON_ERROR(memory_allocate_on(gpu, NULL, ALLOCATION_MANAGED, MAX_OF(size, 1), &allocation));
    *storage = allocation->base;
    return cudaSuccess;
}

static cudaError_t place_managed_variables(Module *module, Gpu *gpu)
{
    const PtxModule *ptx = module->ptx;
    module->managed = alloc_zeroed(ptx->variable_count + 1, sizeof *module->managed);
    for (uint32_t i = 0; i < ptx->variable_count; i++) {
        const PtxVariable *variable = ptx->variables[i];
        if (!variable->managed)
            continue;
        RETURN_ON_ERROR(allocate_managed(gpu, variable->size, &module->managed[i]));
        if (variable->initial_size)
            memcpy(module->managed[i], variable->initial, variable->initial_size);
    }
    return cudaSuccess;
}

static bool has_storage(const PtxVariable *variable)
{
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && variable->linkage != PTX_EXTERN;
}

static cudaError_t create_instance(Module *module, Context *context, Instance **created)
{
    const PtxModule *ptx = module->ptx;
    if (!module->managed)
        RETURN_ON_ERROR(place_managed_variables(module, context->gpu));
    Error error;
    ExecModule *code = exec_module_load(ptx, &runtime.device, context->gpu->memory, module->managed, &error);
    if (!code)
        return runtime_refuse("%s", error.message);
    Instance *instance = *created = alloc_zeroed(1, sizeof *instance);
    *instance = (Instance){context, code, alloc_zeroed(ptx->function_count + 1, sizeof(Kernel)), {0}};
    VEC_PUSH(module->instances, instance);
    for (uint32_t i = 0; i < ptx->variable_count; i++) {
        const PtxVariable *variable = ptx->variables[i];

        if (variable->managed || !has_storage(variable) || !variable->size)
            continue;
        void *address = exec_variable_address(code, variable);
        if (memory_adopt(ALLOCATION_VARIABLE, context->gpu, context, address, variable->size))
            VEC_PUSH(instance->variables, address);
    }
    return cudaSuccess;
}

static cudaError_t find_instance(Module *module, Context *context, Instance **instance)
{
    RETURN_ON_ERROR(read_once(module));
    VEC_EACH (each, module->instances)
        if ((*each)->context == context) {
            *instance = *each;
            return cudaSuccess;
        }
    return create_instance(module, context, instance);
}

static void destroy_instance(Module *module, Instance *instance)
{
    VEC_EACH (address, instance->variables)
        allocation_free(memory_find(*address));
    VEC_FREE(instance->variables);
    exec_module_unload(instance->code);
    VEC_DROP(module->instances, instance);
    free(instance->kernels);
    free(instance);
}

void modules_release(const Context *context)
{
    VEC_EACH (module, modules)
        for (size_t i = (*module)->instances.count; i-- > 0;)
            if ((*module)->instances.items[i]->context == context)
                destroy_instance(*module, (*module)->instances.items[i]);
}

/* Managed variables stay, because the program's destructors may still use them. */
void module_unload(Module *module)
{
    module->unloaded = true; /* so that no other thread launches from it while we wait */
    if (module->instances.count && !queue_finish_all())
        return;
    while (module->instances.count)
        destroy_instance(module, module->instances.items[0]);
    VEC_EACH (function, module->functions) {
        (*function)->ptx = NULL;
        model_kernel_close((*function)->model);
        (*function)->model = NULL;
        if (handle_get(HANDLE_FUNCTION, (*function)->host_stub) == *function)
            handle_set(HANDLE_FUNCTION, (*function)->host_stub, NULL);
    }
    VEC_EACH (symbol, module->symbols)
        if (handle_get(HANDLE_SYMBOL, (*symbol)->host_shadow) == *symbol)
            handle_set(HANDLE_SYMBOL, (*symbol)->host_shadow, NULL);
    if (module->ptx)
        ptx_module_free(module->ptx);
    text_free(&module->cubin);
    map_free(&module->functions_by_name);
    free(module->managed);
    VEC_FREE(module->instances);
    module->ptx = NULL;
    handle_set(HANDLE_MODULE, module, NULL);
    VEC_DROP(modules, module);
}

cudaError_t module_variable(Module *module, const char *name, void **address, size_t *size)
{
    Instance *instance;
    RETURN_ON_ERROR(find_instance(module, caller.context, &instance));
    const PtxVariable *variable = ptx_find_variable(module->ptx, name);
    if (!variable || !has_storage(variable))
        return cudaErrorSymbolNotFound;
    if (address)
        *address =
            variable->managed ? module->managed[variable->index] : exec_variable_address(instance->code, variable);
    if (size)
        *size = variable->size;
    return cudaSuccess;
}

void module_add_symbol(Module *module, const Symbol *symbol)
{
    Symbol *added = alloc_zeroed(1, sizeof *added);
    *added = *symbol;
    added->module = module;
    VEC_PUSH(module->symbols, added);
    if (!symbol->managed)
        handle_set(HANDLE_SYMBOL, symbol->host_shadow, added);
}

cudaError_t module_publish_managed(Module *module)
{
    VEC_EACH (each, module->symbols) {
        Symbol *symbol = *each;
        if (!symbol->managed)
            continue;
        void **pointer = (void **)symbol->host_shadow;
        if (module_variable(module, symbol->name, pointer, NULL))
            RETURN_ON_ERROR(allocate_managed(caller.context->gpu, symbol->size, pointer));
        /* From now on the program names it by its real address. */
        symbol->managed = false;
        symbol->host_shadow = *pointer;
        handle_set(HANDLE_SYMBOL, symbol->host_shadow, symbol);
    }
    return cudaSuccess;
}

Function *module_function(Module *module, const char *symbol)
{
    uint64_t *known = map_entry(&module->functions_by_name, symbol, strlen(symbol));
    if (!*known) {
        Function *function = handle_new(HANDLE_FUNCTION, sizeof *function);
        *function = (Function){.module = module, .symbol = alloc_string(symbol)};
        VEC_PUSH(module->functions, function);
        *known = (uintptr_t)function;
    }
    return (Function *)(uintptr_t)*known;
}

static void assemble(Module *module)
{
    module->cubin_sought = true;
    text_clear(&module->cubin);
    Error error;
    if (!toolchain_assemble(module->ptx->text, module->ptx->text_length, runtime.device.sm, &module->cubin, &error)) {
        text_clear(&module->cubin);
        log_note(runtime.log, NOTE_INFO, LOG_UNKNOWN, "Registers are unknown, so occupancy leaves them out: %s",
                 error.message);
    }
}

static KernelResources resources_of(Module *module, const PtxFunction *kernel)
{
    if (!module->cubin_sought)
        assemble(module);
    KernelResources resources = {0};
    if (module->cubin.length && cubin_resources(module->cubin.bytes, module->cubin.length, kernel->name, &resources))
        return resources;
    Arena arena = {0};
    const PtxReach reach = ptx_reach(module->ptx, kernel, &arena);
    resources = (KernelResources){.shared_bytes = ptx_shared_layout(module->ptx, &reach, NULL)};
    arena_free(&arena);
    return resources;
}

static cudaError_t refuse_missing_kernel(const Function *function)
{
    char *name = symbol_name(function->symbol);
    runtime_refuse(
        "The program's PTX lacks the kernel %s. Build its source file with -arch=sm_%u, which keeps the PTX.", name,
        runtime.device.sm);
    free(name);
    return cudaErrorInvalidDeviceFunction;
}

cudaError_t function_describe(Function *function)
{
    if (function->ptx)
        return cudaSuccess;
    RETURN_ON_ERROR(read_once(function->module));
    const PtxFunction *kernel = ptx_find_function(function->module->ptx, function->symbol);
    if (!kernel || !kernel->is_kernel || !kernel->has_body)
        return function->host_stub ? refuse_missing_kernel(function) : cudaErrorSymbolNotFound;
    function->resources = resources_of(function->module, kernel);
    function->model = model_kernel_open(function->module->ptx, kernel);
    function->signalling = kernel_signalling(function->module->ptx, kernel);
    function->ptx = kernel;
    return cudaSuccess;
}

cudaError_t function_find(const void *handle, Function **function)
{
    *function = handle_get(HANDLE_FUNCTION, handle);
    if (*function)
        return function_describe(*function);
    return !handle || caller.call.entry->version == 12 ? cudaErrorInvalidDeviceFunction
                                                       : cudaErrorInvalidResourceHandle;
}

cudaError_t function_kernel(const Function *function, Context *context, Kernel **kernel)
{
    Instance *instance;
    RETURN_ON_ERROR(find_instance(function->module, context, &instance));
    *kernel = &instance->kernels[function->ptx->index];
    return cudaSuccess;
}

cudaError_t function_code(const Function *function, Context *context, ExecKernel **code)
{
    Instance *instance;
    RETURN_ON_ERROR(find_instance(function->module, context, &instance));
    Kernel *kernel = &instance->kernels[function->ptx->index];
    Error error;
    if (!kernel->code)
        kernel->code = exec_kernel(instance->code, function->ptx, &error);
    *code = kernel->code;
    return kernel->code ? cudaSuccess : runtime_refuse("%s", error.message);
}
