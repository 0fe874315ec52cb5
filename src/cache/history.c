#include "cache/history.h"

#include <math.h>

enum {
    PATCHES_PER_FOOTPRINT = 24, /* enough to tell a pass that follows the last one's order from one that reverses it */
    FEWEST_PATCH_LINES = 4096,
    GAP_LINES = 64, /* of a sample: a longer gap ends a patch */
    MOST_PATCHES = 48,
    MOST_REMEMBERED = 128,
};

static int by_start(const void *left, const void *right)
{
    const Patch *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

static void cut_patches(const Sample *footprint, uint64_t longest_gap, Patches *patches)
{
    const uint64_t spacing = UINT64_C(1) << footprint->level;
    const double weight = (double)spacing;
    const double most_lines =
        fmax((double)footprint->touches.count * weight / PATCHES_PER_FOOTPRINT, FEWEST_PATCH_LINES);
    Patch *patch = NULL;
    VEC_EACH (touch, footprint->touches) {
        const uint64_t line = touch->key.line, low = line - MIN_OF(line, spacing / 2);
        const bool follows = patch && line < patch->high + longest_gap;
        if (!follows || patch->lines >= most_lines) {
            const Patch next = {.low = patch ? MAX_OF(low, patch->high) : low, .start = NEVER};
            VEC_PUSH(*patches, next);
            patch = &patches->items[patches->count - 1];
        }
        patch->high = MAX_OF(low + spacing, patch->low + 1);
        patch->lines += weight;
        patch->fetched += weight * __builtin_popcount(l2_fetched(touch_first_reads(touch)));
        patch->written += weight * __builtin_popcount(touch->written);
        patch->start = MIN_OF(patch->start, touch_start(touch));
    }
}

void patches_of(Sample *footprint, Patches *patches)
{
    sample_sort_by_line(footprint);
    for (uint64_t gap = (uint64_t)GAP_LINES << footprint->level;; gap *= 8) {
        patches->count = 0;
        cut_patches(footprint, gap, patches);
        if (patches->count <= MOST_PATCHES)
            break;
    }
    if (patches->count > 1)
        qsort(patches->items, patches->count, sizeof(Patch), by_start);
}

static double lines_within(const Patch *patch, uint64_t low, uint64_t high)
{
    return patch->lines * (double)(high - low) / (double)(patch->high - patch->low);
}

static Patch part_of(const Patch *patch, uint64_t low, uint64_t high)
{
    return (Patch){.low = low, .high = high, .lines = lines_within(patch, low, high)};
}

/* Leaves what lies on either side of the lines. */
static void cut_out(History *history, size_t at, uint64_t low, uint64_t high)
{
    const Patch old = history->patches.items[at];
    VEC_REMOVE(history->patches, at);
    if (high < old.high)
        VEC_INSERT(history->patches, at, part_of(&old, high, old.high));
    if (old.low < low)
        VEC_INSERT(history->patches, at, part_of(&old, old.low, low));
}

static void add_reuse(CacheCounts *counts, ReuseKind kind, double distance_lines, double sectors)
{
    if (counts && sectors > 0)
        cache_counts_add_reuse(counts,
                               (ReuseBin){kind, reuse_bin_of(distance_lines * LINE_BYTES), (uint64_t)llround(sectors)});
}

/* Where two patches overlap, the lines of the sparser are taken to be among those of the denser. An old patch is
 * renewed where the new one has at least half its lines. */
static void add_patch(History *history, const Patch *patch, CacheCounts *counts)
{
    double distance = 0, unfound = 1;
    Patch added = *patch;
    for (size_t at = history->patches.count; at-- > 0;) {
        const Patch *old = &history->patches.items[at];
        const uint64_t low = MAX_OF(old->low, patch->low), high = MIN_OF(old->high, patch->high);
        const double newer = distance;
        distance += old->lines;
        if (low >= high)
            continue;
        const double since = newer + lines_within(old, low, old->high); /* its lines were used in rising order */
        const double held = lines_within(old, low, high), found = fmin(held, lines_within(patch, low, high));
        const double share = fmin(found / patch->lines, unfound);
        add_reuse(counts, REUSE_INHERITED, since, share * patch->fetched);
        add_reuse(counts, REUSE_REWRITTEN, since, share * patch->written);
        unfound -= share;
        if (2 * found >= held) {
            cut_out(history, at, low, high);
            added.lines += held - found;
        }
    }
    add_reuse(counts, REUSE_REWRITTEN, distance + patch->lines, unfound * patch->written);
    VEC_PUSH(history->patches, added);
}

/* The least pair of neighbours in the older half become one patch that lies nowhere, and only takes up room. */
static void forget_two(History *history)
{
    Patch *patches = history->patches.items;
    size_t least = 0;
    for (size_t at = 1; at < history->patches.count / 2; at++)
        if (patches[at].lines + patches[at + 1].lines < patches[least].lines + patches[least + 1].lines)
            least = at;
    patches[least] = (Patch){.lines = patches[least].lines + patches[least + 1].lines};
    VEC_REMOVE(history->patches, least + 1);
}

void history_add(History *history, const Patch *patches, size_t count, CacheCounts *counts)
{
    for (size_t i = 0; i < count; i++)
        add_patch(history, &patches[i], counts);
    while (history->patches.count > MOST_REMEMBERED)
        forget_two(history);
}

void history_copy(History *target, const History *source)
{
    target->patches.count = 0;
    VEC_EACH (patch, source->patches)
        VEC_PUSH(target->patches, *patch);
}

void history_free(History *history)
{
    VEC_FREE(history->patches);
}
