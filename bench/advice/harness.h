/* Test data for the pairs, and the check that a fix leaves a kernel's results as they were. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

#define CHECK(call) check_status(call, #call)

constexpr int WORDS = 1 << 24;

inline void check_status(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
    exit(1);
}

struct Harness {
    float *in, *other, *out; /* WORDS each; `in` holds random numbers from 0 to 1 */
    std::vector<float> values = std::vector<float>(WORDS);
    int launches;

    explicit Harness(int launches) : launches(launches)
    {
        unsigned state = 1;
        for (float &value : values)
            value = float((state = state * 1664525 + 1013904223) >> 8) / (1 << 24);
        for (float **array : {&in, &other, &out})
            CHECK(cudaMalloc(array, WORDS * sizeof(float)));
        CHECK(cudaMemcpy(in, values.data(), WORDS * sizeof(float), cudaMemcpyHostToDevice));
    }

    /* Fills `other` with the first rows * columns values of `in`, transposed. */
    void transpose_input(int rows, int columns)
    {
        std::vector<float> turned(size_t(rows) * columns);
        for (int row = 0; row < rows; row++)
            for (int column = 0; column < columns; column++)
                turned[size_t(column) * rows + row] = values[size_t(row) * columns + column];
        CHECK(cudaMemcpy(other, turned.data(), turned.size() * sizeof(float), cudaMemcpyHostToDevice));
    }

    template <typename Launch> std::vector<float> result_of(int count, Launch launch)
    {
        for (int i = 0; i < launches; i++) {
            CHECK(cudaMemset(out, 0, count * sizeof(float)));
            launch();
            CHECK(cudaGetLastError());
        }
        std::vector<float> result(count);
        CHECK(cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost));
        return result;
    }

    /* Both must leave the same in the first `count` words of `out`, but for rounding. */
    template <typename Before, typename After> void pair(const char *name, int count, Before before, After after)
    {
        const std::vector<float> expected = result_of(count, before), found = result_of(count, after);
        for (int i = 0; i < count; i++) {
            if (!(fabsf(found[i] - expected[i]) <= 2e-3f * fabsf(expected[i]))) {
                fprintf(stderr, "%s: element %d is %g after the fix, and was %g\n", name, i, found[i], expected[i]);
                exit(1);
            }
        }
    }
};
