/* A case is one launch, with a kernel and shape of its own, so that it has its own entry in a profile. */
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

enum : size_t { KIB = 1 << 10, MIB = 1 << 20, BUFFER_BYTES = 128 * MIB };
enum { SMS = 132 }; /* grids are multiples of an H100's, whatever runs them */

/* Three buffers of BUFFER_BYTES. The first two hold floats near 1. */
struct Buffers {
    float *a, *b, *out;
};

struct Shape {
    dim3 grid, block;
    unsigned shared_bytes = 0;
};

/* Leaves nothing of the buffers in L2, or as much of these bytes as fits. */
void cool();
void warm(const void *data, size_t bytes);

std::string label(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints the case, and returns shared bytes that tell it from earlier cases of the same kernel and shape. */
unsigned announce(const std::string &name, const void *kernel, Shape shape);

template <typename... Parameters, typename... Arguments>
void run(const std::string &name, void (*kernel)(Parameters...), Shape shape, Arguments... arguments)
{
    const unsigned shared_bytes = announce(name, (const void *)kernel, shape);
    kernel<<<shape.grid, shape.block, shared_bytes>>>(arguments...);
}

__device__ inline unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__host__ __device__ inline unsigned scramble(unsigned x)
{
    x *= 0x9e3779b1u;
    x ^= x >> 15;
    x *= 0x85ebca77u;
    return x ^ x >> 13;
}

/* Each file declares one, so a program can be made of any of them. They run in the order of linking. */
struct Group {
    Group(const char *name, void (*cases)(Buffers));
};
