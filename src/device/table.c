#include "device/table.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "base/file.h"
#include "base/warp.h"
#include "device/files.h"
#include "device/sheet.h"

enum { LARGEST_TABLE = 1 << 20 };

extern const EmbeddedFile shipped_table[];

typedef enum Column {
    COLUMN_CAPABILITY,
    COLUMN_SMS,
    COLUMN_BOOST_MHZ,
    COLUMN_MEMORY_GIB,
    COLUMN_BANDWIDTH_GBS,
    COLUMN_L2_KIB,
    COLUMN_FP32_LANES,
    COLUMN_FP64_LANES,
    COLUMN_SHARED_KIB,
    COLUMN_MAX_THREADS,
    COLUMN_MAX_BLOCKS,
    COLUMN_REGISTERS,
    COLUMN_TDP_W,
    COLUMN_COUNT
} Column;

static const struct {
    const char *heading;
    double least, most;
    const char *unit; /* which a cell may repeat; NULL for a count */
    bool whole;
    bool by_capability; /* if empty, it is that of another GPU of the same compute capability */
} columns[COLUMN_COUNT] = {
    [COLUMN_CAPABILITY] = {"compute_capability", 3, 29.9},
    [COLUMN_SMS] = {"sms", 1, 999, .whole = true},
    [COLUMN_BOOST_MHZ] = {"boost_mhz", 10, 9999, "MHz"},
    [COLUMN_MEMORY_GIB] = {"memory_gib", 0.1, 999, "GiB"},
    [COLUMN_BANDWIDTH_GBS] = {"bandwidth_gbs", 20, 19999, "GB/s"},
    [COLUMN_L2_KIB] = {"l2_kib", 128, 1 << 20, "KiB", .whole = true},
    [COLUMN_FP32_LANES] = {"fp32_lanes_per_sm", 16, 512, .whole = true, .by_capability = true},
    [COLUMN_FP64_LANES] = {"fp64_lanes_per_sm", 1, 512, .whole = true, .by_capability = true},
    [COLUMN_SHARED_KIB] = {"shared_kib_per_sm", 48, 999, "KiB", .whole = true, .by_capability = true},
    [COLUMN_MAX_THREADS] = {"max_threads_per_sm", 1024, 4096, .whole = true, .by_capability = true},
    [COLUMN_MAX_BLOCKS] = {"max_blocks_per_sm", 1, 128, .whole = true, .by_capability = true},
    [COLUMN_REGISTERS] = {"registers_per_sm", 65536, 1 << 20, .whole = true, .by_capability = true},
    [COLUMN_TDP_W] = {"tdp_w", 5, 4999, "W"},
};

/* A row's numbers, in the units of the file; 0 where unknown. */
typedef struct Figures {
    double of[COLUMN_COUNT];
} Figures;

static Figures figures_of(const Device *device)
{
    return (Figures){{
        [COLUMN_CAPABILITY] = device->sm / 10.0,
        [COLUMN_SMS] = device->multiprocessors,
        [COLUMN_BOOST_MHZ] = device->boost_mhz,
        [COLUMN_MEMORY_GIB] = (double)device->memory_bytes / (1 << 30),
        [COLUMN_BANDWIDTH_GBS] = device->bandwidth_gbs,
        [COLUMN_L2_KIB] = (double)device->l2_bytes / 1024,
        [COLUMN_FP32_LANES] = device->fp32_lanes,
        [COLUMN_FP64_LANES] = device->fp64_lanes,
        [COLUMN_SHARED_KIB] = device->shared_per_sm / 1024.0,
        [COLUMN_MAX_THREADS] = device->max_threads_per_sm,
        [COLUMN_MAX_BLOCKS] = device->max_blocks_per_sm,
        [COLUMN_REGISTERS] = device->registers_per_sm,
        [COLUMN_TDP_W] = device->tdp_w,
    }};
}

static bool same_figures(const Device *a, const Device *b)
{
    const Figures of_a = figures_of(a), of_b = figures_of(b);
    for (Column column = 0; column < COLUMN_COUNT; column++)
        if (of_a.of[column] != of_b.of[column])
            return false;
    return true;
}

