#include "inject/endings.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "inject/activity.h"
#include "inject/session.h"

static void end_by_signal(int number)
{
    activity_flush_urgently();
    signal(number, SIG_DFL);
    raise(number);
}

void endings_catch_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
    }
}

typedef void Exit(int status);
typedef int Execute(const char *file, char *const arguments[], char *const environment[]);

/* Found beforehand, since the child of a vfork may not look for them. */
static struct {
    Exit *exit;
    Execute *execve, *execvpe;
} next;

__attribute__((constructor)) static void find_next(void)
{
    next.exit = (Exit *)dlsym(RTLD_NEXT, "_exit");
    next.execve = (Execute *)dlsym(RTLD_NEXT, "execve");
    next.execvpe = (Execute *)dlsym(RTLD_NEXT, "execvpe");
}

static void prepare_to_end(void)
{
    if (!next.exit) /* another library's constructor has come before ours */
        find_next();
    activity_flush_urgently();
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-*): these are the C library's
EXPORTED void _exit(int status)
{
    prepare_to_end();
    next.exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    prepare_to_end();
    return next.execve(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    prepare_to_end();
    return next.execvpe(file, arguments, environ);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-*)
