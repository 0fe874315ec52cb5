/* A sweep on a terminal: a table for the run and for each kernel, whose bars plot the time. */
#include <inttypes.h>
#include <math.h>

#include "diff/sheet.h"
#include "diff/sweep.h"
#include "report/text.h"

enum { BAR_COLUMNS = 16 };

static bool terminal_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static void add_time(Table *table, double ns, double least_ns, double most_ns)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const Style style = ns == least_ns && ns < most_ns ? STYLE_GOOD : STYLE_PLAIN;
    const bool fine = terminal_is_utf8();
    Text bar = {0};
    for (long left = ns > 0 ? lround(fmax(1, 8 * BAR_COLUMNS * ns / most_ns)) : 0; left > 0; left -= 8)
        text_add(&bar, fine ? eighths[MIN_OF(left, 8)] : "#");
    table_add(table, style, label_time(round(ns)).text);
    table_add(table, style, text_string(&bar));
    text_free(&bar);
}

/* A run that stopped early is never the best. */
static double if_whole(const SweepPoint *point, double ns)
{
    return point->side.shortfall ? NAN : ns;
}

static void print_runs(Sheet *sheet, const Sweep *sweep)
{
    Table table = {.columns = {{sweep->axis, COLUMN_CODE},
                               {"GPU time", COLUMN_NUMBER},
                               {"", COLUMN_WORDS},
                               {"kernels", COLUMN_NUMBER},
                               {"transfers", COLUMN_NUMBER},
                               {"launches", COLUMN_NUMBER},
                               {"times are", COLUMN_WORDS},
                               {"profile", COLUMN_CODE}}};
    double least_ns = NAN, most_ns = NAN;
    VEC_EACH (point, sweep->points) {
        least_ns = fmin(least_ns, if_whole(point, side_run_ns(&point->side)));
        most_ns = fmax(most_ns, side_run_ns(&point->side));
    }
    VEC_EACH (point, sweep->points) {
        const Side *side = &point->side;
        table_add(&table, STYLE_PLAIN, point->label);
        add_time(&table, side_run_ns(side), least_ns, most_ns);
        table_add(&table, STYLE_PLAIN, label_time(round(side->kernels_ns)).text);
        table_add(&table, STYLE_PLAIN, label_time(side->copies.total_ns + side->memsets.total_ns).text);
        table_add(&table, STYLE_PLAIN, label_printf("%" PRIu64, side->launches).text);
        table_add(&table, STYLE_DIM, side_time_source(side) ? side_time_source(side) : "");
        table_add(&table, STYLE_DIM, strcmp(side->path, point->label) == 0 ? "" : side->path);
    }
    sheet_table(sheet, &table);
}

static Label label_rate(double rate)
{
    return rate > 0 ? label_printf("%.*f", rate < 10 ? 1 : 0, rate) : (Label){""};
}

static void print_series(Sheet *sheet, const Sweep *sweep, const SweepSeries *series)
{
    Table table = {.columns = {{sweep->axis, COLUMN_CODE},
                               {"total", COLUMN_NUMBER},
                               {"", COLUMN_WORDS},
                               {"grid", COLUMN_NUMBER},
                               {"block", COLUMN_NUMBER},
                               {"occupancy", COLUMN_NUMBER},
                               {"GFLOP/s", COLUMN_NUMBER},
                               {"DRAM GB/s", COLUMN_NUMBER},
                               {"bound by", COLUMN_WORDS},
                               {"top finding", COLUMN_WORDS}}};
    double least_ns = NAN, most_ns = NAN;
    for (size_t i = 0; i < sweep->points.count; i++) {
        least_ns = fmin(least_ns, series->at[i] ? if_whole(&sweep->points.items[i], series->at[i]->total_ns) : NAN);
        most_ns = fmax(most_ns, series->at[i] ? series->at[i]->total_ns : NAN);
    }
    for (size_t i = 0; i < sweep->points.count; i++) {
        if (!series->at[i])
            continue;
        const SweepCell cell = sweep_cell(&sweep->points.items[i], series->at[i]);
        table_add(&table, STYLE_PLAIN, sweep->points.items[i].label);
        add_time(&table, series->at[i]->total_ns, least_ns, most_ns);
        table_add(&table, STYLE_PLAIN, label_dim3(cell.entry->grid).text);
        table_add(&table, STYLE_PLAIN, label_dim3(cell.entry->block).text);
        table_add(&table, STYLE_PLAIN, isnan(cell.occupancy) ? "" : label_printf("%.0f%%", 100 * cell.occupancy).text);
        table_add(&table, STYLE_PLAIN, label_rate(cell.gflops).text);
        table_add(&table, STYLE_PLAIN, label_rate(cell.dram_gbs).text);
        table_add(&table, STYLE_PLAIN, cell.bound ? cell.bound : "");
        table_add(&table, STYLE_WARNING, cell.finding ? cell.finding->rule : "");
    }
    sheet_heading(sheet, STYLE_BOLD, "%s", series->label);
    sheet_table(sheet, &table);
}

void sweep_print_text(const Sweep *sweep, size_t most, FILE *out)
{
    Sheet sheet = sheet_open(out, false);
    sheet_heading(&sheet, STYLE_BOLD, "Sweep of %zu runs, by %s", sweep->points.count, sweep->axis);
    VEC_EACH (point, sweep->points)
        if (point->side.shortfall)
            sheet_item(&sheet, STYLE_WARNING, "Warning: the run %s %s.", point->label, point->side.shortfall);
    print_runs(&sheet, sweep);
    for (size_t i = 0; i < MIN_OF(sweep->series.count, most); i++)
        print_series(&sheet, sweep, &sweep->series.items[i]);
    if (sweep->series.count > most)
        sheet_paragraph(&sheet, STYLE_DIM, "`--sweep` shows %s.",
                        label_plural(sweep->series.count - most, "more kernel", "more kernels").text);
}
