#include "inject/calls.h"

#include <errno.h>
#include <pthread.h>

#include "inject/counting.h"
#include "inject/quiet.h"
#include "inject/session.h"
#include "inject/trace.h"
#include "inject/watches.h"

enum { MAX_CALLBACK_ID = 2048 };

static CUpti_SubscriberHandle subscriber;
static bool is_child; /* CUDA does not work there, and our locks may be held by threads that it lacks */
static const Watch *watch_by_id[MAX_CALLBACK_ID];
static Traced driver_functions[MAX_CALLBACK_ID], runtime_functions[MAX_CALLBACK_ID];

static void enter(const Watch *watch, Call *call)
{
    if (watch->launch) {
        const Launch launch = watch->launch(call);
        counting_before_launch(call, &launch);
        return;
    }
    if (watch->counts)
        watch->counts(call);
    if (!watch->is_passive)
        quiet_call_begins();
    if (watch->before)
        watch->before(call);
}

static void leave(const Watch *watch, Call *call)
{
    if (watch->launch) {
        const Launch launch = watch->launch(call);
        counting_after_launch(call, &launch);
        return;
    }
    if (watch->succeeded && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        watch->succeeded(call);
    if (watch->after)
        watch->after(call);
    if (!watch->is_passive)
        quiet_call_ends();
}

static void on_call(Traced *function, const Watch *watch, Call *call)
{
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (function->is_traced)
            trace_enter(function, call);
        if (watch)
            enter(watch, call);
        return;
    }
    if (watch && !watch->launch) {
        /* The first work in a context may be a copy, and its record needs the device and the default stream. */
        const Context *context = watch->is_bare ? NULL : context_of(call->context);
        if (context)
            trace_event()->device = (uint32_t)context->ordinal;
    }
    if (watch)
        leave(watch, call);
    if (function->is_traced)
        trace_leave();
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (is_child)
        return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        context_destroyed(((const CUpti_ResourceData *)data)->context);
    if (doing_own_work || domain == CUPTI_CB_DOMAIN_RESOURCE || id >= MAX_CALLBACK_ID)
        return;
    const int saved_errno = errno;
    doing_own_work = true;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_call(&driver_functions[id], watch_by_id[id], data);
    else
        on_call(&runtime_functions[id], NULL, data);
    doing_own_work = false;
    errno = saved_errno;
}

bool calls_subscribe(Error *error)
{
    const CUptiResult result = api.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return error_set(error, "another profiler or debugger is using CUPTI in this process, so nothing was recorded. "
                                "Run the program without it");
    session.holds_cupti = result == CUPTI_SUCCESS;
    return cupti_ok(result, "subscribing to CUPTI", error);
}

static void watch_function(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    const char *name = NULL;
    if (api.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
        return;
    const bool of_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    Traced *function = of_driver ? &driver_functions[id] : &runtime_functions[id];
    trace_classify(name, function);
    if (of_driver)
        watch_by_id[id] = watch_named(name);
    if (function->is_traced || (of_driver && watch_by_id[id]))
        api.cuptiEnableCallback(1, subscriber, domain, id);
}

static void start_child(void)
{
    is_child = true;
}

/* Calls are found by name, so that those of a newer driver are watched too. */
void calls_watch(uint64_t start_ns)
{
    watches_note_start(start_ns);
    pthread_atfork(NULL, NULL, start_child);
    for (CUpti_CallbackId id = 0; id < MAX_CALLBACK_ID; id++) {
        watch_function(CUPTI_CB_DOMAIN_DRIVER_API, id);
        watch_function(CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
    api.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}
