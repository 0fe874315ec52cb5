#include "device/calibration.h"
#include "device/occupancy.h"
#include "device/table.h"
#include "fuzz/targets.h"
#include "train/readings.h"

/* What is accepted must also be safe to compute with. */
static bool read_table(const char *bytes, size_t size)
{
    DeviceTable table = {0};
    const bool accepted = device_table_parse(bytes, size, &table, &(Error){0});
    VEC_EACH (row, table) {
        occupancy_of(&row->device, 256, 32, 1024);
        ceilings_of(&row->device, &(Ceilings){0}, &(Error){0});
    }
    VEC_FREE(table);
    return accepted;
}

static bool read_readings(const char *bytes, size_t size)
{
    char *path = fuzz_path("given.readings");
    fuzz_write(path, bytes, size);
    Readings readings = {0};
    const bool accepted = readings_load(path, &readings, &(Error){0});
    readings_free(&readings);
    free(path);
    return accepted;
}

bool fuzz_data(const uint8_t *bytes, size_t size)
{
    const char *text = (const char *)bytes;
    const bool is_table = read_table(text, size);
    const bool is_calibration = calibration_parse(text, size, &(Ceilings){0}, &(Error){0});
    return read_readings(text, size) || is_table || is_calibration;
}
