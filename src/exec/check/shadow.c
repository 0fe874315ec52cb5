#include "exec/check/shadow.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "check/object.h"

enum {
    BUDGET_FACTOR = 6, /* with the program's own bytes and their marks, under ten times its memory */
    LEAST_BUDGET = 32 << 20,
    CHUNK_BYTES = 2 << 20, /* a huge page */
    SPINS_BEFORE_YIELDING = 256,
};

/* Planes are kept for later launches: fresh pages from the system would cost more than checking them. */
static struct {
    pthread_mutex_t lock;
    VEC(Cell *) planes[MOST_CELL_SHIFT + 1];
    char *chunk;
    size_t left, chunks;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t plane_bytes(uint32_t cell_shift)
{
    return (size_t)(PAGE_BYTES >> cell_shift) * sizeof(Cell);
}

/* Call it with the lock. */
static Cell *carve(size_t bytes)
{
    if (spare.left < bytes) {
        spare.chunk = aligned_alloc(CHUNK_BYTES, CHUNK_BYTES);
        spare.chunk = spare.chunk ? spare.chunk : alloc_resize(NULL, CHUNK_BYTES, 1);
        spare.left = CHUNK_BYTES;
        if (spare.chunks++)
            madvise(spare.chunk, CHUNK_BYTES, MADV_HUGEPAGE);
    }
    spare.left -= bytes;
    return (Cell *)(spare.chunk + spare.left);
}

static Cell *plane_take(ShadowBudget *budget, uint32_t cell_shift)
{
    const size_t bytes = plane_bytes(cell_shift);
    pthread_mutex_lock(&spare.lock);
    Cell *plane = spare.planes[cell_shift].count ? spare.planes[cell_shift].items[--spare.planes[cell_shift].count]
                                                 : carve(bytes);
    pthread_mutex_unlock(&spare.lock);
    if (budget)
        atomic_fetch_add_explicit(&budget->used, bytes, memory_order_relaxed);
    return memset(plane, 0, bytes);
}

static void plane_give(ShadowBudget *budget, Cell *plane, uint32_t cell_shift)
{
    if (budget)
        atomic_fetch_sub_explicit(&budget->used, plane_bytes(cell_shift), memory_order_relaxed);
    pthread_mutex_lock(&spare.lock);
    VEC_PUSH(spare.planes[cell_shift], plane);
    pthread_mutex_unlock(&spare.lock);
}

static void page_empty(ShadowBudget *budget, Page *page)
{
    for (size_t plane = 0; plane < PLANE_COUNT; plane++) {
        if (page->planes[plane])
            plane_give(budget, page->planes[plane], page->cell_shift);
        page->planes[plane] = NULL;
    }
}

void shadow_budget_init(ShadowBudget *budget)
{
    budget->used = 0;
    budget->limit = MAX_OF(objects_live_bytes() * BUDGET_FACTOR, (uint64_t)LEAST_BUDGET);
}

Shadow *shadow_new(size_t bytes, ShadowBudget *budget)
{
    Shadow *shadow = alloc_zeroed(1, sizeof *shadow);
    *shadow = (Shadow){.page_count = ROUND_UP(bytes, PAGE_BYTES) / PAGE_BYTES, .budget = budget, .watches_reads = true};
    return shadow;
}

void shadow_free(Shadow *shadow)
{
    if (!shadow)
        return;
    for (size_t i = 0; shadow->pages && i < shadow->page_count; i++) {
        Page *page = atomic_load_explicit(&shadow->pages[i], memory_order_relaxed);
        if (page)
            page_empty(shadow->budget, page);
        free(page);
    }
    free((void *)shadow->pages);
    free(shadow);
}

static void page_lock(Page *page)
{
    for (uint32_t spins = 0; atomic_exchange_explicit(&page->locked, true, memory_order_acquire); spins++)
        if (spins > SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void split_cells(ShadowBudget *budget, Page *page, uint32_t cell_shift)
{
    for (size_t plane = 0; plane < PLANE_COUNT; plane++) {
        Cell *coarse = page->planes[plane];
        if (!coarse)
            continue;
        Cell *fine = page->planes[plane] = plane_take(budget, cell_shift);
        for (uint32_t at = 0; at < (uint32_t)PAGE_BYTES >> cell_shift; at++)
            fine[at] = coarse[at >> (page->cell_shift - cell_shift)];
        plane_give(budget, coarse, page->cell_shift);
    }
    page->cell_shift = (uint8_t)cell_shift;
}

static void keep_to_budget(ShadowBudget *budget, PageQueue *queue)
{
    if (!queue->oldest)
        findings_warn("A launch touched more than the race tool has room to remember, so races between accesses that "
                      "lie far apart in it may be missed.");
    for (size_t tries = 0; tries < queue->pages.count && budget->used > budget->limit; tries++) {
        Page *page = queue->pages.items[queue->oldest++ % queue->pages.count];
        page_lock(page);
        page_empty(budget, page);
        page_unlock(page);
    }
}

void *shadow_install(void *_Atomic *place, void *fresh)
{
    void *known = NULL;
    if (atomic_compare_exchange_strong(place, &known, fresh))
        return fresh;
    free(fresh);
    return known;
}

Page *shadow_lock(Shadow *shadow, uint64_t offset, uint32_t size, PageQueue *queue)
{
    ShadowBudget *budget = shadow->budget;
    if (budget && atomic_load_explicit(&budget->used, memory_order_relaxed) > budget->limit)
        keep_to_budget(budget, queue);
    _Atomic(Page *) *pages = shadow->pages;
    if (!pages)
        pages = shadow_install((void *_Atomic *)&shadow->pages, alloc_zeroed(shadow->page_count, sizeof *pages));
    Page *page = atomic_load_explicit(&pages[offset >> PAGE_SHIFT], memory_order_acquire);
    if (!page) {
        Page *fresh = alloc_zeroed(1, sizeof *fresh);
        fresh->cell_shift = MOST_CELL_SHIFT;
        page = shadow_install((void *_Atomic *)&pages[offset >> PAGE_SHIFT], fresh);
        if (budget)
            VEC_PUSH(queue->pages, page);
    }
    if (shadow->contended)
        page_lock(page);
    const uint32_t cell_shift = (uint32_t)__builtin_ctzll(offset | size);
    if (cell_shift < page->cell_shift)
        split_cells(budget, page, cell_shift);
    return page;
}

Cell *page_add_plane(Shadow *shadow, Page *page, Plane plane)
{
    return page->planes[plane] = plane_take(shadow->budget, page->cell_shift);
}
