/* The verdict and the timeline's tables, as text. */
#include <math.h>

#include "report/sections.h"

enum { MARGIN = 2, FIGURE_COLUMNS = 10, LEAST_NAME_COLUMNS = 14, MOST_NAME_COLUMNS = 48 };
enum { RANGES_IN_VERDICT = 3, MOST_FIGURES = 5 };

static Label whole_time(double ns)
{
    return label_time(round(ns));
}

static Label rate(double bytes, double ns)
{
    return ns > 0 ? label_printf("%s/s", label_bytes(bytes / ns * 1e9).text) : label_printf("-");
}

static void print_use(Page *page, const Timeline *timeline)
{
    double bytes = 0, ns = 0;
    VEC_EACH (use, timeline->copies)
        if (use->direction != direction_name(DIRECTION_IN_DEVICE) &&
            use->direction != direction_name(DIRECTION_IN_HOST)) {
            bytes += (double)use->bytes;
            ns += use->time_ns;
        }
    page_words(page, STYLE_PLAIN, "GPU utilisation %s", label_percent(timeline->utilisation).text);
    if (!isnan(timeline->concurrency))
        page_words(page, STYLE_PLAIN, ", kernel concurrency %.1f", timeline->concurrency);
    if (ns > 0)
        page_words(page, STYLE_PLAIN, ", copy overlap %s, %s copied at %s", label_percent(timeline->overlap).text,
                   label_bytes(bytes).text, rate(bytes, ns).text);
    page_end_line(page);
}

static void print_balance(Page *page, const Timeline *timeline)
{
    RankUse all = {0};
    const RankUse *slowest = timeline->ranks.items;
    VEC_EACH (rank, timeline->ranks) {
        all.mpi_ns += rank->mpi_ns;
        all.work_ns += rank->work_ns;
        slowest = rank->work_ns > slowest->work_ns ? rank : slowest;
    }
    page_words(page, STYLE_PLAIN, "%s: %s of the time in MPI calls",
               label_plural(timeline->ranks.count, "rank", "ranks").text,
               label_percent(all.mpi_ns / (all.mpi_ns + all.work_ns)).text);
    if (!isnan(timeline->imbalance))
        page_words(page, STYLE_PLAIN, "; imbalance %s (rank %u is the slowest)",
                   label_percent(timeline->imbalance).text, slowest->rank);
    if (!isnan(timeline->gpu_imbalance))
        page_words(page, STYLE_PLAIN, ", %s on the GPUs", label_percent(timeline->gpu_imbalance).text);
    page_end_line(page);
}

static void print_top_ranges(Page *page, const Timeline *timeline)
{
    Text line = {0};
    for (size_t i = 0; i < timeline->ranges.count && i < RANGES_IN_VERDICT; i++) {
        const RangeUse *range = &timeline->ranges.items[i];
        text_printf(&line, "%s%s %s", i ? "; " : "NVTX ranges: ", range->name, whole_time(range_time_ns(range)).text);
    }
    page_clipped(page, STYLE_PLAIN, line.bytes);
    page_end_line(page);
    text_free(&line);
}

void print_verdict(Page *page, const Digest *digest)
{
    const Timeline *timeline = &digest->timeline;
    page->indent = MARGIN;
    if (timeline->known) {
        page_words(page, STYLE_BOLD, "%s", timeline->summary);
        page_end_line(page);
        print_use(page, timeline);
    }
    if (timeline->ranges.count)
        print_top_ranges(page, timeline);
    if (timeline->ranks.count)
        print_balance(page, timeline);
}

/* A name and up to MOST_FIGURES figures. A narrow terminal gets the first of them. */
typedef struct Table {
    Page *page;
    size_t name_columns, figure_count;
} Table;

static void print_row(const Table *table, Style style, const char *name, const Label *figures)
{
    page_left(table->page, style, name, table->name_columns);
    for (size_t i = 0; i < table->figure_count; i++)
        page_right(table->page, style, figures[i].text, FIGURE_COLUMNS);
    page_end_line(table->page);
}

/* `headings` has the name's first, and ends with NULL. */
static Table open_table(Page *page, size_t widest_name, const char *const *headings)
{
    Table table = {.page = page};
    Label labels[MOST_FIGURES];
    for (; headings[table.figure_count + 1]; table.figure_count++)
        labels[table.figure_count] = label_printf("%s", headings[table.figure_count + 1]);
    const size_t columns = page->terminal.width ? page->terminal.width : SIZE_MAX;
    while (table.figure_count > 1 && LEAST_NAME_COLUMNS + table.figure_count * FIGURE_COLUMNS > columns)
        table.figure_count--;
    const size_t room = MIN_OF(MOST_NAME_COLUMNS, columns - MIN_OF(columns, table.figure_count * FIGURE_COLUMNS));
    table.name_columns = MIN_OF(MAX_OF(widest_name, LEAST_NAME_COLUMNS), MAX_OF(room, 4));
    page_end_line(page);
    print_row(&table, STYLE_DIM, headings[0], labels);
    return table;
}

