#include "mpi/lookup.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

#include "base/vec.h"

typedef VEC(char *) Paths;

static int add_path(struct dl_phdr_info *object, size_t size, void *paths)
{
    (void)size;
    if (*object->dlpi_name)
        VEC_PUSH(*(Paths *)paths, alloc_string(object->dlpi_name));
    return 0;
}

static bool is_ours(const void *address)
{
    static const char anchor;
    Dl_info own, other;
    return dladdr(&anchor, &own) && dladdr(address, &other) && own.dli_fbase == other.dli_fbase;
}

/* The library that has the symbol stays open, so that the address lasts. */
static void *symbol_in(const char *path, const char *symbol)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *address = library ? dlsym(library, symbol) : NULL;
    if (address && !is_ours(address))
        return address;
    if (library)
        dlclose(library);
    return NULL;
}

void *lookup_behind(const char *symbol)
{
    void *address = dlsym(RTLD_NEXT, symbol);
    if (address)
        return address;
    /* Python opens its extensions, and so their MPI, outside the global scope. */
    Paths paths = {0};
    dl_iterate_phdr(add_path, &paths);
    VEC_EACH (path, paths) {
        if (!address)
            address = symbol_in(*path, symbol);
        free(*path);
    }
    VEC_FREE(paths);
    return address;
}
