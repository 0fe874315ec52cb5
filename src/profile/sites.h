/* From a call stack of the profiled program to the innermost place in its user's own code. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vec.h"

typedef struct StackFrame {
    const char *object; /* the path of the executable or library */
    uint64_t offset;    /* of the return address */
} StackFrame;

/* Innermost frame first. */
typedef struct Stack {
    const StackFrame *frames;
    size_t count;
} Stack;

/* Zero all but `kernel_symbols` to start. */
typedef struct SiteFinder {
    const Map *kernel_symbols; /* a host function with such a name only launches that kernel */
    VEC(struct DebugFile *) files;
    Map file_of_path, scopes_of_frame;
    bool lacks_reader; /* some file has lines that cannot be read here */
    Arena arena;
} SiteFinder;

/* The strings are the finder's, and NULL where they are not known. */
typedef struct FoundSite {
    const char *function, *path;
    uint32_t line;
} FoundSite;

FoundSite site_find(SiteFinder *finder, Stack stack);
void site_finder_free(SiteFinder *finder);
