#include "profile/sites.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/debug_file.h"
#include "ptx/source.h"
#include "symbol/symbol.h"

#define STUB_MARK "__device_stub_"

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

static bool is_never_users(const char *object)
{
    static const char *const names[] = {
        "liblanewise_*", "libcuda.so*", "libcudart.so*", "libcupti.so*", "libnvToolsExt.so*",
        "libc.so*",      "libc-2*",     "libpthread*",   "ld-linux*",    "libstdc++.so*",
        "libgomp*",      "libmpi*",     "libpython3*",   "python3*",     "libffi*",
        "libasan.so*",   NULL};
    return matches_any(basename(object), names) || strstr(object, "/lanewise-driver/");
}

/* What is installed may still be the user's, as an extension for Python is, if it was built with debug information. */
static bool is_installed(const char *object)
{
    static const char *const places[] = {
        "/usr/lib*",          "/lib*",      "/usr/bin/*", "*-packages/*", "*/lib-dynload/*",
        "*/libcu*.so.[0-9]*", "*/libnccl*", NULL};
    return matches_any(object, places);
}

/* NULL for one that is not the user's. */
static const DebugFile *file_of(SiteFinder *finder, const char *object)
{
    const uint64_t *known = map_find(&finder->file_of_path, object, strlen(object));
    if (known)
        return (const DebugFile *)(uintptr_t)*known;
    DebugFile *file = is_never_users(object) ? NULL : debug_file_open(object);
    if (file)
        VEC_PUSH(finder->files, file);
    finder->lacks_reader |= file && debug_file_lacks_reader(file);
    if (file && is_installed(object) && !debug_file_has_lines(file))
        file = NULL;
    *map_entry(&finder->file_of_path, object, strlen(object)) = (uintptr_t)file;
    return file;
}

static const Scopes *scopes_of(SiteFinder *finder, const StackFrame *frame)
{
    uint64_t *known = map_entry(&finder->scopes_of_frame, frame, sizeof *frame);
    if (!*known) {
        const DebugFile *file = file_of(finder, frame->object);
        /* A return address may already belong to the next line. */
        Scopes found = file ? debug_file_scopes(file, frame->offset - 1, &finder->arena) : (Scopes){0};
        const Scopes kept = {arena_copy(&finder->arena, found.items, found.count, sizeof(Scope)), found.count, 0};
        *known = (uintptr_t)arena_copy(&finder->arena, &kept, 1, sizeof kept);
        VEC_FREE(found);
    }
    return (const Scopes *)(uintptr_t)*known;
}

/* The static CUDA runtime and the toolkit's templates lie in the user's own files. Without lines only names tell. */
static bool is_library_function(const char *symbol)
{
    static const char *const symbols[] = {"cuda[A-Z]*",
                                          "cu[A-Z]*",
                                          "__cuda*",
                                          "libcudart_*",
                                          "nvtx*",
                                          "_start",
                                          "_Z*[0-9]cuda[A-Z]*",
                                          "_Z*[0-9]__cuda*",
                                          "_ZN*6thrust*",
                                          "_ZN*3cub[0-9]*",
                                          "_ZN*6cudart*",
                                          "_ZN*4cuda[0-9]*",
                                          "_ZSt*",
                                          "_ZNSt*",
                                          "_ZNKSt*",
                                          "_ZN*nvtx*",
                                          NULL};
    return matches_any(symbol, symbols);
}

/* nvcc's stub bears the name of the kernel's host function, which is at the kernel's own line and only calls it:
 * __device_stub__Z3addPf or __wrapper__device_stub_add<float>, for `add`. */
static bool stub_serves(const char *stub, const char *symbol)
{
    char *name = symbol_name(symbol);
    name[strcspn(name, "<")] = '\0';
    const char *colon = strrchr(name, ':'), *base = colon ? colon + 1 : name;
    char *mangled = string_printf("%zu%s", strlen(base), base), *stub_name = symbol_name(stub);
    const char *mark = strstr(stub_name, STUB_MARK), *rest = mark ? mark + strlen(STUB_MARK) : "";
    const bool serves = strstr(rest, mangled) || (string_starts_with(rest, base) && strchr("<", rest[strlen(base)]));
    free(stub_name);
    free(mangled);
    free(name);
    return serves;
}

static bool is_in_stub_file(const Scope *scope)
{
    return scope->path && string_ends_with(scope->path, ".stub.c");
}

static bool is_users(const SiteFinder *finder, const Scope *scope, const char *stub)
{
    const char *symbol = scope->symbol;
    if (symbol && (strstr(symbol, STUB_MARK) || map_find(finder->kernel_symbols, symbol, strlen(symbol)) ||
                   (stub && stub_serves(stub, symbol))))
        return false;
    if (scope->path)
        return scope->line && !ptx_is_system_file(scope->path) && !is_in_stub_file(scope);
    return symbol && !is_library_function(symbol);
}

/* The first frame of the user's that has a line, or else the first that has a name. */
static const Scope *users_scope(SiteFinder *finder, Stack stack)
{
    const Scope *named = NULL;
    const char *stub = NULL; /* the previous scope, if it is one */
    for (size_t i = 0; i < stack.count; i++) {
        const Scopes *scopes = scopes_of(finder, &stack.frames[i]);
        VEC_EACH (scope, *scopes) {
            const bool inlines_stub = scope > scopes->items && !scope[-1].symbol && is_in_stub_file(scope - 1);
            if (!inlines_stub && is_users(finder, scope, stub)) {
                if (scope->path)
                    return scope;
                named = named ? named : scope;
            }
            stub = scope->symbol && strstr(scope->symbol, STUB_MARK) ? scope->symbol : NULL;
        }
    }
    return named;
}

FoundSite site_find(SiteFinder *finder, Stack stack)
{
    const Scope *scope = users_scope(finder, stack);
    if (!scope)
        return (FoundSite){0};
    FoundSite site = {.path = scope->path, .line = scope->line};
    if (scope->symbol) {
        char *name = symbol_name(scope->symbol);
        site.function = arena_string(&finder->arena, name, strlen(name));
        free(name);
    }
    return site;
}

void site_finder_free(SiteFinder *finder)
{
    VEC_EACH (file, finder->files)
        debug_file_close(*file);
    VEC_FREE(finder->files);
    map_free(&finder->file_of_path);
    map_free(&finder->scopes_of_frame);
    arena_free(&finder->arena);
}
