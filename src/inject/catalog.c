#include "inject/catalog.h"

#include <link.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "inject/links.h"
#include "inject/quiet.h"
#include "inject/runner.h"
#include "inject/serial.h"
#include "inject/session.h"
#include "inject/snapshot.h"
#include "inject/trace.h"
#include "ptx/fatbin.h"
#include "ptx/parse.h"

#define MAX_FILE_BYTES ((size_t)1 << 31)

#define LARGE_FATBIN_BYTES ((size_t)1 << 20)
#define NO_PTX "its code has no PTX for this GPU, like most of PyTorch, cuBLAS and cuDNN."

/* The PTX of some code for one kind of GPU. */
typedef struct Parsed {
    uint32_t sm;
    PtxModule *module; /* or NULL, and then `problem` says why */
    char *problem;
    bool lacks_ptx;
    uint32_t log_id;
} Parsed;

/* A module or a library. Nothing is unpacked until one of its kernels is launched. */
typedef struct Code {
    const void *handle;
    bool is_library;
    const void *lasting_image; /* one that stays where it is; else `images` point into `copies` */
    Images images;
    Arena copies;
    char *problem;
    VEC(Parsed) parsed;
    VEC(Kernel *) kernels;
} Code;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(Code *) codes;
static Map libraries_by_module, kernels_by_function;
static Map kernels_by_handle; /* a cache, emptied whenever handles may be given out again */
static atomic_uint unloads;

static Code *add_code(const void *handle, bool is_library)
{
    Code *code = alloc_zeroed(1, sizeof *code);
    code->handle = handle;
    code->is_library = is_library;
    VEC_PUSH(codes, code);
    if (map_find(&libraries_by_module, &handle, sizeof handle))
        *map_entry(&libraries_by_module, &handle, sizeof handle) = 0;
    return code;
}

static void list_images(Code *code, const void *image, size_t size)
{
    Error error;
    if (!fatbin_list(image, size, &code->images, &error))
        code->problem = alloc_string(error.message);
}

static void copy_images(Code *code, const void *image, size_t size)
{
    list_images(code, image, size);
    VEC_EACH (entry, code->images)
        entry->bytes = arena_copy(&code->copies, entry->bytes, entry->size, 1);
    links_add_inputs(&code->images);
}

typedef struct Search {
    uintptr_t address;
    bool is_found, is_writable;
} Search;

static int search_object(struct dl_phdr_info *object, size_t size, void *closure)
{
    (void)size;
    Search *search = closure;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            *search = (Search){search->address, true, segment->p_flags & PF_W};
    return search->is_found;
}

/* A fatbin's wrapper in a loaded object stays there until its code is unloaded. So do the large constant fatbins of
 * CUDA's libraries. */
static bool lasts(const void *image)
{
    static const char wrapper_magic[] = "\xb1\x43\x62\x46";
    Search search = {.address = (uintptr_t)image};
    dl_iterate_phdr(search_object, &search);
    return search.is_found && (strncmp(image, wrapper_magic, strlen(wrapper_magic)) == 0 ||
                               (!search.is_writable && fatbin_size(image, SIZE_MAX) > LARGE_FATBIN_BYTES));
}

void catalog_loaded(const void *handle, bool is_library, const void *image)
{
    const bool lasting = lasts(image);
    pthread_mutex_lock(&lock);
    Code *code = add_code(handle, is_library);
    if (lasting)
        code->lasting_image = image;
    else if (!session.timeline_only)
        copy_images(code, image, SIZE_MAX);
    pthread_mutex_unlock(&lock);
}

void catalog_loaded_file(const void *handle, bool is_library, const char *path)
{
    Text contents = {0};
    Error error;
    const bool ok = file_read(path, MAX_FILE_BYTES, &contents, &error);
    pthread_mutex_lock(&lock);
    Code *code = add_code(handle, is_library);
    if (ok)
        copy_images(code, contents.bytes, contents.length);
    else
        code->problem = alloc_string(error.message);
    pthread_mutex_unlock(&lock);
    text_free(&contents);
}

