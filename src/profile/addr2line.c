#include "profile/addr2line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { PATIENCE_SECONDS = 60 }; /* its first answer comes once it has read all of the debug information */

struct Addr2line {
    pid_t process;
    FILE *answers; /* on the socket that also takes the questions */
};

static pid_t spawn(const char *path, int channel)
{
    const char *const arguments[] = {"addr2line", "--addresses", "--functions", "--inlines", "--exe", path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t process;
    /* Our own environment would load an engine into it. */
    const int failure = posix_spawnp(&process, *arguments, &actions, NULL, (char *const *)arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure ? 0 : process;
}

Addr2line *addr2line_start(const char *path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_SECONDS}, sizeof(struct timeval));
    Addr2line *tool = alloc_zeroed(1, sizeof *tool);
    tool->answers = fdopen(ends[0], "r");
    tool->process = tool->answers ? spawn(path, ends[1]) : 0;
    close(ends[1]);
    if (tool->process)
        return tool;
    if (tool->answers)
        fclose(tool->answers);
    else
        close(ends[0]);
    free(tool);
    return NULL;
}

/* Without its line break; NULL from the first failure on. */
static char *read_line(Addr2line *tool, Arena *arena)
{
    char *line = NULL;
    const ssize_t length = ferror(tool->answers) ? -1 : getline(&line, &(size_t){0}, tool->answers);
    char *kept = length > 0 ? arena_string(arena, line, (size_t)length - 1) : NULL;
    free(line);
    return kept;
}

/* `place` is "PATH:LINE", perhaps with a discriminator after it. What is unknown is "??". */
static Scope scope_of(const char *function, char *place)
{
    Scope scope = {.symbol = strcmp(function, "??") != 0 ? function : NULL};
    char *colon = strrchr(place, ':');
    if (colon && !string_starts_with(place, "??")) {
        *colon = '\0';
        scope.line = (uint32_t)strtoul(colon + 1, NULL, 10);
        scope.path = scope.line ? place : NULL;
    }
    return scope;
}

/* An answer is the address, and two lines for each scope. A second question, for an address that no file has, shows
 * where the first answer ends. */
Scopes addr2line_scopes(Addr2line *tool, uint64_t address, Arena *arena)
{
    Scopes scopes = {0};
    char question[64];
    const int length = snprintf(question, sizeof question, "%" PRIx64 "\n7fffffffffffffff\n", address);
    if (send(fileno(tool->answers), question, (size_t)length, MSG_NOSIGNAL) != length || !read_line(tool, arena))
        return scopes;
    for (char *function, *place; (function = read_line(tool, arena)) && (place = read_line(tool, arena));) {
        if (string_starts_with(function, "0x")) {
            read_line(tool, arena);
            break;
        }
        VEC_PUSH(scopes, scope_of(function, place));
    }
    return scopes;
}

void addr2line_stop(Addr2line *tool)
{
    fclose(tool->answers);
    kill(tool->process, SIGKILL);
    waitpid(tool->process, NULL, 0);
    free(tool);
}
