#include "cli/child.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/vec.h"
#include "record/settings.h"

#define NEVER UINT64_MAX

static const uint64_t SECOND_NS = 1000000000;
static const uint64_t GRACE_NS = 3 * SECOND_NS; /* for an engine to log the launch that it was running */

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t deferred_signal;

static void defer(int number)
{
    deferred_signal = number;
}

static void disregard(int number)
{
    (void)number;
}

/* Unlike SIG_IGN, a handler is not passed on to the program. A signal that came to us ignored stays so. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void child_defer_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        handle(stop_signals[i], defer);
    handle(SIGPIPE, disregard); /* these two become errors of the write that caused them */
    handle(SIGXFSZ, disregard);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, exit statuses would be lost */
}

int child_deferred_signal(void)
{
    return deferred_signal;
}

/* -1 if the process is gone or is a zombie. */
static pid_t parent_of(pid_t process)
{
    char *path = string_printf("/proc/%d/stat", (int)process);
    Text line = {0};
    Error error;
    const char *name_end = file_read(path, 4096, &line, &error) ? strrchr(line.bytes, ')') : NULL;
    const bool alive = name_end && strlen(name_end) > 4 && name_end[2] != 'Z'; /* ") STATE PARENT" */
    const pid_t parent = alive ? (pid_t)strtol(name_end + 4, NULL, 10) : -1;
    text_free(&line);
    free(path);
    return parent;
}

bool process_is_alive(pid_t process)
{
    return parent_of(process) >= 0;
}

bool child_any_left(void)
{
    siginfo_t any;
    return waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0;
}

typedef VEC(pid_t) Pids;

/* The live processes that descend from this one, orphans included. */
static Pids find_descendants(void)
{
    Pids descendants = {0};
    const pid_t self = getpid();
    DIR *processes = child_any_left() ? opendir("/proc") : NULL;
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        const pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        pid_t ancestor = parent_of(process);
        while (ancestor > 1 && ancestor != self)
            ancestor = parent_of(ancestor);
        if (ancestor == self)
            VEC_PUSH(descendants, process);
    }
    if (processes)
        closedir(processes);
    return descendants;
}

typedef struct Watch {
    const Child *child;
    pid_t program; /* 0 once it has ended */
    sigset_t signals;
    bool asked_to_stop;
    uint64_t lingers_at_ns; /* NEVER unless SIGTERM has just come */
    ChildEnd *end;
} Watch;

static void signal_all(const Watch *watch, int number)
{
    Pids descendants = find_descendants();
    if (watch->program)
        kill(watch->program, number);
    VEC_EACH (process, descendants)
        if (*process != watch->program && *process != watch->child->bystander)
            kill(*process, number);
    VEC_FREE(descendants);
}