void catalog_module_of_library(CUmodule module, CUlibrary library)
{
    pthread_mutex_lock(&lock);
    *map_entry(&libraries_by_module, &module, sizeof module) = (uintptr_t)library;
    pthread_mutex_unlock(&lock);
}

void catalog_function_of_kernel(CUfunction function, CUkernel kernel)
{
    pthread_mutex_lock(&lock);
    *map_entry(&kernels_by_function, &function, sizeof function) = (uintptr_t)kernel;
    pthread_mutex_unlock(&lock);
}

/* Newest first: the modules of a destroyed context are never unloaded, and their handles come again. */
static Code **find_code(const void *handle)
{
    for (size_t i = codes.count; i--;)
        if (codes.items[i]->handle == handle)
            return &codes.items[i];
    return NULL;
}

static void free_code(Code *code)
{
    VEC_EACH (kernel, code->kernels) {
        (*kernel)->countable = false;
        runner_unload_all(*kernel);
    }
    VEC_EACH (parsed, code->parsed) {
        if (parsed->module)
            ptx_module_free(parsed->module);
        free(parsed->problem);
    }
    VEC_FREE(code->kernels);
    VEC_FREE(code->parsed);
    VEC_FREE(code->images);
    arena_free(&code->copies);
    free(code->problem);
    free(code);
}

void catalog_unloading(const void *handle)
{
    pthread_mutex_lock(&lock);
    Code **code = find_code(handle);
    if (code) {
        free_code(*code);
        memmove(code, code + 1, (size_t)(codes.items + --codes.count - code) * sizeof *code);
    }
    unloads++;
    map_free(&kernels_by_handle);
    map_free(&kernels_by_function);
    pthread_mutex_unlock(&lock);
}

static bool library_holds(const Code *code, CUfunction function, const char *symbol)
{
    CUkernel kernel;
    CUfunction found;
    return code->is_library && api.cuLibraryGetKernel(&kernel, (CUlibrary)code->handle, symbol) == CUDA_SUCCESS &&
           api.cuKernelGetFunction(&found, kernel) == CUDA_SUCCESS && found == function;
}

static Code *code_of(const Kernel *kernel, CUfunction handle, const char *symbol)
{
    const uint64_t *noted = map_find(&libraries_by_module, &kernel->module, sizeof kernel->module);
    CUlibrary library = noted ? (CUlibrary)(uintptr_t)*noted : NULL;
    const uint64_t *parent = map_find(&kernels_by_function, &handle, sizeof handle);
    CUkernel named = handle != kernel->function ? (CUkernel)handle : parent ? (CUkernel)(uintptr_t)*parent : NULL;
    if (named && api.cuKernelGetLibrary)
        api.cuKernelGetLibrary(&library, named);
    Code **code = find_code(library ? (const void *)library : kernel->module);
    for (size_t i = codes.count; !code && i--;)
        if (library_holds(codes.items[i], kernel->function, symbol))
            code = &codes.items[i];
    return code ? *code : NULL;
}

static const Parsed *parse(Code *code, uint32_t sm)
{
    VEC_EACH (parsed, code->parsed)
        if (parsed->sm == sm)
            return parsed;
    if (code->lasting_image && !code->parsed.count)
        list_images(code, code->lasting_image, SIZE_MAX);
    Parsed parsed = {.sm = sm, .log_id = LOG_UNKNOWN};
    Text ptx = {0};
    Error error;
    parsed.lacks_ptx = !code->problem && !fatbin_ptx(&code->images, sm, &ptx, &error);
    if (!code->problem && !parsed.lacks_ptx)
        parsed.module = ptx_parse(ptx.bytes, ptx.length, &error);
    if (parsed.module)
        parsed.log_id = log_module(session.log, parsed.module->text);
    else
        parsed.problem = alloc_string(code->problem ? code->problem : error.message);
    text_free(&ptx);
    VEC_PUSH(code->parsed, parsed);
    return &code->parsed.items[code->parsed.count - 1];
}

