/* The beginning and end of each part's state. */
#include "exec/check/state.h"

#include "exec/check/blame.h"
#include "exec/check/claims.h"
#include "exec/check/copies.h"
#include "exec/check/postpone.h"
#include "exec/check/survey.h"
#include "symbol/symbol.h"

enum {
    LEAST_MARGIN = 1024,
    MOST_VARIABLE_MARGIN = 1 << 20,
    MOST_SHARED_BYTES = 256 << 10,
    MOST_BLOCK_BITS = 24,
    ACTIVITY_PARTS = 64,
};

static Marks always_set;

size_t check_variable_margin(const PtxVariable *variable)
{
    return ROUND_UP(MIN_OF(variable->size, (uint64_t)MOST_VARIABLE_MARGIN), LEAST_MARGIN) + LEAST_MARGIN;
}

void check_module_load(ExecModule *module)
{
    module->objects = alloc_zeroed(module->ptx->variable_count, sizeof *module->objects);
    for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
        const PtxVariable *variable = module->ptx->variables[i];
        char *bytes = module->addresses[i];
        if ((uintptr_t)bytes - (uintptr_t)module->storage >= module->storage_bytes)
            continue;
        char *name = symbol_variable_name(variable->name);
        module->objects[i] =
            object_add(&(Object){.kind = variable->space == PTX_CONST ? OBJECT_CONSTANT : OBJECT_VARIABLE,
                                 .base = (uintptr_t)bytes,
                                 .size = variable->size,
                                 .margin = check_variable_margin(variable),
                                 .bytes = bytes,
                                 .name = name});
        free(name);
    }
}

void check_module_unload(ExecModule *module)
{
    for (uint32_t i = 0; i < module->ptx->variable_count; i++)
        if (module->objects[i])
            object_remove(module->objects[i]);
    free(module->objects);
}

/* An array keeps its place within 1 KiB, and so any misalignment that it has on a GPU. */
static uint32_t add_array(KernelCheck *check, const PtxVariable *variable, uint32_t offset, uint32_t margin)
{
    const uint32_t after = check->arrays.count ? check->arrays.items[check->arrays.count - 1].zone_end : SHARED_START;
    const uint32_t base = after + margin + offset % LEAST_MARGIN;
    const uint32_t size = (uint32_t)MIN_OF(variable->size, (uint64_t)MOST_SHARED_BYTES);
    VEC_PUSH(check->arrays, (SharedArray){.name = symbol_variable_name(variable->name),
                                          .base = base,
                                          .size = size,
                                          .zone_end = ROUND_UP(base + size, LEAST_MARGIN) + margin,
                                          .dynamic = !size});
    return base;
}

void check_kernel_create(ExecKernel *kernel, uint32_t *shared_offsets)
{
    const PtxModule *ptx = kernel->module->ptx;
    KernelCheck *check = kernel->check = alloc_zeroed(1, sizeof *check);
    for (int dynamic = 0; dynamic < 2; dynamic++)
        for (uint32_t i = 0; i < ptx->variable_count; i++) {
            const PtxVariable *variable = ptx->variables[i];
            if (!kernel->reachable_variables[i] || variable->space != PTX_SHARED || (variable->size == 0) != dynamic)
                continue;
            const uint32_t size = dynamic ? 16 * LEAST_MARGIN : (uint32_t)MIN_OF(variable->size, MOST_SHARED_BYTES);
            const uint32_t base = check->dynamic_base
                                      ? check->dynamic_base
                                      : add_array(check, variable, shared_offsets[i], ROUND_UP(size, LEAST_MARGIN));
            check->dynamic_base = dynamic ? base : 0;
            shared_offsets[i] = base - SHARED_START;
        }
    check->written_through = survey_stores(ptx, kernel->function);
    check->accesses = alloc_zeroed(CELL_SITES, sizeof *check->accesses);
    check->access_count = 1;
    check->flows = alloc_zeroed(ptx->function_count, sizeof *check->flows);
}

void check_kernel_free(ExecKernel *kernel)
{
    VEC_EACH (array, kernel->check->arrays)
        free(array->name);
    VEC_FREE(kernel->check->arrays);
    map_free(&kernel->check->number_of_call);
    free(kernel->check->accesses);
    free(kernel->check->flows);
    free(kernel->check);
}

static void find_written_objects(const Launch *launch)
{
    const PtxFunction *function = launch->kernel->function;
    const size_t words = ptx_parameter_offset(function, function->parameter_count) / sizeof(uint64_t);
    const uint64_t *parameters = (const uint64_t *)(uintptr_t)launch->parameters.low;
    for (size_t word = 0; word < words; word++) {
        Object *object =
            launch->kernel->check->written_through & source_of_word(word) ? object_find(parameters[word]) : NULL;
        if (object)
            VEC_PUSH(launch->check->written, object);
    }
}

