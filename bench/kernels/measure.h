/* Random data, checks and timing for the kernel benchmark. Any failure ends the program. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <functional>
#include <stdint.h>
#include <vector>

#define MUST(call) must(int(call), #call, __FILE__, __LINE__)
void must(int status, const char *call, const char *file, int line);

/* Floats on the device, uniform in [-1, 1) to begin with. */
struct Array {
    float *data;
    int64_t count;

    explicit Array(int64_t count);
    Array(const Array &) = delete;
    ~Array();

    void poison() const; /* fills it with NaN */
    void assign(const Array &other) const;
};

/* Ends the program if two elements differ by more than `tolerance`. A tolerance of 0 compares bits. */
void expect_close(const char *what, const Array &ours, const Array &reference, float tolerance);

using Work = std::function<void()>;

/* The median seconds of each, run in turns on the default stream after a warm-up, with L2 flushed before each run. */
std::vector<double> median_seconds(const std::vector<Work> &contenders);

/* The same from a fixed number of runs, of work that has run before. */
std::vector<double> median_seconds(const std::vector<Work> &contenders, int rounds);

struct Bench {
    cublasHandle_t cublas;
    double bytes_per_second, flops_per_second; /* measured ceilings */

    /* The roofline: the least time in which the device could do this much. */
    double floor_seconds(double bytes, double flops) const;
};

Bench start_bench();

/* Prints a row of the table and gives the ratio of speeds. A floor of 0 leaves the roofline out. */
double print_row(const char *name, double seconds, const char *peer, double peer_seconds, double floor_seconds);

/* Prints how a ratio stands to its target. */
void print_verdict(const char *name, double ratio, double target);

void bench_square(const Bench &bench);
void bench_skewed(const Bench &bench);
void bench_shapes(const Bench &bench);
void bench_random(const Bench &bench);
void bench_memory(const Bench &bench);
void bench_diffusion(const Bench &bench);
void bench_julia(const Bench &bench);
void bench_pipeline(const Bench &bench);
