/* Launches, and chains of each kind of operation: on one warp for its latency, and on a full GPU for its rate. */
#include "cases.h"

#define ALL 0xffffffffu

/* OPERATION(name, type, the next x from x and the constants p and q, steps on a full GPU) */
#define OPERATIONS(OPERATION)                                                       \
    OPERATION(fma32, float, x *p + 1, 1024)                                         \
    OPERATION(fma64, double, x *p + q, 512)                                         \
    OPERATION(minmax32, float, fminf(fmaxf(x + p, q), x *q), 256)                   \
    OPERATION(select32, float, x > p ? x - q : x * q + p, 256)                      \
    OPERATION(imad, unsigned, x *x + q, 512)                                        \
    OPERATION(xorshift, unsigned, (x ^ x << 13) + (x >> 7 ^ p), 256)                \
    OPERATION(rotate, unsigned, (x << 5 | x >> 27) + ((x & p) | (~x & q)) + p, 256) \
    OPERATION(hash, unsigned, scramble(x), 128)                                     \
    OPERATION(lcg64, uint64_t, x *(x | p) + q, 128)                                 \
    OPERATION(shift64, uint64_t, (x ^ x << 13) + (x >> 7), 128)                     \
    OPERATION(idiv, int, x / p + x + q, 64)                                         \
    OPERATION(idiv_varying, unsigned, ~p / (x | 1) + x, 64)                         \
    OPERATION(irem_constant, int, x % 1000 + x + q, 128)                            \
    OPERATION(irem64, uint64_t, (x * x + (1ull << 40)) % (p + 1000003), 32)         \
    OPERATION(popcount, unsigned, __popc(x) + x, 128)                               \
    OPERATION(convert32, float, (float)((int)x + 1) * p, 64)                        \
    OPERATION(convert64, float, (float)(x * 0.999 + 0.001), 64)                     \
    OPERATION(div32, float, p / x + q, 64)                                          \
    OPERATION(div32_invariant, float, x / p + q, 64)                                \
    OPERATION(fast_div32, float, __fdividef(p, x) + q, 128)                         \
    OPERATION(sqrt32, float, sqrtf(x) + q, 64)                                      \
    OPERATION(rsqrt32, float, rsqrtf(x) + q, 128)                                   \
    OPERATION(exp32, float, expf(-x), 64)                                           \
    OPERATION(fast_exp32, float, __expf(-x), 128)                                   \
    OPERATION(log32, float, logf(x + p), 32)                                        \
    OPERATION(sin32, float, sinf(x) + q, 32)                                        \
    OPERATION(fast_sin32, float, __sinf(x) + q, 128)                                \
    OPERATION(pow32, float, powf(x + p, -q), 16)                                    \
    OPERATION(tanh32, float, tanhf(x) + q, 32)                                      \
    OPERATION(div64, double, p / x + q, 32)                                         \
    OPERATION(sqrt64, double, sqrt(x) + q, 32)                                      \
    OPERATION(exp64, double, exp(-x), 32)                                           \
    OPERATION(log64, double, log(x + p), 16)                                        \
    OPERATION(sin64, double, sin(x) + q, 16)                                        \
    OPERATION(pow64, double, pow(x + p, -q), 8)                                     \
    OPERATION(shuffle, float, __shfl_xor_sync(ALL, x, 1) * p, 256)                  \
    OPERATION(ballot, unsigned, __ballot_sync(ALL, x & 1) + x * p, 256)             \
    OPERATION(call, float, called(x, p), 128)                                       \
    OPERATION(barrier, float, (__syncthreads(), x * p + q), 256)

__device__ __noinline__ float called(float x, float p)
{
    return x * p + 0.5f;
}

#define CHAIN(name, Type, next, steps)                                 \
    __global__ void chain_##name(Type *out, Type p, Type q, int count) \
    {                                                                  \
        Type x = threadIdx.x + 1;                                      \
        for (int i = 0; i < count; i++)                                \
            x = next;                                                  \
        out[thread_index()] = x;                                       \
    }
OPERATIONS(CHAIN)

__global__ void empty()
{
}

__global__ void store_one(float *out)
{
    out[thread_index()] = 1;
}

