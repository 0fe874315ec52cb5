// Each case is a small program of its own, chosen by name on the command line. A comment `BUG case rule` stands on
// the line at which `lanewise check` must report the rule. A case without one must draw no finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

int add_case(const char *name, void (*run)());

// With a second argument, a case waits for the GPU before it frees an array and before it ends.
inline bool waits_for_gpu;

inline void free_array(void *at)
{
    if (waits_for_gpu)
        cudaDeviceSynchronize();
    cudaFree(at);
}

#define CASE(name)                                                \
    static void case_##name();                                    \
    static const int added_##name = add_case(#name, case_##name); \
    static void case_##name()

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)))

// Device memory that starts as `first`, `first + step` and so on.
template <class T> struct Array {
    T *at;
    explicit Array(size_t count, int first = 1, int step = 1)
    {
        std::vector<T> values(count);
        for (size_t i = 0; i < count; i++)
            values[i] = T(first + step * int(i));
        cudaMalloc(&at, count * sizeof(T));
        cudaMemcpy(at, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    }
    Array(const Array &) = delete;
    ~Array()
    {
        free_array(at);
    }
    T get(size_t index) const
    {
        T value{};
        cudaMemcpy(&value, at + index, sizeof value, cudaMemcpyDeviceToHost);
        return value;
    }
};

// Device memory that nothing has written.
template <class T> struct Fresh {
    T *at;
    explicit Fresh(size_t count)
    {
        cudaMalloc(&at, count * sizeof(T));
    }
    Fresh(const Fresh &) = delete;
    ~Fresh()
    {
        free_array(at);
    }
};

__device__ inline int global_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __global__ void fill(int *data, int count, int value)
{
    if (global_index() < count)
        data[global_index()] = value + global_index();
}

static __global__ void twice(const int *in, int *out, int count)
{
    if (global_index() < count)
        out[global_index()] = 2 * in[global_index()];
}
