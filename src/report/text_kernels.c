/* The table of kernels by time. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "report/names.h"
#include "report/text.h"

enum { GAP = 2, WIDEST_NAME = 64, NARROWEST_NAME = 28 };

char *short_name(const char *name, size_t columns)
{
    return symbol_shorten(name, columns);
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static int by_time(const void *left, const void *right)
{
    const KernelRow *a = left, *b = right;
    if (or_zero(a->time_ns) != or_zero(b->time_ns))
        return or_zero(a->time_ns) < or_zero(b->time_ns) ? 1 : -1;
    return a->order < b->order ? -1 : 1;
}

/* Modelled and measured times are never added, so each device gets its own row. */
KernelRows kernel_rows(const Digest *digest)
{
    KernelRows rows = {0};
    Map positions = {0};
    VEC_EACH (each, digest->entries) {
        const ProfileEntry *entry = *each;
        const void *const key[] = {entry->kernel, entry->device};
        uint64_t *position = map_entry(&positions, key, sizeof key);
        if (!*position) {
            const KernelRow first = {.main = entry, .time_ns = NAN, .order = rows.count};
            VEC_PUSH(rows, first);
            *position = rows.count;
        }
        KernelRow *row = &rows.items[*position - 1];
        row->shapes++;
        row->launches += entry->launches;
        const double time_ns = entry_total_time_ns(entry);
        if (!isnan(time_ns))
            row->time_ns = or_zero(row->time_ns) + time_ns;
        if (time_ns > or_zero(entry_total_time_ns(row->main)))
            row->main = entry;
    }
    map_free(&positions);
    if (rows.count)
        qsort(rows.items, rows.count, sizeof(KernelRow), by_time);
    return rows;
}

typedef struct Cell {
    const KernelRow *row;
    Analysis *analysis;
    double total_ns;
    bool mixed; /* the rows are of several devices */
} Cell;

Label label_dim3(Dim3 size)
{
    if (size.z != 1)
        return label_printf("%ux%ux%u", size.x, size.y, size.z);
    return size.y != 1 ? label_printf("%ux%u", size.x, size.y) : label_printf("%u", size.x);
}

static Label time_cell(Cell cell)
{
    return label_time(cell.row->time_ns);
}

static Label origin_cell(Cell cell)
{
    const ProfileDevice *device = cell.row->main->device;
    return label_printf("%s, %s", time_source_of(device->engine), device->name ? device->name : "unknown GPU");
}

static Label share_cell(Cell cell)
{
    return label_percent(cell.row->time_ns / cell.total_ns);
}

static Label launches_cell(Cell cell)
{
    return label_printf("%" PRIu64, cell.row->launches);
}

static Label grid_cell(Cell cell)
{
    return cell.row->shapes > 1 ? label_plural(cell.row->shapes, "shape", "shapes") : label_dim3(cell.row->main->grid);
}

static Label block_cell(Cell cell)
{
    return label_dim3(cell.row->main->block);
}

static Label occupancy_cell(Cell cell)
{
    return label_percent(entry_occupancy(cell.row->main));
}

static Label registers_cell(Cell cell)
{
    const uint32_t registers = cell.row->main->kernel->registers;
    return registers == LOG_UNKNOWN ? label_printf("-") : label_printf("%u", registers);
}

static Label limiter_cell(Cell cell)
{
    const EntryModel *model = analysis_entry(cell.analysis, cell.row->main);
    return label_printf("%s", model && model->device_known ? limiter_words(&model->estimate) : "-");
}

/* A narrow terminal loses the last ones. A column with nothing but dashes is left out. */
static const struct {
    const char *heading;
    Label (*label)(Cell cell);
    bool only_if_mixed;
} columns[] = {
    {"Time", time_cell, false},         {"Source", origin_cell, true},        {"Share", share_cell, false},
    {"Launches", launches_cell, false}, {"Limiter", limiter_cell, false},     {"Grid", grid_cell, false},
    {"Block", block_cell, false},       {"Occupancy", occupancy_cell, false}, {"Regs", registers_cell, false},
};

