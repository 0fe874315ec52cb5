/* Lines from binutils' addr2line, for a machine that has a compiler and no libdw. */
#pragma once

#include "profile/debug_file.h"

typedef struct Addr2line Addr2line;

/* One process answers for all of a file's addresses. NULL if there is no such program. */
Addr2line *addr2line_start(const char *path);
/* As debug_file_scopes, but empty if it does not answer. */
Scopes addr2line_scopes(Addr2line *tool, uint64_t address, Arena *arena);
void addr2line_stop(Addr2line *tool);
