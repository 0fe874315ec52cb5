/* Look-ups in a device's memory, and its heap. */
#pragma once

#include "exec/exec.h"

typedef struct AddressRange {
    uint64_t low, high; /* high is one past the end */
} AddressRange;

static inline bool range_holds(AddressRange range, uint64_t address, uint64_t size)
{
    return address >= range.low && address < range.high && range.high - address >= size;
}

/* The mapped range that holds an address, or an empty one. */
AddressRange memory_range_of(ExecMemory *memory, uint64_t address);
/* What to add to an address to get its place, as cache/launch.h has it. False if it is not mapped. */
bool memory_place_shift(ExecMemory *memory, uint64_t address, uint64_t *shift);
/* How many ranges have ever been mapped. */
uint64_t memory_generation(ExecMemory *memory);
const struct IsaTexture *memory_texture(ExecMemory *memory, uint64_t handle);

enum { DEFAULT_HEAP_BYTES = 8 << 20 };

/* Device malloc and free. The first allocation fixes the heap's size. 0 stands for no memory. */
uint64_t memory_heap_allocate(ExecMemory *memory, uint64_t heap_bytes, uint64_t size, uint64_t align);
/* False if the address is not that of a live allocation. */
bool memory_heap_free(ExecMemory *memory, uint64_t address);
