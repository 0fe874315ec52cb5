/* lanewise device */
#include <math.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/present.h"
#include "cli/probe.h"
#include "device/table.h"
#include "report/json_out.h"

typedef struct Figure {
    const char *key, *label, *unit;
    double per_unit; /* of the JSON value */
    double value;    /* 0 if unknown */
} Figure;

enum { FIGURE_COUNT = 15 };

typedef struct Figures {
    Figure items[FIGURE_COUNT];
} Figures;

static double peak_gflops(const Device *device, uint32_t lanes)
{
    return round(2.0 * device->multiprocessors * lanes * device->boost_mhz / 1000);
}

static Figures figures_of(const Device *device)
{
    return (Figures){{
        {"sms", "multiprocessors (SMs)", "", 1, device->multiprocessors},
        {"boost_mhz", "boost clock", " MHz", 1, device->boost_mhz},
        {"fp32_gflops", "FP32 peak", " GFLOP/s", 1, peak_gflops(device, device->fp32_lanes)},
        {"fp64_gflops", "FP64 peak", " GFLOP/s", 1, peak_gflops(device, device->fp64_lanes)},
        {"memory_bytes", "memory", " GiB", 1 << 30, (double)device->memory_bytes},
        {"bandwidth_gbs", "memory bandwidth", " GB/s", 1, device->bandwidth_gbs},
        {"l2_bytes", "L2 cache", " MiB", 1 << 20, (double)device->l2_bytes},
        {"tdp_w", "rated power", " W", 1, device->tdp_w},
        {"fp32_lanes_per_sm", "FP32 lanes per SM", "", 1, device->fp32_lanes},
        {"fp64_lanes_per_sm", "FP64 lanes per SM", "", 1, device->fp64_lanes},
        {"max_threads_per_sm", "threads per SM", "", 1, device->max_threads_per_sm},
        {"max_blocks_per_sm", "blocks per SM", "", 1, device->max_blocks_per_sm},
        {"registers_per_sm", "registers per SM", "", 1, device->registers_per_sm},
        {"shared_bytes_per_sm", "shared memory per SM", " KiB", 1 << 10, device->shared_per_sm},
        {"max_shared_bytes_per_block", "shared memory per block", " KiB", 1 << 10, device->max_shared_per_block},
    }};
}

/* A GPU, and what the model takes it for. */
typedef struct Description {
    const Device *device;
    const DeviceRow *row; /* NULL for a real GPU */
    bool has_ceilings;    /* all but a real GPU that the table lacks */
    Ceilings ceilings;
} Description;

static bool describe_row(const DeviceRow *row, Description *description, Error *error)
{
    *description = (Description){.device = &row->device, .row = row, .has_ceilings = true};
    return ceilings_of(&row->device, &description->ceilings, error);
}

static bool describe_real(const Device *real, Description *description, Error *error)
{
    Device known;
    *description = (Description){.device = real};
    description->has_ceilings = device_match(real->name, real->sm, real->multiprocessors, &known);
    return !description->has_ceilings || ceilings_of(&known, &description->ceilings, error);
}

static void print_description(Description *description)
{
    const Device *device = description->device;
    printf("%s, compute capability %u.%u\n", device->name, device->sm / 10, device->sm % 10);
    const Figures figures = figures_of(device);
    for (const Figure *figure = figures.items; figure < figures.items + FIGURE_COUNT; figure++) {
        if (figure->value > 0)
            printf("  %-30s %g%s\n", figure->label, round(figure->value / figure->per_unit * 100) / 100, figure->unit);
        else
            printf("  %-30s unknown\n", figure->label);
    }
    if (!description->has_ceilings) {
        puts("\nThe table has no row for it. `lanewise device --measure` adds one.");
        return;
    }
    printf("\nCeilings, %s. Rates a clock are of one SM.\n",
           description->ceilings.calibrated ? "measured on such a card"
                                            : "not calibrated: from the data sheet and the architecture");
    for (const CeilingInfo *info = ceiling_infos; info->name; info++) {
        const double value = *ceiling_in(&description->ceilings, info);
        if (value > 0)
            printf(value < 100 ? "  %-30s %.3g %s\n" : "  %-30s %.0f %s\n", info->label, value, info->unit);
    }
}

static json_t *ceilings_json(Ceilings *ceilings)
{
    json_t *object = json_pack("{sI}", "l1_bytes", (json_int_t)ceilings->l1_bytes);
    for (const CeilingInfo *info = ceiling_infos; info->name; info++)
        json_object_set_new(object, info->name, json_out_number(round(*ceiling_in(ceilings, info) * 1e4) / 1e4));
    return object;
}

static json_t *description_json(Description *description)
{
    const Device *device = description->device;
    json_t *object = json_pack("{so so ss}", "name", json_out_string(device->name), "compute_capability",
                               json_sprintf("%u.%u", device->sm / 10, device->sm % 10), "source",
                               description->row ? "table" : "driver");
    json_t *names = json_array();
    char *aliases = description->row ? alloc_string(description->row->aliases) : NULL;
    for (char *rest = aliases; rest;)
        json_array_append_new(names, json_out_string(strsep(&rest, " ")));
    free(aliases);
    json_object_set_new(object, "aliases", names);
    const Figures figures = figures_of(device);
    for (const Figure *figure = figures.items; figure < figures.items + FIGURE_COUNT; figure++)
        json_object_set_new(object, figure->key, json_out_number(figure->value > 0 ? figure->value : NAN));
    json_object_set_new(object, "calibrated", json_boolean(description->ceilings.calibrated));
    json_object_set_new(object, "ceilings",
                        description->has_ceilings ? ceilings_json(&description->ceilings) : json_null());
    return object;
}

