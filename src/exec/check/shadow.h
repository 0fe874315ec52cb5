/* The latest accesses to each part of an array, from which races are found. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* One access. From the lowest bit: its thread, two flags, its op's number, and a stamp that tells block and time.
 * 0 is none. */
typedef uint64_t Cell;

enum {
    CELL_THREADS = 1 << 10,
    CELL_ECHOED = 1 << 10, /* other threads have stored the same value */
    CELL_STRONG = 1 << 11, /* it cannot race with another that is strong */
    CELL_SITE_SHIFT = 12,
    CELL_SITES = 1 << 14,
    CELL_STAMP_SHIFT = 26,
    CELL_STAMP_BITS = 64 - CELL_STAMP_SHIFT,
};

/* Many threads may read, or make strong writes, at once. Two of each are enough: a later access conflicts with one
 * of them if they are as far apart as any two. */
typedef enum Plane {
    PLANE_WRITE,
    PLANE_STRONG_WRITE,
    PLANE_OTHER_STRONG_WRITE,
    PLANE_READ,
    PLANE_OTHER_READ,
    PLANE_COUNT
} Plane;

enum { PAGE_SHIFT = 10, PAGE_BYTES = 1 << PAGE_SHIFT, MOST_CELL_SHIFT = 4 };

typedef struct Page {
    Cell *planes[PLANE_COUNT]; /* NULL until first needed */
    atomic_bool locked;
    uint8_t cell_shift; /* a cell stands for as many bytes as the page's smallest access has had */
} Page;

typedef struct ShadowBudget {
    atomic_size_t used;
    size_t limit;
} ShadowBudget;

typedef struct Claims Claims;
typedef struct Ledger Ledger;

typedef struct Shadow {
    Claims *claims;                 /* NULL in shared memory */
    _Atomic(Page *) *_Atomic pages; /* NULL until first needed */
    size_t page_count;
    ShadowBudget *budget;      /* may be NULL */
    atomic_bool watches_reads; /* false while nothing seems able to write to it */
    bool contended;            /* several host threads use it */
} Shadow;

/* The pages that one host thread has filled, which it empties in turn when over budget. */
typedef struct PageQueue {
    VEC(Page *) pages;
    size_t oldest;
} PageQueue;

/* A few times the program's memory. */
void shadow_budget_init(ShadowBudget *budget);
Shadow *shadow_new(size_t bytes, ShadowBudget *budget);
/* Accepts NULL. */
void shadow_free(Shadow *shadow);

/* Sets a pointer that is still NULL, or else frees the fresh value. Returns what it then holds. */
void *shadow_install(void *_Atomic *place, void *fresh);

/* Locks the page of an access, and makes its cells no larger than the access, or than its offset's alignment where an
 * array is less aligned. The caller holds no other. */
Page *shadow_lock(Shadow *shadow, uint64_t offset, uint32_t size, PageQueue *queue);
Cell *page_add_plane(Shadow *shadow, Page *page, Plane plane);

static inline Cell *page_plane(Shadow *shadow, Page *page, Plane plane)
{
    return page->planes[plane] ? page->planes[plane] : page_add_plane(shadow, page, plane);
}

static inline void page_unlock(Page *page)
{
    atomic_store_explicit(&page->locked, false, memory_order_release);
}
