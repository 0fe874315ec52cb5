#include "runtime/check/window.h"

#include <sys/mman.h>
#include <unistd.h>

#include "exec/heap.h"

enum {
    LEAST_MARGIN = 64 << 10,
    MOST_MARGIN = 256 << 20,
    QUARANTINED = 4096,
    MOST_FENCED = 8192, /* each takes two of the 65,530 mappings that a process may have */
    HUGE_PAGE_BYTES = 2 << 20,
};

#define MOST_HALF_BYTES (UINT64_C(1) << 40)
#define LEAST_HALF_BYTES (UINT64_C(1) << 26)

/* Device memory has the lower half, and what the host may see the upper. */
static struct {
    Heap halves[2];
    bool open;
    VEC(Object *) freed; /* oldest first */
    size_t host_visible;
} window;

static bool map_at(char *place, uint64_t size, int access, int file)
{
    const int flags = MAP_FIXED | MAP_NORESERVE | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    return mmap(place, size, access, flags, file, 0) != MAP_FAILED;
}

static bool open_with(uint64_t half)
{
    const uint64_t reserved = 4 * half + HUGE_PAGE_BYTES;
    char *start = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    char *view = (char *)ROUND_UP((uintptr_t)start, HUGE_PAGE_BYTES), *bytes = view + 2 * half;
    const int file = memfd_create("lanewise", MFD_CLOEXEC);
    window.open = file >= 0 && ftruncate(file, (off_t)half) == 0 && map_at(bytes, half, PROT_READ | PROT_WRITE, -1) &&
                  map_at(bytes + half, half, PROT_READ | PROT_WRITE, file) &&
                  map_at(view + half, half, PROT_NONE, file);
    if (file >= 0)
        close(file);
    if (!window.open) {
        munmap(start, reserved);
        return false;
    }
    madvise(start, reserved, MADV_DONTDUMP);
    for (size_t i = 0; i < COUNT_OF(window.halves); i++)
        heap_init(&window.halves[i], (AddressRange){(uintptr_t)view + i * half, (uintptr_t)view + (i + 1) * half});
    window_open((uintptr_t)view, 2 * half, bytes);
    return true;
}

static uint64_t in_pages(uint64_t size)
{
    return ROUND_UP(size, (uint64_t)getpagesize());
}

static void reuse_oldest(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Object *object = window.freed.items[i];
        heap_free(&window.halves[object_is_host_visible(object)], object->base - object->margin);
        object_remove(object);
    }
    if (count)
        memmove(window.freed.items, window.freed.items + count, (window.freed.count -= count) * sizeof(Object *));
}

Object *window_allocate(const Object *description)
{
    for (uint64_t half = MOST_HALF_BYTES; !window.open && half >= LEAST_HALF_BYTES; half /= 2)
        open_with(half);
    const uint64_t size = description->size, align = size >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : LEAST_MARGIN;
    Object object;
    memcpy(&object, description, sizeof object);
    object.margin = ROUND_UP(MIN_OF(size, (uint64_t)MOST_MARGIN), align);
    Heap *half = &window.halves[object_is_host_visible(&object)];
    const uint64_t span = ROUND_UP(size, align) + 2 * object.margin;
    uint64_t start = heap_allocate(half, span, align);
    if (!start) {
        reuse_oldest(window.freed.count);
        start = heap_allocate(half, span, align);
    }
    if (!start)
        return NULL;
    object.base = start + object.margin;
    object.bytes = host_bytes((void *)(uintptr_t)object.base);
    if (object_is_host_visible(&object)) {
        const bool fenced = window.host_visible++ < MOST_FENCED;
        mprotect((void *)(uintptr_t)(fenced ? object.base : start), fenced ? in_pages(size) : span,
                 PROT_READ | PROT_WRITE);
    } else if (size >= HUGE_PAGE_BYTES && size <= UINT64_C(1) << 30) {
        madvise(object.bytes, size / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    return object_add(&object);
}

void window_free(Object *object, bool remapped)
{
    object_free(object, object->freed_at);
    const bool host_visible = object_is_host_visible(object);
    if (remapped)
        map_at(object->bytes, in_pages(object->size), PROT_READ | PROT_WRITE, -1);
    else
        madvise(object->bytes, in_pages(object->size), host_visible ? MADV_REMOVE : MADV_DONTNEED);
    if (host_visible && window.host_visible-- <= MOST_FENCED)
        window_protect(object, 0, object->size, PROT_NONE);
    VEC_PUSH(window.freed, object);
    reuse_oldest(window.freed.count >= 2 * (size_t)QUARANTINED ? QUARANTINED : 0);
}

void window_protect(const Object *object, uint64_t low, uint64_t high, int access)
{
    low -= low % (uint64_t)getpagesize();
    if (low < high)
        mprotect((void *)(uintptr_t)(object->base + low), in_pages(high) - low, access);
}
