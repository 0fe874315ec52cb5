/* Where the files that describe GPUs are: in the user's folder, or compiled in. */
#pragma once

#include "base/text.h"
#include "device/device.h"

#define ENV_CONFIG "LANEWISE_CONFIG"

/* A list of them ends with a NULL name. A NUL follows the bytes. */
typedef struct EmbeddedFile {
    const char *name, *begin, *end;
} EmbeddedFile;

/* A path in the user's folder: $LANEWISE_CONFIG, or lanewise under $XDG_CONFIG_HOME or ~/.config. NULL if the
 * environment names none of these. The caller frees it. */
char *user_file_path(const char *name);
/* "h100-sxm.model" for the H100 SXM and "model". The caller frees it. */
char *device_file_name(const Device *device, const char *extension);

/* One GPU's calibration or model. */
typedef struct DeviceFile {
    const char *bytes; /* followed by a NUL; NULL if the GPU has no such file */
    size_t length;
    char *origin;  /* the path, or the name of a shipped file */
    Text contents; /* of the user's file */
    bool is_shipped;
} DeviceFile;

/* The user's file, or else the shipped one. Fails only for a file that exists and cannot be read. */
bool device_file_open(const Device *device, const char *extension, const EmbeddedFile *shipped, DeviceFile *file,
                      Error *error);
void device_file_close(DeviceFile *file);
/* The path where the user's file belongs, with its folder made. The caller frees it. */
char *device_file_destination(const Device *device, const char *extension, Error *error);
