#include <math.h>

#include "predict/forecast.h"
#include "report/page.h"

enum { INDENT = 2, GAP = 2 };

/* A kernel over all of its launch shapes, or all kernels. */
typedef struct Group {
    const ProfileKernel *kernel; /* NULL for all */
    uint64_t launches, shapes;
    Outlook *outlooks; /* by destination */
    double weight;     /* the time of all its launches on the first GPU that has one */
} Group;

typedef VEC(Group) Groups;

/* A row of a table. The figures are of one launch, or for all kernels, of the run. */
typedef struct Row {
    const Destination *destination;
    const Outlook *outlook;
    double share;
} Row;

static Label label_energy(double joules)
{
    static const char *const units[] = {"kJ", "J", "mJ", "uJ"};
    size_t at = 0;
    for (joules /= 1000; joules < 0.9995 && at + 1 < COUNT_OF(units); at++)
        joules *= 1000;
    return isnan(joules) ? label_printf("-")
                         : label_printf("%.*f %s", joules < 9.995 ? 2 : joules < 99.95, joules, units[at]);
}

static Label label_between(Label low, Label high)
{
    const char *unit = strchr(low.text, ' '), *high_unit = strchr(high.text, ' ');
    if (!unit || !high_unit || strcmp(low.text, high.text) == 0)
        return label_printf("%s", "");
    return strcmp(unit, high_unit) == 0 ? label_printf("%.*s-%s", (int)(unit - low.text), low.text, high.text)
                                        : label_printf("%s-%s", low.text, high.text);
}

static Label label_watts(const Outlook *outlook, double weighted)
{
    return isnan(weighted) ? label_printf("-") : label_printf("%.0f W", weighted / outlook->time_ns.value);
}

static Label time_cell(Row row)
{
    return label_time(round(row.outlook->time_ns.value * row.share));
}

static Label time_range_cell(Row row)
{
    const Range time = row.outlook->time_ns;
    return label_between(label_time(round(time.low * row.share)), label_time(round(time.high * row.share)));
}

static Label power_cell(Row row)
{
    return label_watts(row.outlook, row.outlook->power_w.value);
}

static Label power_range_cell(Row row)
{
    return label_between(label_watts(row.outlook, row.outlook->power_w.low),
                         label_watts(row.outlook, row.outlook->power_w.high));
}

static Label energy_cell(Row row)
{
    return label_energy(row.outlook->energy_j.value * row.share);
}

static Label energy_range_cell(Row row)
{
    const Range energy = row.outlook->energy_j;
    return label_between(label_energy(energy.low * row.share), label_energy(energy.high * row.share));
}

static Label bound_cell(Row row)
{
    const Prediction *main = row.outlook->main;
    return label_printf("%s", !main->has_bound               ? "-"
                              : main->bound == BOUND_LATENCY ? "latency"
                                                             : unit_name(main->unit));
}

static Label basis_cell(Row row)
{
    const PredictionBasis basis = row.outlook->main->basis;
    const char *source = row.destination->target.ceilings.calibrated ? "calibrated" : "data sheet";
    return basis == BASIS_MODELLED ? label_printf("%s", source) : label_printf("%s, %s", basis_name(basis), source);
}

/* A narrow terminal loses those of the highest rank first. */
static const struct {
    const char *heading;
    Label (*label)(Row row);
    unsigned rank;
    bool is_words;
} columns[] = {
    {"Time", time_cell, 0, false},         {"Range", time_range_cell, 3, false}, {"Power", power_cell, 2, false},
    {"Range", power_range_cell, 6, false}, {"Energy", energy_cell, 4, false},    {"Range", energy_range_cell, 7, false},
    {"Bound", bound_cell, 5, true},        {"Basis", basis_cell, 1, true},
};

static bool has_figures(const Outlook *outlook)
{
    return outlook->main && (!outlook->missing || outlook->missing->basis != BASIS_CANNOT_LAUNCH);
}

static Row row_of(const Forecast *forecast, const Group *group, size_t destination)
{
    const Outlook *outlook = &group->outlooks[destination];
    return (Row){&forecast->destinations->items[destination], outlook, group->kernel ? 1 / outlook->launches : 1};
}

