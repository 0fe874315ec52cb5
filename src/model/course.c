#include "model/course.h"

#include <math.h>

#include "model/frame.h"
#include "model/memory.h"

typedef struct View {
    const Course *course;
    const Stretch *stretches;
    const Site *sites;
    const WorkRow *const *rows;
    Leg *legs;
    uint32_t count;
} View;

static View view_of(const Course *course, const Part *part)
{
    return (View){course,
                  part->outline.stretches,
                  part->outline.sites,
                  course->rows + part->first_site,
                  course->legs + part->first_stretch,
                  part->outline.stretch_count};
}

static void place_rows(Course *self, const Work *work)
{
    const Part *part = work->kernel->parts.items, *const end = part + work->kernel->parts.count;
    VEC_EACH (row, work->rows) {
        while (part < end && row->insn >= part->outline.function->insns->index + part->outline.function->insn_count)
            part++;
        if (part < end && row->insn >= part->outline.function->insns->index)
            self->rows[part->first_site + row->insn - part->outline.function->insns->index] = row;
    }
}

/* Rows of a stretch differ where a fix has been applied to some of them. */
static double visits_of(const View *view, const Stretch *stretch)
{
    double visits = 0;
    for (uint32_t at = stretch->begin; at < stretch->end && (at == stretch->begin || view->rows[stretch->begin]); at++)
        visits = view->rows[at] ? fmax(visits, view->rows[at]->warps) : visits;
    return visits;
}

static bool is_unfenced(const View *view, const Stretch *stretch, double visits)
{
    if (!stretch->unfenced.node_count)
        return false;
    bool stores = false;
    for (uint32_t at = stretch->begin; at < stretch->end; at++) {
        const Site *site = &view->sites[at];
        stores |= site->kind == SITE_STORE && site->insn->spaces[0] != PTX_SHARED &&
                  (site->predicated || !view->rows[at] || view->rows[at]->warps >= visits / 2);
    }
    return !stores || view->course->setting.work->restricted;
}

static bool has_one_way_in(const View *view, uint32_t index)
{
    return view->stretches[index].entries == 1 && view->stretches[index].loop != index;
}

/* The warps that go from a stretch to one of its successors. A warp whose lanes part goes to several. */
static double crossings(const View *view, uint32_t from, uint32_t choice)
{
    const Stretch *stretch = &view->stretches[from];
    const double visits = view->legs[from].visits;
    const WorkRow *branch = view->rows[stretch->end - 1];
    if (stretch->successor_count != 2 || !branch)
        return visits / stretch->successor_count;
    const uint32_t to = stretch->successors[choice], other = stretch->successors[!choice];
    if (has_one_way_in(view, other))
        return fmax(0, visits + branch->divergent - view->legs[other].visits);
    if (other <= from) /* all who entered the loop leave it */
        return view->legs[other].entries;
    const double taken = branch->active_lanes > 0 ? branch->lanes / branch->active_lanes : 0;
    return visits * (view->stretches[to].begin == stretch->end ? 1 - taken : taken);
}

static void count_visits(const View *view)
{
    for (uint32_t index = 0; index < view->count; index++)
        view->legs[index].visits = visits_of(view, &view->stretches[index]);
    for (uint32_t index = 0; index < view->count; index++) {
        const Stretch *stretch = &view->stretches[index];
        Leg *leg = &view->legs[index];
        if (leg->visits <= 0)
            continue;
        if (stretch->loop != index || leg->entries <= 0 || leg->entries > leg->visits)
            leg->entries = leg->visits;
        leg->unfenced = is_unfenced(view, stretch, leg->visits);
        leg->turns = stretch->unrolled.node_count ? fmin(UNROLLED_TURNS, leg->visits / leg->entries) : 1;
        for (uint32_t i = 0; i < stretch->successor_count; i++) {
            const uint32_t to = stretch->successors[i];
            if (to > index && view->stretches[to].loop == to)
                view->legs[to].entries += crossings(view, index, i);
        }
    }
}

/* The chance that the slowest of `warps` takes a way that a share of all warps take. */
static double chance_for_slowest(Runner runner, Variation varies, const Stretch *loop, double share, double warps)
{
    const bool in_step = !loop || loop->has_barrier; /* otherwise a warp's luck evens out over the turns */
    if (runner == RUNNER_SLOWEST && !loop)
        return varies & (VARIES_THREAD | VARIES_BLOCK) ? 1 : share;
    if (!(varies & VARIES_THREAD))
        return share;
    if (varies & VARIES_LOADED)
        return in_step ? 1 - pow(1 - share, warps) : share;
    /* A test of a thread's place in the grid parts whole blocks, and one of its place in the block parts each block. */
    return varies & VARIES_BLOCK && runner != RUNNER_SLOWEST ? share : fmin(1, share * warps);
}

/* The instructions that a warp runs in a stretch and in all that only it leads to. */
static double *weigh_branches(const View *view)
{
    double *weights = alloc_zeroed(view->count, sizeof *weights);
    for (uint32_t index = view->count; index--;) {
        const Stretch *stretch = &view->stretches[index];
        const double total = weights[index] + view->legs[index].visits * (stretch->end - stretch->begin);
        if (index)
            weights[stretch->dominator] += total;
        weights[index] = total > 0 ? total / fmax(view->legs[index].entries, 1e-9) : 0;
    }
    return weights;
}