void check_launch_begin(Launch *launch)
{
    LaunchCheck *check = launch->check = alloc_zeroed(1, sizeof *check);
    pthread_mutex_init(&check->lock, NULL);
    pthread_mutex_init(&check->flags.lock, NULL);
    shadow_budget_init(&check->budget);
    for (Tool tool = 0; tool < TOOL_COUNT; tool++)
        check->tools |= (unsigned)checking_for(tool) << tool;
    const uint32_t block_bits = 64 - (uint32_t)__builtin_clzll(launch->block_count | 1);
    check->time_bits = CELL_STAMP_BITS - MIN_OF(block_bits, (uint32_t)MOST_BLOCK_BITS);
    check->origins[++check->origin_count] = (Origin){.kind = KIND_UNSET_VARIABLE};
    find_written_objects(launch);
}

void check_worker_begin(Worker *worker)
{
    worker->check = alloc_zeroed(1, sizeof *worker->check);
    memset(worker->check->carried_marks, MARK_SET, sizeof worker->check->carried_marks);
    worker->check->mapped = (Target){.base = 1, .size = SHARED_WINDOW, .bytes = (char *)1, .marks = &always_set};
}

static void worker_end(WorkerCheck *check, Footprints *footprints)
{
    VEC_EACH (each, check->targets) {
        Target *target = *each;
        Footprint *footprint = target->object->kind == OBJECT_HEAP ? NULL : footprint_of(footprints, target->object);
        for (size_t contact = 0; contact < CONTACT_KINDS; contact++) {
            for (size_t i = 0; footprint && i < target->runs[contact].count; i++)
                VEC_PUSH(footprint->runs[contact], target->runs[contact].items[i]);
            VEC_FREE(target->runs[contact]);
        }
        if (footprint)
            footprint->changed |= target->changed;
        object_release(target->object);
        free(target);
    }
    footprints->hands_over |= check->hands_over;
    footprints->signals_host |= check->signals_host;
    VEC_FREE(check->targets);
    VEC_FREE(check->sites);
    VEC_FREE(check->pages.pages);
    VEC_FREE(check->spare_registers);
    map_free(&check->target_of_object);
    map_free(&check->number_of_call);
    map_free(&check->skipping);
    free(check);
}

void check_launch_end(Launch *launch)
{
    LaunchCheck *check = launch->check;
    for (Worker *worker = launch->finished_workers; worker; worker = worker->next) {
        worker_end(worker->check, launch->request.footprints);
        worker->check = NULL;
    }
    footprints_settle(launch->request.footprints);
    VEC_EACH (shadow, check->shadows) {
        claims_free((*shadow)->claims);
        shadow_free(*shadow);
    }
    VEC_EACH (object, check->written)
        object_release(*object);
    for (uint32_t i = 1; i <= check->origin_count; i++)
        object_release(check->origins[i].object);
    VEC_FREE(check->shadows);
    VEC_FREE(check->written);
    map_free(&check->shadow_of_object);
    flags_clear(&check->flags);
    free(check);
    findings_flush();
}

SiteCheck *site_check_grow(WorkerCheck *check, uint32_t number)
{
    while (check->sites.count <= number)
        VEC_PUSH(check->sites, (SiteCheck){0});
    return &check->sites.items[number];
}

uint32_t number_access(KernelCheck *kernel, const Op *op, const Op *call)
{
    if (kernel->access_count == CELL_SITES) {
        findings_warn(
            "A kernel has more accesses than the race tool can tell apart, so the rest are not checked for races.");
        return 0;
    }
    kernel->accesses[kernel->access_count] = (Numbered){op, call, NULL};
    return kernel->access_count++;
}

uint32_t number_in_use(Gang *gang, const Op *op)
{
    const Op *key[] = {op, blame_user_call(gang->frame, op)};
    if (!key[1])
        return op_check(op)->number;
    uint64_t *own = map_entry(&gang->worker->check->number_of_call, key, sizeof key);
    if (!*own) {
        ExecKernel *kernel = launch_of(gang)->kernel;
        pthread_mutex_lock(&kernel->lock);
        uint64_t *known = map_entry(&kernel->check->number_of_call, key, sizeof key);
        *own = *known = *known ? *known : number_access(kernel->check, op, key[1]);
        pthread_mutex_unlock(&kernel->lock);
    }
    return (uint32_t)*own;
}

static bool may_be_written(const Launch *launch, const Object *object)
{
    const uint64_t sources = launch->kernel->check->written_through;
    if (object->kind == OBJECT_CONSTANT)
        return false;
    if (sources & SOURCE_UNKNOWN || (sources & SOURCE_VARIABLE && object->kind != OBJECT_DEVICE))
        return true;
    VEC_EACH (written, launch->check->written)
        if (*written == object)
            return true;
    return false;
}

static Shadow *shadow_of(const Launch *launch, const Object *object)
{
    LaunchCheck *check = launch->check;
    pthread_mutex_lock(&check->lock);
    uint64_t *known = map_entry(&check->shadow_of_object, &object, sizeof object);
    if (!*known) {
        Shadow *shadow = shadow_new(object->size, &check->budget);
        shadow->watches_reads = may_be_written(launch, object);
        shadow->contended = launch->worker_limit > 1;
        shadow->claims = claims_new(shadow, object->size);
        VEC_PUSH(check->shadows, shadow);
        *known = (uintptr_t)shadow;
    }
    Shadow *shadow = (Shadow *)(uintptr_t)*known;
    pthread_mutex_unlock(&check->lock);
    return shadow;
}

