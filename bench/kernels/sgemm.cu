/* SGEMM against cuBLAS. */
#include "measure.h"
#include "operands.h"

#include <algorithm>
#include <math.h>
#include <stdio.h>

struct Ratios {
    double mean, least;
};

static double compare(const Bench &bench, const Shape &shape)
{
    const Operands operands(shape);
    const Work ours = [&] { operands.multiply(); }, peer = [&] { operands.multiply_by_cublas(bench); };
    operands.c.poison();
    ours();
    peer();
    operands.expect_equal_products();

    const std::vector<double> seconds = median_seconds({ours, peer});
    const double bytes = double(operands.a.count + operands.b.count + operands.c.count) * sizeof(float);
    const double floor = bench.floor_seconds(bytes, 2.0 * operands.c.count * shape.k);
    return print_row(operands.name, seconds[0], "cuBLAS", seconds[1], floor);
}

static Ratios compare_all(const Bench &bench, const std::vector<Shape> &shapes)
{
    double logarithms = 0, least = INFINITY;
    for (const Shape &shape : shapes) {
        const double ratio = compare(bench, shape);
        logarithms += log(ratio);
        least = std::min(least, ratio);
    }
    return {exp(logarithms / shapes.size()), least};
}

void bench_square(const Bench &bench)
{
    std::vector<Shape> shapes;
    for (const int size : {2048, 3072, 4096, 6144, 8192})
        shapes.push_back({size, size, size});
    print_verdict("Square, least", compare_all(bench, shapes).least, 0.95);
}

void bench_skewed(const Bench &bench)
{
    std::vector<Shape> shapes;
    for (int skew = 1; skew <= 1024; skew *= 2)
        shapes.push_back({1024 * skew, 1024 / skew, 1024});
    const Ratios ratios = compare_all(bench, shapes);
    print_verdict("Skewed, geometric mean", ratios.mean, 1.35);
    print_verdict("Skewed, least", ratios.least, 0.95);
}

void bench_shapes(const Bench &bench)
{
    constexpr int HUGE_SIDE = 1 << 22;
    const std::vector<Shape> shapes = {
        {4, 4, HUGE_SIDE},
        {16, 16, HUGE_SIDE},
        {64, 64, HUGE_SIDE},
        {HUGE_SIDE, 8, 8},
        {HUGE_SIDE, 32, 32},
        {8, HUGE_SIDE, 8},
        {127, 129, 131},
        {1023, 1025, 1027},
        {3001, 2999, 3003},
        {4096, 4096, 4096, "NT"},
        {4096, 4096, 4096, "TN"},
        {4096, 4096, 4096, "TT"},
        {65536, 8, 1024, "TN"},
        {8191, 1, 8191, "TN"},
        {4095, 4097, 2},
        {16, 16, 16, "NN", 65536},
        {64, 64, 64, "NN", 4096},
        {256, 256, 256, "NN", 256},
        {1000, 1000, 1000, "NN", 10},
    };
    print_verdict("Other shapes, geometric mean", compare_all(bench, shapes).mean, 1.0);
}

/* The planner's costs are fitted to shapes from another seed. */
void bench_random(const Bench &bench)
{
    constexpr unsigned SEED = 1000;
    const Ratios ratios = compare_all(bench, random_shapes(300, SEED));
    print_verdict("Random shapes, geometric mean", ratios.mean, 1.0);
}
