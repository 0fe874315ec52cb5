/* A row per kernel and launch shape, quoted as in RFC 4180. An unknown value is an empty cell. */
#include <math.h>
#include <string.h>

#include "profile/schema.h"
#include "report/csv_out.h"
#include "report/formats.h"
#include "report/terminal.h"

typedef struct Table {
    FILE *out;
    bool is_heading, row_started;
} Table;

static void start_cell(Table *table)
{
    if (table->row_started)
        fputc(',', table->out);
    table->row_started = true;
}

static void text_cell(Table *table, const char *column, const char *value)
{
    start_cell(table);
    csv_out_string(table->is_heading ? column : value, table->out);
}

static void number_cell(Table *table, const char *column, double value)
{
    if (table->is_heading) {
        text_cell(table, column, NULL);
        return;
    }
    start_cell(table);
    csv_out_number(value, table->out);
}

static void findings_cell(Table *table, const Digest *digest, const ProfileKernel *kernel)
{
    Text list = {0};
    VEC_EACH (finding, digest->advice.findings)
        if (finding->kernel == kernel && finding->entry)
            text_printf(&list, "%s%s at %s:%u", list.length ? "; " : "", finding->rule, finding->place.source->name,
                        finding->place.line);
    text_cell(table, "findings", list.bytes);
    text_free(&list);
}

static void print_row(Table table, const Digest *digest, const ProfileEntry *entry)
{
    const ProfileKernel *kernel = entry->kernel;
    text_cell(&table, "kernel", kernel->name);
    text_cell(&table, "symbol", kernel->symbol);
    text_cell(&table, "gpu", entry->device->name);
    number_cell(&table, "grid_x", entry->grid.x);
    number_cell(&table, "grid_y", entry->grid.y);
    number_cell(&table, "grid_z", entry->grid.z);
    number_cell(&table, "block_x", entry->block.x);
    number_cell(&table, "block_y", entry->block.y);
    number_cell(&table, "block_z", entry->block.z);
    number_cell(&table, "launches", (double)entry->launches);
    number_cell(&table, "counted_launches", (double)entry->sum.counted);
    text_cell(&table, "count_method", count_method_of(entry));
    number_cell(&table, "time_ns", entry_mean_time_ns(entry));
    text_cell(&table, "time_source", entry->sum.timed ? time_source_of(entry->device->engine) : NULL);
    number_cell(&table, "registers", kernel->registers == LOG_UNKNOWN ? NAN : (double)kernel->registers);
    number_cell(&table, "shared_bytes", entry_shared_bytes(entry));
    number_cell(&table, "occupancy", entry_occupancy(entry));
    text_cell(&table, "occupancy_limit", vocabulary_word(&limit_words, entry->occupancy_limit));
    findings_cell(&table, digest, kernel);
#define COUNT_CELL(name) number_cell(&table, #name, entry_per_launch(entry, entry->totals.name));
    TOTALS(COUNT_CELL)
    fputc('\n', table.out);
}

void print_csv(const Digest *digest, FILE *out)
{
    const ProfileEntry blank = {.kernel = &(ProfileKernel){0}, .device = &(ProfileDevice){0}};
    print_row((Table){.out = out, .is_heading = true}, digest, &blank);
    VEC_EACH (entry, digest->entries)
        print_row((Table){.out = out}, digest, *entry);
}
