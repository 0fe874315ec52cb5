/* The symbols and debug information of a host executable or library. Lines come from libdw, which is loaded where
 * there is one, or else from addr2line. Nothing is fetched from a debuginfod server. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

typedef struct DebugFile DebugFile;

/* A place in a function. */
typedef struct Scope {
    const char *symbol; /* mangled where the file has that; NULL if unknown */
    const char *path;   /* NULL without debug information */
    uint32_t line;
} Scope;

typedef VEC(Scope) Scopes;

/* NULL if it cannot be read. */
DebugFile *debug_file_open(const char *path);
void debug_file_close(DebugFile *file);
bool debug_file_has_lines(const DebugFile *file);
/* Whether it has lines that this machine has nothing to read with. */
bool debug_file_lacks_reader(const DebugFile *file);
/* The calls that were inlined at an address, innermost first, and then the function that holds them. There is at least
 * one. The caller frees the list; its strings are in the arena. */
Scopes debug_file_scopes(const DebugFile *file, uint64_t address, Arena *arena);
