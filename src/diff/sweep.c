#include "diff/sweep.h"

#include <math.h>

#include "base/text.h"
#include "diff/identity.h"
#include "diff/sweep_axis.h"

bool is_sweep(const Profile *merged)
{
    const ProfileCommand *commands = merged->commands.items;
    for (size_t i = 1; i < merged->commands.count; i++)
        for (size_t j = 0; j < i; j++)
            if (commands[i].rank == LOG_UNKNOWN || commands[j].rank == LOG_UNKNOWN ||
                commands[i].rank == commands[j].rank)
                return true;
    return false;
}

static int by_x(const void *left, const void *right)
{
    const double a = ((const SweepPoint *)left)->x, b = ((const SweepPoint *)right)->x;
    return (a > b) - (a < b);
}

static int by_time(const void *left, const void *right)
{
    const SweepSeries *a = left, *b = right;
    return a->total_ns != b->total_ns ? (a->total_ns > b->total_ns ? -1 : 1) : strcmp(a->name, b->name);
}

/* Continues the series that were last seen at point `from` with their kernels at point `to`. Returns how many. */
static size_t continue_series(Sweep *sweep, size_t from, size_t to, bool *placed)
{
    const Side *old = &sweep->points.items[from].side, *new = &sweep->points.items[to].side;
    Matches matches = match_kernels(old, new);
    size_t continued = 0;
    VEC_EACH (series, sweep->series) {
        if (!series->at[from] || series->at[to])
            continue;
        const size_t partner = matches.old.items[series->at[from] - old->kernels.items].partner;
        if (partner != NO_PARTNER && !placed[partner]) {
            series->at[to] = &new->kernels.items[partner];
            placed[partner] = true;
            continued++;
        }
    }
    matches_free(&matches);
    return continued;
}

static void add_to_series(Sweep *sweep, size_t point)
{
    const Side *side = &sweep->points.items[point].side;
    bool *placed = alloc_zeroed(side->kernels.count + 1, sizeof *placed);
    size_t left = side->kernels.count;
    for (size_t from = point; from-- && left;)
        left -= continue_series(sweep, from, point, placed);
    for (size_t i = 0; i < side->kernels.count; i++)
        if (!placed[i]) {
            const SweepSeries series = {.at = alloc_zeroed(sweep->points.count, sizeof *series.at)};
            series.at[point] = &side->kernels.items[i];
            VEC_PUSH(sweep->series, series);
        }
    free(placed);
}

/* A template whose arguments vary is "name<...>". */
static void sum_series(SweepSeries *series, size_t points)
{
    for (const SideKernel **at = series->at; at < series->at + points; at++) {
        if (!*at)
            continue;
        const char *name = (*at)->kernel->name, *arguments = strchr(name, '<');
        series->total_ns += fmax((*at)->total_ns, 0);
        if (series->name && (!arguments || strcmp(series->name, name) == 0))
            continue;
        char *joint = series->name ? string_printf("%.*s<...>", (int)(arguments - name), name) : alloc_string(name);
        free(series->name);
        series->name = joint;
        series->label = strcmp(joint, name) != 0 && strcmp(name, (*at)->label) == 0 ? joint : (*at)->label;
    }
}

bool sweep_load(Sweep *sweep, const char *const *paths, size_t count, const KernelFilter *filter, Error *error)
{
    *sweep = (Sweep){0};
    if (count < 2)
        return error_set(error, "a sweep takes two profiles or more");
    for (size_t i = 0; i < count; i++) {
        Profile *profile = profile_load_history(&paths[i], 1, error);
        if (!profile)
            return false;
        VEC_PUSH(sweep->points, (SweepPoint){.profile = profile, .side = side_of(profile, paths[i], filter)});
    }
    sweep_find_axis(sweep);
    if (!isnan(sweep->points.items[0].x))
        qsort(sweep->points.items, count, sizeof(SweepPoint), by_x);
    for (size_t i = 0; i < count; i++)
        add_to_series(sweep, i);
    VEC_EACH (series, sweep->series)
        sum_series(series, count);
    if (sweep->series.count)
        qsort(sweep->series.items, sweep->series.count, sizeof(SweepSeries), by_time);
    return true;
}

void sweep_free(Sweep *sweep)
{
    VEC_EACH (series, sweep->series) {
        free(series->name);
        free(series->at);
    }
    VEC_EACH (point, sweep->points) {
        free(point->label);
        side_free(&point->side);
        profile_free(point->profile);
    }
    VEC_FREE(sweep->series);
    VEC_FREE(sweep->points);
    free(sweep->axis);
}

SweepCell sweep_cell(const SweepPoint *point, const SideKernel *kernel)
{
    const Side *side = &point->side;
    const EntryModel *model = analysis_entry(side->digest.analysis, kernel->longest);
    SweepCell cell = {
        .entry = kernel->longest,
        .occupancy = entry_occupancy(kernel->longest),
        .gflops = model ? model->roofline.gflops : NAN,
        .dram_gbs = model ? model->roofline.levels[LEVEL_DRAM].gbs : NAN,
        .bound = model ? bound_name(model->estimate.bound) : NULL,
    };
    VEC_EACH (each, side->digest.findings) {
        const Finding *finding = *each;
        if (!cell.finding && finding->entry && !finding->minor && side_kernel(side, finding->kernel) == kernel)
            cell.finding = finding;
    }
    return cell;
}