static uint32_t rounded(double value)
{
    return (uint32_t)lround(value);
}

static void set_figures(Device *device, const Figures *figures)
{
    const double *of = figures->of;
    device->sm = rounded(10 * of[COLUMN_CAPABILITY]);
    device->multiprocessors = rounded(of[COLUMN_SMS]);
    device->boost_mhz = rounded(of[COLUMN_BOOST_MHZ]);
    device->memory_bytes = (uint64_t)rounded(of[COLUMN_MEMORY_GIB] * 1024) << 20;
    device->bandwidth_gbs = rounded(of[COLUMN_BANDWIDTH_GBS]);
    device->l2_bytes = (uint64_t)rounded(of[COLUMN_L2_KIB]) << 10;
    device->fp32_lanes = rounded(of[COLUMN_FP32_LANES]);
    device->fp64_lanes = rounded(of[COLUMN_FP64_LANES]);
    device->shared_per_sm = rounded(of[COLUMN_SHARED_KIB]) << 10;
    device->max_threads_per_sm = rounded(of[COLUMN_MAX_THREADS]);
    device->max_blocks_per_sm = rounded(of[COLUMN_MAX_BLOCKS]);
    device->registers_per_sm = rounded(of[COLUMN_REGISTERS]);
    device->tdp_w = rounded(of[COLUMN_TDP_W]);
    device->reserved_shared_per_block = device->sm >= 80 ? 1024 : 0;
    device->max_shared_per_block =
        device->sm >= 70 ? device->shared_per_sm - device->reserved_shared_per_block : DEVICE_SHARED_PER_BLOCK;
}

static bool is_empty(const char *cell)
{
    static const char *const words[] = {"", "na", "null", "none", "nan", "unknown"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (sheet_same_word(cell, words[i]))
            return true;
    return false;
}

/* Data sheets write GB and KB for the GiB and KiB of memory. The caller frees the answer. */
static char *without_unit(const char *cell, const char *unit)
{
    char *number = alloc_string(cell), *after = number + strspn(number, "0123456789.,' ");
    const bool is_binary = unit && string_ends_with(unit, "iB");
    if (after > number && unit &&
        (sheet_same_word(after, unit) || (is_binary && sheet_same_word(after, (char[]){unit[0], 'B', 0})))) {
        after -= after[-1] == ' ';
        *after = '\0';
    }
    return number;
}

static bool read_figure(const char *cell, Column column, double *figure, Error *error)
{
    char *number = without_unit(cell, columns[column].unit);
    const bool ok = sheet_number(number, columns[column].least, columns[column].most, figure, error);
    free(number);
    if (!ok)
        return false;
    if (columns[column].whole && *figure != round(*figure))
        return error_set(error, "%s is not a whole number", cell);
    if (column == COLUMN_CAPABILITY && fabs(10 * *figure - round(10 * *figure)) > 1e-6)
        return error_set(error, "%s has more than one digit after the point", cell);
    if (column == COLUMN_MAX_THREADS && rounded(*figure) % WARP_LANES)
        return error_set(error, "%s is not a whole number of warps", cell);
    return true;
}

static bool read_figures(const Sheet *sheet, const SheetRow *row, const DeviceTable *table, Figures *figures,
                         Error *error)
{
    Figures relative = {0};
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        const char *heading = columns[column].heading, *cell = sheet_cell(row, sheet_column(sheet, heading));
        double *figure = &figures->of[column];
        if (!is_empty(cell) && !read_figure(cell, column, figure, error))
            return error_prefix(error, "%s", heading);
        if (*figure == 0 && columns[column].by_capability)
            *figure = relative.of[column];
        if (*figure == 0 && column != COLUMN_TDP_W && *cell)
            return error_set(error, "%s is \"%.60s\", and a number is needed", heading, cell);
        if (*figure == 0 && column != COLUMN_TDP_W)
            return error_set(error, "%s is %s", heading,
                             sheet_column(sheet, heading) == SHEET_NO_COLUMN ? "not among the headings" : "empty");
        if (column == COLUMN_CAPABILITY)
            VEC_EACH (other, *table)
                if (other->device.sm == rounded(10 * *figure))
                    relative = figures_of(&other->device);
    }
    return true;
}

