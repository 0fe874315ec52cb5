/* The allocations and variables that kernels may touch, to the byte. Everything here is thread-safe. */
#pragma once

#include "check/finding.h"
#include "check/marks.h"

typedef enum ObjectKind {
    OBJECT_DEVICE,
    OBJECT_MANAGED,
    OBJECT_PINNED,
    OBJECT_VARIABLE,
    OBJECT_CONSTANT,
    OBJECT_HEAP, /* from malloc in a kernel */
} ObjectKind;

typedef struct Object {
    ObjectKind kind;
    uint64_t base, size;
    uint64_t margin;  /* so many bytes on each side belong to nothing else, and an access there is its overrun */
    char *bytes;      /* where the host finds what lies at `base` */
    const char *name; /* of a variable, or NULL; the object keeps a copy */
    bool starts_unset;
    bool must_be_freed;
    Trace allocated_at;

    /* Filled in later. */
    Marks marks;
    Trace freed_at;
    atomic_bool freed;
    atomic_uint references;
} Object;

/* Returns a reference, which object_remove gives up. Its margins must not overlap another's. */
Object *object_add(const Object *description);
/* It can still be found, so that a later use is known for what it is. */
void object_free(Object *object, Trace freed_at);
void object_remove(Object *object);

/* A new reference to the object whose bytes or margins hold an address, or NULL. */
Object *object_find(uint64_t address);
Object *object_retain(Object *object);
/* Accepts NULL. */
void object_release(Object *object);
/* Visits all in order of address. The visitor must not add, remove or find one. */
void objects_visit(void (*visit)(void *self, Object *object), void *self);
/* The bytes of all that are not freed. */
uint64_t objects_live_bytes(void);

static inline bool object_holds(const Object *object, uint64_t address, uint64_t size)
{
    return address - object->base < object->size && size <= object->size - (address - object->base);
}

/* As in "an allocation of 4096 bytes from device memory". The caller frees it. */
char *object_describe(const Object *object);
/* Adds the object, and where it was allocated and freed. */
void draft_object(Draft *draft, const Object *object);

/* Under `check`, device addresses lie in a window that the host may not touch, and their bytes elsewhere. */
void window_open(uint64_t low, uint64_t size, char *bytes);
/* Where the bytes at any address are. */
void *host_bytes(const void *address);
