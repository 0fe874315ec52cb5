#include "train/readings.h"

#include <math.h>

#include "base/file.h"
#include "base/hash.h"
#include "device/sheet.h"

enum { LARGEST_FILE = 64 << 20 };

static const char WORKLOAD_MARK[] = "# workload ";

bool reading_is_of(const Reading *reading, const char *symbol, Dim3 grid, Dim3 block)
{
    return !memcmp(&reading->grid, &grid, sizeof grid) && !memcmp(&reading->block, &block, sizeof block) &&
           !strcmp(reading->symbol, symbol);
}

void reading_print(const Reading *reading, Text *text)
{
    const Dim3 grid = reading->grid, block = reading->block;
    text_printf(text, "%s,%ux%ux%u,%ux%ux%u", reading->symbol, grid.x, grid.y, grid.z, block.x, block.y, block.z);
    const double cells[] = {round(reading->time_ns), round(reading->period_ns), reading->power_w, reading->idle_w};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        text_printf(text, isnan(cells[i]) ? "," : ",%.15g", round(10 * cells[i]) / 10);
    text_add(text, "\n");
}

/* "64", "8x8" or "8x8x1". */
static bool read_extents(const char *cell, Dim3 *extents, Error *error)
{
    uint32_t sizes[3] = {1, 1, 1};
    const char *at = cell;
    for (size_t i = 0; i < COUNT_OF(sizes); i++, at++) {
        char *end;
        const unsigned long long size = strtoull(at, &end, 10);
        if (!size || size > UINT32_MAX)
            break;
        sizes[i] = (uint32_t)size;
        *extents = (Dim3){sizes[0], sizes[1], sizes[2]};
        at = end + strspn(end, " ");
        if (!*at)
            return true;
        if (*at != 'x' && *at != 'X')
            break;
    }
    return error_set(error, "\"%.60s\" is not a shape such as 8x8x1", cell);
}

static bool read_reading(const Sheet *sheet, const SheetRow *row, Reading *reading, Error *error)
{
#define CELL(heading) sheet_cell(row, sheet_column(sheet, heading))
    *reading = (Reading){.power_w = NAN, .period_ns = NAN, .idle_w = NAN};
    if (!read_extents(CELL("grid"), &reading->grid, error))
        return error_prefix(error, "grid");
    if (!read_extents(CELL("block"), &reading->block, error))
        return error_prefix(error, "block");
    if (!sheet_number(CELL("time_ns"), 100, 1e13, &reading->time_ns, error))
        return error_prefix(error, "time_ns");
    if (*CELL("period_ns") && !sheet_number(CELL("period_ns"), 100, 1e13, &reading->period_ns, error))
        return error_prefix(error, "period_ns");
    if (*CELL("power_w") && !sheet_number(CELL("power_w"), 1, 5000, &reading->power_w, error))
        return error_prefix(error, "power_w");
    if (*CELL("idle_w") && !sheet_number(CELL("idle_w"), 1, 999, &reading->idle_w, error))
        return error_prefix(error, "idle_w");
    reading->symbol = alloc_string(CELL("symbol"));
    return true;
#undef CELL
}

bool readings_load(const char *path, Readings *readings, Error *error)
{
    Text text = {0};
    if (!file_read(path, LARGEST_FILE, &text, error)) {
        text_free(&text);
        return false;
    }
    Sheet sheet;
    bool ok = sheet_parse(text_string(&text), text.length, "symbol", &sheet, error);
    VEC_EACH (row, sheet.rows) {
        Reading reading;
        ok = ok && (read_reading(&sheet, row, &reading, error) || error_prefix(error, "row %u", row->number));
        if (ok)
            VEC_PUSH(*readings, reading);
    }
    sheet_free(&sheet);
    text_free(&text);
    return ok || error_prefix(error, "%s", path);
}

static uint32_t fingerprint(const Cases *cases)
{
    uint64_t hash = 0;
    VEC_EACH (launch, *cases) {
        const int32_t sizes[] = {launch->n, launch->m, (int32_t)launch->grain};
        hash = hash_bytes(sizes, sizeof sizes, hash_bytes(launch->kernel, strlen(launch->kernel), hash));
    }
    return (uint32_t)hash;
}

bool readings_save(const char *path, const Readings *readings, const Cases *cases, Error *error)
{
    Text text = {0};
    text_printf(&text, "%s%08x\n" READINGS_HEADINGS, WORKLOAD_MARK, fingerprint(cases));
    VEC_EACH (reading, *readings)
        reading_print(reading, &text);
    const bool ok = file_replace(path, text.bytes, text.length, error);
    text_free(&text);
    return ok;
}

bool readings_check_workload(const char *path, const Cases *cases, Error *error)
{
    Text text = {0};
    const char *mark = file_read(path, LARGEST_FILE, &text, error) ? strstr(text_string(&text), WORKLOAD_MARK) : NULL;
    const bool same = mark && strtoul(mark + strlen(WORKLOAD_MARK), NULL, 16) == fingerprint(cases);
    text_free(&text);
    return same || error_set(error, "%s is not of this release's workload; measure again, or give its --profile", path);
}

void readings_free(Readings *readings)
{
    VEC_EACH (reading, *readings)
        free(reading->symbol);
    VEC_FREE(*readings);
}