/* A new row with no aliases goes by its name, as in "rtx-4070". */
static bool read_names(const char *name, const char *aliases, DeviceRow *row, Error *error)
{
    if (sheet_same_word(name, ""))
        return error_set(error, "name is empty");
    if (strlen(name) >= sizeof row->device.name || strlen(aliases) >= sizeof row->aliases)
        return error_set(error, "a name may have %zu bytes, and its aliases %zu", sizeof row->device.name - 1,
                         sizeof row->aliases - 1);
    if (!*row->device.name)
        snprintf(row->device.name, sizeof row->device.name, "%s", name);
    const bool from_name = is_empty(aliases);
    if (from_name && *row->aliases)
        return true;
    char *to = row->aliases;
    for (const char *from = from_name ? device_name_without_brand(name) : aliases; *from; from++) {
        if (!strchr(" ,;", *from))
            *to++ = (char)(*from >= 'A' && *from <= 'Z' ? *from - 'A' + 'a' : *from);
        else if (to > row->aliases && from[1] && !strchr(" ,;", from[1]))
            *to++ = from_name ? '-' : ' ';
    }
    *to = '\0';
    return true;
}

static DeviceRow *row_named(const DeviceTable *table, const char *name, const DeviceRow *except)
{
    VEC_EACH (row, *table)
        if (row != except && device_row_is_named(row, name))
            return row;
    return NULL;
}

static bool check_aliases(const DeviceTable *table, const DeviceRow *row, const DeviceRow *replaced, Error *error)
{
    char aliases[sizeof row->aliases], *rest = memcpy(aliases, row->aliases, sizeof aliases);
    while (rest) {
        const char *alias = strsep(&rest, " ");
        const DeviceRow *other = row_named(table, alias, replaced);
        if (other)
            return error_set(error, "the alias \"%s\" already stands for the %s", alias, other->device.name);
    }
    return true;
}

static bool has_control_character(const SheetRow *row)
{
    for (size_t i = 0; i < row->count; i++)
        for (const unsigned char *at = (const unsigned char *)row->cells[i]; *at; at++)
            if (*at < ' ' || *at == 0x7F || (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0))
                return true;
    return false;
}

static bool add_row(const Sheet *sheet, const SheetRow *cells, bool is_users, DeviceTable *table, Error *error)
{
    if (has_control_character(cells))
        return error_set(error, "it has a control character");
    const char *name = sheet_cell(cells, sheet_column(sheet, "name"));
    DeviceRow *replaced = is_users ? row_named(table, name, NULL) : NULL;
    DeviceRow row = replaced ? *replaced : (DeviceRow){0};
    Figures figures = figures_of(&row.device);
    if (!read_names(name, sheet_cell(cells, sheet_column(sheet, "aliases")), &row, error) ||
        !read_figures(sheet, cells, table, &figures, error) ||
        (is_users && !check_aliases(table, &row, replaced, error)))
        return false;
    set_figures(&row.device, &figures);
    if (!replaced) {
        row.is_users = is_users;
        if (!is_users)
            row.as_shipped = row.device;
        VEC_PUSH(*table, row);
        return true;
    }
    if (!same_figures(&row.device, &replaced->device)) {
        if (replaced->is_users)
            return error_set(error, "an earlier row gives other figures for the %s", row.device.name);
        row.is_users = true;
    }
    *replaced = row;
    return true;
}

/* A misspelt heading would silently leave a figure as it was. Columns of notes are welcome. */
static bool check_headings(const Sheet *sheet, Error *error)
{
    for (size_t i = 0; i < sheet->headings.count; i++) {
        const char *heading = sheet->headings.cells[i];
        if (!is_empty(heading) && sheet_column(sheet, heading) != i)
            return error_set(error, "row %u: the heading \"%.60s\" appears twice", sheet->headings.number, heading);
        for (Column column = 0; column < COLUMN_COUNT; column++)
            if (sheet_column(sheet, columns[column].heading) == SHEET_NO_COLUMN &&
                device_names_are_near(heading, columns[column].heading))
                return error_set(error, "row %u: the heading \"%.60s\" is unknown; is it %s?", sheet->headings.number,
                                 heading, columns[column].heading);
    }
    return true;
}

