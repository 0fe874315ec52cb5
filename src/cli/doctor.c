/* lanewise doctor */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/probe.h"
#include "cli/workspace.h"
#include "html/html.h"
#include "report/json_out.h"
#include "report/terminal.h"
#include "toolchain/cupti.h"
#include "toolchain/tool.h"
#include "toolchain/toolchain.h"

enum { FORMAT_TEXT, FORMAT_JSON };
enum { NEWEST_CUDA = 13 };

#define TOOLKIT_REMEDY "Install the CUDA toolkit, which needs no GPU, and put its bin folder on PATH or set CUDA_HOME."

/* Each test puts what it found, or what is wrong, into `said`. */
typedef struct Part {
    const char *name;
    bool (*test)(Error *said);
    const char *remedy;
} Part;

/* Has the engine answer a real client: this program, asking the virtual driver for its GPU. */
static bool test_cpu_engine(Error *said)
{
    Workspace workspace;
    if (!workspace_create(&workspace, ENGINE_CPU, said))
        return false;
    char *self = realpath("/proc/self/exe", NULL), *profile = string_printf("%s/doctor.lw", workspace.folder);
    Text output = {0};
    const bool ok =
        tool_run((const char *[]){self, "run", "-q", "--engine", "cpu", "-o", profile, "--", self, "device", NULL},
                 &output, said);
    char *libraries = realpath(workspace.libraries, NULL);
    if (ok)
        error_set(said, "its libraries load, from %s", libraries ? libraries : workspace.libraries);
    else if (output.length)
        error_set(said, "%.*s", (int)strcspn(output.bytes, "\n"), output.bytes);
    text_free(&output);
    free(libraries);
    free(profile);
    free(self);
    workspace_remove(&workspace);
    return ok;
}

static bool test_tool(const char *name, Error *said)
{
    char *path = tool_find(name, &(Error){""});
    Text output = {0};
    const bool ok =
        path ? tool_run((const char *[]){path, "--version", NULL}, &output, said) : error_set(said, "not found");
    const char *release = strstr(text_string(&output), "release ");
    if (ok)
        error_set(said, "%s, %.*s", path, release ? (int)strcspn(release, ",\n") : 0, release ? release : "");
    text_free(&output);
    free(path);
    return ok;
}

static bool test_nvcc(Error *said)
{
    return test_tool("nvcc", said);
}

static bool test_ptxas(Error *said)
{
    return test_tool("ptxas", said);
}

static bool test_gpu(Error *said)
{
    RealGpus gpus;
    if (!probe_gpus(&gpus, said))
        return false;
    error_set(said, "%u x %s", gpus.count, gpus.devices[0].name);
    return true;
}

static bool say_where(void *library, const char *symbol, Error *said)
{
    Dl_info found;
    if (!library || !dladdr(dlsym(library, symbol), &found))
        return error_set(said, "not found");
    error_set(said, "%s", found.dli_fname);
    return true;
}

static bool test_cupti(Error *said)
{
    return say_where(locate_cupti(NEWEST_CUDA, said), "cuptiSubscribe", said);
}

static bool test_nvml(Error *said)
{
    return say_where(dlopen("libnvidia-ml.so.1", RTLD_LAZY), "nvmlInit_v2", said);
}

static bool test_libdw(Error *said)
{
    return say_where(dlopen("libdw.so.1", RTLD_LAZY), "dwarf_begin", said);
}

static bool test_html(Error *said)
{
    error_set(said, "built in");
    return html_is_available(said);
}

static bool test_cache(Error *said)
{
    char *folder = toolchain_cache_folder("cubins");
    error_set(said, "%.*s", folder ? (int)(strrchr(folder, '/') - folder) : -1,
              folder ? folder : "there is no private place for it");
    const bool ok = folder != NULL;
    free(folder);
    return ok;
}

static const Part PARTS[] = {
    {"cpu engine", test_cpu_engine,
     "Nothing runs without a GPU until this works. Reinstall, keep bin and lib side by side, and set TMPDIR to a "
     "writable folder."},
    {"nvcc", test_nvcc, "Built programs work without it, and .cu files need it. " TOOLKIT_REMEDY},
    {"ptxas", test_ptxas, "Without it, registers are unknown where a program has no machine code. " TOOLKIT_REMEDY},
    {"GPU", test_gpu,
     "Times are modelled without one. For measured times, and for PyTorch or cuBLAS, use a machine with an NVIDIA "
     "driver; on a cluster, ask for a GPU node."},
    {"CUPTI", test_cupti,
     "The gpu engine needs it. It comes with the CUDA toolkit and with PyTorch, or: pip install nvidia-cuda-cupti"},
    {"NVML", test_nvml, "`lanewise train` reads power with it. It comes with NVIDIA's driver."},
    {"libdw", test_libdw, "Findings on the host name only functions without it. Install libdw1, or elfutils-libs."},
    {"HTML report", test_html, "Run `make setup`, and build again."},
    {"cache", test_cache, "Runs start more slowly without it. Set XDG_CACHE_HOME to a folder of your own."},
};

static void print_part(const Part *part, bool works, const char *said)
{
    Text line = {0};
    text_printf(&line, "%-7s  %-11s  ", works ? "ok" : "missing", part->name);
    const int indent = (int)line.length;
    terminal_add_safe(&line, said);
    puts(line.bytes);
    if (!works)
        printf("%*s%s\n", indent, "", part->remedy);
    text_free(&line);
}

int command_doctor(int argc, char **argv)
{
    int format = FORMAT_TEXT;
    const Option options[] = {
        {.name = "format", .argument = "text|json", .help = "of the answer (text)", .choice = &format}};
    const Usage usage = {.synopsis = "doctor [OPTION...]",
                         .description = "Says what works on this machine, and how to get the rest.\n"
                                        "Exits with 1 if the cpu engine does not work.",
                         .examples = "lanewise doctor\n",
                         .options = options,
                         .option_count = COUNT_OF(options)};
    if (options_parse(&usage, argc, argv).count)
        return usage_error(&usage, "it takes no operands");
    json_t *parts = json_array();
    int status = 0;
    for (const Part *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++) {
        Error said = {""};
        const bool works = part->test(&said);
        status = part == PARTS && !works ? EXIT_FOUND_SOMETHING : status;
        if (format == FORMAT_TEXT)
            print_part(part, works, said.message);
        json_array_append_new(parts, json_pack("{ss sb so so}", "name", part->name, "works", works, "detail",
                                               json_out_string(said.message), "remedy",
                                               json_out_string(works ? NULL : part->remedy)));
    }
    json_t *answer = json_pack("{ss so}", "version", LW_VERSION, "parts", parts);
    Error error;
    if (format == FORMAT_JSON)
        return json_out_print(answer, stdout, &error) ? status : cli_fail(&error);
    json_decref(answer);
    return status;
}