static void close_table(Page *page, size_t count, size_t most)
{
    if (count <= most)
        return;
    page_words(page, STYLE_DIM, "and %zu more: see --timeline", count - most);
    page_end_line(page);
}

static void print_bounds(Page *page, const Timeline *timeline)
{
    static const char *const NAMES[RUN_BOUND_COUNT] = {"compute",   "memory",   "uncounted kernels",
                                                       "transfers", "launches", "host"};
    const Table table =
        open_table(page, strlen(NAMES[RUN_KERNELS]), (const char *[]){"Run bound by", "Time", "Share", NULL});
    for (RunBound bound = 0; bound < RUN_BOUND_COUNT; bound++) {
        const double ns = timeline->bound_ns[bound];
        if (ns >= 0.5)
            print_row(&table, bound == timeline->verdict ? STYLE_BOLD : STYLE_PLAIN, NAMES[bound],
                      (Label[]){whole_time(ns), label_percent(ns / timeline->span_ns)});
    }
    page->indent = MARGIN;
    page_words(page, STYLE_DIM, "Left out: %s of the host's set-up", whole_time(timeline->outside_ns).text);
    if (timeline->removed_ns > 0)
        page_words(page, STYLE_DIM, ", and %s of pauses and lanewise's own work",
                   whole_time(timeline->removed_ns).text);
    page_words(page, STYLE_DIM, ".");
    page_end_line(page);
}

static Label copy_name(const CopyUse *use)
{
    return strcmp(use->memory, "device") == 0 ? label_printf("%s", use->direction)
                                              : label_printf("%s, %s", use->direction, use->memory);
}

static void print_copies(Page *page, const Timeline *timeline)
{
    size_t widest = 0;
    VEC_EACH (use, timeline->copies)
        widest = MAX_OF(widest, strlen(copy_name(use).text));
    const Table table = open_table(page, widest, (const char *[]){"Copies", "Count", "Bytes", "Time", "Rate", NULL});
    VEC_EACH (use, timeline->copies)
        print_row(&table, STYLE_PLAIN, copy_name(use).text,
                  (Label[]){label_count((double)use->copies), label_bytes((double)use->bytes), whole_time(use->time_ns),
                            rate((double)use->bytes, use->time_ns)});
}

static void print_ranges(Page *page, const Timeline *timeline, size_t most)
{
    const RangeUse *ranges = timeline->ranges.items;
    size_t widest = 0, count = MIN_OF(timeline->ranges.count, most);
    for (size_t i = 0; i < count; i++)
        widest = MAX_OF(widest, page_columns(ranges[i].name));
    const Table table = open_table(
        page, widest, (const char *[]){"NVTX range", "Count", "Host", "Launches", "Kernels", "Copies", NULL});
    for (const RangeUse *use = ranges; use < ranges + count; use++)
        print_row(&table, STYLE_PLAIN, use->name,
                  (Label[]){label_count((double)use->ranges), whole_time(use->host_ns),
                            label_count((double)use->launches), whole_time(use->kernel_ns),
                            whole_time(use->transfer_ns)});
    close_table(page, timeline->ranges.count, most);
}

static Label rank_name(const RankUse *rank)
{
    return rank->host ? label_printf("%u on %s", rank->rank, rank->host) : label_printf("%u", rank->rank);
}

