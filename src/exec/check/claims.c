#include "exec/check/claims.h"

#include "exec/check/access.h"
#include "exec/check/race.h"

enum {
    WORD_SHIFT = 6,
    WORD_BITS = 1 << WORD_SHIFT,
    CHUNK_WORDS = 512,
    MOST_GRAIN_SHIFT = 2,
    RECENT_PLANS = 16,
    RECENT_ENTRIES = 48,     /* how far back a gang looks for its own earlier request */
    CHARGE_BYTES = 16 << 10, /* a ledger is charged to the budget in steps of this */
    LEDGER_FACTOR = 3,       /* ledgers past this many times their array would take more than its cells */
};

typedef _Atomic uint64_t Word;

/* Consecutive threads of a gang at consecutive addresses. */
typedef struct Stretch {
    int32_t offset;
    uint16_t thread, count;
} Stretch;

/* Positions in a ledger's stretches, which go by thread. */
typedef struct Shape {
    uint32_t first, count;
} Shape;

typedef struct Entry {
    uint64_t start, block;
    Cell cell; /* of the gang's first thread */
    Shape shape;
    uint32_t size;
    bool stores;
} Entry;

/* Some of a request's bits, as if its start were in bit 0 of word 0. */
typedef struct Patch {
    int64_t word;
    uint64_t bits;
} Patch;

/* What follows from a plan. */
typedef struct Pattern {
    uint64_t plan;
    Shape shape;
    VEC(Patch) patches; /* empty until needed */
    int64_t phase;      /* the start's place within its bit, for which they hold */
    bool overlaps;
} Pattern;

struct Ledger {
    pthread_mutex_t lock; /* held from a claim until it is entered and its writes are made */
    Claims *claims;
    VEC(Entry) entries;
    VEC(Stretch) stretches;
    Pattern patterns[RECENT_PLANS];
    size_t charged;
};

struct Claims {
    pthread_mutex_t lock; /* for `ledgers`, and held while they become cells */
    VEC(Ledger *) ledgers;
    Shadow *shadow;
    size_t bytes, chunk_count;
    Word *_Atomic *chunks;
    atomic_uint grain; /* the bytes that a bit stands for, which the first request sets */
    atomic_size_t charged;
    atomic_bool closed, settled;
};

Claims *claims_new(Shadow *shadow, size_t bytes)
{
    Claims *claims = alloc_zeroed(1, sizeof *claims);
    pthread_mutex_init(&claims->lock, NULL);
    claims->shadow = shadow;
    claims->bytes = bytes;
    claims->chunk_count = bytes / WORD_BITS / CHUNK_WORDS + 1;
    claims->chunks = alloc_zeroed(claims->chunk_count, sizeof *claims->chunks);
    return claims;
}

Ledger *claims_add_ledger(Claims *claims)
{
    Ledger *ledger = alloc_zeroed(1, sizeof *ledger);
    pthread_mutex_init(&ledger->lock, NULL);
    ledger->claims = claims;
    pthread_mutex_lock(&claims->lock);
    VEC_PUSH(claims->ledgers, ledger);
    pthread_mutex_unlock(&claims->lock);
    return ledger;
}

static void ledger_empty(Ledger *ledger)
{
    VEC_FREE(ledger->entries);
    VEC_FREE(ledger->stretches);
    ledger->claims->shadow->budget->used -= ledger->charged;
    ledger->charged = 0;
}

void claims_free(Claims *claims)
{
    VEC_EACH (ledger, claims->ledgers) {
        ledger_empty(*ledger);
        for (size_t i = 0; i < RECENT_PLANS; i++)
            VEC_FREE((*ledger)->patterns[i].patches);
        free(*ledger);
    }
    VEC_FREE(claims->ledgers);
    for (size_t i = 0; i < claims->chunk_count; i++)
        if (atomic_load_explicit(&claims->chunks[i], memory_order_relaxed))
            free((void *)claims->chunks[i]);
    free((void *)claims->chunks);
    free(claims);
}