/* Whether warps that come here would have run longer by the branch's other way. */
static bool is_lighter_way(const View *view, const double *weights, uint32_t fork, uint32_t index)
{
    const Stretch *stretch = &view->stretches[fork];
    if (stretch->successor_count != 2 || view->stretches[index].entries != 1)
        return false;
    const uint32_t other = stretch->successors[stretch->successors[0] == index];
    return other > fork && view->stretches[other].entries == 1 &&
           (weights[other] > weights[index] || (weights[other] == weights[index] && other < index));
}

static void count_runs(const View *view, const double *weights, uint32_t index)
{
    Leg *leg = &view->legs[index];
    uint32_t fork = view->stretches[index].dominator;
    bool left_loop = false;
    for (uint32_t loop = view->stretches[fork].loop; !loop_holds(view->stretches, loop, index);
         loop = view->stretches[loop].outer_loop) {
        fork = loop;
        left_loop = true;
    }
    const Leg *before = &view->legs[fork];
    const Stretch *forking = &view->stretches[fork];
    const double arrivals = left_loop ? before->entries : before->visits;
    if (arrivals <= 0 || before->runs[RUNNER_MEAN_WARP] <= 0)
        return;
    const double share = leg->entries / arrivals, trips = leg->visits / leg->entries;
    const WorkRow *branch = view->rows[forking->end - 1];
    const bool is_lighter = !left_loop && branch && is_lighter_way(view, weights, fork, index);
    const Variation varies = left_loop ? 0 : view->sites[forking->end - 1].varies;
    const Stretch *loop = forking->loop == PTX_NONE ? NULL : &view->stretches[forking->loop];
    const double warps = fmax(1, view->course->setting.block_warps * before->runs[RUNNER_MEAN_WARP] /
                                     fmax(before->runs[RUNNER_SLOWEST_IN_BLOCK], before->runs[RUNNER_MEAN_WARP]));
    for (Runner runner = 0; runner < RUNNER_COUNT; runner++) {
        double chance = share;
        if (runner != RUNNER_MEAN_WARP && share < 1 && !is_lighter) {
            chance = chance_for_slowest(runner, varies, loop, share, warps);
        } else if (runner != RUNNER_MEAN_WARP && share < 1) {
            const double both = fmin(share, branch->divergent / arrivals);
            const double heavier = chance_for_slowest(runner, varies, loop, 1 - share + both, warps);
            chance = fmin(1, 1 - heavier + (both > 0 ? chance_for_slowest(runner, varies, loop, both, warps) : 0));
        }
        leg->runs[runner] = before->runs[runner] * arrivals / before->visits * chance * trips;
    }
}

/* `lead` is how many times the mean warp's calls a runner makes. */
static void start_runs(const Course *self, const Part *part, const double lead[RUNNER_COUNT])
{
    Leg *first = &self->legs[part->first_stretch];
    const double warps = self->setting.block_warps * self->setting.blocks;
    for (Runner runner = 0; runner < RUNNER_COUNT; runner++)
        first->runs[runner] = first->visits / warps * lead[runner];
}

/* Every function is taken to be called as unevenly as the kernel's own calls are. */
static void find_lead(const View *view, double lead[RUNNER_COUNT])
{
    double calls[RUNNER_COUNT] = {0};
    for (uint32_t index = 0; index < view->count; index++)
        if (view->sites[view->stretches[index].end - 1].insn->op == PTX_OP_CALL)
            for (Runner runner = 0; runner < RUNNER_COUNT; runner++)
                calls[runner] += view->legs[index].runs[runner];
    for (Runner runner = 0; runner < RUNNER_COUNT && calls[RUNNER_MEAN_WARP] > 0; runner++)
        lead[runner] = calls[runner] / calls[RUNNER_MEAN_WARP];
}

static void lay_part(Course *self, const Part *part, const double lead[RUNNER_COUNT])
{
    const View view = view_of(self, part);
    count_visits(&view);
    start_runs(self, part, lead);
    double *weights = weigh_branches(&view);
    for (uint32_t index = 0; index < view.count; index++) {
        Leg *leg = &view.legs[index];
        if (leg->visits <= 0)
            continue;
        if (index)
            count_runs(&view, weights, index);
        const double words = frame_words(self->setting.work->kernel, part, index, self->setting.work->shape);
        if (words > 0)
            leg->frame_clocks = memory_add_frame(&leg->demand, &self->setting, leg->visits, words);
        for (uint32_t at = view.stretches[index].begin; at < view.stretches[index].end; at++)
            self->timings[part->first_site + at] =
                demand_add(&leg->demand, &self->setting, &view.sites[at], view.rows[at], leg->visits, leg->turns);
    }
    free(weights);
}

Course course_of(const Work *work, const ModelTarget *target, uint32_t blocks_per_sm)
{
    const ModelKernel *kernel = work->kernel;
    Course self = {
        .setting = setting_of(work, target, blocks_per_sm),
        .rows = alloc_zeroed(kernel->site_count + 1, sizeof(const WorkRow *)),
        .timings = alloc_zeroed(kernel->site_count + 1, sizeof(Timing)),
        .legs = alloc_zeroed(kernel->stretch_count + 1, sizeof(Leg)),
    };
    if (!kernel->parts.count)
        return self;
    place_rows(&self, work);
    double lead[RUNNER_COUNT] = {1, 1, 1};
    const Part *entry = &kernel->parts.items[kernel->entry];
    lay_part(&self, entry, lead);
    const View view = view_of(&self, entry);
    find_lead(&view, lead);
    VEC_EACH (part, kernel->parts)
        if (part != entry && self.rows[part->first_site])
            lay_part(&self, part, lead);
    return self;
}

void course_free(Course *course)
{
    free(course->rows);
    free(course->timings);
    free(course->legs);
}
