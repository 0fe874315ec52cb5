/* lanewise train */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/present.h"
#include "device/files.h"
#include "train/fit.h"
#include "train/workload.h"

enum { DEFAULT_POWER_READINGS = 1 };

typedef struct Request {
    const char *gpu, *output, *readings, *profile, *record; /* NULL unless given */
    uint32_t power_readings;
    bool launch;
    Cases cases;
} Request;

static void show_progress(size_t done, size_t total)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, done + 1 < total ? "\rlanewise: launch %zu of %zu" : "\r\033[K", done + 1, total);
}

static bool record(const Request *request, const PresentGpu *gpu, const char *path, Error *error)
{
    Recording recording = {&gpu->row, gpu->ordinal, request->power_readings, .progress = show_progress};
    cli_say("measuring %zu launches on the %s, which should be otherwise idle", request->cases.count, gpu->row.name);
    const bool ok = workload_record(&request->cases, &recording, error) &&
                    readings_save(path, &recording.readings, &request->cases, error);
    if (ok)
        cli_say("the readings are saved in %s", path);
    if (*recording.no_power.message)
        cli_say("%s, so only times were measured", recording.no_power.message);
    readings_free(&recording.readings);
    return ok;
}

/* The estimates that the model corrects depend on the calibration, so that comes first. */
static bool calibrate_if_new(const PresentGpu *gpu, Error *error)
{
    Ceilings ceilings;
    return ceilings_of(&gpu->row, &ceilings, error) &&
           (ceilings.calibrated || present_calibrate(gpu, NULL, &ceilings, error));
}

/* So that a slip shows before minutes of work. Takes NULL. */
static bool check_folder_of(const char *path, Error *error)
{
    char *copy = alloc_string(path ? path : "");
    const bool ok =
        !path || access(dirname(copy), W_OK) == 0 || error_set(error, "cannot write %s: %s", path, strerror(errno));
    free(copy);
    return ok;
}

/* Returns the path of the readings, which the caller frees. */
static char *measure(const Request *request, Device *device, Error *error)
{
    PresentGpu gpu;
    if (!present_gpu(request->gpu, &gpu, error)) {
        error_prefix(error, "cannot measure (--readings trains from an earlier measurement)");
        return NULL;
    }
    *device = gpu.row;
    char *path = request->record ? alloc_string(request->record) : device_file_destination(device, "readings", error);
    if (path && calibrate_if_new(&gpu, error) && record(request, &gpu, path, error))
        return path;
    free(path);
    return NULL;
}

/* Runs the workload on the cpu engine, since predictions are made from such counts. */
static Profile *count_workload(const Device *device, const char *model_path, Error *error)
{
    char *self = realpath("/proc/self/exe", NULL), *path = string_printf("%s.%d.lw", model_path, (int)getpid());
    char *gpu = alloc_string(device->name);
    char *const command[] = {self, "run", "--quiet", "--gpu", gpu, "-o", path, self, "train", "--launch", NULL};
    cli_say("counting the launches on the cpu engine, which takes a few minutes of CPU time");
    ChildEnd end;
    const bool ok =
        (self || error_set(error, "cannot find lanewise itself: %s", strerror(errno))) &&
        child_run(&(Child){.command = command}, &end, error) &&
        (end.status == 0 ||
         error_set(error, "the workload ended with status %d; --readings goes on from the saved readings", end.status));
    Profile *profile = ok ? profile_load((const char *const[]){path}, 1, error) : NULL;
    unlink(path);
    free(gpu);
    free(path);
    free(self);
    return profile;
}

static void print_accuracy(const char *label, const Learner *learner, const Accuracy *accuracy)
{
    if (learner->terms.count)
        printf("  %-20s %11.1f%% %12.2f to %.2f\n", label, 100 * accuracy->median_error, accuracy->low, accuracy->high);
}

static void print_summary(const Device *device, const TrainingSet *set, const Trained *trained)
{
    printf("%s: %zu times and %zu power readings. On kernels left out in turn:\n  %-20s %12s %20s\n", device->name,
           set->times.count, set->powers.count, "predictor", "median error", "9 in 10 within");
    const Learner *of = trained->learners;
    print_accuracy("time, analytical", &of[CORRECTED_TIME], &of[CORRECTED_TIME].sum_accuracy);
    print_accuracy("time, learned", &of[PORTABLE_TIME], &of[PORTABLE_TIME].accuracy);
    print_accuracy("time, corrected", &of[CORRECTED_TIME], &of[CORRECTED_TIME].accuracy);
    print_accuracy("power, analytical", &of[CORRECTED_POWER], &of[CORRECTED_POWER].sum_accuracy);
    print_accuracy("power, learned", &of[PORTABLE_POWER], &of[PORTABLE_POWER].accuracy);
    print_accuracy("power, corrected", &of[CORRECTED_POWER], &of[CORRECTED_POWER].accuracy);
    if (!of[CORRECTED_POWER].terms.count)
        puts("There are too few power readings, so power will be scaled from the " DEVICE_DEFAULT "'s model.");
}

