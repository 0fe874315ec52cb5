/* The microbenchmarks. All take the same parameters, and their time is linear in `rounds`. */
#include <stdint.h>

#include "shapes.h"

#define BENCHMARK(name) extern "C" __global__ void name(uint4 *data, uint4 *sink, uint32_t count, uint32_t rounds)
#define EACH_ROUND _Pragma("unroll 1") for (uint32_t round = 0; round < rounds; round++)
#define EACH_STEP _Pragma("unroll") for (int step = 0; step < STEPS; step++)

static __device__ uint32_t thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ uint32_t thread_count()
{
    return gridDim.x * blockDim.x;
}

static __device__ uint32_t mixed(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    return (bits ^ bits >> 15) * 0x846CA68Bu;
}

/* Makes a result needed, at the cost of no store. */
template <typename T> static __device__ void keep(T value, uint4 *sink, uint32_t rounds)
{
    if (rounds == UINT32_MAX)
        *(T *)sink = value;
}

static __device__ uint32_t folded(uint4 value)
{
    return value.x ^ value.y ^ value.z ^ value.w;
}

#define LOADER(name, level)                                                   \
    static __device__ uint4 name(const uint4 *from)                           \
    {                                                                         \
        uint4 item;                                                           \
        asm volatile("ld.global." level ".v4.u32 {%0, %1, %2, %3}, [%4];"     \
                     : "=r"(item.x), "=r"(item.y), "=r"(item.z), "=r"(item.w) \
                     : "l"(from));                                            \
        return item;                                                          \
    }

LOADER(load_from_l1, "ca")
LOADER(load_past_l1, "cg")

static __device__ void store_past_l1(uint4 *to, uint4 item)
{
    asm volatile("st.global.cg.v4.u32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(to), "r"(item.x), "r"(item.y), "r"(item.z), "r"(item.w)
                 : "memory");
}

BENCHMARK(empty)
{
}

/* A round is 1024 clocks. */
BENCHMARK(spin)
{
    const long long end = clock64() + 1024LL * rounds;
    while (clock64() < end)
        continue;
}

/* Memory. `count` is the number of 16-byte items, which a round passes over once. */

BENCHMARK(write_memory)
{
    EACH_ROUND
    {
        const uint32_t bits = mixed(thread_index() + round);
        for (uint32_t i = thread_index(); i < count; i += thread_count())
            store_past_l1(&data[i], make_uint4(bits, bits + i, ~bits, bits ^ i));
    }
}

BENCHMARK(read_memory)
{
    uint32_t sum = 0;
    EACH_ROUND
    {
#pragma unroll 4
        for (uint32_t i = thread_index(); i < count; i += thread_count())
            sum += folded(load_past_l1(&data[i]));
    }
    keep(sum, sink, rounds);
}

/* An item for each thread, and one round. */
BENCHMARK(copy_memory)
{
    if (thread_index() < count / 2)
        data[count / 2 + thread_index()] = data[thread_index()];
}

/* A round is STEPS loads of 16 bytes a thread, from the same NEAR_ITEMS. */
BENCHMARK(read_l1)
{
    uint32_t sum = 0;
    EACH_ROUND
    {
        const uint4 *from = data + threadIdx.x % 32 + round % 8 * 32;
        EACH_STEP sum += folded(load_from_l1(from + step * 32));
    }
    keep(sum, sink, rounds);
}

BENCHMARK(read_shared)
{
    __shared__ uint4 items[NEAR_ITEMS];
    for (uint32_t i = threadIdx.x; i < NEAR_ITEMS; i += blockDim.x)
        items[i] = data[i];
    __syncthreads();
    uint32_t sum = 0;
    EACH_ROUND
    {
        const uint4 *from = items + threadIdx.x % 32 + round % 8 * 32;
        EACH_STEP sum += folded(from[step * 32]);
    }
    keep(sum, sink, rounds);
}

/* Latency of memory. `count` lines form a ring of pointers, and sink[1] holds the place in it, so that a launch goes
 * on where the last one ended. A round is STEPS loads. */

BENCHMARK(link_ring)
{
    for (uint32_t line = thread_index(); line < count; line += thread_count())
        *(uint4 **)&data[line * LINE_ITEMS] = &data[(line + RING_STRIDE) % count * LINE_ITEMS];
    *(uint4 **)&sink[1] = data;
}

#define CHASE(name, load)                                                          \
    BENCHMARK(name)                                                                \
    {                                                                              \
        uint64_t at = *(uint64_t *)&sink[1];                                       \
        EACH_ROUND EACH_STEP asm volatile(load : "+l"(at) : "l"((uint64_t)count)); \
        *(uint64_t *)&sink[1] = at;                                                \
    }

