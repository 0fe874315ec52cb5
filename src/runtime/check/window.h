/* Where allocations lie under `lanewise check`: far apart, and in a window whose bytes the engine reaches by another
 * address. So the host can be kept from device memory always, and from managed and pinned memory at times. */
#pragma once

#include "check/object.h"

/* Zeroed memory with margins of its own, or NULL. The description needs no base, margin or bytes. */
Object *window_allocate(const Object *description);
/* Its addresses are not used again for a long while. `remapped` says that a file has been mapped over its bytes. */
void window_free(Object *object, bool remapped);

static inline bool object_is_host_visible(const Object *object)
{
    return (object->kind == OBJECT_MANAGED || object->kind == OBJECT_PINNED) && object->margin;
}

/* Sets the host's access, as mprotect has it, to the pages of such an object that hold some offsets. */
void window_protect(const Object *object, uint64_t low, uint64_t high, int access);
