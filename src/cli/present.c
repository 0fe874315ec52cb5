#include "cli/present.h"

#include <unistd.h>

#include "base/file.h"
#include "cli/options.h"
#include "cli/probe.h"
#include "device/calibration.h"
#include "device/files.h"
#include "device/table.h"
#include "measure/measure.h"

static bool is_like(const Device *real, const Device *row)
{
    Device matched;
    if (device_match(real->name, real->sm, real->multiprocessors, &matched))
        return strcmp(matched.name, row->name) == 0;
    return real->sm == row->sm && real->multiprocessors == row->multiprocessors;
}

bool present_gpu(const char *name, PresentGpu *gpu, Error *error)
{
    RealGpus gpus;
    if (!device_table_check(error) || (name && !device_find(name, &gpu->row, error)) || !probe_gpus(&gpus, error))
        return false;
    uint32_t ordinal = 0;
    while (name && ordinal < gpus.count && !is_like(&gpus.devices[ordinal], &gpu->row))
        ordinal++;
    if (ordinal == gpus.count)
        return error_set(error, "this machine has no %s; its first GPU is the %s", gpu->row.name, gpus.devices[0].name);
    gpu->ordinal = (int)ordinal;
    gpu->real = gpus.devices[ordinal];
    if (name || device_match(gpu->real.name, gpu->real.sm, gpu->real.multiprocessors, &gpu->row))
        return true;
    char *path = device_table_extend(&gpu->real, &gpu->row, error);
    if (path)
        cli_say("the table lacked the %s, so it is now a row of %s", gpu->row.name, path);
    free(path);
    return path != NULL;
}

static void announce(const char *group)
{
    if (isatty(STDERR_FILENO))
        cli_say("measuring %s", group);
}

bool present_calibrate(const PresentGpu *gpu, const char *output, Ceilings *ceilings, Error *error)
{
    char *path = output ? alloc_string(output) : device_file_destination(&gpu->row, CALIBRATION_EXTENSION, error);
    Ceilings measured;
    Text text = {0};
    *ceilings = ceilings_from_data_sheet(&gpu->row);
    bool ok = path && measure_ceilings(&gpu->real, gpu->ordinal, announce, &measured, error);
    if (ok) {
        calibration_print(&gpu->row, &measured, &text);
        ok = calibration_parse(text.bytes, text.length, ceilings, error) &&
             file_replace(path, text.bytes, text.length, error);
    }
    if (ok)
        cli_say("the calibration of the %s is saved in %s", gpu->row.name, path);
    text_free(&text);
    free(path);
    return ok;
}
