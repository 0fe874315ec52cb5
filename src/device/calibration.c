#include "device/calibration.h"

#include "device/files.h"
#include "device/sheet.h"
#include "device/table.h"

enum { FORMAT = 1 };

extern const EmbeddedFile shipped_calibrations[];

static double *figure_named(Ceilings *ceilings, const char *name)
{
    for (const CeilingInfo *info = ceiling_infos; info->name; info++)
        if (sheet_same_word(info->name, name))
            return ceiling_in(ceilings, info);
    return NULL;
}

static bool read_figure(const char *name, const char *value, Ceilings *ceilings, double *format, Error *error)
{
    if (sheet_same_word(name, "gpu"))
        return true;
    if (sheet_same_word(name, "format"))
        return sheet_number(value, 1, 1000, format, error) &&
               (*format == FORMAT || error_set(error, "%s is from a newer lanewise; this one reads %d", value, FORMAT));
    double *figure = figure_named(ceilings, name);
    return figure ? sheet_number(value, 1e-6, 1e9, figure, error) : error_set(error, "there is no such figure");
}

static bool read_figures(const Sheet *sheet, Ceilings *ceilings, Error *error)
{
    const size_t names = sheet_column(sheet, "figure"), values = sheet_column(sheet, "value");
    double format = 0;
    VEC_EACH (row, sheet->rows)
        if (!read_figure(sheet_cell(row, names), sheet_cell(row, values), ceilings, &format, error))
            return error_prefix(error, "row %u: %.60s", row->number, sheet_cell(row, names));
    return format > 0 || error_set(error, "it has no row \"format\"");
}

bool calibration_parse(const char *bytes, size_t length, Ceilings *ceilings, Error *error)
{
    Sheet sheet;
    Ceilings overlaid = *ceilings;
    overlaid.calibrated = true;
    const bool ok = sheet_parse(bytes, length, "figure", &sheet, error) && read_figures(&sheet, &overlaid, error);
    if (ok)
        *ceilings = overlaid;
    sheet_free(&sheet);
    return ok;
}

void calibration_print(const Device *device, const Ceilings *ceilings, Text *text)
{
    text_printf(text, "figure,value,unit\nformat,%d\ngpu,\"", FORMAT);
    for (const char *at = device->name; *at; at++)
        text_printf(text, *at == '"' ? "%c\"" : "%c", *at);
    text_add(text, "\"\n");
    Ceilings figures = *ceilings;
    /* Four decimals, since three could be taken for a group of thousands. */
    for (const CeilingInfo *info = ceiling_infos; info->name; info++) {
        const double value = *ceiling_in(&figures, info);
        if (value >= 1e-4)
            text_printf(text, "%s,%.*f,%s\n", info->name, value < 10 ? 4 : 1, value, info->unit);
    }
}

/* A shipped calibration is of the shipped row. Where the user has changed the row, as to ask what a lower clock would
 * do, each figure changes as much as the data sheet's does. */
static void follow_changes(const Device *device, Ceilings *ceilings)
{
    const DeviceRow *row = device_find_row(device->name, &(Error){0});
    if (!row || !row->is_users)
        return;
    Ceilings before = ceilings_from_data_sheet(&row->as_shipped), after = ceilings_from_data_sheet(device);
    for (const CeilingInfo *info = ceiling_infos; info->name; info++)
        *ceiling_in(ceilings, info) *= *ceiling_in(&after, info) / *ceiling_in(&before, info);
    ceilings->calibrated = false;
}

bool ceilings_of(const Device *device, Ceilings *ceilings, Error *error)
{
    *ceilings = ceilings_from_data_sheet(device);
    DeviceFile file;
    const bool ok = device_file_open(device, CALIBRATION_EXTENSION, shipped_calibrations, &file, error) &&
                    (!file.bytes || calibration_parse(file.bytes, file.length, ceilings, error) ||
                     error_prefix(error, "%s", file.origin));
    if (ok && file.is_shipped)
        follow_changes(device, ceilings);
    device_file_close(&file);
    return ok;
}
