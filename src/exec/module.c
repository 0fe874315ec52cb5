#include "exec/module.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "exec/check/check.h"
#include "exec/run/worker.h"
#include "ptx/flow.h"
#include "ptx/source.h"

enum {
    VARIABLE_ALIGN = 256, /* the driver gives each global variable an allocation's alignment */
    FUNCTION_SPACING = 16,
    DYNAMIC_SHARED_ALIGN = 16,
};
#define FUNCTION_WINDOW UINT64_C(0x0000800300000000)

uint64_t module_function_address(const ExecModule *module, const PtxFunction *function)
{
    return module->first_function_address + (uint64_t)function->index * FUNCTION_SPACING;
}

const PtxFunction *module_function_at(const ExecModule *module, uint64_t address)
{
    const uint64_t offset = address - module->first_function_address;
    if (offset % FUNCTION_SPACING || offset / FUNCTION_SPACING >= module->ptx->function_count)
        return NULL;
    return module->ptx->functions[offset / FUNCTION_SPACING];
}

void module_describe_line(const ExecModule *module, const PtxInsn *insn, Text *text)
{
    const PtxLocation *location = ptx_user_location(module->ptx, insn);
    if (location)
        text_printf(text, "%s:%u", location->file, location->line);
    else
        text_printf(text, "PTX line %u", insn->ptx_line);
}

static bool needs_storage(const PtxVariable *variable, void *const *placed)
{
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && variable->linkage != PTX_EXTERN &&
           !(placed && placed[variable->index]);
}

/* Lays out one space's variables after `used` bytes, and returns the new total. With `storage`, gives them addresses.
 */
static size_t place_space(ExecModule *module, PtxSpace space, void *const *placed, char *storage, size_t used)
{
    for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
        const PtxVariable *variable = module->ptx->variables[i];
        if (variable->space != space)
            continue;
        if (!needs_storage(variable, placed)) {
            module->addresses[i] = placed ? placed[i] : NULL;
            continue;
        }
        const size_t margin = checking() ? check_variable_margin(variable) : 0;
        used = ROUND_UP(used + margin, MAX_OF(variable->align, (uint32_t)VARIABLE_ALIGN));
        module->addresses[i] = storage ? storage + used : NULL;
        if (__builtin_add_overflow(used, variable->size ? variable->size : 1, &used) || used > SIZE_MAX / 2)
            return SIZE_MAX / 2;
        used += margin;
    }
    return used;
}

static size_t place_variables(ExecModule *module, void *const *placed, char *storage)
{
    module->constant_bytes = place_space(module, PTX_CONST, placed, storage, 0);
    return place_space(module, PTX_GLOBAL, placed, storage, module->constant_bytes);
}

static void initialise(const ExecModule *module, const PtxVariable *variable)
{
    char *bytes = module->addresses[variable->index];
    if (variable->initial_size)
        memcpy(bytes, variable->initial, MIN_OF(variable->initial_size, variable->size));
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
        const PtxRelocation *relocation = &variable->relocations[i];
        const uint64_t target = relocation->function ? module_function_address(module, relocation->function)
                                                     : (uintptr_t)module->addresses[relocation->variable->index];
        const uint64_t value = (target + (uint64_t)relocation->addend) >> relocation->shift;
        if (relocation->offset + relocation->size <= variable->size)
            memcpy(bytes + relocation->offset, &value, relocation->size);
    }
}