/* Takes the reference over. */
static Target *target_of_object(Worker *worker, Object *object)
{
    uint64_t *known = map_entry(&worker->check->target_of_object, &object, sizeof object);
    if (*known) {
        object_release(object);
        return (Target *)(uintptr_t)*known;
    }
    Target *target = alloc_zeroed(1, sizeof *target);
    *target = (Target){.base = object->base,
                       .size = object->size,
                       .bytes = object->bytes,
                       .marks = &object->marks,
                       .shadow = checking_for(TOOL_RACE) ? shadow_of(worker->launch, object) : NULL,
                       .object = object};
    target->ledger = target->shadow ? claims_add_ledger(target->shadow->claims) : NULL;
    VEC_PUSH(worker->check->targets, target);
    *known = (uintptr_t)target;
    return target;
}

Target *target_in_global(Gang *gang, const Op *op, uint64_t address)
{
    SiteCheck *site = site_check(gang, op);
    if (site->target && target_holds(site->target, address, 1) && !site->target->object->freed)
        return site->target;
    Object *object = range_holds(launch_of(gang)->parameters, address, 1) ? NULL : object_find(address);
    return object ? site->target = target_of_object(gang->worker, object) : &gang->worker->check->mapped;
}

Target *target_in_shared(const Gang *gang, uint64_t address)
{
    BlockCheck *check = gang->block->check;
    if (address < SHARED_START || !check->targets.count)
        return &check->reserved;
    if ((int32_t)address < 0)
        return check->targets.items;
    Target *target = check->targets.items;
    while (address >= target->array->zone_end && target + 1 < check->targets.items + check->targets.count)
        target++;
    return target;
}

static BlockCheck *block_check_create(const KernelCheck *kernel)
{
    BlockCheck *check = alloc_zeroed(1, sizeof *check);
    VEC_EACH (array, kernel->arrays) {
        const size_t most = array->dynamic ? MOST_SHARED_BYTES : array->size;
        VEC_PUSH(check->targets, (Target){.base = array->base,
                                          .shadow = checking_for(TOOL_RACE) ? shadow_new(most, NULL) : NULL,
                                          .shared = true,
                                          .array = array,
                                          .own_marks.bytes = checking_for(TOOL_INIT) ? alloc_zeroed(most, 1) : NULL});
    }
    return check;
}

static void reset_target(Target *target, char *shared, uint32_t dynamic_bytes)
{
    target->size = target->array->dynamic ? MIN_OF(dynamic_bytes, (uint32_t)MOST_SHARED_BYTES) : target->array->size;
    target->bytes = memset(shared + target->base, 0, target->size);
    target->marks = &target->own_marks;
    target->own_marks.size = target->size;
    target->own_marks.set_below = 0;
    if (target->own_marks.bytes)
        memset(target->own_marks.bytes, MARK_UNSET, target->size);
    target->activity = (Activity){0};
    while (target->size > (uint64_t)ACTIVITY_PARTS << target->activity.part_shift)
        target->activity.part_shift++;
}

void check_block_begin(Block *block, const Launch *launch)
{
    const KernelCheck *kernel = launch->kernel->check;
    const uint32_t dynamic_bytes = launch->request.dynamic_shared_bytes;
    const SharedArray *last = kernel->arrays.count ? &kernel->arrays.items[kernel->arrays.count - 1] : NULL;
    block->shared_bytes = last ? last->base + (last->dynamic ? dynamic_bytes : last->size) : SHARED_START;
    if (block->shared_bytes > block->shared_capacity) {
        free(block->shared);
        block->shared = alloc_aligned(block->shared_bytes);
        block->shared_capacity = block->shared_bytes;
    }
    BlockCheck *check = block->check = block->check ? block->check : block_check_create(kernel);
    check->reserved = (Target){.size = SHARED_START, .bytes = block->shared, .marks = &always_set, .shared = true};
    postponed_drop(check);
    VEC_EACH (target, check->targets)
        reset_target(target, block->shared, dynamic_bytes);
    check->generation++;
    check->polled_count = 0;
    copies_forget(check);
    order_begin(&check->order, block->number & ((UINT64_C(1) << (CELL_STAMP_BITS - launch->check->time_bits)) - 1),
                launch->block_threads);
}

void check_block_free(Block *block)
{
    for (uint32_t i = 0; i < MAX_BLOCK_WARPS && block->gangs[i]; i++) {
        GangCheck *check = block->gangs[i]->check;
        check_frame_free(&block->gangs[i]->kernel_frame);
        if (!check)
            continue;
        VEC_FREE(check->guesses);
        VEC_FREE(check->landmarks);
        VEC_FREE(check->landmark_at);
        free(check->local_marks);
        free(check);
    }
    VEC_EACH (target, block->check->targets) {
        shadow_free(target->shadow);
        free(target->own_marks.bytes);
    }
    copies_free(block->check);
    postponed_free(block->check);
    VEC_FREE(block->check->targets);
    order_free(&block->check->order);
    free(block->check);
}
