/* bench_cpu LANEWISE CUDA_SIDE OPENCL_SIDE: the cpu engine beside PoCL and Oclgrind on the same kernels, and the
 * checker beside it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "workloads.h"

enum { BASIC = 1, OCLGRIND = 2, ROUNDS = 3 };

#define ROUND_NS 0.3e9 /* of launches in one process */
#define CHECKSUM_TOLERANCE 1e-4

typedef struct Workload {
    const char *kernel;
    int n, dimensions;
    unsigned peers;
} Workload;

typedef struct Timing {
    double ns, checksum, extra_bytes;
} Timing;

/* The programs' paths reach the shell through the environment, so they need no quoting. */
#define ENGINE "\"$BENCH_LANEWISE\" run --engine cpu --quiet -o \"$BENCH_PROFILE\" \"$BENCH_CUDA\""
#define CHECKER "\"$BENCH_LANEWISE\" check --quiet \"$BENCH_CUDA\""
#define POCL "\"$BENCH_OPENCL\""

static Timing run_once(const char *side, Workload workload, long launches)
{
    char *command = string_printf("%s %s %d %d %ld", side, workload.kernel, workload.n, workload.dimensions, launches);
    FILE *output = popen(command, "r");
    Timing timing;
    const bool read = output && fscanf(output, "%lf %lf %lf", &timing.ns, &timing.checksum, &timing.extra_bytes) == 3;
    if (!output || pclose(output) != 0 || !read) {
        fprintf(stderr, "failed: %s\n", command);
        exit(1);
    }
    free(command);
    return timing;
}

static int by_time(const void *left, const void *right)
{
    const Timing *a = left, *b = right;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

/* Runs two sides in turn, several times, and gives the median round of each. */
static void run_pair(const char *const sides[2], const Workload workloads[2], Timing medians[2])
{
    Timing rounds[2][ROUNDS];
    long launches[2];
    for (int side = 0; side < 2; side++)
        launches[side] = (long)fmin(fmax(ROUND_NS / run_once(sides[side], workloads[side], 3).ns, 5), 20000);
    for (int round = 0; round < ROUNDS; round++)
        for (int side = 0; side < 2; side++)
            rounds[side][round] = run_once(sides[side], workloads[side], launches[side]);
    for (int side = 0; side < 2; side++) {
        qsort(rounds[side], ROUNDS, sizeof(Timing), by_time);
        medians[side] = rounds[side][ROUNDS / 2];
    }
}

static void expect_same_result(Workload workload, Timing ours, Timing peer)
{
    if (!(fabs(ours.checksum - peer.checksum) <= CHECKSUM_TOLERANCE * fabs(peer.checksum)) || peer.checksum == 0) {
        fprintf(stderr, "%s: the results differ: %.9g and %.9g\n", workload.kernel, ours.checksum, peer.checksum);
        exit(1);
    }
}

#define WORKLOAD(kernel, n, dimensions, peers) {#kernel, n, dimensions, peers},
static const Workload ALL[] = {WORKLOADS(WORKLOAD)};

static void compare_with_peers(void)
{
    double all = 0, basic = 0, basic_count = 0;
    printf("%-14s %5s %12s %10s %12s %12s %14s\n", "kernel", "n", "lanewise ms", "PoCL ms", "time / PoCL",
           "Oclgrind ms", "times faster");
    for (const Workload *workload = ALL; workload < ALL + COUNT_OF(ALL); workload++) {
        Timing times[2];
        run_pair((const char *[]){ENGINE, POCL}, (Workload[]){*workload, *workload}, times);
        expect_same_result(*workload, times[0], times[1]);
        const double ratio = times[0].ns / times[1].ns;
        all += log(ratio);
        basic += workload->peers & BASIC ? log(ratio) : 0;
        basic_count += workload->peers & BASIC ? 1 : 0;
        printf("%-14s %5d %12.3f %10.3f %12.2f", workload->kernel, workload->n, times[0].ns / 1e6, times[1].ns / 1e6,
               ratio);
        if (workload->peers & OCLGRIND) {
            const Timing oclgrind = run_once("oclgrind " POCL, *workload, 1);
            expect_same_result(*workload, times[0], oclgrind);
            printf(" %12.0f %14.0f", oclgrind.ns / 1e6, oclgrind.ns / times[0].ns);
        }
        putchar('\n');
    }
    const size_t count = COUNT_OF(ALL);
    printf("\ntime / PoCL, geometric mean: %.2f over the first %.0f, %.2f over all %zu\n", exp(basic / basic_count),
           basic_count, exp(all / (double)count), count);
}

static void measure_checker(void)
{
    printf("\n%-14s %5s %12s %10s %12s\n", "kernel", "n", "check ms", "run ms", "check / run");
    for (const Workload *workload = ALL; workload < ALL + COUNT_OF(ALL); workload++) {
        Timing times[2];
        run_pair((const char *[]){CHECKER, ENGINE}, (Workload[]){*workload, *workload}, times);
        expect_same_result(*workload, times[0], times[1]);
        printf("%-14s %5d %12.3f %10.3f %12.2f\n", workload->kernel, workload->n, times[0].ns / 1e6, times[1].ns / 1e6,
               times[0].ns / times[1].ns);
    }
}

static void measure_growth(int small_n, int large_n)
{
    const Workload small = {"sigmoid", small_n, 1, 0}, large = {"sigmoid", large_n, 1, 0};
    const double array_mb = 3 * sizeof(float) / 1e6;
    Timing times[2];
    run_pair((const char *[]){ENGINE, ENGINE}, (Workload[]){small, large}, times);
    printf("%s, from %.0f to %.0f MB of arrays: %.2f times the time; other memory %.1f MB, then %.1f MB\n",
           small.kernel, array_mb * small_n * small_n, array_mb * large_n * large_n, times[1].ns / times[0].ns,
           times[0].extra_bytes / 1e6, times[1].extra_bytes / 1e6);
}

static void measure_scaling(void)
{
    const Workload product = {"matmul_tiled", 256, 2, 0}, empty = {"empty", 16, 1, 0};
    Timing times[2];
    run_pair((const char *[]){"LANEWISE_THREADS=1 " ENGINE, "LANEWISE_THREADS=2 " ENGINE},
             (Workload[]){product, product}, times);
    printf("two threads against one (%s): %.2f times as fast\n", product.kernel, times[0].ns / times[1].ns);
    /* Ten times the grid each time. The second step also leaves the host's caches. */
    measure_growth(416, 1312);
    measure_growth(1296, 4096);
    run_pair((const char *[]){ENGINE, POCL}, (Workload[]){empty, empty}, times);
    printf("an empty launch and its wait: %.1f us; PoCL %.1f us\n", times[0].ns / 1e3, times[1].ns / 1e3);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s LANEWISE CUDA_SIDE OPENCL_SIDE\n", argv[0]);
        return 2;
    }
    static const char profile[] = "bench-cpu.lw";
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("BENCH_LANEWISE", argv[1], 1);
    setenv("BENCH_CUDA", argv[2], 1);
    setenv("BENCH_OPENCL", argv[3], 1);
    setenv("BENCH_PROFILE", profile, 1);
    compare_with_peers();
    measure_scaling();
    measure_checker();
    unlink(profile);
    return 0;
}
