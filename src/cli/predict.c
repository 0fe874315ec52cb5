/* lanewise predict: what a profile's kernels would take on other GPUs. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "device/table.h"
#include "predict/forecast.h"

enum { FORMAT_TEXT, FORMAT_JSON };
enum { MOST_KERNELS = 8 };

#define USUAL_GPUS "h100,h200,a100,rtx4090,t4"

typedef VEC(Device) Devices;

typedef struct Request {
    const char *gpus, *output, *pattern;
    int format, predictor;
    bool everything;
    const Forecast *forecast;
} Request;

static void add_device(Devices *devices, const Device *device)
{
    VEC_EACH (known, *devices)
        if (strcmp(known->name, device->name) == 0)
            return;
    VEC_PUSH(*devices, *device);
}

static bool add_named(Devices *devices, const char *name, Error *error)
{
    if (strcasecmp(name, "all") == 0) {
        const DeviceTable table = device_table();
        VEC_EACH (row, table)
            add_device(devices, &row->device);
        return true;
    }
    Device device;
    if (!device_find(name, &device, error))
        return false;
    add_device(devices, &device);
    return true;
}

static bool add_listed(Devices *devices, const char *list, Error *error)
{
    char *names = alloc_string(list), *rest = NULL;
    bool ok = true;
    for (char *name = strtok_r(names, ",", &rest); ok && name; name = strtok_r(NULL, ",", &rest)) {
        name += strspn(name, " ");
        ok = !*name || add_named(devices, name, error);
    }
    free(names);
    return ok && (devices->count || error_set(error, "--gpu names no GPU; `lanewise device --list` shows them"));
}

static void add_profiled(Devices *devices, const Profile *profile)
{
    Analysis *analysis = analysis_open(profile);
    VEC_EACH (device, profile->devices) {
        const ModelTarget *target = analysis_target(analysis, *device);
        if (target)
            add_device(devices, &target->device);
    }
    analysis_close(analysis);
}

/* Such a time cannot be scaled, and saying nothing would pass the model's time off for it. */
static void warn_of_unknown_gpus(const Profile *profile)
{
    Analysis *analysis = analysis_open(profile);
    VEC_EACH (device, profile->devices)
        if ((*device)->engine == ENGINE_GPU && !analysis_target(analysis, *device))
            cli_say("the table of GPUs lacks the profile's %s, so its measured times are not used; "
                    "`lanewise device --measure` on that GPU adds it",
                    (*device)->name ? (*device)->name : "GPU");
    analysis_close(analysis);
}

static bool open_destinations(const Request *request, const Profile *profile, Destinations *destinations, Error *error)
{
    Devices devices = {0};
    if (!request->gpus)
        add_profiled(&devices, profile);
    bool ok = device_table_check(error) && add_listed(&devices, request->gpus ? request->gpus : USUAL_GPUS, error);
    for (size_t i = 0; ok && i < devices.count; i++) {
        VEC_PUSH(*destinations, (Destination){0});
        ok = destination_open(&devices.items[i], (Predictor)request->predictor, &destinations->items[i], error);
    }
    VEC_FREE(devices);
    return ok;
}

static bool print_forecast(const void *subject, FILE *out, Error *error)
{
    (void)error;
    const Request *request = subject;
    if (request->format == FORMAT_JSON)
        forecast_print_json(request->forecast, out);
    else
        forecast_print_text(request->forecast, request->everything ? SIZE_MAX : MOST_KERNELS, out);
    return true;
}

static bool predict(Request request, const Profile *profile, const KernelFilter *filter, Error *error)
{
    Destinations destinations = {0};
    bool ok = open_destinations(&request, profile, &destinations, error);
    if (ok) {
        warn_of_unknown_gpus(profile);
        Forecast forecast = forecast_of(profile, filter, &destinations);
        request.forecast = &forecast;
        ok = filter->active && !forecast.entries.count ? error_set(error, "--kernel matches no kernel of the profile")
                                                       : output_write(request.output, print_forecast, &request, error);
        forecast_free(&forecast);
    }
    VEC_EACH (destination, destinations)
        destination_close(destination);
    VEC_FREE(destinations);
    return ok;
}

int command_predict(int argc, char **argv)
{
    Request request = {0};
    const Option options[] = {
        {.name = "gpu",
         .argument = "NAME,...",
         .help = "GPUs of the table, or all (default: the profile's, " USUAL_GPUS ")",
         .text = &request.gpus},
        {.name = "format", .argument = "text|json", .help = "what to print (default: text)", .choice = &request.format},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "write there, not to standard output",
         .text = &request.output},
        {.name = "kernel", .argument = "REGEX", .help = "only kernels whose name matches", .text = &request.pattern},
        {.name = "all", .help = "show every kernel in the text, and not only the longest", .flag = &request.everything},
        {.name = "predictor",
         .argument = PREDICTOR_NAMES,
         .help = "the default is the one that has been most accurate",
         .choice = &request.predictor},
    };
    const Usage usage = {
        .synopsis = "predict FILE.lw... [OPTION...]",
        .description = "Says what time, power and energy a profile's kernels would take on other GPUs.\n"
                       "The profile can be from either engine. If it has measured times, they are used.",
        .examples = "lanewise predict lanewise.lw --gpu a100,t4\n"
                    "lanewise predict lanewise.lw --gpu all --kernel matmul --format json\n",
        .options = options,
        .option_count = COUNT_OF(options),
    };
    const Operands files = options_parse(&usage, argc, argv);
    if (!files.count)
        return usage_error(&usage, "name a profile, as in `lanewise predict lanewise.lw --gpu a100`");
    if (output_is_an_input(request.output, files))
        return usage_error(&usage, "-o %s would overwrite the profile", request.output);

    Error error;
    KernelFilter filter;
    if (!kernel_filter_init(&filter, request.pattern, &error))
        return cli_fail(&error);
    Profile *profile = profile_load((const char *const *)files.words, files.count, &error);
    const bool ok = profile && predict(request, profile, &filter, &error);
    profile_free(profile);
    kernel_filter_free(&filter);
    return ok ? EXIT_SUCCESS : cli_fail(&error);
}
