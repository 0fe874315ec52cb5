/* Kernels' names as users know them. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* Demangled, without return type or parameters: "ns::reduce<float, 256u>". A symbol that is not mangled is its
 * own name. The caller frees it. */
char *symbol_name(const char *symbol);
/* A name that is longer than `length` loses its scopes and closures, and then all its template arguments but the most
 * telling: "elementwise_kernel<CUDAFunctor_add>". Its own last part always stays. The caller frees it. */
char *symbol_shorten(const char *name, size_t length);
/* A variable's name without its function or namespace: "tile". The caller frees it. */
char *symbol_variable_name(const char *symbol);

/* The meaning of --kernel: an extended regular expression, found anywhere in a kernel's name.
 * A zeroed filter lets every kernel pass. */
typedef struct KernelFilter {
    bool active;
    regex_t regex;
} KernelFilter;

/* `pattern` may be NULL, for no filter. */
bool kernel_filter_init(KernelFilter *filter, const char *pattern, Error *error);
/* Thread-safe, and slow enough to ask once per kernel. */
bool kernel_filter_passes(const KernelFilter *filter, const char *symbol);
void kernel_filter_free(KernelFilter *filter);
