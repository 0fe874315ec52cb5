/* CUPTI turns away a profiler that comes after us, such as torch.profiler, and does not tell us. The library is
 * preloaded, so it wraps the call by which they come. */
#include <dlfcn.h>

#include "inject/api.h"
#include "inject/session.h"

typedef CUptiResult Subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data);

/* The CUPTI that the caller was linked with. Where Python has loaded it, it is in no global scope. */
static Subscribe *find_subscribe(const void *caller)
{
    void *found = dlsym(RTLD_NEXT, "cuptiSubscribe");
    Dl_info place;
    void *object = !found && dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (object) {
        found = dlsym(object, "cuptiSubscribe");
        dlclose(object);
    }
    return found && (Subscribe *)found != cuptiSubscribe ? (Subscribe *)found : api.cuptiSubscribe;
}

EXPORTED CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata)
{
    Subscribe *subscribe = find_subscribe(__builtin_return_address(0));
    const CUptiResult result = subscribe ? subscribe(subscriber, callback, userdata) : CUPTI_ERROR_NOT_INITIALIZED;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && session.holds_cupti)
        log_note(session.log, NOTE_WARNING, LOG_UNKNOWN,
                 "the program started a profiler of its own, such as torch.profiler. CUPTI serves one client and "
                 "lanewise had it, so that profiler saw no GPU work");
    return result;
}