/* Collects the children that have ended. Returns whether any is left. */
static bool reap(Watch *watch)
{
    for (;;) {
        int status;
        const pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended <= 0)
            return ended == 0;
        if (ended == watch->program) {
            watch->program = 0;
            watch->end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            watch->end->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

/* Waits for one signal and passes it on. Returns false once the deadline has passed. */
static bool await_signal(Watch *watch, uint64_t deadline_ns)
{
    const uint64_t now = clock_now_ns();
    if (now >= deadline_ns)
        return false;
    const uint64_t wait_ns = MIN_OF(deadline_ns - now, 3600 * SECOND_NS);
    siginfo_t info;
    const int number = sigtimedwait(&watch->signals, &info,
                                    &(struct timespec){(time_t)(wait_ns / SECOND_NS), (long)(wait_ns % SECOND_NS)});
    if (number < 0 || number == SIGCHLD)
        return true;
    watch->asked_to_stop |= number != SIGUSR1 && number != SIGUSR2;
    if (number == SIGTERM)
        watch->lingers_at_ns = MIN_OF(watch->lingers_at_ns, clock_now_ns() + GRACE_NS);
    const bool typed = info.si_code == SI_KERNEL && number != SIGHUP; /* the terminal sends those to the program too */
    if (watch->program && !typed && info.si_pid != watch->program)
        kill(watch->program, number);
    return true;
}

/* Ends the program and all that it started: politely, then by force. */
static void stop_all(Watch *watch)
{
    signal_all(watch, SIGTERM);
    const uint64_t deadline_ns = clock_now_ns() + GRACE_NS;
    while (reap(watch) && await_signal(watch, deadline_ns))
        continue;
    for (bool first = true; first || watch->program; first = false) {
        signal_all(watch, SIGKILL);
        if (reap(watch))
            await_signal(watch, clock_now_ns() + GRACE_NS);
        reap(watch);
    }
}

static void watch_program(Watch *watch)
{
    const Child *child = watch->child;
    const uint64_t deadline_ns =
        child->timeout_seconds > 0 ? clock_now_ns() + (uint64_t)(child->timeout_seconds * (double)SECOND_NS) : NEVER;
    while (reap(watch) && watch->program && clock_now_ns() < deadline_ns) {
        if (await_signal(watch, MIN_OF(deadline_ns, watch->lingers_at_ns)) || watch->lingers_at_ns >= deadline_ns)
            continue;
        watch->lingers_at_ns = NEVER;
        if (child->lingers)
            child->lingers(child->self);
    }
    watch->end->timed_out = watch->program != 0;
    if (watch->end->timed_out || watch->asked_to_stop)
        stop_all(watch);
}

static bool explain_failed_start(const char *program, int cause, ChildEnd *end, Error *error)
{
    end->status = cause == ENOENT || cause == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    struct stat status;
    const bool exists = stat(program, &status) == 0, is_path = strchr(program, '/') != NULL;
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, "cannot run %s: it is a folder", program);
    if (exists && !is_path)
        return error_set(error, "%s was not found in PATH; for the file in this folder, write ./%s", program, program);
    if (exists && cause == ENOENT)
        return error_set(error, "cannot run %s: the interpreter that it names was not found", program);
    if (exists && (cause == EACCES || cause == ENOEXEC))
        return error_set(error, "cannot run %s: %s; give an executable program or a .cu file", program,
                         strerror(cause));
    if (cause == ENOENT)
        return error_set(error, "cannot run %s: %s", program, is_path ? strerror(cause) : "command not found");
    return error_set(error, "cannot run %s: %s", program, strerror(cause));
}

static bool is_text_file(const char *path)
{
    char start[256];
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = descriptor < 0 ? -1 : read(descriptor, start, sizeof start);
    if (descriptor >= 0)
        close(descriptor);
    return length >= 0 && !memchr(start, '\0', (size_t)length);
}

/* Returns the errno of a failure. execvp alone would hand a binary for another machine to the shell. */
static int execute(char *const *command)
{
    if (strchr(command[0], '/') && !is_text_file(command[0]))
        execv(command[0], command);
    else
        execvp(command[0], command);
    return errno;
}

/* Returns the program's process, or 0 with the cause in errno. */
static pid_t start_program(char *const *command, const sigset_t *mask)
{
    int channel[2]; /* carries the errno of a failed exec, and closes with one that works */
    if (pipe2(channel, O_CLOEXEC) != 0)
        return 0;
    const pid_t program = fork();
    if (program == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* an emulation that nobody waits for should not go on for hours */
        for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
            handle(stop_signals[i], SIG_DFL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        file_write_all(channel[1], &(int){execute(command)}, sizeof(int));
        _exit(EXIT_OWN_FAILURE);
    }
    int cause = errno;
    close(channel[1]);
    const bool failed = program < 0 || read(channel[0], &cause, sizeof cause) == sizeof cause;
    close(channel[0]);
    if (failed && program > 0)
        waitpid(program, NULL, 0);
    errno = cause;
    return failed ? 0 : program;
}

bool child_run(const Child *child, ChildEnd *end, Error *error)
{
    *end = (ChildEnd){0};
    Watch watch = {.child = child, .lingers_at_ns = NEVER, .end = end};
    sigemptyset(&watch.signals);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&watch.signals, stop_signals[i]);
    sigaddset(&watch.signals, SIGUSR1);
    sigaddset(&watch.signals, SIGUSR2);
    sigaddset(&watch.signals, SIGCHLD);
    sigset_t original;
    sigprocmask(SIG_BLOCK, &watch.signals, &original); /* for good: nothing may cut the profile short */
    prctl(PR_SET_CHILD_SUBREAPER, 1);                  /* a launcher's orphans stay ours to stop */
    watch.program = start_program(child->command, &original);
    if (!watch.program)
        return explain_failed_start(child->command[0], errno, end, error);
    watch_program(&watch);
    return true;
}