static bool show(Description *description, bool as_json, Error *error)
{
    if (as_json)
        return json_out_print(description_json(description), stdout, error);
    print_description(description);
    return true;
}

static void print_list_row(const Description *description)
{
    const Device *device = description->device;
    const char *aliases = description->row->aliases;
    printf("%-10.*s %-20s %8u.%u %4u %4.3g %5u %12.1f  %s\n", (int)strcspn(aliases, " "), aliases, device->name,
           device->sm / 10, device->sm % 10, device->multiprocessors, (double)device->memory_bytes / (1 << 30),
           device->bandwidth_gbs, peak_gflops(device, device->fp32_lanes) / 1000,
           description->ceilings.calibrated ? "calibrated"
           : description->row->is_users     ? "your table"
                                            : "data sheet");
}

static bool list_table(bool as_json, Error *error)
{
    if (!as_json)
        printf("%-10s %-20s %10s %4s %4s %5s %12s  %s\n", "--gpu", "name", "capability", "SMs", "GiB", "GB/s",
               "FP32 TFLOP/s", "figures");
    json_t *devices = json_array();
    VEC_EACH (row, device_table()) {
        Description description;
        if (!describe_row(row, &description, error)) {
            json_decref(devices);
            return false;
        }
        if (as_json)
            json_array_append_new(devices, description_json(&description));
        else
            print_list_row(&description);
    }
    if (as_json)
        return json_out_print(json_pack("{so}", "devices", devices), stdout, error);
    json_decref(devices);
    return true;
}

static bool show_named(const char *name, bool as_json, Error *error)
{
    const DeviceRow *row = device_find_row(name, error);
    Description description;
    return row && describe_row(row, &description, error) && show(&description, as_json, error);
}

static bool show_present(bool as_json, Error *error)
{
    RealGpus gpus;
    if (!probe_gpus(&gpus, error)) {
        cli_say("%s; this is the GPU that the cpu engine stands in for, and --list shows the others", error->message);
        return show_named(DEVICE_DEFAULT, as_json, error);
    }
    Description descriptions[MOST_GPUS];
    for (uint32_t i = 0; i < gpus.count; i++)
        if (!describe_real(&gpus.devices[i], &descriptions[i], error))
            return false;
    if (as_json) {
        json_t *first = description_json(&descriptions[0]), *others = json_array();
        for (uint32_t i = 1; i < gpus.count; i++)
            json_array_append_new(others, description_json(&descriptions[i]));
        json_object_set_new(first, "others", others);
        return json_out_print(first, stdout, error);
    }
    for (uint32_t i = 0; i < gpus.count; i++) {
        printf("%sGPU %u: ", i ? "\n" : "", i);
        print_description(&descriptions[i]);
    }
    return true;
}

static bool measure_present(const char *name, const char *output, bool as_json, Error *error)
{
    PresentGpu gpu;
    if (!present_gpu(name, &gpu, error))
        return error_prefix(error, "cannot measure");
    Description description = {.device = &gpu.real, .has_ceilings = true};
    return present_calibrate(&gpu, output, &description.ceilings, error) && show(&description, as_json, error);
}

int command_device(int argc, char **argv)
{
    bool list = false, measure = false;
    const char *output = NULL;
    int as_json = 0;
    const Option options[] = {
        {.name = "list", .help = "list every GPU in the table", .flag = &list},
        {.name = "measure",
         .help = "run microbenchmarks on this machine's GPU, and save the calibration for the model",
         .flag = &measure},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "save the calibration here instead of in ~/.config/lanewise",
         .text = &output},
        {.name = "format", .argument = "text|json", .help = "text by default", .choice = &as_json},
    };
    const Usage usage = {.synopsis = "device [NAME] [OPTION...]",
                         .description =
                             "Describes a GPU of the table, or with no name, those of this machine.\n"
                             "Add your own rows in ~/.config/lanewise/devices.csv, or in the file that " ENV_DEVICES
                             " names.",
                         .examples = "lanewise device a100\n"
                                     "lanewise device --list\n"
                                     "lanewise device --measure\n",
                         .options = options,
                         .option_count = COUNT_OF(options)};
    const Operands operands = options_parse(&usage, argc, argv);
    if (operands.count + list > 1)
        return usage_error(&usage, "give one name (in quotes if it has spaces), or --list");
    if (measure ? list : output != NULL)
        return usage_error(&usage, measure ? "--measure and --list do not go together" : "--output needs --measure");
    const char *name = operands.count ? operands.words[0] : NULL;
    Error error;
    const bool ok = device_table_check(&error) && (measure ? measure_present(name, output, as_json, &error)
                                                   : list  ? list_table(as_json, &error)
                                                   : name  ? show_named(name, as_json, &error)
                                                           : show_present(as_json, &error));
    return ok ? 0 : cli_fail(&error);
}