bool device_table_parse(const char *bytes, size_t length, DeviceTable *table, Error *error)
{
    const bool is_users = table->count > 0;
    Sheet sheet;
    bool ok = sheet_parse(bytes, length, "name", &sheet, error) && check_headings(&sheet, error);
    VEC_EACH (row, sheet.rows)
        ok = ok && (add_row(&sheet, row, is_users, table, error) || error_prefix(error, "row %u", row->number));
    sheet_free(&sheet);
    return ok;
}

static struct {
    DeviceTable table;
    bool faulty;
    Error fault;
} loaded;

/* Leaves the table as it was if the file is faulty. */
static bool add_file(const char *path, DeviceTable *table, Error *error)
{
    Text text = {0};
    DeviceTable extended = {0};
    VEC_EACH (row, *table)
        VEC_PUSH(extended, *row);
    const bool ok = file_read(path, LARGEST_TABLE, &text, error) &&
                    (!text.length || device_table_parse(text.bytes, text.length, &extended, error) ||
                     error_prefix(error, "%s", path));
    free(ok ? table->items : extended.items);
    if (ok)
        *table = extended;
    text_free(&text);
    return ok;
}

static bool add_users_rows(DeviceTable *table, Error *error)
{
    char *folder = user_file_path("");
    struct dirent **entries = NULL;
    const int count = folder ? scandir(folder, &entries, NULL, alphasort) : 0;
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = string_printf("%s%s", folder, entries[i]->d_name);
        if (fnmatch("[!.~]*.csv", entries[i]->d_name, FNM_CASEFOLD) == 0)
            ok = ok && add_file(path, table, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    const char *named = getenv(ENV_DEVICES);
    return ok && (!named || !*named || add_file(named, table, error));
}

static void load(void)
{
    const size_t length = (size_t)(shipped_table->end - shipped_table->begin);
    loaded.faulty = !(device_table_parse(shipped_table->begin, length, &loaded.table, &loaded.fault) ||
                      error_prefix(&loaded.fault, "data/devices.csv, as lanewise was built with it")) ||
                    !add_users_rows(&loaded.table, &loaded.fault);
}

DeviceTable device_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded.table;
}

bool device_table_check(Error *error)
{
    device_table();
    if (loaded.faulty)
        *error = loaded.fault;
    return !loaded.faulty;
}

/* Lanes are left to a relative, or where there is none, are those of most recent GPUs. */
static void print_row(const Device *real, Text *text)
{
    Figures figures = figures_of(real);
    bool has_relative = false;
    VEC_EACH (row, device_table())
        has_relative |= row->device.sm == real->sm;
    if (!has_relative) {
        figures.of[COLUMN_FP32_LANES] = 128;
        figures.of[COLUMN_FP64_LANES] = real->sm % 10 ? 2 : 64;
    }
    text_add(text, "name");
    for (Column column = 0; column < COLUMN_COUNT; column++)
        text_printf(text, ",%s", columns[column].heading);
    text_printf(text, "\n\"%s\"", real->name);
    for (Column column = 0; column < COLUMN_COUNT; column++)
        text_printf(text, figures.of[column] > 0 ? ",%.7g" : ",", round(10 * figures.of[column]) / 10);
    text_add(text, "\n");
}

char *device_table_extend(const Device *real, Device *row, Error *error)
{
    Text text = {0};
    print_row(real, &text);
    DeviceTable table = {0};
    VEC_EACH (known, device_table())
        VEC_PUSH(table, *known);
    char *path = NULL;
    if (device_table_parse(text.bytes, text.length, &table, error)) {
        *row = row_named(&table, real->name, NULL)->device;
        path = device_file_destination(row, "csv", error);
    }
    if (path && !file_replace(path, text.bytes, text.length, error)) {
        free(path);
        path = NULL;
    }
    VEC_FREE(table);
    text_free(&text);
    return path;
}