static bool fit_and_save(const TrainingSet *set, const Device *device, const char *path, Error *error)
{
    Trained trained;
    Text bytes = {0};
    bool ok = fit_model(set, &trained, error);
    if (ok) {
        trained_print(&trained, &bytes);
        print_summary(device, set, &trained);
        ok = file_replace(path, bytes.bytes, bytes.length, error);
    }
    if (ok)
        cli_say("the model is saved in %s", path);
    text_free(&bytes);
    trained_free(&trained);
    return ok;
}

static bool train(const Request *request, const Device *device, const char *readings_path, Error *error)
{
    char *path =
        request->output ? alloc_string(request->output) : device_file_destination(device, MODEL_EXTENSION, error);
    ModelTarget target;
    Readings readings = {0};
    Profile *profile = NULL;
    if (path && model_target(device, &target, error) && readings_load(readings_path, &readings, error))
        profile = request->profile ? profile_load(&request->profile, 1, error)
                  : readings_check_workload(readings_path, &request->cases, error) ? count_workload(device, path, error)
                                                                                   : NULL;
    bool ok = profile != NULL;
    if (ok) {
        TrainingSet set = training_set_of(profile, &readings, &target);
        ok = fit_and_save(&set, device, path, error);
        training_set_free(&set);
        profile_free(profile);
    }
    readings_free(&readings);
    free(path);
    return ok;
}

static bool carry_out(const Request *request, Error *error)
{
    Device device;
    if (request->launch)
        return workload_launch(&request->cases, error);
    if (!check_folder_of(request->output, error) || !check_folder_of(request->record, error))
        return false;
    if (request->readings)
        return device_find(request->gpu, &device, error) && train(request, &device, request->readings, error);
    char *readings = measure(request, &device, error);
    const bool ok = readings && (request->record || train(request, &device, readings, error));
    free(readings);
    return ok;
}

int command_train(int argc, char **argv)
{
    Request request = {.power_readings = DEFAULT_POWER_READINGS};
    const Option options[] = {
        {.name = "gpu",
         .argument = "NAME",
         .help = "which of this machine's GPUs, or the one that --readings are of",
         .text = &request.gpu},
        {.name = "output",
         .letter = 'o',
         .argument = "FILE",
         .help = "save the model here instead of in ~/.config/lanewise",
         .text = &request.output},
        {.name = "power-readings",
         .argument = "N",
         .help = "of the sensor for each launch (1); 0 measures only times",
         .number = &request.power_readings,
         .most = 100},
        {.name = "record", .argument = "FILE", .help = "only measure, and save the readings", .text = &request.record},
        {.name = "readings",
         .argument = "FILE",
         .help = "train from saved readings, with no GPU",
         .text = &request.readings},
        {.name = "profile",
         .argument = "FILE.lw",
         .help = "take the launches' counts from here instead of running the cpu engine",
         .text = &request.profile},
        {.name = "launch", .help = "only launch the workload once, for a profiler to watch", .flag = &request.launch},
    };
    const Usage usage = {.synopsis = "train [OPTION...]",
                         .description =
                             "Measures the time and power of a built-in workload on this machine's GPU,\n"
                             "and makes the model that `lanewise predict` then uses for it. It takes a few minutes.",
                         .examples = "lanewise train\n"
                                     "lanewise train --record card.readings\n"
                                     "lanewise train --gpu rtx4090 --readings card.readings\n",
                         .options = options,
                         .option_count = COUNT_OF(options)};
    const Operands operands = options_parse(&usage, argc, argv);
    if (operands.count)
        return usage_error(&usage, "\"%s\" is not an option", operands.words[0]);
    if (request.readings && !request.gpu)
        return usage_error(&usage, "--readings needs --gpu, to name the GPU that they are of");
    if (request.launch + !!request.record + (request.readings || request.profile || request.output) > 1)
        return usage_error(&usage, "--launch and --record make no model, and go with no option that does");
    char *inputs[] = {(char *)(request.readings ? request.readings : ""),
                      (char *)(request.profile ? request.profile : "")};
    if (output_is_an_input(request.output, (Operands){inputs, COUNT_OF(inputs)}))
        return usage_error(&usage, "the model would replace %s, which it is made from", request.output);
    Error error;
    request.cases = workload_cases(WORKLOAD_SIZES, 1);
    const bool ok = carry_out(&request, &error);
    VEC_FREE(request.cases);
    return ok ? 0 : cli_fail(&error);
}
