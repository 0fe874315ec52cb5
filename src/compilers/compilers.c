/* An LD_AUDIT library for programs that compile kernels as they run. NVRTC and nvJitLink often hand the driver a
 * cubin, which holds its PTX only if it has line information. So their calls get -lineinfo, which changes no
 * generated code, and sources that are in no lasting file are kept for the report.
 *
 * The wrappers run on the program's threads, which this namespace's C library does not know of: no malloc. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "record/settings.h"

#define EXPORTED __attribute__((visibility("default")))

enum { MAX_OPTIONS = 1024, LONGEST_NAME = 40 };

/* The shape of both nvrtcCompileProgram and nvJitLinkCreate. */
typedef int CompileCall(void *object, int option_count, const char *const *options);
typedef int CreateCall(void *program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names);

static uintptr_t nvrtc_create, nvrtc_compile, jitlink_create, versioned_jitlink_create;
static char source_folder[PATH_MAX];

static bool gives_lines(const char *option)
{
    static const char *const options[] = {"-lineinfo", "--generate-line-info", "-G", "-g", "--device-debug"};
    for (size_t i = 0; option && i < COUNT_OF(options); i++)
        if (strcmp(option, options[i]) == 0)
            return true;
    return false;
}

static int call_with_lines(uintptr_t function, void *object, int count, const char *const *options)
{
    const char *extended[MAX_OPTIONS];
    bool unchanged = count < 0 || count >= MAX_OPTIONS || (count && !options);
    for (int i = 0; i < count && !unchanged; i++) {
        extended[i] = options[i];
        unchanged = gives_lines(options[i]);
    }
    if (unchanged)
        return ((CompileCall *)function)(object, count, options);
    extended[count] = "-lineinfo";
    return ((CompileCall *)function)(object, count + 1, extended);
}

static int compile_program(void *program, int count, const char *const *options)
{
    return call_with_lines(nvrtc_compile, program, count, options);
}

static int create_linker(void *linker, int count, const char *const *options)
{
    return call_with_lines(jitlink_create, linker, count, options);
}

static int create_versioned_linker(void *linker, int count, const char *const *options)
{
    return call_with_lines(versioned_jitlink_create, linker, count, options);
}

/* CuPy writes each source to a file with a hash for its name, and removes that after compiling. */
static bool is_lasting_file(const char *name)
{
    return name && access(name, R_OK) == 0 && !strstr(name, ".cubin.cu") && !strstr(name, ".ltoir.cu");
}

/* As SOURCE_FOLDER/HASH/NAME, with the program's name for it if that is fit to be shown. */
static bool keep_source(const char *source, size_t length, const char *name, char path[PATH_MAX])
{
    name = name && strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    if (!name || !*name || *name == '.' || strlen(name) > LONGEST_NAME || strpbrk(name, "\"\\\n"))
        name = "nvrtc.cu";
    char folder[PATH_MAX], draft[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%012" PRIx64, source_folder, hash_bytes(source, length, 0) >> 16) >=
            PATH_MAX ||
        snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX ||
        snprintf(draft, sizeof draft, "%s.%d", path, (int)gettid()) >= PATH_MAX)
        return false;
    mkdir(folder, 0700);
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    const bool written = write(descriptor, source, length) == (ssize_t)length;
    const bool kept = close(descriptor) == 0 && written && rename(draft, path) == 0;
    if (!kept)
        unlink(draft);
    return kept;
}

/* A #line directive leads to our copy. The program's name for it stays, since includes are found by that. */
static int create_program(void *program, const char *source, const char *name, int header_count,
                          const char *const *headers, const char *const *header_names)
{
    const size_t length = source ? strlen(source) : 0, size = length + 2 * (size_t)PATH_MAX;
    char path[PATH_MAX], *located = MAP_FAILED;
    if (length && (unsigned char)*source < 0x80 /* a byte-order mark must stay first */ && *source_folder &&
        !is_lasting_file(name) && keep_source(source, length, name, path))
        located = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (located != MAP_FAILED) {
        memcpy(located + snprintf(located, size, "#line 1 \"%s\"\n", path), source, length + 1);
        source = located;
    }
    const int result = ((CreateCall *)nvrtc_create)(program, source, name, header_count, headers, header_names);
    if (located != MAP_FAILED)
        munmap(located, size);
    return result;
}

/* Their own kernels are none of the user's to change, and they keep caches of what they compile. */
static bool is_vendor_library(const struct link_map *object)
{
    static const char *const names[] = {"libcudnn",    "libcublas", "libcufft",    "libcusparse",
                                        "libcusolver", "libnvrtc",  "libnvJitLink"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(object->l_name, names[i]))
            return true;
    return false;
}

/* Of several copies of a compiler, the first is wrapped. */
static uintptr_t wrap(uintptr_t function, uintptr_t *real, uintptr_t wrapper)
{
    if (!*real)
        *real = function;
    return *real == function ? wrapper : function;
}

// NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-*): these have the loader's types
EXPORTED unsigned la_version(unsigned version)
{
    const char *folder = getenv(ENV_SOURCE_FOLDER);
    if (folder && !strpbrk(folder, "\"\\\n"))
        snprintf(source_folder, sizeof source_folder, "%s", folder);
    return MIN_OF(version, LAV_CURRENT);
}

EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie)
{
    (void)space, (void)cookie;
    return strstr(object->l_name, "libnvrtc") || strstr(object->l_name, "libnvJitLink") ? LA_FLG_BINDTO
                                                                                        : LA_FLG_BINDFROM;
}

/* dlsym comes here too. A cookie is its object's address. */
EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *owner, unsigned *flags,
                                const char *name)
{
    (void)index, (void)owner, (void)flags;
    const uintptr_t function = symbol->st_value;
    if (!strstr(name, "nv") || is_vendor_library((const struct link_map *)*user))
        return function;
    if (strcmp(name, "nvrtcCreateProgram") == 0)
        return wrap(function, &nvrtc_create, (uintptr_t)create_program);
    if (strcmp(name, "nvrtcCompileProgram") == 0)
        return wrap(function, &nvrtc_compile, (uintptr_t)compile_program);
    if (strcmp(name, "nvJitLinkCreate") == 0)
        return wrap(function, &jitlink_create, (uintptr_t)create_linker);
    if (strstr(name, "__nvJitLinkCreate_") == name)
        return wrap(function, &versioned_jitlink_create, (uintptr_t)create_versioned_linker);
    return function;
}
// NOLINTEND(readability-non-const-parameter,readability-inconsistent-*)