/* Finds the kernel's PTX, and the id of its module in the log. */
static bool find_entry(Kernel *kernel, Code *code, LogKernel *logged, Error *error)
{
    if (!code)
        return error_set(error, "its library loads it in a private way, so its PTX, if it has any, is out of reach");
    const Parsed *parsed = parse(code, kernel->context->device->sm);
    if (!parsed->module && parsed->lacks_ptx)
        return error_set(error, NO_PTX " If it is yours, build it with -arch=sm_%u", parsed->sm);
    if (!parsed->module)
        return error_set(error, "%s", parsed->problem);
    kernel->ptx = parsed->module;
    kernel->entry = ptx_find_function(kernel->ptx, logged->symbol);
    if (!kernel->entry || !kernel->entry->has_body)
        return error_set(error, "the PTX that came with its machine code does not hold it");
    logged->module = parsed->log_id;
    /* The device heap is memory that no call tells us of. */
    if (ptx_find_function(kernel->ptx, "malloc"))
        snapshot_expect(MEMORY_UNTRACKED);
    snapshot_expect_variables(kernel);
    return true;
}

static void study(Kernel *kernel, Code *code, const char *symbol)
{
    LogKernel logged = {.module = LOG_UNKNOWN,
                        .symbol = symbol,
                        .registers = function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_NUM_REGS),
                        .static_shared_bytes =
                            function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                        .local_bytes = function_attribute(kernel->function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)};
    const bool hidden = !kernel_filter_passes(&session.filter, symbol);
    const bool is_wanted = !hidden && !session.timeline_only;
    Error error;
    kernel->countable = is_wanted && find_entry(kernel, code, &logged, &error) &&
                        twin_survey(kernel->ptx, kernel->entry, &kernel->traits, &error);
    kernel->facts = launches_add_kernel(&logged, hidden);
    if (!kernel->countable && is_wanted)
        catalog_give_up(kernel, error.message);
    if (!kernel->countable || kernel->traits.may_wait)
        quiet_expect_waits();
    if (kernel->traits.may_wait)
        serial_rule_out();
}

static Kernel *resolve(Context *context, CUfunction handle, const char *symbol)
{
    Kernel found = {.context = context};
    if (api.cuKernelGetFunction(&found.function, (CUkernel)handle) != CUDA_SUCCESS)
        found.function = handle;
    if (api.cuFuncGetModule(&found.module, found.function) != CUDA_SUCCESS)
        return NULL;
    Code *code = code_of(&found, handle, symbol);
    for (size_t i = 0; code && i < code->kernels.count; i++)
        if (code->kernels.items[i]->context == context && code->kernels.items[i]->function == found.function)
            return code->kernels.items[i];
    Kernel *kernel = alloc_zeroed(1, sizeof *kernel);
    *kernel = found;
    const uint64_t start_ns = clock_now_ns();
    study(kernel, code, symbol);
    session_log_overhead("reading PTX", start_ns);
    trace_restart();
    if (code)
        VEC_PUSH(code->kernels, kernel);
    return kernel;
}

Kernel *catalog_kernel(Context *context, CUfunction handle, const char *symbol)
{
    static _Thread_local struct LastKernel {
        CUfunction handle;
        unsigned unloads;
        Kernel *kernel;
    } last;
    if (last.kernel && last.handle == handle && last.kernel->context == context && last.unloads == unloads)
        return last.kernel;
    const void *const key[] = {context, handle};
    pthread_mutex_lock(&lock);
    uint64_t *entry = map_entry(&kernels_by_handle, key, sizeof key);
    if (!*entry)
        *entry = (uintptr_t)resolve(context, handle, symbol);
    Kernel *kernel = (Kernel *)(uintptr_t)*entry;
    last = (struct LastKernel){handle, unloads, kernel};
    pthread_mutex_unlock(&lock);
    return kernel;
}

void catalog_give_up(Kernel *kernel, const char *reason)
{
    kernel->countable = false;
    log_note(session.log, NOTE_WARNING, kernel->facts->logged.id, "timed but not counted: %s", reason);
}