/* For the stretches that lie past the ledger's end. A load and a store have different plans for the same shape. */
static Shape keep_shape(Ledger *ledger, uint32_t count)
{
    const Stretch *all = ledger->stretches.items;
    for (const Pattern *known = ledger->patterns; known < ledger->patterns + RECENT_PLANS; known++)
        if (known->shape.count == count &&
            memcmp(all + known->shape.first, all + ledger->stretches.count, count * sizeof *all) == 0)
            return known->shape;
    ledger->stretches.count += count;
    return (Shape){(uint32_t)ledger->stretches.count - count, count};
}

static Pattern *pattern_of(Ledger *ledger, const Span *span)
{
    Pattern *pattern = &ledger->patterns[span->plan % RECENT_PLANS];
    if (span->plan && pattern->plan == span->plan)
        return pattern;
    VEC_RESERVE(ledger->stretches, ledger->stretches.count + GANG_LANES);
    Stretch *const first = ledger->stretches.items + ledger->stretches.count, *end = first;
    uint32_t next_thread = UINT32_MAX;
    int64_t next_offset = 0;
    EACH_WARP (warp, span->warps) {
        const uint32_t count = span->contiguous_warps >> warp & 1 ? WARP_LANES : 1;
        EACH_LANE (lane, count > 1 ? 1 : span->lanes->warp[warp]) {
            const uint32_t thread = warp * WARP_LANES + lane;
            const int32_t offset = span->offsets[warp][lane];
            if (thread == next_thread && offset == next_offset)
                end[-1].count = (uint16_t)(end[-1].count + count);
            else
                *end++ = (Stretch){offset, (uint16_t)thread, (uint16_t)count};
            next_thread = thread + count;
            next_offset = offset + (int64_t)count * span->size;
        }
    }
    pattern->plan = span->plan;
    pattern->shape = keep_shape(ledger, (uint32_t)(end - first));
    pattern->patches.count = 0;
    return pattern;
}

static uint64_t offset_of(const Entry *entry, const Stretch *stretch, uint32_t thread)
{
    return entry->start + (uint64_t)(int64_t)stretch->offset + (uint64_t)(thread - stretch->thread) * entry->size;
}

static inline Word *word_at(Claims *claims, uint64_t index)
{
    Word *_Atomic *place = &claims->chunks[index / CHUNK_WORDS];
    Word *chunk = atomic_load_explicit(place, memory_order_acquire);
    if (!chunk)
        chunk = shadow_install((void *_Atomic *)place,
                               alloc_zeroed(MIN_OF(claims->bytes / WORD_BITS + 1, (size_t)CHUNK_WORDS), sizeof(Word)));
    return chunk + index % CHUNK_WORDS;
}

/* Returns those that were set already. */
static inline uint64_t set_bits(Claims *claims, uint64_t index, uint64_t bits)
{
    if (!bits)
        return 0;
    Word *word = word_at(claims, index);
    if (claims->shadow->contended)
        return atomic_fetch_or_explicit(word, bits, memory_order_relaxed) & bits;
    const uint64_t before = atomic_load_explicit(word, memory_order_relaxed);
    atomic_store_explicit(word, before | bits, memory_order_relaxed);
    return before & bits;
}

static void find_patches(Pattern *pattern, const Stretch *stretches, uint32_t size, uint32_t shift)
{
    pattern->patches.count = 0;
    pattern->overlaps = false;
    Patch patch = {((pattern->phase + stretches->offset) >> shift) >> WORD_SHIFT, 0};
    for (const Stretch *stretch = stretches; stretch < stretches + pattern->shape.count; stretch++) {
        const int64_t offset = pattern->phase + stretch->offset;
        const int64_t last = (offset + (int64_t)stretch->count * size - 1) >> shift;
        for (int64_t bit = offset >> shift; bit <= last; bit = (bit | (WORD_BITS - 1)) + 1) {
            if (bit >> WORD_SHIFT != patch.word) {
                VEC_PUSH(pattern->patches, patch);
                patch = (Patch){bit >> WORD_SHIFT, 0};
            }
            const uint64_t above = last >> WORD_SHIFT == patch.word ? ~UINT64_C(1) << (last & (WORD_BITS - 1)) : 0;
            const uint64_t bits = UINT64_MAX << (bit & (WORD_BITS - 1)) & ~above;
            pattern->overlaps |= (patch.bits & bits) != 0;
            patch.bits |= bits;
        }
    }
    VEC_PUSH(pattern->patches, patch);
}

