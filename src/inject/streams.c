#include "inject/streams.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/text.h"
#include "record/events.h"

typedef enum Role { ROLE_ORDINARY, ROLE_DEFAULT, ROLE_OWN } Role;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Map roles; /* by CUPTI's id, which no two contexts share */
static atomic_uint generation = 1;

static bool ask_cupti(CUcontext context, CUstream stream, uint32_t *id)
{
    const bool per_thread = stream == CU_STREAM_PER_THREAD;
    return api.cuptiGetStreamIdEx(context, per_thread || stream == CU_STREAM_LEGACY ? NULL : stream, per_thread, id) ==
           CUPTI_SUCCESS;
}

static void give_role(CUcontext context, CUstream stream, Role role)
{
    uint32_t id;
    if (!ask_cupti(context, stream, &id))
        return;
    pthread_mutex_lock(&lock);
    *map_entry(&roles, &id, sizeof id) = role;
    pthread_mutex_unlock(&lock);
}

static Role role_of(uint32_t id)
{
    pthread_mutex_lock(&lock);
    const uint64_t *found = map_find(&roles, &id, sizeof id);
    const Role role = found ? (Role)*found : ROLE_ORDINARY;
    pthread_mutex_unlock(&lock);
    return role;
}

void streams_add_context(CUcontext context)
{
    give_role(context, NULL, ROLE_DEFAULT);
    streams_forget_handles();
}

void streams_add_own(CUcontext context, CUstream stream)
{
    give_role(context, stream, ROLE_OWN);
}

void streams_forget_handles(void)
{
    generation++;
}

unsigned streams_generation(void)
{
    return generation;
}

uint32_t stream_number(uint32_t cupti_id)
{
    return role_of(cupti_id) == ROLE_DEFAULT ? STREAM_DEFAULT : cupti_id;
}

bool stream_is_own(uint32_t cupti_id)
{
    return role_of(cupti_id) == ROLE_OWN;
}

uint32_t stream_number_of(CUcontext context, CUstream stream)
{
    static _Thread_local struct LastStream {
        CUcontext context;
        CUstream stream;
        uint32_t generation, number;
    } last;
    if (!stream || stream == CU_STREAM_LEGACY)
        return STREAM_DEFAULT;
    if (last.stream != stream || last.context != context || last.generation != generation) {
        uint32_t id;
        last = (struct LastStream){context, stream, generation, ask_cupti(context, stream, &id) ? id : LOG_UNKNOWN};
    }
    return last.number;
}

CUstream stream_meant_by(const CUpti_CallbackData *call, CUstream stream)
{
    return !stream && string_ends_with(call->functionName, "_ptsz") ? CU_STREAM_PER_THREAD : stream;
}
