#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

bool file_read(const char *path, size_t limit, Text *contents, Error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    text_append(contents, "", 0);
    bool ok = true;
    char buffer[16384];
    for (size_t total = 0; ok;) {
        const ssize_t got = read(descriptor, buffer, sizeof buffer);
        if (got == 0)
            break;
        if (got < 0) {
            if (errno != EINTR)
                ok = error_set(error, "cannot read %s: %s", path, strerror(errno));
            continue;
        }
        total += (size_t)got;
        if (total > limit)
            ok = error_set(error, "%s is larger than the limit of %zu bytes", path, limit);
        else
            text_append(contents, buffer, (size_t)got);
    }
    close(descriptor);
    return ok;
}

bool file_write_all(int descriptor, const void *bytes, size_t length)
{
    for (const char *at = bytes; length;) {
        const ssize_t written = write(descriptor, at, length);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            at += written;
            length -= (size_t)written;
        }
    }
    return true;
}

bool file_replace(const char *path, const void *bytes, size_t length, Error *error)
{
    /* Hosts and containers that share a folder also share thread ids. */
    char *draft = string_printf("%s.%d-%" PRIx64 ".tmp", path, (int)gettid(), clock_wall_ns());
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = descriptor >= 0 && file_write_all(descriptor, bytes, length);
    if (descriptor >= 0 && close(descriptor) != 0)
        ok = false;
    if (!ok || rename(draft, path) != 0) {
        ok = error_set(error, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    return ok;
}
