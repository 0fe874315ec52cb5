/* The processor time of a prediction for one kernel and GPU. Usage: bench_predict_speed FILE.lw... */
#include <stdio.h>
#include <time.h>

#include "predict/predict.h"

typedef VEC(double) Times;

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_row(const char *title, Times *times)
{
    qsort(times->items, times->count, sizeof(double), ascending);
    printf("| %s | %.0f us | %.0f us | %.0f us |\n", title, times->items[times->count / 2],
           times->items[times->count * 9 / 10], times->items[times->count - 1]);
    VEC_FREE(*times);
}

static void time_profile(const Profile *profile, const Destination *destination, Times *first, Times *further)
{
    Analysis *analysis = analysis_open(profile);
    bool *seen = alloc_zeroed(profile->kernels.count + 1, sizeof *seen);
    VEC_EACH (entry, profile->entries) {
        if (seen[entry->kernel->index] || !entry->sum.counted)
            continue;
        seen[entry->kernel->index] = true;
        const double start = now_us();
        predict_entry(analysis, entry, destination);
        const double between = now_us();
        predict_entry(analysis, entry, destination);
        VEC_PUSH(*further, now_us() - between);
        VEC_PUSH(*first, between - start);
    }
    free(seen);
    analysis_close(analysis);
}

int main(int argc, char **argv)
{
    Error error = {"no kernel has counts"};
    Device device;
    Destination destination = {0};
    Times first = {0}, further = {0};
    bool ok = device_find(DEVICE_DEFAULT, &device, &error) &&
              destination_open(&device, PREDICTOR_DEFAULT, &destination, &error);
    for (int i = 1; ok && i < argc; i++) {
        Profile *profile = profile_load((const char *const *)&argv[i], 1, &error);
        ok = profile;
        if (ok)
            time_profile(profile, &destination, &first, &further);
        profile_free(profile);
    }
    destination_close(&destination);
    if (!ok || !first.count) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("| %zu kernels | Median | 90th percentile | Longest |\n|---|--:|--:|--:|\n", first.count);
    print_row("the first prediction, with the analysis of its code", &first);
    print_row("each further GPU or launch shape", &further);
    return 0;
}
