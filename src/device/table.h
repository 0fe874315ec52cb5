/* The rows of data/devices.csv, and of the user's own table. */
#pragma once

#include "base/vec.h"
#include "device/device.h"

#define ENV_DEVICES "LANEWISE_DEVICES"

typedef struct DeviceRow {
    Device device;
    Device as_shipped; /* before the user changed it; zero for a row that the user added */
    char aliases[128]; /* separated by spaces; the first is the one to show */
    bool is_users;
} DeviceRow;

typedef VEC(DeviceRow) DeviceTable;

/* Adds the rows of a file. One that has the name of an older row replaces it, and keeps the cells that it leaves
 * empty. The error names the row and the cause. */
bool device_table_parse(const char *bytes, size_t length, DeviceTable *table, Error *error);
/* The shipped rows and the user's, which live as long as the process and must not be changed. */
DeviceTable device_table(void);
/* Fails if the user's file is faulty, in which case the table lacks its rows. */
bool device_table_check(Error *error);
/* Saves a GPU as its driver describes it, for later processes to find, and gives the row that they will. Returns the
 * file's path, which the caller frees. */
char *device_table_extend(const Device *real, Device *row, Error *error);
/* As device_find. */
const DeviceRow *device_find_row(const char *name, Error *error);
/* Without the makers' words that drivers and shops put first. */
const char *device_name_without_brand(const char *name);
/* Whether this is the row's name or one of its aliases, in any spelling. */
bool device_row_is_named(const DeviceRow *row, const char *name);
/* Whether one is likely the other with a slip, or without its last part. */
bool device_names_are_near(const char *typed, const char *meant);
