/* The function symbols of a host executable or library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct SymbolFile SymbolFile;

/* NULL if it is no ELF file. */
SymbolFile *symbol_file_open(int descriptor);
void symbol_file_close(SymbolFile *file);
bool symbol_file_has_lines(const SymbolFile *file);
/* Mangled, and without the suffix of a compiler's clone, such as ".constprop.0". NULL if no function holds the address.
 */
const char *symbol_file_function(const SymbolFile *file, uint64_t address, Arena *arena);
