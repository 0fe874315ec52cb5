#include "toolchain/tool.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/vec.h"

enum { WAITER_STACK_BYTES = 256 << 10, MAX_LEVELS_UP = 4, MAX_OUTPUT_BYTES = 4096, CANNOT_START = 126, KILLED = 128 };

/* Takes over `path`. */
static char *if_runnable(char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *find_on_path(const char *name)
{
    char *found = NULL;
    for (const char *at = getenv("PATH"); at && *at && !found; at += *at == ':') {
        const size_t length = strcspn(at, ":");
        if (length)
            found = if_runnable(string_printf("%.*s/%s", (int)length, at, name));
        at += length;
    }
    return found;
}

static char *find_under(const char *root, const char *name)
{
    return root && *root ? if_runnable(string_printf("%s/bin/%s", root, name)) : NULL;
}

/* The library or executable that this code is in, for the caller to free; or NULL. */
static char *own_file(void)
{
    static const char anchor;
    Dl_info info;
    struct link_map *object = NULL;
    const bool in_library = dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    return realpath(in_library ? object->l_name : "/proc/self/exe", NULL);
}

/* Folders above ours may be anybody's, as /tmp is. So the toolkit must belong to this file's owner or to the user. */
static char *find_private(const char *name)
{
    char *folder = own_file(), *found = NULL, *slash;
    struct stat own, toolkit;
    const bool known = folder && stat(folder, &own) == 0;
    for (int level = 0; known && !found && level < MAX_LEVELS_UP && (slash = strrchr(folder, '/')); level++) {
        *slash = '\0';
        char *root = string_printf("%s/.toolkit", folder);
        if (lstat(root, &toolkit) == 0 && (toolkit.st_uid == own.st_uid || toolkit.st_uid == geteuid()))
            found = find_under(root, name);
        free(root);
    }
    free(folder);
    return found;
}

char *tool_find(const char *name, Error *error)
{
    const char *const roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    char *found = find_on_path(name);
    for (size_t i = 0; i < COUNT_OF(roots) && !found; i++)
        found = find_under(roots[i], name);
    if (!found && !(found = find_private(name)))
        error_set(error,
                  "%s was not found; put the CUDA toolkit on PATH, set CUDA_HOME, or run `make setup` in lanewise's "
                  "source folder",
                  name);
    return found;
}

/* The environment without what would load lanewise into the tool. The caller frees the array. */
static char **clean_environment(void)
{
    static const char *const dropped[] = {
        "LD_PRELOAD=", "LD_AUDIT=", "CUDA_INJECTION64_PATH=", "NVTX_INJECTION64_PATH="};
    VEC(char *) kept = {0};
    for (char **variable = environ; variable && *variable; variable++) {
        bool keep = true;
        for (size_t i = 0; i < COUNT_OF(dropped); i++)
            keep &= !string_starts_with(*variable, dropped[i]);
        if (keep)
            VEC_PUSH(kept, *variable);
    }
    VEC_PUSH(kept, NULL);
    return kept.items;
}

typedef struct Launch {
    char *const *arguments;
    char **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} Launch;

/* The program that we are loaded into may ignore SIGCHLD, or reap any child it hears of. So the tool's parent is a
 * process in between, which sends no signal when it ends and which a plain wait does not see. It borrows the memory
 * of the calling thread, which sleeps meanwhile. */
static int wait_for_tool(void *argument)
{
    const Launch *launch = argument;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pid_t tool;
    int status;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (posix_spawn(&tool, launch->arguments[0], &launch->actions, &launch->attributes, launch->arguments,
                    launch->environment) != 0 ||
        waitpid(tool, &status, 0) != tool)
        return CANNOT_START;
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}

/* glibc's other name for clone. ThreadSanitizer takes the usual one for a fork, and then ends the program. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

/* The tool's exit status, as a shell would give it. */
static int run_unseen(Launch *launch)
{
    char *stack = alloc_aligned(WAITER_STACK_BYTES);
    const pid_t waiter =
        __clone(wait_for_tool, stack + WAITER_STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES, launch);
    int status = 0;
    pid_t waited = -1;
    while (waiter > 0 && (waited = waitpid(waiter, &status, (int)__WCLONE)) < 0 && errno == EINTR)
        continue;
    free(stack);
    return waited < 0 ? CANNOT_START : WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}

static int run_into(const char *const *arguments, int output)
{
    Launch launch = {.arguments = (char *const *)arguments, .environment = clean_environment()};
    posix_spawn_file_actions_init(&launch.actions);
    posix_spawn_file_actions_adddup2(&launch.actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&launch.actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&launch.actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&launch.attributes);
    posix_spawnattr_setsigmask(&launch.attributes, &none);
    posix_spawnattr_setflags(&launch.attributes, POSIX_SPAWN_SETSIGMASK);
    const int status = run_unseen(&launch);
    posix_spawnattr_destroy(&launch.attributes);
    posix_spawn_file_actions_destroy(&launch.actions);
    free(launch.environment);
    return status;
}

bool tool_run(const char *const *arguments, Text *output, Error *error)
{
    const int descriptor = output ? memfd_create("tool output", MFD_CLOEXEC) : STDERR_FILENO;
    if (descriptor < 0)
        return error_set(error, "cannot run %s: %s", arguments[0], strerror(errno));
    const int status = run_into(arguments, descriptor);
    if (output) {
        char bytes[MAX_OUTPUT_BYTES];
        const ssize_t length = pread(descriptor, bytes, sizeof bytes, 0);
        text_append(output, bytes, length > 0 ? (size_t)length : 0);
        close(descriptor);
    }
    if (status == CANNOT_START)
        return error_set(error, "cannot run %s", arguments[0]);
    return !status || error_set(error, "%s failed with status %d", basename(arguments[0]), status);
}
