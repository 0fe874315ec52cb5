#include "device/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

enum { LARGEST_FILE = 64 << 20 };

char *user_file_path(const char *name)
{
    const char *own = getenv(ENV_CONFIG), *settings = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (own && *own)
        return string_printf("%s/%s", own, name);
    if (settings && *settings == '/')
        return string_printf("%s/lanewise/%s", settings, name);
    return home && *home ? string_printf("%s/.config/lanewise/%s", home, name) : NULL;
}

char *device_file_name(const Device *device, const char *extension)
{
    Text name = {0};
    bool gap = false;
    for (const unsigned char *at = (const unsigned char *)device->name; *at; at++) {
        const unsigned char letter = (unsigned char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        const bool kept = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter >= 0x80;
        if (kept)
            text_printf(&name, "%s%c", gap && name.length ? "-" : "", letter);
        gap = !kept;
    }
    text_printf(&name, ".%s", extension);
    return name.bytes;
}

bool device_file_open(const Device *device, const char *extension, const EmbeddedFile *shipped, DeviceFile *file,
                      Error *error)
{
    char *name = device_file_name(device, extension), *path = user_file_path(name);
    *file = (DeviceFile){0};
    bool ok = true;
    if (path && access(path, F_OK) == 0) {
        file->origin = alloc_string(path);
        ok = file_read(path, LARGEST_FILE, &file->contents, error);
        file->bytes = ok ? text_string(&file->contents) : NULL;
        file->length = file->contents.length;
    }
    for (; !file->origin && shipped->name; shipped++)
        if (strcmp(shipped->name, name) == 0)
            *file = (DeviceFile){shipped->begin, (size_t)(shipped->end - shipped->begin), alloc_string(name),
                                 .is_shipped = true};
    free(name);
    free(path);
    return ok;
}

void device_file_close(DeviceFile *file)
{
    free(file->origin);
    text_free(&file->contents);
}

char *device_file_destination(const Device *device, const char *extension, Error *error)
{
    char *name = device_file_name(device, extension), *path = user_file_path(name);
    free(name);
    if (!path) {
        error_set(error, "there is no folder to save in; set " ENV_CONFIG " or HOME");
        return NULL;
    }
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST) {
            error_set(error, "cannot make the folder %s: %s; set " ENV_CONFIG " to another", path, strerror(errno));
            free(path);
            return NULL;
        }
        *slash = '/';
    }
    return path;
}
