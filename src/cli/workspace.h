/* The private folder of one run, and the environment that loads an engine into a program. */
#pragma once

#include <sys/types.h>

#include "record/log.h"

#define WORKSPACE_PREFIX "lanewise-"

typedef struct Workspace {
    char *folder;    /* for the logs, and a program that we compile */
    char *libraries; /* ours, by a path that the dynamic loader's lists can hold */
    pid_t guard;     /* tidies up if we are killed; 0 for none */
} Workspace;

/* Checks that the engine's libraries are in place. */
bool workspace_create(Workspace *workspace, Engine engine, Error *error);
/* Sets our own environment, for children to inherit. The user's entries in each list stay. */
void workspace_export(const Workspace *workspace, Engine engine);
/* Adds the library that times calls of MPI. */
void workspace_export_mpi(const Workspace *workspace);
/* With an auditor, the loader sizes the threads' own storage before it has seen any library, and those of
 * ThreadSanitizer and LeakSanitizer do not fit. The room comes out of every thread's stack, so others go without. */
void workspace_export_room_for_sanitizers(void);
/* Makes kernels that are compiled as the program runs keep their PTX. It comes after workspace_export: the loader
 * shows dlsym to this auditor only if it is the first. */
void workspace_export_compilers(const Workspace *workspace);
void workspace_remove(Workspace *workspace);
