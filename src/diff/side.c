#include "diff/side.h"

#include <math.h>

#include "analysis/analysis.h"
#include "analysis/scheduling.h"
#include "base/map.h"
#include "base/text.h"
#include "report/names.h"

const char *figure_name(Figure figure)
{
#define NAME(name) #name,
    static const char *const names[] = {TOTALS(NAME)};
    return names[figure];
}

static void add_counts(double counts[FIGURE_COUNT], const Totals *totals, double weight)
{
#define ADD(name) counts[FIGURE_##name] += (double)totals->name * weight;
    TOTALS(ADD)
}

/* The position of the first line that is not before the place. */
static size_t line_position(const SideKernel *kernel, Place place)
{
    size_t low = 0, high = kernel->lines.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (place_compare(kernel->lines.items[middle].place, place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const SideLine *side_line(const SideKernel *kernel, Place place)
{
    const size_t at = line_position(kernel, place);
    const bool found = at < kernel->lines.count && place_compare(kernel->lines.items[at].place, place) == 0;
    return found ? &kernel->lines.items[at] : NULL;
}

static SideLine *line_entry(SideKernel *kernel, Place place)
{
    const size_t at = line_position(kernel, place);
    if (!side_line(kernel, place))
        VEC_INSERT(kernel->lines, at, (SideLine){.place = place});
    return &kernel->lines.items[at];
}

/* `share` is the entry's part of the kernel's launches, among those whose shape was counted. */
static void add_entry(SideKernel *kernel, const EntryModel *model, double share)
{
    const ProfileEntry *entry = model->entry;
    const double weight = share / (double)entry->sum.counted;
    add_counts(kernel->counts, &entry->totals, weight);
    LineList lines = entry_lines(entry);
    VEC_EACH (line, lines)
        add_counts(line_entry(kernel, line->place)->counts, &line->totals, weight);
    VEC_FREE(lines);
    LineStallList stalls = entry_stalls(model);
    VEC_EACH (line, stalls)
        line_entry(kernel, line->place)->time_ns += line->share * model->time_ns * share;
    VEC_FREE(stalls);
    kernel->counted = true;
    kernel->depends_on_scheduling = kernel->depends_on_scheduling || depends_on_scheduling(entry);
}

static void sum_kernel(SideKernel *kernel, Analysis *analysis)
{
    uint64_t counted = 0;
    kernel->total_ns = NAN;
    VEC_EACH (each, kernel->entries) {
        const ProfileEntry *entry = *each;
        kernel->launches += entry->launches;
        if (!kernel->longest || entry_total_time_ns(entry) > fmax(entry_total_time_ns(kernel->longest), 0))
            kernel->longest = entry;
        counted += entry->sum.counted ? entry->launches : 0;
        if (entry->sum.timed)
            kernel->total_ns = fmax(kernel->total_ns, 0) + entry_total_time_ns(entry); /* fmax drops the NaN */
    }
    VEC_EACH (entry, kernel->entries) {
        const EntryModel *model = analysis_entry(analysis, *entry);
        if (model)
            add_entry(kernel, model, (double)(*entry)->launches / (double)counted);
    }
}

/* A template that several modules instantiate is one kernel. */
static void group_entries(Side *side)
{
    Map numbers = {0};
    side->kernel_at = alloc_zeroed(side->digest.profile->kernels.count + 1, sizeof *side->kernel_at);
    VEC_EACH (entry, side->digest.entries) {
        const ProfileKernel *kernel = (*entry)->kernel;
        uint64_t *number = map_entry(&numbers, kernel->symbol, strlen(kernel->symbol));
        if (!*number) {
            VEC_PUSH(side->kernels, (SideKernel){.kernel = kernel});
            *number = side->kernels.count;
        }
        side->kernel_at[kernel->index] = *number;
        VEC_PUSH(side->kernels.items[*number - 1].entries, *entry);
    }
    map_free(&numbers);
}

/* A copy within the host is the program's own memcpy, as far as the GPU is concerned. */
static void sum_transfers(Side *side, const History *history)
{
    VEC_EACH (span, history->spans) {
        const EventKind kind = span->what->kind;
        if (!kind_is_on_device(kind) || kind == EVENT_LAUNCH || span->what->direction == DIRECTION_IN_HOST)
            continue;
        Transfers *transfers = kind == EVENT_MEMSET ? &side->memsets : &side->copies;
        transfers->count++;
        transfers->bytes += span->bytes;
        transfers->total_ns += (double)span->duration_ns;
    }
}

static bool has_one_caller_a_process(const History *history)
{
    const Activity **first = alloc_zeroed(history->processes.count + 1, sizeof *first);
    bool alone = true;
    VEC_EACH (each, history->activities) {
        const Activity *what = *each, **caller = &first[what->process->index];
        if (what->kind > EVENT_CALL)
            continue;
        *caller = *caller ? *caller : what;
        alone &= (*caller)->thread == what->thread;
    }
    free(first);
    return alone;
}

static char *shortfall_of(const Side *side)
{
    const Profile *profile = side->digest.profile;
    VEC_EACH (note, profile->notes)
        if (note->level == NOTE_FAULT || note->level == NOTE_REFUSAL)
            return string_printf("had a %s (%.*s)", note->level == NOTE_FAULT ? "fault" : "refusal",
                                 (int)MIN_OF(strcspn(note->message, "\n"), 200), note->message);
    VEC_EACH (command, profile->commands)
        if (command->exit_status && command->exit_status != LOG_UNKNOWN)
            return string_printf("exited with status %u", command->exit_status);
    VEC_EACH (entry, side->digest.entries)
        if ((*entry)->partial || (*entry)->sum.launches < (*entry)->launches)
            return alloc_string("has a launch that did not finish");
    VEC_EACH (kernel, side->kernels)
        if (isnan(kernel->total_ns))
            return string_printf("has no time for `%s`", kernel->label);
    return side->kernels.count ? NULL : alloc_string("launched no kernel to compare");
}

static void label_kernels(Side *side)
{
    const ProfileEntry **entries = ARENA_NEW(&side->arena, const ProfileEntry *, side->kernels.count + 1);
    for (size_t i = 0; i < side->kernels.count; i++)
        entries[i] = side->kernels.items[i].longest;
    const char **names = distinct_names(entries, side->kernels.count, &side->arena);
    for (size_t i = 0; i < side->kernels.count; i++)
        side->kernels.items[i].label = names[i];
}

Side side_of(const Profile *profile, const char *path, const KernelFilter *filter)
{
    Side side = {.path = path, .digest = digest_of(profile, filter)};
    group_entries(&side);
    VEC_EACH (kernel, side.kernels) {
        sum_kernel(kernel, side.digest.analysis);
        side.launches += kernel->launches;
        side.kernels_ns += fmax(kernel->total_ns, 0);
    }
    label_kernels(&side);
    side.shortfall = shortfall_of(&side);
    if (!filter->active)
        sum_transfers(&side, &profile->history);
    const bool repeats = !filter->active && has_one_caller_a_process(&profile->history);
    side.elapsed_ns = repeats && side.digest.timeline.modelled_ns > 0 ? side.digest.timeline.modelled_ns : NAN;
    return side;
}

void side_free(Side *side)
{
    VEC_EACH (kernel, side->kernels) {
        VEC_FREE(kernel->entries);
        VEC_FREE(kernel->lines);
    }
    VEC_FREE(side->kernels);
    free(side->kernel_at);
    free(side->shortfall);
    arena_free(&side->arena);
    digest_free(&side->digest);
}

double side_run_ns(const Side *side)
{
    return side->kernels_ns + side->copies.total_ns + side->memsets.total_ns;
}

const char *side_time_source(const Side *side)
{
    const uint32_t engines = side->digest.profile->engines;
    return side->digest.engine ? time_source_of(engines == 1u << ENGINE_CPU ? ENGINE_CPU : ENGINE_GPU) : NULL;
}

Resources resources_of(const SideKernel *kernel)
{
    const ProfileEntry *entry = kernel->longest;
    return (Resources){{
        [RESOURCE_BLOCKS] = (double)dim3_volume(entry->grid),
        [RESOURCE_THREADS] = (double)dim3_volume(entry->block),
        [RESOURCE_REGISTERS] = entry->kernel->registers == LOG_UNKNOWN ? NAN : (double)entry->kernel->registers,
        [RESOURCE_SHARED] = entry_shared_bytes(entry),
    }};
}

const char *resource_name(Resource resource)
{
    static const char *const names[] = {[RESOURCE_BLOCKS] = "blocks",
                                        [RESOURCE_THREADS] = "threads_per_block",
                                        [RESOURCE_REGISTERS] = "registers",
                                        [RESOURCE_SHARED] = "shared_bytes"};
    return names[resource];
}