/* Whether no bit was taken, not even by another of the request's lanes. */
static bool claim_fresh(Ledger *ledger, Pattern *pattern, const Entry *entry, uint32_t shift)
{
    const int64_t phase = (int64_t)(entry->start % (1u << shift));
    if (!pattern->patches.count || pattern->phase != phase) {
        pattern->phase = phase;
        find_patches(pattern, ledger->stretches.items + entry->shape.first, entry->size, shift);
    }
    const uint64_t first_bit = entry->start >> shift, moved = first_bit % WORD_BITS;
    uint64_t index = 0, carried = 0, taken = pattern->overlaps;
    VEC_EACH (patch, pattern->patches) {
        const uint64_t own = first_bit / WORD_BITS + (uint64_t)patch->word, bits = patch->bits << moved;
        taken |= own == index ? bits & carried : set_bits(ledger->claims, index, carried);
        taken |= set_bits(ledger->claims, own, own == index ? bits | carried : bits);
        index = own + 1;
        carried = moved ? patch->bits >> (WORD_BITS - moved) : 0;
    }
    return !taken && !set_bits(ledger->claims, index, carried);
}

static bool lane_is_within(const Entry *inner, const Stretch *own, const Entry *outer, const Stretch *other,
                           uint32_t thread)
{
    return offset_of(inner, own, thread) - offset_of(outer, other, thread) <= outer->size - inner->size;
}

/* Whether each thread of one request stays within its own bytes of another of the same gang. */
static bool is_within(const Ledger *ledger, const Entry *inner, const Entry *outer)
{
    if (inner->size > outer->size)
        return false;
    if (inner->start == outer->start && inner->shape.first == outer->shape.first && inner->size == outer->size)
        return true;
    const Stretch *other = ledger->stretches.items + outer->shape.first, *const end = other + outer->shape.count;
    for (uint32_t i = 0; i < inner->shape.count; i++) {
        const Stretch *own = &ledger->stretches.items[inner->shape.first + i];
        const uint32_t last = own->thread + own->count - 1u;
        while (other < end && other->thread + other->count <= own->thread)
            other++;
        if (other == end || own->thread < other->thread || last >= (uint32_t)other->thread + other->count ||
            !lane_is_within(inner, own, outer, other, own->thread) || !lane_is_within(inner, own, outer, other, last))
            return false;
    }
    return true;
}

static bool is_owned(const Ledger *ledger, const Entry *entry)
{
    for (size_t back = 1; back <= MIN_OF(ledger->entries.count, (size_t)RECENT_ENTRIES); back++) {
        const Entry *earlier = &ledger->entries.items[ledger->entries.count - back];
        if (earlier->block == entry->block && (earlier->cell ^ entry->cell) % CELL_THREADS == 0 &&
            is_within(ledger, entry, earlier))
            return true;
    }
    return false;
}

static bool has_room(Ledger *ledger)
{
    Claims *claims = ledger->claims;
    const size_t bytes = ledger->entries.count * sizeof(Entry) + ledger->stretches.count * sizeof(Stretch);
    if (bytes < ledger->charged + CHARGE_BYTES)
        return true;
    ledger->charged += CHARGE_BYTES;
    claims->shadow->budget->used += CHARGE_BYTES;
    return (claims->charged += CHARGE_BYTES) <= MIN_OF(LEDGER_FACTOR * claims->bytes, (size_t)UINT32_MAX);
}

