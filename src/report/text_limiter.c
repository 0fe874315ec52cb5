/* One kernel: how it was launched, what bounds it, and how near its ceilings it runs. */
#include <math.h>

#include "report/sections.h"
#include "report/text.h"

enum { MOST_UNITS = 4, MOST_WAITS = 3, UNIT_COLUMNS = 21, BAR_COLUMNS = 20, PERCENT_COLUMNS = 5 };

static const double LEAST_SHOWN = 0.05;  /* of a ceiling, or of the warps' time */
static const double MODEL_MISSES_BY = 2; /* the measured time, beyond which the limiter is not to be trusted */

static bool is_all_launch(const Estimate *estimate)
{
    return estimate->launch_ns > estimate->time_ns / 2;
}

const char *limiter_words(const Estimate *estimate)
{
    static const char *const units[UNIT_COUNT] = {
        [UNIT_ISSUE] = "issue",  [UNIT_FP32] = "FP32", [UNIT_FP64] = "FP64", [UNIT_INTEGER] = "integer",
        [UNIT_L1] = "L1/shared", [UNIT_L2] = "L2",     [UNIT_DRAM] = "DRAM",
    };
    if (is_all_launch(estimate))
        return "launch";
    if (estimate->bound == BOUND_LATENCY)
        return "latency";
    return units[estimate->unit] ? units[estimate->unit] : unit_name(estimate->unit);
}

static void print_title(Page *page, const KernelRow *row, double total_ns)
{
    page->indent = 2;
    page_words(page, STYLE_BOLD, "%s", row->main->kernel->name);
    page_end_line(page);
    if (isnan(row->time_ns))
        return;
    page_field(page, "Time");
    page_words(page, STYLE_PLAIN, "%s in %s, %s: %s of all kernels' time", label_time(round(row->time_ns)).text,
               label_plural(row->launches, "launch", "launches").text, time_source_of(row->main->device->engine),
               label_percent(row->time_ns / total_ns).text);
    if (row->shapes > 1)
        page_words(page, STYLE_PLAIN, ". The rest is of the costliest of its %s, at %s a launch",
                   label_plural(row->shapes, "shape", "shapes").text,
                   label_time(round(entry_mean_time_ns(row->main))).text);
    page_end_line(page);
}

static void print_launch(Page *page, const ProfileEntry *entry)
{
    const ProfileKernel *kernel = entry->kernel;
    page_field(page, "Launch");
    page_words(page, STYLE_PLAIN, "%s block%s of %s threads", label_dim3(entry->grid).text,
               dim3_volume(entry->grid) == 1 ? "" : "s", label_dim3(entry->block).text);
    if (kernel->registers != LOG_UNKNOWN)
        page_words(page, STYLE_PLAIN, ", %u registers", kernel->registers);
    if (entry_shared_bytes(entry) > 0)
        page_words(page, STYLE_PLAIN, ", %s of shared memory", label_bytes(entry_shared_bytes(entry)).text);
    if (kernel->local_bytes && kernel->local_bytes != LOG_UNKNOWN)
        page_words(page, STYLE_PLAIN, ", %s of stack", label_bytes(kernel->local_bytes).text);
    page_end_line(page);
}

static void print_occupancy(Page *page, const ProfileEntry *entry, const EntryModel *model)
{
    if (isnan(entry_occupancy(entry)))
        return;
    page_field(page, "Occupancy");
    page_words(page, STYLE_PLAIN, "%s possible", label_percent(entry_occupancy(entry)).text);
    if (entry_occupancy(entry) < 1 && entry->occupancy_limit != LOG_UNKNOWN)
        page_words(page, STYLE_PLAIN, " (limit: %s)", occupancy_limit_name((OccupancyLimit)entry->occupancy_limit));
    if (model)
        page_words(page, STYLE_PLAIN, ", %s modelled, in %.*f waves",
                   label_percent(model->estimate.achieved_occupancy).text, model->estimate.waves < 10 ? 2 : 0,
                   model->estimate.waves);
    page_end_line(page);
}

