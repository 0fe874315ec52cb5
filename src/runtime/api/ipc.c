/* Memory and events that several processes share. Each lies in an anonymous file, which the others open through
 * /proc. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/memory.h"
#include "runtime/stream.h"

/* The contents of both kinds of handle. */
typedef struct Ticket {
    pid_t process;
    SharedPlace place;
} Ticket;

_Static_assert(sizeof(Ticket) <= CUDA_IPC_HANDLE_SIZE, "a ticket fits in a handle");

static cudaError_t write_ticket(char *handle, SharedPlace place)
{
    memset(handle, 0, CUDA_IPC_HANDLE_SIZE);
    memcpy(handle + offsetof(Ticket, process), &(pid_t){getpid()}, sizeof(pid_t));
    memcpy(handle + offsetof(Ticket, place), &place, sizeof place);
    return cudaSuccess;
}

/* On success the caller owns place->file. */
static cudaError_t redeem_ticket(const char *handle, SharedPlace *place)
{
    Ticket ticket;
    memcpy(&ticket, handle, sizeof ticket);
    if (ticket.process == getpid())
        return cudaErrorDeviceUninitialized;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)ticket.process, ticket.place.file);
    *place = ticket.place;
    place->file = open(path, O_RDWR | O_CLOEXEC);
    if (place->file < 0)
        return cudaErrorInvalidResourceHandle;
    if (!shared_place_is_valid(place)) {
        close(place->file);
        return cudaErrorInvalidResourceHandle;
    }
    return cudaSuccess;
}

/* Moving the memory into a file needs every kernel to keep off it. */
static cudaError_t share(Allocation *allocation, char *handle)
{
    SharedPlace place;
    allocation_retain(allocation);
    if (!allocation_is_shared(allocation))
        queue_finish(NULL);
    const cudaError_t error = allocation_share(allocation, &place);
    allocation_release(allocation);
    return error ? error : write_ticket(handle, place);
}

cudaError_t api_cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer)
{
    Allocation *allocation = memory_find(pointer);
    if (!handle || !allocation || allocation->kind != ALLOCATION_DEVICE || allocation->pool)
        return cudaErrorInvalidValue;
    return share(allocation, handle->reserved);
}

static cudaError_t import(const char *handle, Allocation **allocation)
{
    SharedPlace place;
    RETURN_ON_ERROR(redeem_ticket(handle, &place));
    return memory_import(&place, allocation);
}

cudaError_t api_cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags)
{
    Allocation *allocation;
    RETURN_ON_ERROR(pointer && flags <= cudaIpcMemLazyEnablePeerAccess ? import(handle.reserved, &allocation)
                                                                       : cudaErrorInvalidValue);
    *pointer = allocation->base;
    return cudaSuccess;
}

cudaError_t api_cudaIpcCloseMemHandle(void *pointer)
{
    return free_after_work(pointer, 1u << ALLOCATION_IMPORTED);
}

cudaError_t api_cudaIpcGetEventHandle(cudaIpcEventHandle_t *handle, cudaEvent_t event)
{
    if (!handle_get(HANDLE_EVENT, event) || !event->tally)
        return cudaErrorInvalidResourceHandle;
    return handle ? share(event->tally, handle->reserved) : cudaErrorInvalidValue;
}

cudaError_t api_cudaIpcOpenEventHandle(cudaEvent_t *event, cudaIpcEventHandle_t handle)
{
    Allocation *tally;
    RETURN_ON_ERROR(event ? import(handle.reserved, &tally) : cudaErrorInvalidValue);
    *event = event_create(cudaEventDisableTiming | cudaEventInterprocess, tally);
    return cudaSuccess;
}
