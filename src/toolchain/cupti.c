#include "toolchain/cupti.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"

enum { OLDEST_MAJOR = 12 };

/* Where toolkits, conda environments and pip's wheels keep it, below their roots. */
#define PLACES \
    "{lib64,lib,extras/CUPTI/lib64,targets/*/lib,../cuda_cupti/lib,{.,lib/python*/site-packages}/nvidia/*/lib}"

typedef VEC(char *) Roots;

static void add_root(Roots *roots, const char *folder, size_t length, const char *relative)
{
    Text pattern = {0};
    for (size_t i = 0; i < length; i++)
        text_printf(&pattern, strchr("*?[]{},\\", folder[i]) ? "\\%c" : "%c", folder[i]);
    text_add(&pattern, relative);
    VEC_PUSH(*roots, pattern.bytes);
}

static void add_folder_of(Roots *roots, const char *file, const char *relative)
{
    const char *slash = strrchr(file, '/');
    if (slash)
        add_root(roots, file, (size_t)(slash - file), relative);
}

static int add_toolkit_of(struct dl_phdr_info *object, size_t size, void *roots)
{
    (void)size;
    if (strstr(object->dlpi_name, "/libcudart.so") || strstr(object->dlpi_name, "/libnvrtc.so"))
        add_folder_of(roots, object->dlpi_name, "/{..,../../..}");
    return 0;
}

static Roots find_roots(void)
{
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"};
    Roots roots = {0};
    dl_iterate_phdr(add_toolkit_of, &roots);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = getenv(variables[i]);
        if (folder && *folder)
            add_root(&roots, folder, strlen(folder), "");
    }
    Dl_info self;
    if (dladdr(variables, &self))
        add_folder_of(&roots, self.dli_fname, "/../../.toolkit");
    add_root(&roots, LW_CUDA_ROOT, strlen(LW_CUDA_ROOT), "");
    add_root(&roots, "", 0, "{/usr/local/cuda,/usr/local/cuda-*,/opt/cuda}");
    return roots;
}

static void *open_below(const char *root, const char *name)
{
    char *pattern = string_printf("%s/" PLACES "/%s", root, name);
    glob_t found = {0};
    void *library = NULL;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; !library && i < found.gl_pathc; i++)
            library = dlopen(found.gl_pathv[i], RTLD_NOW);
    globfree(&found);
    free(pattern);
    return library;
}

/* Without roots, it looks only among the libraries that are loaded. */
static void *open_newest(int major, const Roots *roots)
{
    void *library = NULL;
    for (; !library && major >= OLDEST_MAJOR; major--) {
        char *name = string_printf("libcupti.so.%d", major);
        library = dlopen(name, RTLD_NOW | (roots ? 0 : RTLD_NOLOAD));
        for (size_t i = 0; roots && !library && i < roots->count; i++)
            library = open_below(roots->items[i], name);
        free(name);
    }
    return library;
}

void *locate_cupti(int driver_major, Error *error)
{
    void *library = open_newest(driver_major, NULL);
    if (library)
        return library;
    Roots roots = find_roots();
    library = open_newest(driver_major, &roots);
    VEC_EACH (root, roots)
        free(*root);
    VEC_FREE(roots);
    if (!library)
        error_set(error,
                  "the gpu engine needs CUPTI (libcupti.so.%d), which comes with the CUDA toolkit and was not found. "
                  "Set CUDA_HOME to the toolkit, add CUPTI's folder to LD_LIBRARY_PATH, or use --engine cpu",
                  driver_major);
    return library;
}