static void print_verdict_of(Page *page, const EntryModel *model)
{
    const Estimate *estimate = &model->estimate;
    const uint64_t blocks = model->work.shape.blocks, multiprocessors = model->target->device.multiprocessors;
    page_field(page, "Limiter");
    if (is_all_launch(estimate))
        page_words(page, STYLE_WARNING, "the launch itself: the kernel has too little work to keep anything busy");
    else if (estimate->bound != BOUND_LATENCY)
        page_words(page, STYLE_WARNING, "%s: %s", bound_name(estimate->bound), unit_words(estimate->unit));
    else
        page_words(page, STYLE_WARNING, "latency: warps wait, and too few others are ready");
    if (!is_all_launch(estimate) && blocks < multiprocessors)
        page_words(page, STYLE_PLAIN, "; only %u of %u multiprocessors have work", (unsigned)blocks,
                   (unsigned)multiprocessors);
    const double miss = model->time_ns / estimate->time_ns;
    if (miss > MODEL_MISSES_BY || miss < 1 / MODEL_MISSES_BY)
        page_words(page, STYLE_PLAIN, ". The model expects %s a launch, so it misses something here",
                   label_time(round(estimate->time_ns)).text);
    page_end_line(page);
}

/* The position of the greatest, which is then struck out. */
static size_t take_greatest(double *values, size_t count, double *greatest)
{
    size_t at = 0;
    for (size_t i = 1; i < count; i++)
        at = values[i] > values[at] ? i : at;
    *greatest = values[at];
    values[at] = -1;
    return at;
}

static void print_units(Page *page, const EntryModel *model)
{
    double shares[UNIT_COUNT], share;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        shares[unit] = estimate_share(&model->estimate, unit, model->time_ns);
    for (size_t i = 0; i < MOST_UNITS; i++) {
        const Unit unit = (Unit)take_greatest(shares, UNIT_COUNT, &share);
        if (i && share < LEAST_SHOWN)
            break;
        page_field(page, i ? "" : "Busy");
        const size_t room =
            page->terminal.width ? page->terminal.width - MIN_OF(page->column, page->terminal.width) : SIZE_MAX;
        page_left(page, STYLE_PLAIN, unit_words(unit), MIN_OF(room - PERCENT_COLUMNS, (size_t)UNIT_COLUMNS));
        page_right(page, STYLE_PLAIN, label_percent(share).text, PERCENT_COLUMNS);
        if (room > UNIT_COLUMNS + PERCENT_COLUMNS + BAR_COLUMNS) {
            page_left(page, STYLE_PLAIN, "", 1);
            page_bar(page, STYLE_PLAIN, share, BAR_COLUMNS);
        }
        page_end_line(page);
    }
}

static void print_waits(Page *page, const EntryModel *model)
{
    double shares[STALL_COUNT] = {0}, share;
    LineStallList lines = entry_stalls(model);
    VEC_EACH (line, lines)
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            shares[stall] += line->stalls.share[stall];
    VEC_FREE(lines);
    page_field(page, "Waits for");
    for (size_t i = 0; i < MOST_WAITS; i++) {
        const Stall stall = (Stall)take_greatest(shares, STALL_COUNT, &share);
        if (!i || share >= LEAST_SHOWN)
            page_words(page, STYLE_PLAIN, "%s%s %s", i ? ", " : "", stall_words(stall), label_percent(share).text);
    }
    page_words(page, STYLE_DIM, " (modelled)");
    page_end_line(page);
}

void print_kernel_details(Page *page, const Digest *digest, const KernelRow *row, double total_ns)
{
    const EntryModel *model = analysis_entry(digest->analysis, row->main);
    if (model && !model->device_known)
        model = NULL;
    print_title(page, row, total_ns);
    print_launch(page, row->main);
    print_occupancy(page, row->main, model);
    if (!model) {
        page_field(page, "Limiter");
        page_words(page, STYLE_DIM, "unknown, since %s",
                   row->main->sum.counts.rows.count ? "the table of GPUs lacks this one" : "the kernel has no counts");
        page_end_line(page);
        return;
    }
    print_verdict_of(page, model);
    print_units(page, model);
    print_waits(page, model);
    if (!digest->filtered)
        return;
    print_terms(page, model);
    print_roofline(page, model);
    print_traffic(page, model);
    print_mix(page, row->main);
}
