/* Preloaded, it makes one step of writing go wrong, in the program that FAULT_IN names: the FAULT_AT'th fails for want
 * of room or, if FAULT_KILLS is set, kills the process. It then leaves a link called `faulted`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static pid_t victim;

__attribute__((constructor)) static void choose_victim(void)
{
    const char *name = getenv("FAULT_IN");
    if (name && strcmp(name, program_invocation_short_name) == 0)
        victim = getpid();
}

static bool goes_wrong(void)
{
    static atomic_long steps;
    const char *at = getenv("FAULT_AT");
    if (getpid() != victim || !at || ++steps != strtol(at, NULL, 10) || symlink("/", "faulted") != 0)
        return false;
    if (getenv("FAULT_KILLS"))
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return (flags & (O_WRONLY | O_RDWR)) && goes_wrong() ? -1 : REAL(open)(path, flags, mode);
}

ssize_t write(int descriptor, const void *bytes, size_t length)
{
    return descriptor > STDERR_FILENO && goes_wrong() ? -1 : REAL(write)(descriptor, bytes, length);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset)
{
    return goes_wrong() ? -1 : REAL(pwrite64)(descriptor, bytes, length, offset);
}

int posix_fallocate(int descriptor, off_t offset, off_t length)
{
    return goes_wrong() ? ENOSPC : REAL(posix_fallocate)(descriptor, offset, length);
}

int fsync(int descriptor)
{
    return goes_wrong() ? -1 : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to)
{
    return goes_wrong() ? -1 : REAL(rename)(from, to);
}