__global__ void rolled_loop(float *out, float p, int count)
{
    float x = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        x += p;
    out[thread_index()] = x;
}

template <int CHAINS> __global__ void independent(float *out, float p, int count)
{
    float x[CHAINS], sum = 0;
    for (int c = 0; c < CHAINS; c++)
        x[c] = threadIdx.x + c;
    for (int i = 0; i < count; i++)
        for (int c = 0; c < CHAINS; c++)
            x[c] = x[c] * p + 1;
    for (int c = 0; c < CHAINS; c++)
        sum += x[c];
    out[thread_index()] = sum;
}

__global__ void collatz(int *out)
{
    int steps = 0;
    for (unsigned x = thread_index() + 1; x != 1 && steps < 400; steps++)
        x = x & 1 ? 3 * x + 1 : x / 2;
    out[thread_index()] = steps;
}

__global__ void four_ways(float *out, int mask, int count)
{
    float x = threadIdx.x;
    for (int i = 0; i < count; i++)
        switch ((threadIdx.x & mask) + i & 3) {
        case 0: x = logf(x + 2); break;
        case 1: x = expf(-x) + sqrtf(x); break;
        case 2: x = 3 / (x + 1); break;
        default: x = tanhf(x) + 1;
        }
    out[thread_index()] = x;
}

static void launch_cases(float *out)
{
    for (unsigned threads : {32, 256, 1024})
        for (unsigned blocks : {1, 132, 1024, 8192, 65536})
            run(label("launch/empty %u x %u", blocks, threads), empty, {blocks, threads});
    run("launch/empty with shared memory", empty, {8192, 128, 32 * KIB});
    run("launch/empty, a block at a time", empty, {8192, 128, 200 * KIB});
    for (unsigned blocks : {1, 132, 1024})
        run(label("launch/store %u", blocks), store_one, {blocks, 256}, out);
}

static void all_cases(Buffers buffers)
{
    float *out = buffers.out;
    launch_cases(out);
#define RUN(name, Type, next, steps)                                                                               \
    run("latency/" #name, chain_##name, {1, 32}, (Type *)out, (Type)(1 + (Type)1 / 1024 + 2 * !((Type)1 / 2)),     \
        (Type)1, 2048);                                                                                            \
    run("rate/" #name, chain_##name, {8 * SMS, 256}, (Type *)out, (Type)(1 + (Type)1 / 1024 + 2 * !((Type)1 / 2)), \
        (Type)1, steps);
    OPERATIONS(RUN)
    for (unsigned threads : {128, 256, 512, 1024}) {
        run(label("latency/barrier of %u", threads), chain_barrier, {1, threads}, out, 1.f, 1.f, 2048);
        run(label("occupancy/fma32 %u", threads), chain_fma32, {SMS, threads}, out, 1.f, 1.f, 4096);
        run(label("occupancy/exp64 %u", threads), chain_exp64, {SMS, threads}, (double *)out, 1., 1., 128);
        run(label("occupancy/div32 %u", threads), chain_div32, {SMS, threads}, out, 1.f, 1.f, 256);
        run(label("occupancy/eight chains %u", threads), independent<8>, {SMS, threads}, out, 0.5f, 512);
    }
    for (unsigned blocks : {SMS / 2, SMS + 1, 2 * SMS + 1, 5 * SMS / 2})
        run(label("tail/%u blocks", blocks), chain_fma32, {blocks, 1024}, out, 1.f, 1.f, 1024);
    run("latency/rolled loop", rolled_loop, {1, 32}, out, 1.f, 4096);
    run("rate/rolled loop", rolled_loop, {8 * SMS, 256}, out, 1.f, 256);
    for (unsigned blocks : {1, 64, 2048})
        run(label("divergence/collatz %u", blocks), collatz, {blocks, 128}, (int *)out);
    for (int mask : {0, 3}) {
        run(label("divergence/one warp, mask %d", mask), four_ways, {1, 32}, out, mask, 512);
        run(label("divergence/full, mask %d", mask), four_ways, {8 * SMS, 256}, out, mask, 16);
    }
}

static const Group group("arithmetic", all_cases);