/* With the line that tells it from its namesakes, if there is room for that. The caller frees it. */
static char *row_name(const KernelRow *row, const char *distinct, size_t width)
{
    const bool has_line = strstr(distinct, " at ") && page_columns(distinct) <= width;
    return has_line ? alloc_string(distinct) : short_name(row->main->kernel->name, width);
}

static const char **names_of(const KernelRow *rows, size_t count, Arena *arena)
{
    const ProfileEntry **entries = ARENA_NEW(arena, const ProfileEntry *, count);
    for (size_t r = 0; r < count; r++)
        entries[r] = rows[r].main;
    return distinct_names(entries, count, arena);
}

/* Fills in each column's width with its gap, or 0 to leave it out, and returns the width for names. */
static size_t choose_widths(const Page *page, const KernelRow *rows, const char *const *names, size_t count, Cell cell,
                            size_t *widths)
{
    size_t name_width = strlen("Kernel");
    for (size_t r = 0; r < count; r++) {
        char *name = row_name(&rows[r], names[r], WIDEST_NAME);
        const size_t needed = page_columns(name);
        name_width = MAX_OF(name_width, MIN_OF(needed, (size_t)WIDEST_NAME));
        free(name);
    }
    const size_t width = page->terminal.width ? page->terminal.width : SIZE_MAX;
    size_t used = 0;
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        if (columns[c].only_if_mixed && !cell.mixed)
            continue;
        size_t needed = strlen(columns[c].heading);
        bool is_known = false;
        for (cell.row = rows; cell.row < rows + count; cell.row++) {
            const Label label = columns[c].label(cell);
            const size_t taken = page_columns(label.text);
            needed = MAX_OF(needed, taken);
            is_known |= strcmp(label.text, "-") != 0;
        }
        if (!is_known)
            continue;
        if (c > 0 && used + GAP + needed + MIN_OF(name_width, MAX_OF((size_t)NARROWEST_NAME, width / 20 * 11)) > width)
            break;
        used += widths[c] = GAP + needed;
    }
    return MIN_OF(name_width, width > used ? width - used : 1);
}

void print_kernel_table(Page *page, const Digest *digest, const KernelRows *rows, size_t most)
{
    Cell cell = {.analysis = digest->analysis};
    VEC_EACH (row, *rows) {
        cell.total_ns += or_zero(row->time_ns);
        cell.mixed |= row->main->device != rows->items[0].main->device;
    }
    const size_t shown = rows->count - 1 <= most ? rows->count : most; /* a line for "1 more" would save nothing */
    size_t widths[COUNT_OF(columns)] = {0};
    Arena arena = {0};
    const char **names = names_of(rows->items, shown, &arena);
    const size_t name_width = choose_widths(page, rows->items, names, shown, cell, widths);

    page_left(page, STYLE_BOLD, "Kernel", name_width);
    for (size_t c = 0; c < COUNT_OF(columns); c++)
        page_right(page, STYLE_BOLD, columns[c].heading, widths[c]);
    page_end_line(page);
    double rest_ns = cell.total_ns;
    for (cell.row = rows->items; cell.row < rows->items + shown; cell.row++) {
        char *name = row_name(cell.row, names[cell.row - rows->items], name_width);
        page_left(page, STYLE_PLAIN, name, name_width);
        free(name);
        for (size_t c = 0; c < COUNT_OF(columns); c++)
            page_right(page, STYLE_PLAIN, columns[c].label(cell).text, widths[c]);
        page_end_line(page);
        rest_ns -= or_zero(cell.row->time_ns);
    }
    arena_free(&arena);
    if (shown < rows->count) {
        page_words(page, STYLE_DIM, "and %zu more kernels, with %s of the time", rows->count - shown,
                   label_percent(fmax(rest_ns, 0) / cell.total_ns).text);
        page_end_line(page);
    }
}