static uint32_t grain_shift(Claims *claims, uint32_t size)
{
    unsigned grain = atomic_load_explicit(&claims->grain, memory_order_relaxed);
    if (!grain && atomic_compare_exchange_strong(&claims->grain, &grain, size))
        grain = size;
    return MIN_OF((uint32_t)__builtin_ctz(grain), (uint32_t)MOST_GRAIN_SHIFT);
}

static bool enter(Ledger *ledger, const Span *span)
{
    Pattern *pattern = pattern_of(ledger, span);
    const Entry entry = {.start = span->start,
                         .block = span->gang->block->number,
                         .cell = race_cell(span) | thread_of(span->gang, 0, 0),
                         .shape = pattern->shape,
                         .size = span->size,
                         .stores = span->stores};
    const uint32_t shift = grain_shift(ledger->claims, span->size);
    const uint64_t bit = span_low(span) >> shift;
    const uint64_t word = atomic_load_explicit(word_at(ledger->claims, bit / WORD_BITS), memory_order_relaxed);
    if (!(word >> bit % WORD_BITS & 1 ? is_owned(ledger, &entry) : claim_fresh(ledger, pattern, &entry, shift)))
        return false;
    VEC_PUSH(ledger->entries, entry);
    return true;
}

/* No two threads met, so each cell is simply its thread's latest. */
static void make_cells(const Ledger *ledger, const Entry *entry, PageQueue *queue)
{
    Shadow *shadow = ledger->claims->shadow;
    const Plane plane = entry->stores ? PLANE_WRITE : PLANE_READ;
    Page *page = NULL;
    uint64_t page_number = 0;
    for (uint32_t i = 0; i < entry->shape.count; i++) {
        const Stretch *stretch = &ledger->stretches.items[entry->shape.first + i];
        for (uint32_t thread = stretch->thread; thread < (uint32_t)stretch->thread + stretch->count; thread++) {
            const uint64_t offset = offset_of(entry, stretch, thread);
            if (!page || offset >> PAGE_SHIFT != page_number) {
                if (page)
                    page_unlock(page);
                page = shadow_lock(shadow, offset, entry->size, queue);
                page_number = offset >> PAGE_SHIFT;
            }
            Cell *cells = page_plane(shadow, page, plane);
            const uint32_t within = offset % PAGE_BYTES, end = MIN_OF(within + entry->size, (uint32_t)PAGE_BYTES);
            for (uint32_t at = within >> page->cell_shift; at << page->cell_shift < end; at++)
                cells[at] = entry->cell + thread;
        }
    }
    if (page)
        page_unlock(page);
}

static void settle(Claims *claims, PageQueue *queue)
{
    pthread_mutex_lock(&claims->lock);
    claims->closed = true;
    for (size_t i = 0; !claims->settled && i < claims->ledgers.count; i++) {
        Ledger *ledger = claims->ledgers.items[i];
        pthread_mutex_lock(&ledger->lock);
        VEC_EACH (entry, ledger->entries)
            make_cells(ledger, entry, queue);
        ledger_empty(ledger);
        pthread_mutex_unlock(&ledger->lock);
    }
    claims->settled = true;
    pthread_mutex_unlock(&claims->lock);
}

bool claims_take(const Span *span)
{
    Ledger *ledger = span->target->ledger;
    if (!ledger || atomic_load_explicit(&ledger->claims->settled, memory_order_acquire))
        return false;
    pthread_mutex_lock(&ledger->lock);
    const bool taken =
        !ledger->claims->closed && !span->strong && !span->by_first_lane && has_room(ledger) && enter(ledger, span);
    if (taken && span->stores)
        span_write(span);
    pthread_mutex_unlock(&ledger->lock);
    if (!taken)
        settle(ledger->claims, &span->gang->worker->check->pages);
    return taken;
}
