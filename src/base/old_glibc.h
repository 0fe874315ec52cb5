/* What glibc gained in 2.30. With an older one, the build puts this ahead of every file. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}