/* The same for every table, so that they line up. A column that is left out has the width 0. */
typedef struct Widths {
    size_t name, columns[COUNT_OF(columns)];
} Widths;

static Widths widths_of(const Page *page, const Forecast *forecast, const Group *groups, size_t count)
{
    Widths widths = {.name = strlen("GPU")};
    VEC_EACH (destination, *forecast->destinations)
        widths.name = MAX_OF(widths.name, page_columns(destination->target.device.name));
    size_t used = INDENT + widths.name;
    for (unsigned rank = 0; rank < COUNT_OF(columns); rank++) {
        size_t at = 0, needed = 0;
        while (columns[at].rank != rank)
            at++;
        for (const Group *group = groups; group < groups + count; group++)
            for (size_t i = 0; i < forecast->destinations->count; i++) {
                const size_t taken =
                    has_figures(&group->outlooks[i]) ? strlen(columns[at].label(row_of(forecast, group, i)).text) : 0;
                needed = MAX_OF(needed, taken);
            }
        needed = needed ? GAP + MAX_OF(needed, strlen(columns[at].heading)) : 0;
        if (rank && page->terminal.width && used + needed > page->terminal.width)
            continue;
        used += widths.columns[at] = needed;
    }
    return widths;
}

static void print_cell(Page *page, Style style, const Widths *widths, size_t at, const char *text)
{
    if (!widths->columns[at])
        return;
    if (!columns[at].is_words) {
        page_right(page, style, text, widths->columns[at]);
        return;
    }
    page_left(page, style, "", GAP);
    page_left(page, style, text, at + 1 < COUNT_OF(columns) ? widths->columns[at] - GAP : strlen(text));
}

static void print_row(Page *page, const Widths *widths, Row row, bool is_total)
{
    page_left(page, STYLE_PLAIN, "", INDENT);
    page_left(page, STYLE_PLAIN, row.destination->target.device.name, widths->name);
    const Prediction *missing = row.outlook->missing;
    if (has_figures(row.outlook)) {
        for (size_t at = 0; at < COUNT_OF(columns); at++)
            print_cell(page, strcmp(columns[at].heading, "Range") ? STYLE_PLAIN : STYLE_DIM, widths, at,
                       columns[at].label(row).text);
    } else {
        const bool is_refused = missing->basis == BASIS_CANNOT_LAUNCH;
        page_left(page, STYLE_PLAIN, "", GAP);
        page->indent = page->terminal.width > 2 * page->column ? page->column : 2 * INDENT;
        page_words(page, is_refused ? STYLE_ERROR : STYLE_DIM, "%s: %s",
                   !is_refused ? "unknown"
                   : is_total  ? "a kernel cannot launch"
                               : "cannot launch",
                   missing->reason);
    }
    page_end_line(page);
}

static void print_group(Page *page, const Forecast *forecast, const Widths *widths, const Group *group)
{
    const Label launches = label_plural(group->launches, "launch", "launches");
    page->indent = INDENT;
    page_words(page, STYLE_BOLD, "%s", group->kernel ? group->kernel->name : "Total");
    if (!group->kernel)
        page_words(page, STYLE_DIM, " of %s", launches.text);
    else if (group->shapes > 1)
        page_words(page, STYLE_DIM, ": the mean of %s in %s", launches.text,
                   label_plural(group->shapes, "shape", "shapes").text);
    else if (group->launches > 1)
        page_words(page, STYLE_DIM, ": each of %s", launches.text);
    for (size_t i = 0; i < forecast->destinations->count; i++)
        if (has_figures(&group->outlooks[i]) && group->outlooks[i].missing) {
            page_words(page, STYLE_WARNING, ", less those with no prediction");
            break;
        }
    page_end_line(page);
    page_left(page, STYLE_PLAIN, "", INDENT);
    page_left(page, STYLE_DIM, "GPU", widths->name);
    for (size_t at = 0; at < COUNT_OF(columns); at++)
        print_cell(page, STYLE_DIM, widths, at, columns[at].heading);
    page_end_line(page);
    for (size_t i = 0; i < forecast->destinations->count; i++)
        print_row(page, widths, row_of(forecast, group, i), !group->kernel);
    page_end_line(page);
}

