/* The device's heap under the checker: each allocation has margins, and its addresses are not soon reused. */
#include <sys/mman.h>

#include "exec/check/blame.h"
#include "exec/heap.h"

enum { LEAST_MARGIN = 64, MOST_MARGIN = 4096, GRAIN = 16, QUARANTINED = 1 << 14 };

/* Room for the margins of the smallest allocations. */
#define RESERVED_BYTES(limit) (16 * (limit) + (UINT64_C(64) << 20))

typedef struct CheckedHeap {
    ExecMemory *memory;
    Heap heap;
    uint64_t limit, used;
    VEC(Object *) freed; /* oldest first */
} CheckedHeap;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(CheckedHeap) heaps;

static CheckedHeap *heap_of(const Launch *launch)
{
    ExecMemory *memory = launch->kernel->module->memory;
    VEC_EACH (heap, heaps)
        if (heap->memory == memory)
            return heap;
    CheckedHeap heap = {.memory = memory,
                        .limit = launch->request.heap_bytes ? launch->request.heap_bytes : DEFAULT_HEAP_BYTES};
    const size_t size = RESERVED_BYTES(heap.limit);
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base != MAP_FAILED) {
        exec_memory_map(memory, base, size);
        heap_init(&heap.heap, (AddressRange){(uintptr_t)base, (uintptr_t)base + size});
    }
    VEC_PUSH(heaps, heap);
    return &heaps.items[heaps.count - 1];
}

static void reuse_oldest(CheckedHeap *heap, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Object *object = heap->freed.items[i];
        heap_free(&heap->heap, object->base - object->margin);
        object_remove(object);
    }
    if (count)
        memmove(heap->freed.items, heap->freed.items + count, (heap->freed.count -= count) * sizeof(Object *));
}

uint64_t check_malloc(Gang *gang, const Op *op, uint64_t size, uint64_t align)
{
    const uint64_t margin = ROUND_UP(MAX_OF(MIN_OF(size, (uint64_t)MOST_MARGIN), (uint64_t)LEAST_MARGIN), align);
    Trace trace = blame_stack(gang, gang->frame, op);
    pthread_mutex_lock(&lock);
    CheckedHeap *heap = heap_of(launch_of(gang));
    uint64_t start = 0;
    if (size <= heap->limit && ROUND_UP(size, GRAIN) <= heap->limit - heap->used) {
        start = heap_allocate(&heap->heap, size + 2 * margin, align);
        reuse_oldest(heap, start ? 0 : heap->freed.count);
        start = start ? start : heap_allocate(&heap->heap, size + 2 * margin, align);
    }
    if (start) {
        heap->used += ROUND_UP(size, GRAIN);
        object_add(&(Object){.kind = OBJECT_HEAP,
                             .base = start + margin,
                             .size = size,
                             .margin = margin,
                             .bytes = (char *)(uintptr_t)(start + margin),
                             .starts_unset = true,
                             .must_be_freed = true,
                             .allocated_at = trace});
    }
    pthread_mutex_unlock(&lock);
    return start ? start + margin : 0;
}

static void report_free(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint64_t address, const Object *object)
{
    const bool again = object && object->kind == OBJECT_HEAP && object->base == address;
    Draft draft;
    if (!blame_open(&draft, again ? KIND_DOUBLE_FREE : KIND_BAD_DEVICE_FREE, gang, op, NULL))
        return;
    draft_say(&draft, launch_of(gang)->kernel->function->name, "free is given 0x%llx, which %s.",
              (unsigned long long)address, again ? "has been freed already" : "did not come from malloc in a kernel");
    blame_lane(&draft, gang, "free", op, warp, lane);
    if (object)
        draft_object(&draft, object);
    blame_submit(&draft, launch_of(gang));
}

void check_free(Gang *gang, const Op *op, uint32_t warp, uint32_t lane, uint64_t address)
{
    Object *object = object_find(address);
    Trace trace = blame_stack(gang, gang->frame, op);
    pthread_mutex_lock(&lock);
    if (object && object->kind == OBJECT_HEAP && object->base == address && !object->freed) {
        CheckedHeap *heap = heap_of(launch_of(gang));
        object_free(object, trace);
        heap->used -= MIN_OF(heap->used, ROUND_UP(object->size, GRAIN));
        VEC_PUSH(heap->freed, object);
        reuse_oldest(heap, heap->freed.count >= 2 * (size_t)QUARANTINED ? QUARANTINED : 0);
    } else {
        report_free(gang, op, warp, lane, address, object);
    }
    pthread_mutex_unlock(&lock);
    object_release(object);
}
