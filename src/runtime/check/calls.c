#include "runtime/check/calls.h"

#include "runtime/api/api.h"
#include "runtime/context.h"

Trace check_call_trace(void)
{
    return trace_of_site(caller.call.entry ? caller.call.site : LOG_UNKNOWN);
}

/* As the program wrote it. */
static char *call_name(void)
{
    const char *name = caller.call.entry->name + strspn(caller.call.entry->name, "_");
    return string_printf("%.*s", (int)strcspn(name, "_"), name);
}

static bool open_for_call(Draft *draft, Kind kind, const void *other)
{
    caller.call.explained = checking_for(kind_infos[kind].tool);
    return draft_open(draft, kind, check_call_trace(), other);
}

static void submit_for_call(Draft *draft, const Object *object)
{
    draft_place(draft, "called", check_call_trace(), NULL, NULL);
    if (object)
        draft_object(draft, object);
    draft_submit(draft);
}

static bool has_faulted(void)
{
    VEC_EACH (context, runtime.contexts)
        if ((*context)->fault)
            return true;
    return false;
}

/* Answers to a question, what has been reported already, and what follows from a kernel's fault. */
static bool is_harmless(cudaError_t error)
{
    static const char *const QUESTIONS[] = {"LastError", "GetProcAddress",      "GetDriverEntryPoint", "cuCtxGet",
                                            "__cudaGet", "PointerGetAttribute", "GetExportTable"};
    for (size_t i = 0; i < COUNT_OF(QUESTIONS); i++)
        if (strstr(caller.call.entry->name, QUESTIONS[i]))
            return true;
    return error == cudaErrorNotReady || error == cudaErrorNotSupported || error == cudaErrorPeerAccessAlreadyEnabled ||
           has_faulted();
}

void check_call_end(cudaError_t error)
{
    Draft draft;
    if (!error || caller.call.explained || !checking() || !runtime.log || is_harmless(error) ||
        !open_for_call(&draft, KIND_FAILED_CALL, caller.call.entry))
        return;
    char *name = call_name();
    draft_say(&draft, NULL, "%s fails with %s (%s).", name, api_cudaGetErrorName(error), api_cudaGetErrorString(error));
    free(name);
    submit_for_call(&draft, NULL);
}

void check_failure(const char *kernel, const char *cause)
{
    Draft draft;
    if (!open_for_call(&draft, kernel ? KIND_FAILED_LAUNCH : KIND_FAILED_CALL, caller.call.entry))
        return;
    char *name = call_name();
    draft_say(&draft, kernel, "%s fails: %s.", kernel ? "The launch" : name, cause);
    free(name);
    submit_for_call(&draft, NULL);
}

void check_copied_range(const void *address, size_t size)
{
    Object *object = checking() ? object_find((uintptr_t)address) : NULL;
    Draft draft;
    if (object && (object->freed || !object_holds(object, (uintptr_t)address, size)) &&
        open_for_call(&draft, object->freed ? KIND_USE_AFTER_FREE : KIND_COPY_OVERRUN, NULL)) {
        char *name = call_name(), *memory = object_describe(object);
        draft_say(&draft, NULL, "%s touches %zu bytes from offset %lld of %s%s.", name, size,
                  (long long)((uintptr_t)address - object->base), memory, object->freed ? " that has been freed" : "");
        free(memory);
        free(name);
        submit_for_call(&draft, object);
    }
    object_release(object);
}

void check_failed_free(const void *pointer)
{
    Object *object = checking() ? object_find((uintptr_t)pointer) : NULL;
    const Allocation *allocation = memory_find(pointer);
    const bool at_start = object && object->base == (uintptr_t)pointer;
    const bool again = at_start && (object->freed || (allocation && !allocation->live));
    Draft draft;
    if (open_for_call(&draft, again ? KIND_DOUBLE_FREE : KIND_WRONG_FREE, NULL)) {
        char *name = call_name(), *memory = object ? object_describe(object) : NULL;
        if (!object)
            draft_say(&draft, NULL, "%s is given %p, which CUDA did not allocate.", name, pointer);
        else if (at_start)
            draft_say(&draft, NULL, "%s is given %s%s.", name, memory, again ? " that has been freed already" : "");
        else
            draft_say(&draft, NULL, "%s is given offset %lld of %s, and not its start.", name,
                      (long long)((uintptr_t)pointer - object->base), memory);
        free(memory);
        free(name);
        submit_for_call(&draft, object);
    }
    object_release(object);
}

Object check_describe(const Allocation *allocation)
{
    /* CUDA allocates for itself too, as for a managed variable. */
    const bool asked_for = caller.call.entry && strcasestr(caller.call.entry->name, "alloc");
    return (Object){.kind = allocation_is_on_host(allocation)        ? OBJECT_PINNED
                            : allocation->kind == ALLOCATION_MANAGED ? OBJECT_MANAGED
                                                                     : OBJECT_DEVICE,
                    .size = allocation->size,
                    .starts_unset = asked_for && allocation->kind == ALLOCATION_DEVICE,
                    .must_be_freed = asked_for,
                    .allocated_at = asked_for || allocation->kind == ALLOCATION_REGISTERED ? check_call_trace() : NULL};
}

/* After a fault, the program cannot free anything. */
void check_leak(const Object *object, const char *moment)
{
    Draft draft;
    if (object->freed || !object->must_be_freed || has_faulted() ||
        !draft_open(&draft, KIND_LEAK, object->allocated_at,
                    (const void *)(uintptr_t)(*object->allocated_at ? 0 : object->size)))
        return;
    char *memory = object_describe(object);
    draft_say(&draft, NULL, "A%s has not been freed %s.", memory + 1, moment);
    free(memory);
    draft_object(&draft, object);
    draft_submit(&draft);
}

static void visit_leak(void *self, Object *object)
{
    (void)self;
    check_leak(object, "at exit");
}

void check_at_exit(void)
{
    if (!checking() || runtime.forked)
        return;
    objects_visit(visit_leak, NULL);
    findings_flush();
}
