/* A byte of shadow for each byte of memory, which says whether it has been given a value. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Other marks, which only shared and local memory hold, are a launch's own: see exec/check/taint.h. */
enum { MARK_UNSET = 0, MARK_SET = 0xff };

/* Threads may share it. A zeroed one stands for memory that always has a value. */
typedef struct Marks {
    uint8_t *bytes;
    size_t size;
    atomic_size_t set_below; /* no earlier byte lacks a value */
} Marks;

/* Moves set_below on as far as it goes, and returns whether it reaches `end`. */
bool marks_advance(Marks *marks, size_t end);

/* A quick test of whether all bytes ahead of an offset have a value. */
static inline bool marks_set_below(Marks *marks, size_t end)
{
    return !marks->bytes || end <= atomic_load_explicit(&marks->set_below, memory_order_relaxed) ||
           marks_advance(marks, end);
}

/* How many of the marks, from the first, are MARK_SET. */
size_t marks_run(const uint8_t *bytes, size_t size);
void marks_set(Marks *marks, size_t offset, size_t size);
void marks_write(Marks *marks, size_t offset, const uint8_t *bytes, size_t size);
