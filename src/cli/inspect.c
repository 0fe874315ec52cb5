/* lanewise inspect. What is found goes into one JSON value, from which the text is printed too. */
#include <string.h>

#include "base/map.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "device/device.h"
#include "ptx/elf.h"
#include "ptx/mix.h"
#include "ptx/parse.h"
#include "report/json_out.h"
#include "report/terminal.h"
#include "symbol/symbol.h"
#include "toolchain/toolchain.h"

enum { FEWEST_REGISTERS = 16 }; /* as profiles and Nsight Compute report them */

/* One module's device code, for one architecture. */
typedef struct Code {
    const Images *images;
    uint32_t sm;
    PtxModule *ptx; /* NULL if there is none */
    Text cubin;
    CubinKernels machine_kernels;
} Code;

static void add_once(json_t *array, const char *string)
{
    json_t *value = json_out_string(string);
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value)) {
            json_decref(value);
            return;
        }
    json_array_append_new(array, value);
}

/* Names each entry as nvcc's -gencode does. */
static json_t *add_targets(json_t *targets, const Images *images)
{
    static const char *const prefixes[] = {[IMAGE_PTX] = "compute", [IMAGE_CUBIN] = "sm", [IMAGE_LTO] = "lto"};
    for (size_t i = 0; i < images->count; i++) {
        const Image *image = &images->items[i];
        char *name = string_printf("%s_%u%s", prefixes[image->kind], image->sm, image_suffix(image));
        add_once(targets, name);
        free(name);
    }
    return targets;
}

/* The GPU's own architecture if the module has anything for it; else the module's newest. */
static uint32_t choose_sm(const Images *images, uint32_t sm)
{
    uint32_t newest = 0;
    for (size_t i = 0; i < images->count; i++) {
        if (image_fits(&images->items[i], sm))
            return sm;
        newest = MAX_OF(newest, images->items[i].sm);
    }
    return newest;
}

static bool has_ptx(const Code *code)
{
    for (size_t i = 0; i < code->images->count; i++)
        if (code->images->items[i].kind == IMAGE_PTX && image_fits(&code->images->items[i], code->sm))
            return true;
    return false;
}

static bool load_machine_code(Code *code, json_t *notes, Error *error)
{
    const Image *cubin = fatbin_cubin(code->images, code->sm);
    if (cubin && !fatbin_unpack(cubin, &code->cubin, error))
        return false;
    if (!cubin && code->ptx &&
        !toolchain_assemble(code->ptx->text, code->ptx->text_length, code->sm, &code->cubin, error)) {
        error_prefix(error, "registers are unknown");
        add_once(notes, error->message);
    }
    if ((cubin || code->cubin.length) && !cubin_kernels(code->cubin.bytes, code->cubin.length, &code->machine_kernels))
        return error_set(error, "the machine code for sm_%u is damaged; build the program again", code->sm);
    return true;
}

/* What is merely absent becomes a note; what is damaged, an error. */
static bool load_code(Code *code, json_t *notes, Error *error)
{
    Text text = {0};
    if (fatbin_ptx(code->images, code->sm, &text, error))
        code->ptx = ptx_parse(text.bytes, text.length, error);
    text_free(&text);
    const Error no_ptx = code->ptx ? (Error){0} : *error;
    if ((!code->ptx && has_ptx(code)) || !load_machine_code(code, notes, error))
        return false;
    /* Every link by nvcc adds a module of machine code with no kernels. */
    const bool is_empty = code->cubin.length ? !code->machine_kernels.count : !code->images->count;
    if (!code->ptx && !is_empty)
        add_once(notes, no_ptx.message);
    return true;
}

static json_t *new_kernel(const Code *code, const char *symbol)
{
    char *name = symbol_name(symbol);
    json_t *kernel = json_pack("{so so so sI sn sn sn sn sn sn sn}", "name", json_out_string(name), "symbol",
                               json_out_string(symbol), "targets", add_targets(json_array(), code->images), "sm",
                               (json_int_t)code->sm, "registers", "shared_bytes", "local_bytes", "file", "line",
                               "instructions", "mix");
    free(name);
    return kernel;
}

