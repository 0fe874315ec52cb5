#include "profile/profile.h"

#include <math.h>
#include <string.h>

#include "base/order.h"
#include "base/text.h"
#include "profile/sum.h"
#include "ptx/parse.h"

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    VEC_EACH (command, profile->commands)
        VEC_FREE(command->arguments);
    VEC_EACH (source, profile->sources)
        VEC_FREE((*source)->lines);
    VEC_EACH (module, profile->modules)
        ptx_module_free((*module)->ptx);
    VEC_EACH (entry, profile->entries)
        count_set_free(&entry->sum.counts);
    VEC_EACH (note, profile->notes)
        VEC_FREE(note->kernels);
    VEC_FREE(profile->commands);
    VEC_FREE(profile->devices);
    VEC_FREE(profile->sources);
    VEC_FREE(profile->modules);
    VEC_FREE(profile->kernels);
    VEC_FREE(profile->entries);
    VEC_FREE(profile->notes);
    VEC_FREE(profile->history.processes);
    VEC_FREE(profile->history.activities);
    VEC_FREE(profile->history.spans);
    arena_free(&profile->arena);
    free(profile);
}

double entry_mean_time_ns(const ProfileEntry *entry)
{
    return entry->sum.timed ? entry->sum.time_ns / (double)entry->sum.timed : NAN;
}

double entry_total_time_ns(const ProfileEntry *entry)
{
    return entry_mean_time_ns(entry) * (double)entry->sum.launches;
}

double entry_block_warps(const ProfileEntry *entry)
{
    return ceil((double)dim3_volume(entry->block) / (double)WARP_LANES);
}

double entry_occupancy(const ProfileEntry *entry)
{
    if (entry->blocks_per_sm == LOG_UNKNOWN || entry->max_warps_per_sm == LOG_UNKNOWN || !entry->max_warps_per_sm)
        return NAN;
    return entry_block_warps(entry) * entry->blocks_per_sm / entry->max_warps_per_sm;
}

double entry_shared_bytes(const ProfileEntry *entry)
{
    const uint32_t fixed = entry->kernel->static_shared_bytes, dynamic = entry->dynamic_shared_bytes;
    return fixed == LOG_UNKNOWN || dynamic == LOG_UNKNOWN ? NAN : (double)fixed + dynamic;
}

double entry_per_launch(const ProfileEntry *entry, uint64_t sum)
{
    return entry->sum.counted ? (double)sum / (double)entry->sum.counted : NAN;
}

static int row_order(const void *key, const void *item)
{
    return ORDER(*(const uint32_t *)key, ((const CountRow *)item)->insn);
}

const CountRow *entry_row(const ProfileEntry *entry, uint32_t insn)
{
    const CountSet *set = &entry->sum.counts;
    return set->rows.count ? bsearch(&insn, set->rows.items, set->rows.count, sizeof(CountRow), row_order) : NULL;
}

const AccessSample *entry_sample(const ProfileEntry *entry, uint32_t insn, PtxSpace space)
{
    const CountSet *set = &entry->sum.counts;
    const AccessSample key = {.insn = insn, .space = space};
    return set->samples.count ? bsearch(&key, set->samples.items, set->samples.count, sizeof key, sample_order) : NULL;
}

int place_compare(Place a, Place b)
{
    return a.source != b.source ? ORDER(a.source->index, b.source->index) : ORDER(a.line, b.line);
}

LineList entry_lines(const ProfileEntry *entry)
{
    LineList lines = {0};
    for (size_t i = 0; i < entry->sum.counts.rows.count; i++) {
        /* Lines mostly rise with the instructions, so the search from the end is short. */
        size_t at = lines.count;
        while (at && place_compare(lines.items[at - 1].place, entry->places[i]) > 0)
            at--;
        if (!at || place_compare(lines.items[at - 1].place, entry->places[i]) != 0) {
            VEC_RESERVE(lines, lines.count + 1);
            memmove(&lines.items[at + 1], &lines.items[at], (lines.count++ - at) * sizeof(LineTotals));
            lines.items[at++] = (LineTotals){.place = entry->places[i]};
        }
        const CountRow *row = &entry->sum.counts.rows.items[i];
        totals_add(&lines.items[at - 1].totals, &entry->kernel->module->ptx->insns[row->insn], &row->counts);
    }
    return lines;
}

char *place_text(Place place)
{
    if (place.line == 0 || place.line > place.source->lines.count)
        return NULL;
    const char *text = place.source->lines.items[place.line - 1];
    size_t length = strcspn(text, "\n");
    if (length && text[length - 1] == '\r')
        length--;
    return string_printf("%.*s", (int)length, text);
}
