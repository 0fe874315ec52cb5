#include "exec/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include "cache/launch.h"
#include "exec/heap.h"

struct ExecMemory {
    pthread_mutex_t lock;
    VEC(AddressRange) ranges; /* in order of address */
    VEC(uint64_t) numbers;    /* of each, in the order of mapping */
    atomic_uint_fast64_t generation;
    Map textures;
    void *heap_base;
    size_t heap_bytes;
    Heap heap;
};

ExecMemory *exec_memory_create(void)
{
    ExecMemory *memory = alloc_zeroed(1, sizeof *memory);
    pthread_mutex_init(&memory->lock, NULL);
    return memory;
}

void exec_memory_destroy(ExecMemory *memory)
{
    if (!memory)
        return;
    if (memory->heap_base)
        munmap(memory->heap_base, memory->heap_bytes);
    heap_destroy(&memory->heap);
    map_free(&memory->textures);
    VEC_FREE(memory->ranges);
    VEC_FREE(memory->numbers);
    pthread_mutex_destroy(&memory->lock);
    free(memory);
}

static AddressRange add_range(ExecMemory *memory, void *base, size_t size)
{
    const AddressRange range = {(uintptr_t)base, (uintptr_t)base + size};
    const size_t at = ranges_up_to(memory->ranges.items, memory->ranges.count, range.low);
    VEC_INSERT(memory->ranges, at, range);
    VEC_INSERT(memory->numbers, at, ++memory->generation);
    return range;
}

void exec_memory_map(ExecMemory *memory, void *base, size_t size)
{
    pthread_mutex_lock(&memory->lock);
    add_range(memory, base, size);
    pthread_mutex_unlock(&memory->lock);
}

void exec_memory_unmap(ExecMemory *memory, void *base)
{
    pthread_mutex_lock(&memory->lock);
    const size_t after = ranges_up_to(memory->ranges.items, memory->ranges.count, (uintptr_t)base);
    if (after && memory->ranges.items[after - 1].low == (uintptr_t)base) {
        VEC_REMOVE(memory->ranges, after - 1);
        VEC_REMOVE(memory->numbers, after - 1);
    }
    pthread_mutex_unlock(&memory->lock);
}

static AddressRange find_range(ExecMemory *memory, uint64_t address, uint64_t *number)
{
    AddressRange range = {0, 0};
    pthread_mutex_lock(&memory->lock);
    const size_t after = ranges_up_to(memory->ranges.items, memory->ranges.count, address);
    if (after && address < memory->ranges.items[after - 1].high) {
        range = memory->ranges.items[after - 1];
        *number = memory->numbers.items[after - 1];
    }
    pthread_mutex_unlock(&memory->lock);
    return range;
}

AddressRange memory_range_of(ExecMemory *memory, uint64_t address)
{
    uint64_t number;
    return find_range(memory, address, &number);
}

bool memory_place_shift(ExecMemory *memory, uint64_t address, uint64_t *shift)
{
    uint64_t number = 0;
    const AddressRange range = find_range(memory, address, &number);
    *shift = place_of_range(number) - range.low / LINE_BYTES * LINE_BYTES;
    return number != 0;
}

uint64_t memory_generation(ExecMemory *memory)
{
    return memory->generation;
}

void exec_memory_touched(ExecMemory *memory, CacheStream *caches, const void *base, size_t size)
{
    uint64_t shift;
    if (size && memory_place_shift(memory, (uintptr_t)base, &shift))
        cache_stream_transfer(caches, (uintptr_t)base + shift, size);
}

void exec_memory_bind_texture(ExecMemory *memory, uint64_t handle, const struct IsaTexture *texture)
{
    pthread_mutex_lock(&memory->lock);
    *map_entry(&memory->textures, &handle, sizeof handle) = (uintptr_t)texture;
    pthread_mutex_unlock(&memory->lock);
}

const struct IsaTexture *memory_texture(ExecMemory *memory, uint64_t handle)
{
    pthread_mutex_lock(&memory->lock);
    const uint64_t *entry = map_find(&memory->textures, &handle, sizeof handle);
    const struct IsaTexture *texture = entry ? (const struct IsaTexture *)(uintptr_t)*entry : NULL;
    pthread_mutex_unlock(&memory->lock);
    return texture;
}

uint64_t memory_heap_allocate(ExecMemory *memory, uint64_t heap_bytes, uint64_t size, uint64_t align)
{
    pthread_mutex_lock(&memory->lock);
    if (!memory->heap_base) {
        memory->heap_bytes = heap_bytes ? heap_bytes : DEFAULT_HEAP_BYTES;
        void *base =
            mmap(NULL, memory->heap_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (base != MAP_FAILED) {
            memory->heap_base = base;
            heap_init(&memory->heap, add_range(memory, base, memory->heap_bytes));
        }
    }
    const uint64_t address = heap_allocate(&memory->heap, size, align);
    pthread_mutex_unlock(&memory->lock);
    return address;
}

bool memory_heap_free(ExecMemory *memory, uint64_t address)
{
    pthread_mutex_lock(&memory->lock);
    const bool freed = heap_free(&memory->heap, address);
    pthread_mutex_unlock(&memory->lock);
    return freed;
}
