#include "cli/guard.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Whoever reads our output waits until its last writer has gone. */
static void let_go_of_files(void)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != dirfd(listing))
            close(descriptor);
    }
    if (listing)
        closedir(listing);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        open("/dev/null", O_RDWR);
}

static void outlive(pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    prctl(PR_SET_NAME, "lanewise-guard");
    setsid();
    let_go_of_files();
    while (getppid() == parent)
        sigwaitinfo(&all, NULL);
}

pid_t guard_post(void (*take_over)(void *self), void *self)
{
    const pid_t parent = getpid();
    /* A fork whose child sends no SIGCHLD. */
    const long guard = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (guard != 0)
        return guard > 0 ? (pid_t)guard : 0;
    outlive(parent);
    take_over(self);
    _exit(0);
}

void guard_dismiss(pid_t guard)
{
    if (!guard)
        return;
    kill(guard, SIGKILL);
    while (waitpid(guard, NULL, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
}
