#include "check/marks.h"

#include <string.h>

size_t marks_run(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (uint64_t word; size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word != UINT64_MAX)
            break;
    }
    while (at < size && bytes[at] == MARK_SET)
        at++;
    return at;
}

bool marks_advance(Marks *marks, size_t end)
{
    size_t below = atomic_load_explicit(&marks->set_below, memory_order_relaxed);
    const size_t reached = below + marks_run(marks->bytes + below, marks->size - below);
    if (reached != below)
        atomic_compare_exchange_strong(&marks->set_below, &below, reached);
    return reached >= end;
}

void marks_set(Marks *marks, size_t offset, size_t size)
{
    if (marks->bytes && offset + size > marks->set_below)
        memset(marks->bytes + offset, MARK_SET, size);
}

void marks_write(Marks *marks, size_t offset, const uint8_t *bytes, size_t size)
{
    const size_t run = marks_run(bytes, size);
    if (run == size) {
        marks_set(marks, offset, size);
    } else if (marks->bytes) {
        memmove(marks->bytes + offset, bytes, size);
        for (size_t below = marks->set_below; below > offset + run;)
            if (atomic_compare_exchange_weak(&marks->set_below, &below, offset + run))
                break;
    }
}
