/* The shapes of matrix products. */
#pragma once

#include <algorithm>
#include <math.h>
#include <random>
#include <vector>

struct Shape {
    int m, n, k;
    const char *transposes = "NN";
    int count = 1;
};

/*
 * Sides are log-uniform up to 2^20, and half of the shapes have them all rounded up to multiples of 4. One shape in
 * four is a batch. Those are kept that take from a few microseconds to two milliseconds on Hopper.
 */
inline std::vector<Shape> random_shapes(size_t wanted, unsigned seed)
{
    constexpr double LEAST_FLOPS = 1e7, MOST_FLOPS = 1e11, MOST_FLOATS = 4e8;
    static const char *const TRANSPOSES[] = {"NN", "NT", "TN", "TT"};
    std::mt19937 random(seed);
    const auto log_uniform = [&](int bits) { return int(exp2(bits * (random() * 0x1p-32))); };
    std::vector<Shape> shapes;
    while (shapes.size() < wanted) {
        const int unit = random() % 2 ? 4 : 1;
        const auto side = [&] { return (log_uniform(20) + unit - 1) / unit * unit; };
        const Shape shape = {side(), side(), side(), TRANSPOSES[random() % 4],
                             shapes.size() % 4 ? 1 : 1 + log_uniform(16)};
        const double m = shape.m, n = shape.n, k = shape.k, flops = 2 * m * n * k * shape.count;
        if (flops >= LEAST_FLOPS && flops <= MOST_FLOPS && (m * k + n * k + m * n) * shape.count <= MOST_FLOATS)
            shapes.push_back(shape);
    }
    return shapes;
}