ExecModule *exec_module_load(const PtxModule *ptx, const Device *device, ExecMemory *memory, void *const *placed,
                             Error *error)
{
    ExecModule *module = alloc_zeroed(1, sizeof *module);
    *module = (ExecModule){.ptx = ptx, .device = *device, .memory = memory};
    module->first_function_address = FUNCTION_WINDOW | hash_bytes(ptx->text, ptx->text_length, 0) >> 49 << 48;
    module->addresses = alloc_zeroed(ptx->variable_count, sizeof *module->addresses);
    module->kernels = alloc_zeroed(ptx->function_count, sizeof *module->kernels);
    pthread_mutex_init(&module->lock, NULL);
    const size_t needed = place_variables(module, placed, NULL);
    if (!needed)
        return module;

    /* The spare page lets a kernel read a little past its last variable, as hardware does. */
    module->storage_bytes = ROUND_UP(needed, 4096) + 4096;
    void *storage = mmap(NULL, module->storage_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (storage == MAP_FAILED) {
        error_set(error, "cannot allocate %zu bytes for the module's variables: %s", needed, strerror(errno));
        exec_module_unload(module);
        return NULL;
    }
    module->storage = storage;
    place_variables(module, placed, storage);
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        if (needs_storage(ptx->variables[i], placed))
            initialise(module, ptx->variables[i]);
    exec_memory_map(memory, storage, module->storage_bytes);
    if (checking())
        check_module_load(module);
    return module;
}

static void kernel_free(ExecKernel *kernel)
{
    for (size_t i = 0; i < COUNT_OF(kernel->programs); i++)
        workers_free(&kernel->programs[i]);
    if (kernel->check)
        check_kernel_free(kernel);
    pthread_mutex_destroy(&kernel->lock);
    arena_free(&kernel->arena);
    free(kernel);
}

void exec_module_unload(ExecModule *module)
{
    if (!module)
        return;
    for (uint32_t i = 0; i < module->ptx->function_count; i++)
        if (module->kernels[i])
            kernel_free(module->kernels[i]);
    if (module->objects)
        check_module_unload(module);
    if (module->storage) {
        exec_memory_unmap(module->memory, module->storage);
        munmap(module->storage, module->storage_bytes);
    }
    pthread_mutex_destroy(&module->lock);
    free(module->kernels);
    free(module->addresses);
    free(module);
}

void *exec_variable_address(const ExecModule *module, const PtxVariable *variable)
{
    return module->addresses[variable->index];
}

static void lay_out_shared(ExecKernel *kernel)
{
    const PtxModule *ptx = kernel->module->ptx;
    const PtxReach reach = ptx_reach(ptx, kernel->function, &kernel->arena);
    uint32_t *offsets = ARENA_NEW(&kernel->arena, uint32_t, ptx->variable_count);
    kernel->reachable_variables = reach.variables;
    kernel->shared_offsets = offsets;
    kernel->static_shared_bytes = ptx_shared_layout(ptx, &reach, offsets);
    kernel->dynamic_shared_offset = ROUND_UP(kernel->static_shared_bytes, DYNAMIC_SHARED_ALIGN);
    for (uint32_t i = 0; i < ptx->variable_count; i++)
        if (reach.variables[i] && ptx->variables[i]->space == PTX_SHARED)
            kernel->dynamic_shared_offset = MAX_OF(kernel->dynamic_shared_offset, offsets[i]);
    if (checking())
        check_kernel_create(kernel, offsets);
}

static ExecKernel *kernel_create(ExecModule *module, const PtxFunction *function)
{
    static atomic_uint_fast64_t created;
    ExecKernel *kernel = alloc_zeroed(1, sizeof *kernel);
    kernel->serial = ++created;
    kernel->module = module;
    kernel->function = function;
    pthread_mutex_init(&kernel->lock, NULL);
    lay_out_shared(kernel);
    for (uint32_t i = 0; i < COUNT_OF(kernel->programs); i++) {
        Program *program = &kernel->programs[i];
        program->kernel = kernel;
        program->gang_warps = 1u << i;
        program->routines = arena_alloc(&kernel->arena, module->ptx->function_count, sizeof *program->routines);
    }
    return kernel;
}

ExecKernel *exec_kernel(ExecModule *module, const PtxFunction *function, Error *error)
{
    if (!function->is_kernel || !function->has_body) {
        error_set(error, "%s is not a kernel that its module defines", function->name);
        return NULL;
    }
    if (dim3_volume(function->required_cluster) > 1) {
        error_set(error, "%s needs thread block clusters, which the cpu engine does not support", function->name);
        return NULL;
    }
    pthread_mutex_lock(&module->lock);
    if (!module->kernels[function->index])
        module->kernels[function->index] = kernel_create(module, function);
    ExecKernel *kernel = module->kernels[function->index];
    pthread_mutex_unlock(&module->lock);
    return kernel;
}
