/* Starts the user's program and stays with it until it ends. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

typedef struct ChildEnd {
    int status; /* as a shell gives it */
    int signal; /* that killed it, or 0 */
    bool timed_out;
} ChildEnd;

/* From now on, a signal that asks us to stop is only noted, so that we can tidy up and keep the profile. */
void child_defer_signals(void);
/* The last such signal, or 0. */
int child_deferred_signal(void);

typedef struct Child {
    char *const *command;
    double timeout_seconds; /* 0 for none */
    pid_t bystander;        /* a child of ours that is none of the command's, or 0 */
    /* Called if the command is still there a few seconds after SIGTERM, when SIGKILL may be next. May be NULL. */
    void (*lingers)(void *self);
    void *self;
} Child;

/* Runs a command in our environment, and passes signals on to it. If it cannot start, `end->status` is the status to
 * exit with. */
bool child_run(const Child *child, ChildEnd *end, Error *error);
/* Whether the command has left any process running. */
bool child_any_left(void);
/* False for a zombie too. */
bool process_is_alive(pid_t process);
