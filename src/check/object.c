#include "check/object.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/vec.h"

enum {
    MAPPED_MARKS_BYTES = 1 << 20, /* from this size on, marks take memory only where they are written */
    MOST_IN_HUGE_PAGES = 1 << 30, /* above this, programs often touch only a few scattered bytes */
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static VEC(Object *) objects; /* in order of address */
static atomic_uint_fast64_t live_bytes;

static struct {
    uint64_t low;
    _Atomic uint64_t size;
    char *bytes;
} window;

/* How many objects' margins start at or below an address. */
static size_t objects_up_to(uint64_t address)
{
    size_t low = 0, high = objects.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (objects.items[middle]->base - objects.items[middle]->margin <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint8_t *marks_allocate(size_t size)
{
    if (size < MAPPED_MARKS_BYTES)
        return alloc_zeroed(size + 1, 1);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes != MAP_FAILED) {
        madvise(bytes, size <= MOST_IN_HUGE_PAGES ? size : 0, MADV_HUGEPAGE);
        return bytes;
    }
    findings_warn("The host has no room to track which bytes of a large allocation are initialised.");
    return NULL;
}

Object *object_add(const Object *description)
{
    Object *object = alloc_zeroed(1, sizeof *object);
    memcpy(object, description, sizeof *object);
    object->name = description->name ? alloc_string(description->name) : NULL;
    object->references = 1;
    if (object->starts_unset && checking_for(TOOL_INIT))
        object->marks = (Marks){.bytes = marks_allocate(object->size), .size = object->size};
    live_bytes += object->size;
    pthread_rwlock_wrlock(&lock);
    const size_t at = objects_up_to(object->base);
    VEC_INSERT(objects, at, object);
    pthread_rwlock_unlock(&lock);
    return object;
}

void object_free(Object *object, Trace freed_at)
{
    if (object->freed)
        return;
    object->freed_at = freed_at;
    object->freed = true;
    live_bytes -= object->size;
    if (object->marks.bytes && object->size >= MAPPED_MARKS_BYTES)
        madvise(object->marks.bytes, object->size, MADV_DONTNEED);
}

void object_remove(Object *object)
{
    object_free(object, NULL);
    pthread_rwlock_wrlock(&lock);
    const size_t at = objects_up_to(object->base) - 1;
    VEC_REMOVE(objects, at);
    pthread_rwlock_unlock(&lock);
    object_release(object);
}

Object *object_find(uint64_t address)
{
    pthread_rwlock_rdlock(&lock);
    const size_t after = objects_up_to(address);
    Object *object = after ? objects.items[after - 1] : NULL;
    object = object && address < object->base + object->size + object->margin ? object_retain(object) : NULL;
    pthread_rwlock_unlock(&lock);
    return object;
}

Object *object_retain(Object *object)
{
    object->references++;
    return object;
}

void object_release(Object *object)
{
    if (!object || --object->references)
        return;
    if (object->size < MAPPED_MARKS_BYTES)
        free(object->marks.bytes);
    else if (object->marks.bytes)
        munmap(object->marks.bytes, object->size);
    free((char *)object->name);
    free(object);
}

void objects_visit(void (*visit)(void *self, Object *object), void *self)
{
    pthread_rwlock_rdlock(&lock);
    VEC_EACH (object, objects)
        visit(self, *object);
    pthread_rwlock_unlock(&lock);
}

uint64_t objects_live_bytes(void)
{
    return live_bytes;
}

static const char *const KIND_WORDS[] = {
    [OBJECT_DEVICE] = "device",   [OBJECT_MANAGED] = "managed",   [OBJECT_PINNED] = "pinned",
    [OBJECT_VARIABLE] = "global", [OBJECT_CONSTANT] = "constant", [OBJECT_HEAP] = "heap",
};

char *object_describe(const Object *object)
{
    if (object->name)
        return string_printf("the %s variable `%s` (%" PRIu64 " bytes)", KIND_WORDS[object->kind], object->name,
                             object->size);
    return string_printf("a %s allocation of %" PRIu64 " bytes", KIND_WORDS[object->kind], object->size);
}

void draft_object(Draft *draft, const Object *object)
{
    draft_memory(draft, KIND_WORDS[object->kind], object->name, object->base, object->size);
    draft_place(draft, "freed", object->freed ? object->freed_at : NULL, NULL, NULL);
    draft_place(draft, "allocated", object->allocated_at, NULL, NULL);
}

void window_open(uint64_t low, uint64_t size, char *bytes)
{
    window.low = low;
    window.bytes = bytes;
    window.size = size;
}

void *host_bytes(const void *address)
{
    const uint64_t size = window.size, offset = size ? (uintptr_t)address - window.low : 0;
    return offset < size ? window.bytes + offset : (void *)address;
}