CHASE(chase_l1, "ld.global.ca.u64 %0, [%0];")
CHASE(chase_l2, "ld.global.cg.u64 %0, [%0];")
CHASE(chase_atomic, "atom.global.or.b64 %0, [%0], %1;")

BENCHMARK(chase_shared)
{
    __shared__ uint32_t ring[2];
    uint32_t at = (uint32_t)__cvta_generic_to_shared(ring);
    ring[0] = at + 4;
    ring[1] = at;
    EACH_ROUND EACH_STEP asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at) : : "memory");
    keep(at, sink, rounds);
}

/* Arithmetic. A round is CHAINS * STEPS instructions a thread: on CHAINS chains for a rate, and on one for a latency.
 * %0 is the chain's value, and %1 one that the compiler cannot know. */

#define CHAINED(name, chains, Type, constraint, instruction)                       \
    BENCHMARK(name)                                                                \
    {                                                                              \
        Type values[chains];                                                       \
        const Type other = (Type)count;                                            \
        for (int chain = 0; chain < chains; chain++)                               \
            values[chain] = (Type)(threadIdx.x + chain);                           \
        EACH_ROUND EACH_STEP for (int i = 0; i < CHAINS; i++) asm volatile(        \
            instruction : "+" constraint(values[i % chains]) : constraint(other)); \
        for (int chain = 1; chain < chains; chain++)                               \
            values[0] += values[chain];                                            \
        keep(values[0], sink, rounds);                                             \
    }
#define RATE(name, ...) CHAINED(name##_rate, CHAINS, __VA_ARGS__)
#define RATE_AND_LATENCY(name, ...) RATE(name, __VA_ARGS__) CHAINED(name##_latency, 1, __VA_ARGS__)

RATE_AND_LATENCY(fp32, float, "f", "fma.rn.f32 %0, %0, %1, %1;")
RATE_AND_LATENCY(fp64, double, "d", "fma.rn.f64 %0, %0, %1, %1;")
RATE_AND_LATENCY(special, float, "f", "rsqrt.approx.ftz.f32 %0, %0;")
RATE_AND_LATENCY(shuffle, uint32_t, "r", "shfl.sync.bfly.b32 %0, %0, 1, 31, -1;")
RATE(fp16, uint32_t, "r", "fma.rn.f16x2 %0, %0, %1, %1;")
RATE(integer, uint32_t, "r", "shf.l.wrap.b32 %0, %0, %1, 3;")
RATE(multiply, uint32_t, "r", "mad.lo.u32 %0, %0, %0, %1;")
RATE(conversion, uint32_t, "r", "cvt.rzi.s32.f32 %0, %0;")
RATE(conversion64, uint64_t, "l", "cvt.rzi.s64.f64 %0, %0;")

/* GPUs since Ampere need the deeper shape for their full rate. rig.c takes it out for Turing, which lacks it. */
#define TENSOR_RATE(name, shape, operands)                                                                           \
    BENCHMARK(name)                                                                                                  \
    {                                                                                                                \
        float sums[CHAINS][4] = {};                                                                                  \
        const uint32_t a = mixed(threadIdx.x) & count, b = mixed(a) & count;                                         \
        EACH_ROUND EACH_STEP for (auto &sum : sums) asm volatile(                                                    \
            "mma.sync.aligned." shape ".row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, " operands ", {%0, %1, %2, %3};" : \
            "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) : "r"(a), "r"(b));                                \
        for (auto &sum : sums)                                                                                       \
            keep(sum[0] + sum[1] + sum[2] + sum[3], sink++, rounds);                                                 \
    }

TENSOR_RATE(tensor_rate, "m16n8k8", "{%4, %5}, {%4}")
TENSOR_RATE(deep_tensor_rate, "m16n8k16", "{%4, %5, %5, %4}, {%4, %5}")

/* Atomics and barriers. A round is STEPS of them. Thread i adds to word i * `count`. */

BENCHMARK(global_atomics)
{
    EACH_ROUND EACH_STEP atomicAdd((float *)data + thread_index() * count, 1.0f);
}

BENCHMARK(shared_atomics)
{
    __shared__ uint32_t words[BLOCK_THREADS];
    words[threadIdx.x] = 0;
    __syncthreads();
    EACH_ROUND EACH_STEP atomicAdd(&words[threadIdx.x * count], threadIdx.x + round);
    __syncthreads();
    keep(words[threadIdx.x], sink, rounds);
}

BENCHMARK(barriers)
{
    EACH_ROUND EACH_STEP __syncthreads();
}
