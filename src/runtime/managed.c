#include "runtime/managed.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/costs.h"
#include "runtime/recording.h"
#include "runtime/stream.h"

/* The least that CUDA's driver moves on a fault, and the most that Linux maps around one. */
enum { BLOCK_BYTES = 64 << 10 };

enum { NOWHERE = -2, ON_HOST = -1 }; /* or a GPU's ordinal */

typedef struct Block {
    int16_t place;
    bool read_mostly, prefers_host, mapped_for_gpu; /* the program's advice */
} Block;

typedef struct Pages {
    char *base;
    size_t size;
    VEC(Block) blocks; /* as far as allocations have reached */
} Pages;

static struct {
    VEC(Pages) tracked;
    int page_map; /* -1 if the system has none, and 0 until it is opened */
    size_t running;
    bool exposed; /* blocks on a GPU are out of the page table, but for those that the host has touched */
} managed;

/* Blocks on their way to one place, and the run of them that is not yet booked. */
typedef struct Move {
    int to;
    bool prefetch;
    const Job *job; /* NULL for the caller's own */
    Moment end;
    bool begun;
    int from;
    const char *base;
    size_t bytes;
} Move;

static void book_run(Move *move)
{
    if (!move->bytes)
        return;
    const bool to_host = move->to == ON_HOST;
    Gpu *gpu = runtime_gpu(to_host ? move->from : move->to);
    const Direction direction = to_host                 ? DIRECTION_TO_HOST
                                : move->from == ON_HOST ? DIRECTION_TO_DEVICE
                                                        : DIRECTION_PEER;
    const uint64_t ns = move->prefetch
                            ? cost_of_copy(direction, MEMORY_MANAGED, move->bytes)
                            : cost_of_faults(direction, move->bytes) + (to_host || move->begun ? 0 : FIRST_FAULT_NS);
    const Moment start = engine_book(to_host ? &gpu->download : &gpu->upload, move->end, ns, WHOLE_ENGINE);
    if (move->job ? move->job->origin.recorded : recording_is_on())
        log_event(runtime.log, &(LogEvent){.kind = EVENT_MIGRATION,
                                           .name = log_name(runtime.log, move->prefetch ? "prefetch" : "fault"),
                                           .thread = LOG_UNKNOWN,
                                           .device = (uint32_t)gpu->ordinal,
                                           .stream = move->prefetch ? move->job->stream->id : LOG_UNKNOWN,
                                           .correlation = move->prefetch ? move->job->origin.correlation : 0,
                                           .site = LOG_UNKNOWN,
                                           .direction = direction,
                                           .memory = MEMORY_MANAGED,
                                           .start_ns = start.ns,
                                           .duration_ns = ns,
                                           .bytes = move->bytes,
                                           .address = (uintptr_t)move->base});
    move->end = moment_after(start, ns);
    move->bytes = 0;
    move->begun = true;
}

static void move_block(Move *move, const Pages *pages, size_t index)
{
    Block *block = &pages->blocks.items[index];
    const char *base = pages->base + index * BLOCK_BYTES;
    if (block->place != NOWHERE && block->place != move->to) {
        if (move->bytes && (block->place != move->from || base != move->base + move->bytes))
            book_run(move);
        if (!move->bytes)
            move->base = base;
        move->from = block->place;
        move->bytes += BLOCK_BYTES;
    }
    block->place = (int16_t)move->to;
}

typedef bool BlockTest(const Block *block, int place);

/* Finds the next run of blocks that pass a test, from `*last` on. */
static bool next_run(const Pages *pages, BlockTest *test, int place, size_t *first, size_t *last)
{
    for (*first = *last; *first < pages->blocks.count && !test(&pages->blocks.items[*first], place);)
        ++*first;
    for (*last = *first; *last < pages->blocks.count && test(&pages->blocks.items[*last], place);)
        ++*last;
    return *last > *first;
}

static void move_touched_of_run(Move *move, const Pages *pages, size_t first, size_t last)
{
    static uint64_t entries[8192];
    const size_t page_bytes = (size_t)getpagesize(), per_block = BLOCK_BYTES / page_bytes;
    for (size_t count; first < last; first += count) {
        count = MIN_OF(last - first, COUNT_OF(entries) / per_block);
        const size_t size = count * per_block * sizeof *entries;
        const size_t first_page = (uintptr_t)pages->base / page_bytes + first * per_block;
        if (pread(managed.page_map, entries, size, (off_t)(first_page * sizeof *entries)) != (ssize_t)size)
            return;
        for (size_t page = 0; page < count * per_block; page++)
            if (entries[page] >> 63) /* present */
                move_block(move, pages, first + page / per_block);
    }
}

/* Moves those of the blocks that pass a test that are in the page table. Returns when they have arrived. */
static Moment move_touched(Move move, BlockTest *test)
{
    VEC_EACH (pages, managed.tracked)
        for (size_t first, last = 0; next_run(pages, test, move.to, &first, &last);)
            move_touched_of_run(&move, pages, first, last);
    book_run(&move);
    return move.end;
}

static void unmap_blocks(BlockTest *test, int place)
{
    VEC_EACH (pages, managed.tracked)
        for (size_t first, last = 0; next_run(pages, test, place, &first, &last);)
            madvise(pages->base + first * BLOCK_BYTES, (last - first) * BLOCK_BYTES, MADV_DONTNEED);
}