static int by_work(const void *left, const void *right)
{
    const RankUse *a = left, *b = right;
    return a->work_ns != b->work_ns ? (a->work_ns < b->work_ns) - (a->work_ns > b->work_ns)
                                    : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Where not all fit, the slowest and the quickest. */
static void print_ranks(Page *page, const Timeline *timeline, size_t most)
{
    const size_t count = timeline->ranks.count;
    RankUse *ranks = memcpy(alloc_zeroed(count, sizeof *ranks), timeline->ranks.items, count * sizeof *ranks);
    if (count > most)
        qsort(ranks, count, sizeof *ranks, by_work);
    size_t widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX_OF(widest, page_columns(rank_name(&ranks[i]).text));
    const Table table = open_table(page, widest, (const char *[]){"Rank", "Work", "GPU busy", "In MPI", "Share", NULL});
    for (size_t i = 0; i < count; i++)
        if (i < most / 2 || count - i <= most - most / 2)
            print_row(&table, STYLE_PLAIN, rank_name(&ranks[i]).text,
                      (Label[]){whole_time(ranks[i].work_ns), whole_time(ranks[i].busy_ns), whole_time(ranks[i].mpi_ns),
                                label_percent(ranks[i].mpi_ns / (ranks[i].mpi_ns + ranks[i].work_ns))});
    close_table(page, count, most);
    free(ranks);
}

static Label gpu_name(const Timeline *timeline, const DeviceUse *use)
{
    const ProcessUse *process = &timeline->processes.items[use->process];
    if (process->rank != LOG_UNKNOWN)
        return label_printf("GPU %u of rank %u", use->ordinal, process->rank);
    return timeline->processes.count > 1 ? label_printf("GPU %u of pid %u", use->ordinal, process->pid)
                                         : label_printf("GPU %u", use->ordinal);
}

static void print_gpus(Page *page, const Timeline *timeline, size_t most)
{
    size_t widest = 0;
    VEC_EACH (use, timeline->devices)
        widest = MAX_OF(widest, strlen(gpu_name(timeline, use).text));
    const Table table =
        open_table(page, widest, (const char *[]){"Device", "Busy", "Share", "Kernels", "Copies", NULL});
    for (size_t i = 0; i < timeline->devices.count && i < most; i++) {
        const DeviceUse *use = &timeline->devices.items[i];
        print_row(&table, STYLE_PLAIN, gpu_name(timeline, use).text,
                  (Label[]){whole_time(use->busy_ns),
                            label_percent(use->busy_ns / timeline->processes.items[use->process].span_ns),
                            whole_time(use->kernel_ns), whole_time(use->transfer_ns)});
    }
    close_table(page, timeline->devices.count, most);
}

static Label stream_name(const Timeline *timeline, const StreamUse *use)
{
    const Label number = use->stream == STREAM_DEFAULT ? label_printf("default") : label_printf("%u", use->stream);
    return timeline->devices.count > 1
               ? label_printf("%s on %s", number.text, gpu_name(timeline, &timeline->devices.items[use->device]).text)
               : number;
}

static void print_streams(Page *page, const Timeline *timeline)
{
    size_t widest = 0;
    VEC_EACH (use, timeline->streams)
        widest = MAX_OF(widest, strlen(stream_name(timeline, use).text));
    const Table table =
        open_table(page, widest, (const char *[]){"Stream", "Time", "Launches", "Copies", "Memsets", NULL});
    VEC_EACH (use, timeline->streams)
        print_row(&table, STYLE_PLAIN, stream_name(timeline, use).text,
                  (Label[]){whole_time(use->time_ns), label_count((double)use->launches),
                            label_count((double)use->copies), label_count((double)use->memsets)});
}

static void print_calls(Page *page, const Timeline *timeline, bool of_mpi, size_t most)
{
    size_t widest = 0, count = 0, shown = 0;
    VEC_EACH (use, timeline->calls)
        if (use->is_mpi == of_mpi && count++ < most)
            widest = MAX_OF(widest, page_columns(use->name));
    if (!count)
        return;
    const Table table =
        open_table(page, widest, (const char *[]){of_mpi ? "MPI call" : "CUDA call", "Count", "Time", "Each", NULL});
    VEC_EACH (use, timeline->calls)
        if (use->is_mpi == of_mpi && shown++ < most)
            print_row(&table, STYLE_PLAIN, use->name,
                      (Label[]){label_count((double)use->calls), whole_time(use->time_ns),
                                whole_time(use->time_ns / (double)use->calls)});
    close_table(page, count, most);
}

void print_timeline(Page *page, const Digest *digest, size_t most_rows)
{
    const Timeline *timeline = &digest->timeline;
    if (timeline->known)
        print_bounds(page, timeline);
    if (timeline->copies.count)
        print_copies(page, timeline);
    if (timeline->ranges.count)
        print_ranges(page, timeline, most_rows);
    if (timeline->ranks.count)
        print_ranks(page, timeline, most_rows);
    if (timeline->devices.count > MAX_OF(timeline->ranks.count, 1))
        print_gpus(page, timeline, most_rows);
    if (most_rows == SIZE_MAX && timeline->streams.count)
        print_streams(page, timeline);
    print_calls(page, timeline, true, most_rows);
    if (most_rows == SIZE_MAX)
        print_calls(page, timeline, false, most_rows);
}
