#include "cli/workspace.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "record/settings.h"
#include "toolchain/toolchain.h"

#define AUDIT_LIBRARY "liblanewise_audit.so"
#define RUNTIME_LIBRARY "liblanewise_runtime.so"
#define INJECT_LIBRARY "liblanewise_inject.so"
#define COMPILERS_LIBRARY "liblanewise_compilers.so"
#define MPI_LIBRARY "liblanewise_mpi.so"
#define DRIVER_FOLDER "lanewise-driver"

/* The loader splits its lists at spaces, colons and semicolons, expands `$`, and has no way to quote them. */
static bool loader_accepts(const char *path)
{
    return !strpbrk(path, " :;$");
}

/* Beside the bin folder that holds this program: lib/lanewise once installed, and lib in a build. */
static char *find_libraries(Engine engine, Error *error)
{
    char *root = realpath("/proc/self/exe", NULL);
    if (!root) {
        error_set(error, "cannot find where lanewise is installed, as /proc/self/exe says: %s", strerror(errno));
        return NULL;
    }
    for (int level = 0; level < 2 && strrchr(root, '/'); level++)
        *strrchr(root, '/') = '\0';
    char *libraries = string_printf("%s/lib/lanewise", root);
    if (access(libraries, F_OK) != 0)
        *strrchr(libraries, '/') = '\0';
    free(root);
    static const char *const needed[][5] = {
        [ENGINE_CPU] = {RUNTIME_LIBRARY, AUDIT_LIBRARY, COMPILERS_LIBRARY, DRIVER_FOLDER},
        [ENGINE_GPU] = {INJECT_LIBRARY, COMPILERS_LIBRARY}};
    for (const char *const *name = needed[engine]; libraries && *name; name++) {
        char *path = string_printf("%s/%s", libraries, *name);
        if (access(path, R_OK) != 0) {
            error_set(error,
                      "this engine needs %s: %s; build all of lanewise, and keep its bin and lib folders side by side",
                      path, strerror(errno));
            free(libraries);
            libraries = NULL;
        }
        free(path);
    }
    return libraries;
}

static char *make_folder_in(const char *parent)
{
    char *pattern = string_printf("%s/" WORKSPACE_PREFIX "XXXXXX", parent);
    char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL; /* the program may change its own folder */
    free(pattern);
    return folder;
}

bool workspace_create(Workspace *workspace, Engine engine, Error *error)
{
    *workspace = (Workspace){.libraries = find_libraries(engine, error)};
    if (!workspace->libraries)
        return false;
    const bool needs_link = !loader_accepts(workspace->libraries);
    const char *preferred = getenv("TMPDIR");
    if (preferred && *preferred && (!needs_link || (*preferred == '/' && loader_accepts(preferred))))
        workspace->folder = make_folder_in(preferred);
    if (!workspace->folder)
        workspace->folder = make_folder_in("/tmp");
    bool ok = workspace->folder != NULL;
    if (ok && needs_link) {
        char *real = workspace->libraries;
        workspace->libraries = string_printf("%s/lib", workspace->folder);
        ok = symlink(real, workspace->libraries) == 0;
        free(real);
    }
    if (!ok) {
        error_set(error, "cannot make a temporary folder: %s; set TMPDIR to a writable folder with room",
                  strerror(errno));
        workspace_remove(workspace);
    }
    return ok;
}

/* Sets a colon-separated list to two parts, either of which may be NULL or empty. */
static void set_list(const char *name, const char *first, const char *second)
{
    const bool has_first = first && *first, has_second = second && *second;
    char *list =
        string_printf("%s%s%s", has_first ? first : "", has_first && has_second ? ":" : "", has_second ? second : "");
    setenv(name, list, 1);
    free(list);
}

static void preload(const char *library)
{
    set_list("LD_PRELOAD", getenv("LD_PRELOAD"), library);
    /* A program built with AddressSanitizer would refuse to start after a preloaded library. */
    const char *options = getenv("ASAN_OPTIONS"), *tolerant = "verify_asan_link_order=0";
    if (!options || !strstr(options, tolerant))
        set_list("ASAN_OPTIONS", options, tolerant);
}

static void export_cpu_engine(const char *libraries)
{
    char *audit = string_printf("%s/" AUDIT_LIBRARY, libraries);
    char *runtime = string_printf("%s/" RUNTIME_LIBRARY, libraries);
    char *driver = string_printf("%s/" DRIVER_FOLDER, libraries);
    set_list("LD_AUDIT", audit, getenv("LD_AUDIT"));
    preload(runtime);
    set_list("LD_LIBRARY_PATH", driver, getenv("LD_LIBRARY_PATH"));
    setenv("NVTX_INJECTION64_PATH", runtime, 1);
    free(audit);
    free(runtime);
    free(driver);
}

static void set_to_cache_folder(const char *variable, const char *name)
{
    enum { CACHE_BYTES = 256 << 20 };
    char *folder = toolchain_cache_folder(name);
    if (folder) {
        toolchain_cache_trim(folder, CACHE_BYTES);
        setenv(variable, folder, 1);
    }
    free(folder);
}

/* What a client has cached from a run without us has no PTX, so it gets a cache of ours. */
void workspace_export_compilers(const Workspace *workspace)
{
    char *compilers = string_printf("%s/" COMPILERS_LIBRARY, workspace->libraries);
    set_list("LD_AUDIT", compilers, getenv("LD_AUDIT"));
    set_to_cache_folder(ENV_SOURCE_FOLDER, "sources");
    set_to_cache_folder("CUPY_CACHE_DIR", "cupy");
    set_to_cache_folder("PYTORCH_KERNEL_CACHE_PATH", "torch");
    free(compilers);
}

static void export_gpu_engine(const char *libraries)
{
    char *inject = string_printf("%s/" INJECT_LIBRARY, libraries);
    setenv("CUDA_INJECTION64_PATH", inject, 1);
    setenv("NVTX_INJECTION64_PATH", inject, 1);
    preload(inject);
    free(inject);
}

void workspace_export(const Workspace *workspace, Engine engine)
{
    setenv(ENV_LOG_FOLDER, workspace->folder, 1);
    if (engine == ENGINE_CPU)
        export_cpu_engine(workspace->libraries);
    else
        export_gpu_engine(workspace->libraries);
#ifdef LW_ASAN_LIBRARY /* our libraries need the sanitizer, and the program's leaks are not ours */
    set_list("LD_PRELOAD", LW_ASAN_LIBRARY, getenv("LD_PRELOAD"));
    set_list("ASAN_OPTIONS", getenv("ASAN_OPTIONS"), "detect_leaks=0:protect_shadow_gap=0:handle_segv=0");
#endif
}

void workspace_export_mpi(const Workspace *workspace)
{
    char *library = string_printf("%s/" MPI_LIBRARY, workspace->libraries);
    if (access(library, R_OK) == 0)
        preload(library);
    free(library);
}

void workspace_export_room_for_sanitizers(void)
{
    set_list("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=1048576", getenv("GLIBC_TUNABLES"));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void workspace_remove(Workspace *workspace)
{
    if (workspace->folder)
        nftw(workspace->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(workspace->folder);
    free(workspace->libraries);
    *workspace = (Workspace){0};
}