static void set_number(json_t *object, const char *key, uint32_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static void describe_ptx(json_t *kernel, const PtxModule *module, const PtxFunction *function)
{
    Arena arena = {0};
    const PtxReach reach = ptx_reach(module, function, &arena);
    const PtxMix mix = ptx_mix(module, &reach);
    set_number(kernel, "shared_bytes", ptx_shared_layout(module, &reach, NULL));
    set_number(kernel, "instructions", mix.total);
    json_t *counts = json_object();
    for (PtxClass kind = 0; kind < PTX_CLASS_COUNT; kind++)
        set_number(counts, ptx_class_name(kind), mix.counts[kind]);
    json_object_set_new(kernel, "mix", counts);
    const PtxLocation *start = function->location == PTX_NONE ? NULL : &module->locations[function->location];
    if (start && *start->file) {
        json_object_set_new(kernel, "file", json_out_string(start->file));
        set_number(kernel, "line", start->line);
    }
    arena_free(&arena);
}

static void add_kernels(const Code *code, json_t *kernels)
{
    Map places = {0}; /* by symbol: 1 + a place in `kernels` */
    for (uint32_t i = 0; code->ptx && i < code->ptx->function_count; i++) {
        const PtxFunction *function = code->ptx->functions[i];
        if (!function->is_kernel || !function->has_body)
            continue;
        json_t *kernel = new_kernel(code, function->name);
        describe_ptx(kernel, code->ptx, function);
        json_array_append_new(kernels, kernel);
        *map_entry(&places, function->name, strlen(function->name)) = json_array_size(kernels);
    }
    for (size_t i = 0; i < code->machine_kernels.count; i++) {
        const CubinKernel *machine = &code->machine_kernels.items[i];
        const uint64_t *place = map_find(&places, machine->name, strlen(machine->name));
        if (!place)
            json_array_append_new(kernels, new_kernel(code, machine->name));
        json_t *kernel = json_array_get(kernels, (place ? *place : json_array_size(kernels)) - 1);
        set_number(kernel, "registers", MAX_OF(machine->resources.registers, FEWEST_REGISTERS));
        set_number(kernel, "shared_bytes", machine->resources.shared_bytes);
        set_number(kernel, "local_bytes", machine->resources.local_bytes);
    }
    map_free(&places);
}

static bool add_module(json_t *result, const Images *images, uint32_t sm, Error *error)
{
    Code code = {.images = images, .sm = choose_sm(images, sm)};
    add_targets(json_object_get(result, "targets"), images);
    const bool ok = load_code(&code, json_object_get(result, "notes"), error);
    if (ok)
        add_kernels(&code, json_object_get(result, "kernels"));
    VEC_FREE(code.machine_kernels);
    text_free(&code.cubin);
    ptx_module_free(code.ptx);
    return ok;
}

static json_t *inspect(const Binary *binary, const char *path, uint32_t sm, Error *error)
{
    if (!binary->modules.count) {
        error_set(error, "%s holds no CUDA device code; if its kernels are in a shared library, inspect that", path);
        return NULL;
    }
    const char *runtime = binary->runtime_is_stripped  ? "static, stripped"
                          : binary->has_static_runtime ? "static"
                          : binary->needs_cuda         ? "shared"
                                                       : NULL;
    json_t *result = json_pack("{si so so s[] s[] s[]}", "format", 1, "file", json_out_string(path), "runtime",
                               json_out_string(runtime), "targets", "kernels", "notes");
    for (size_t i = 0; i < binary->modules.count; i++)
        if (!add_module(result, &binary->modules.items[i], sm, error)) {
            error_prefix(error, "%s", path);
            json_decref(result);
            return NULL;
        }
    return result;
}

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_known(const json_t *object, const char *key)
{
    return !json_is_null(json_object_get(object, key));
}

/* The classes that occur, largest first. */
static void print_mix(Text *out, const json_t *kernel)
{
    const json_t *mix = json_object_get(kernel, "mix");
    bool printed[PTX_CLASS_COUNT] = {0};
    text_printf(out, "  %lld PTX instructions", number_at(kernel, "instructions"));
    for (const char *separator = ": ";; separator = ", ") {
        long long most = 0;
        PtxClass largest = 0;
        for (PtxClass kind = 0; kind < PTX_CLASS_COUNT; kind++)
            if (!printed[kind] && number_at(mix, ptx_class_name(kind)) > most) {
                most = number_at(mix, ptx_class_name(kind));
                largest = kind;
            }
        if (!most)
            break;
        printed[largest] = true;
        text_printf(out, "%s%lld %s", separator, most, ptx_class_name(largest));
    }
    text_add(out, "\n");
}

static void print_kernel(Text *out, const json_t *kernel)
{
    text_add(out, "\n");
    terminal_add_safe(out, string_at(kernel, "name"));
    if (is_known(kernel, "file")) {
        text_add(out, "  ");
        terminal_add_safe(out, basename(string_at(kernel, "file")));
        text_printf(out, ":%lld", number_at(kernel, "line"));
    }
    text_printf(out, "\n  sm_%lld: ", number_at(kernel, "sm"));
    if (is_known(kernel, "registers"))
        text_printf(out, "%lld registers, ", number_at(kernel, "registers"));
    text_printf(out, "%lld bytes of shared memory", number_at(kernel, "shared_bytes"));
    if (number_at(kernel, "local_bytes"))
        text_printf(out, ", %lld bytes of local memory", number_at(kernel, "local_bytes"));
    text_add(out, "\n");
    if (is_known(kernel, "mix"))
        print_mix(out, kernel);
}

static void print_text(const json_t *result)
{
    const json_t *kernels = json_object_get(result, "kernels"), *targets = json_object_get(result, "targets");
    const json_t *notes = json_object_get(result, "notes");
    Text out = {0};
    terminal_add_safe(&out, string_at(result, "file"));
    text_printf(&out, ": %zu kernel%s", json_array_size(kernels), json_array_size(kernels) == 1 ? "" : "s");
    for (size_t i = 0; i < json_array_size(targets); i++)
        text_printf(&out, "%s%s", i ? ", " : " for ", json_string_value(json_array_get(targets, i)));
    if (is_known(result, "runtime"))
        text_printf(&out, "; CUDA runtime: %s", string_at(result, "runtime"));
    text_add(&out, "\n");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        print_kernel(&out, json_array_get(kernels, i));
    for (size_t i = 0; i < json_array_size(notes); i++) {
        text_add(&out, "\nNote: ");
        terminal_add_safe_lines(&out, json_string_value(json_array_get(notes, i)));
        text_add(&out, "\n");
    }
    fputs(out.bytes, stdout);
    text_free(&out);
}

int command_inspect(int argc, char **argv)
{
    const char *gpu = DEVICE_DEFAULT;
    int as_json = 0;
    const Option options[] = {
        {.name = "gpu",
         .argument = "NAME",
         .help = "describe the code that this GPU would run; " DEVICE_DEFAULT " by default",
         .text = &gpu},
        {.name = "format", .argument = "text|json", .help = "text by default", .choice = &as_json},
    };
    const Usage usage = {.synopsis = "inspect BINARY|FILE.ptx [OPTION...]",
                         .description =
                             "Lists the kernels of a program, library, object file, fatbin, cubin or PTX file: their "
                             "targets, registers, shared memory and static instruction mix. Nothing is run.",
                         .examples = "lanewise inspect ./a.out\n"
                                     "lanewise inspect kernels.ptx --format json\n",
                         .options = options,
                         .option_count = COUNT_OF(options)};
    const Operands operands = options_parse(&usage, argc, argv);
    if (operands.count != 1)
        return usage_error(&usage, "name one file to inspect");
    Error error;
    Device device;
    if (!device_find(gpu, &device, &error))
        return cli_fail(&error);
    Binary binary;
    const char *path = operands.words[0];
    json_t *result = binary_open(&binary, path, &error) ? inspect(&binary, path, device.sm, &error) : NULL;
    binary_close(&binary);
    if (!result)
        return cli_fail(&error);
    if (as_json)
        return json_out_print(result, stdout, &error) ? 0 : cli_fail(&error);
    print_text(result);
    json_decref(result);
    return 0;
}