static int by_weight(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
                                  : (a->kernel->index > b->kernel->index) - (a->kernel->index < b->kernel->index);
}

static void add_entry(Group *group, const Forecast *forecast, size_t entry)
{
    group->launches += forecast->entries.items[entry]->launches;
    group->shapes++;
    for (size_t i = forecast->destinations->count; i--;) {
        outlook_add(&group->outlooks[i], forecast, entry, i);
        group->weight = group->outlooks[i].main ? group->outlooks[i].time_ns.value : group->weight;
    }
}

/* All kernels, and then each, the longest first. */
static Groups groups_of(const Forecast *forecast, Arena *arena)
{
    size_t *position_of = ARENA_NEW(arena, size_t, forecast->profile->kernels.count);
    Groups groups = {0};
    VEC_PUSH(groups, (Group){.outlooks = ARENA_NEW(arena, Outlook, forecast->destinations->count)});
    for (size_t entry = 0; entry < forecast->entries.count; entry++) {
        const ProfileKernel *kernel = forecast->entries.items[entry]->kernel;
        if (!position_of[kernel->index]) {
            position_of[kernel->index] = groups.count;
            VEC_PUSH(groups, (Group){kernel, .outlooks = ARENA_NEW(arena, Outlook, forecast->destinations->count)});
        }
        add_entry(&groups.items[0], forecast, entry);
        add_entry(&groups.items[position_of[kernel->index]], forecast, entry);
    }
    qsort(groups.items + 1, groups.count - 1, sizeof(Group), by_weight);
    return groups;
}

static void print_legend(Page *page, const Forecast *forecast)
{
    static const char *const meanings[] = {
        [BASIS_SCALED] = "Scaled: the measured time, times the model's ratio between the two GPUs. ",
        [BASIS_ROUGH] =
            "Rough: the kernel has no counts, so its measured time is scaled by the GPUs' ceilings alone. "};
    unsigned bases = 0;
    for (size_t i = 0; i < forecast->entries.count * forecast->destinations->count; i++)
        bases |= 1u << forecast->predictions[i].basis;
    page->indent = 0;
    page_words(page, STYLE_DIM, "%s",
               "Calibrated: the GPU's ceilings were measured on such a card. Data sheet: they were not, and "
               "`lanewise device --measure` there narrows the range. ");
    for (size_t basis = 0; basis < COUNT_OF(meanings); basis++)
        if (meanings[basis] && bases >> basis & 1)
            page_words(page, STYLE_DIM, "%s", meanings[basis]);
    page_words(
        page, STYLE_DIM, "%s",
        "A range is meant to hold nine cases in ten. Power is modelled, for the whole board while the kernel runs "
        "over and over. The code and its registers are the profile's on every GPU, though a build for another "
        "may differ.");
    page_end_line(page);
}

void forecast_print_text(const Forecast *forecast, size_t most_kernels, FILE *out)
{
    Page page = {.out = out, .terminal = terminal_of(out)};
    if (!forecast->entries.count) {
        page_words(&page, STYLE_PLAIN, "No kernel ran, so there is nothing to predict.");
        page_end_line(&page);
        return;
    }
    Arena arena = {0};
    Groups groups = groups_of(forecast, &arena);
    const size_t kernels = groups.count - 1, shown = kernels - 1 <= most_kernels ? kernels : most_kernels;
    const size_t first = kernels > 1 ? 0 : 1;
    const Widths widths = widths_of(&page, forecast, groups.items + first, 1 + shown - first);
    for (size_t i = first; i <= shown; i++)
        print_group(&page, forecast, &widths, &groups.items[i]);
    if (shown < kernels) {
        page_words(&page, STYLE_DIM, "%zu shorter kernels are left out: --all shows them.", kernels - shown);
        page_end_line(&page);
    }
    print_legend(&page, forecast);
    VEC_FREE(groups);
    arena_free(&arena);
}