/* A write to a block that is mostly read would move it too, but the page table does not tell one from a read. */
static bool host_would_fault(const Block *block, int place)
{
    (void)place;
    return block->place == NOWHERE || (block->place != ON_HOST && managed.exposed && !block->read_mostly);
}

static bool gpu_would_fault(const Block *block, int ordinal)
{
    return block->place != ordinal && !block->prefers_host && !(block->mapped_for_gpu && block->place != NOWHERE);
}

static Moment move_what_host_touched(const Job *job, Moment earliest)
{
    return managed.running ? earliest : move_touched((Move){ON_HOST, .job = job, .end = earliest}, host_would_fault);
}

Moment managed_begin_work(const Job *job, Moment earliest)
{
    earliest = move_what_host_touched(job, earliest);
    if (!managed.running++)
        unmap_blocks(gpu_would_fault, job->stream->context->gpu->ordinal);
    managed.exposed = false;
    return earliest;
}

Moment managed_end_work(const Job *job, Moment earliest)
{
    managed.running--;
    return move_touched((Move){job->stream->context->gpu->ordinal, .job = job, .end = earliest}, gpu_would_fault);
}

void managed_expose(void)
{
    if (managed.running || managed.exposed)
        return;
    managed_settle();
    managed.exposed = true;
    unmap_blocks(host_would_fault, ON_HOST);
}

void managed_settle(void)
{
    caller.clock.now = move_what_host_touched(NULL, caller.clock.now);
}

/* The blocks that a range reaches into. NULL if it is not tracked. */
static Pages *locate(const char *base, size_t size, size_t *first, size_t *last)
{
    VEC_EACH (pages, managed.tracked) {
        const size_t offset = (uintptr_t)base - (uintptr_t)pages->base;
        if (offset < pages->size) {
            *first = offset / BLOCK_BYTES;
            *last = ROUND_UP(offset + size, BLOCK_BYTES) / BLOCK_BYTES;
            return pages;
        }
    }
    *first = *last = 0;
    return NULL;
}

Moment managed_prefetch(const Prefetch *prefetch, const Job *job, Moment earliest)
{
    Move move = {prefetch->gpu ? prefetch->gpu->ordinal : ON_HOST, true, job,
                 .end = move_what_host_touched(job, earliest)};
    size_t first, last;
    const Pages *pages = locate(prefetch->base, prefetch->size, &first, &last);
    for (size_t i = first; i < last && i < pages->blocks.count; i++)
        move_block(&move, pages, i);
    book_run(&move);
    managed.exposed = false;
    return move.end;
}

void managed_advise(const char *base, size_t size, enum cudaMemoryAdvise advice, bool of_host)
{
    size_t first, last;
    const Pages *pages = locate(base, size, &first, &last);
    for (size_t i = first; i < last; i++) {
        Block *block = &pages->blocks.items[i];
        if (advice <= cudaMemAdviseUnsetReadMostly)
            block->read_mostly = advice == cudaMemAdviseSetReadMostly;
        else if (advice <= cudaMemAdviseUnsetPreferredLocation)
            block->prefers_host = advice == cudaMemAdviseSetPreferredLocation && of_host;
        else if (!of_host)
            block->mapped_for_gpu = advice == cudaMemAdviseSetAccessedBy;
    }
}

void managed_allocated(const char *base, size_t size)
{
    size_t first, last;
    Pages *pages = locate(base, size, &first, &last);
    while (pages && pages->blocks.count < last)
        VEC_PUSH(pages->blocks, (Block){.place = NOWHERE});
}

void managed_freed(const char *base, size_t size)
{
    size_t first, last;
    const Pages *pages = locate(base, size, &first, &last);
    if (!pages)
        return;
    managed_settle();
    /* A neighbour may still be using the blocks at either end. */
    first += (uintptr_t)base % BLOCK_BYTES != 0;
    last -= last > first && ((uintptr_t)base + size) % BLOCK_BYTES != 0;
    for (size_t i = first; i < last; i++)
        pages->blocks.items[i] = (Block){.place = NOWHERE};
    madvise(pages->base + first * BLOCK_BYTES, (last - first) * BLOCK_BYTES, MADV_DONTNEED);
}

static bool open_page_map(void)
{
    if (!managed.page_map)
        managed.page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (managed.page_map < 0)
        log_note(runtime.log, NOTE_WARNING, LOG_UNKNOWN,
                 "The timeline lacks the migration of managed memory, because /proc/self/pagemap cannot be read.");
    return managed.page_map >= 0;
}

bool managed_add(char *base, size_t size)
{
    if (!open_page_map())
        return true;
    const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (mmap(base, size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        return false;
    madvise(base, size, MADV_NOHUGEPAGE);
    VEC_PUSH(managed.tracked, (Pages){.base = base, .size = size});
    return true;
}

void managed_remove(const char *base)
{
    size_t first, last;
    Pages *pages = locate(base, 1, &first, &last);
    if (!pages)
        return;
    const size_t at = (size_t)(pages - managed.tracked.items);
    VEC_FREE(pages->blocks);
    VEC_REMOVE(managed.tracked, at);
}
