// Races within a warp, a block and a grid, and the barriers and atomics that prevent them.
//
// test_command.c names the lines of the first kernel.
#include <cooperative_groups.h>

template <bool SYNC> __global__ void reverse(int *data)
{
    __shared__ int tile[512];
    tile[threadIdx.x] = data[threadIdx.x]; // BUG missing_barrier race
    if (SYNC)
        __syncthreads();
    data[threadIdx.x] = tile[511 - threadIdx.x];
}

CASE(missing_barrier)
{
    Array<int> data(512);
    reverse<false><<<1, 512>>>(data.at);
}

CASE(barrier_between)
{
    Array<int> data(512);
    reverse<true><<<1, 512>>>(data.at);
    EXPECT(data.get(0) == 512);
}

template <bool SYNC> __global__ void sum_tiles(const float *in, float *out, int tiles)
{
    __shared__ float tile[64];
    float sum = 0;
#pragma unroll 1
    for (int t = 0; t < tiles; t++) {
        tile[threadIdx.x] = in[t * 64 + threadIdx.x]; // BUG missing_second_barrier race
        __syncthreads();
        for (int k = 0; k < 64; k++)
            sum += tile[k];
        if (SYNC)
            __syncthreads();
    }
    out[threadIdx.x] = sum;
}

CASE(missing_second_barrier)
{
    Array<float> in(256), out(64);
    sum_tiles<false><<<1, 64>>>(in.at, out.at, 4);
}

CASE(both_barriers)
{
    Array<float> in(256), out(64);
    sum_tiles<true><<<1, 64>>>(in.at, out.at, 4);
}

__global__ void double_buffer(int *data, int rounds)
{
    __shared__ int tiles[2][64];
    int value = data[threadIdx.x];
    for (int round = 0; round < rounds; round++) {
        tiles[round % 2][threadIdx.x] = value;
        __syncthreads();
        value += tiles[round % 2][(threadIdx.x + 33) % 64];
    }
    data[threadIdx.x] = value;
}

CASE(double_buffer_with_one_barrier)
{
    Array<int> data(64);
    double_buffer<<<1, 64>>>(data.at, 7);
}

__global__ void lockstep_sum(int *data)
{
    __shared__ volatile int sums[64];
    sums[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32)
        for (int step = 32; step; step /= 2)
            sums[threadIdx.x] += sums[threadIdx.x + step]; // BUG assumes_lockstep race
    if (!threadIdx.x)
        *data = sums[0];
}

CASE(assumes_lockstep)
{
    Array<int> data(64);
    lockstep_sum<<<1, 64>>>(data.at);
}

__global__ void synced_sum(int *data, unsigned mask)
{
    __shared__ int sums[32];
    if (!(mask >> threadIdx.x & 1))
        return;
    sums[threadIdx.x] = data[threadIdx.x];
    for (int step = __popc(mask) / 2; step; step /= 2) {
        __syncwarp(mask);
        if (threadIdx.x < step)
            sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (!threadIdx.x)
        *data = sums[0];
}

CASE(warp_sync_between)
{
    Array<int> data(32);
    synced_sum<<<1, 32>>>(data.at, ~0u);
    EXPECT(data.get(0) == 528);
}

__global__ void swap_in_tiles(int *data, int distance)
{
    __shared__ int tile[64];
    const auto group = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    tile[threadIdx.x] = data[threadIdx.x]; // BUG sync_of_too_few_lanes race
    group.sync();
    data[threadIdx.x] = tile[threadIdx.x ^ distance];
}

CASE(sync_of_too_few_lanes)
{
    Array<int> data(64);
    swap_in_tiles<<<1, 64>>>(data.at, 8);
}

CASE(sync_of_enough_lanes)
{
    Array<int> data(64);
    swap_in_tiles<<<1, 64>>>(data.at, 4);
}

__global__ void add_plainly(int *total)
{
    *total += 1; // BUG lost_update race
}

CASE(lost_update)
{
    Array<int> total(1);
    add_plainly<<<8, 1>>>(total.at);
}

CASE(updates_in_turn)
{
    Array<int> total(1);
    for (int i = 0; i < 8; i++)
        add_plainly<<<1, 1>>>(total.at);
    EXPECT(total.get(0) == 9);
}

__global__ void smooth(const float *in, float *out, int count)
{
    const int i = global_index();
    if (i > 0 && i < count - 1) {
        const float mean = (in[i - 1] + in[i + 1]) / 2;
        __syncthreads();
        out[i] = mean; // BUG stencil_in_place race
    }
}

CASE(stencil_in_place)
{
    Array<float> data(256, 0, 0);
    smooth<<<4, 64>>>(data.at, data.at, 256);
}

CASE(stencil_to_second_array)
{
    Array<float> in(256), out(256);
    smooth<<<4, 64>>>(in.at, out.at, 256);
}

__global__ void store_winner(int *winner, int step)
{
    *winner = 7 + step * global_index(); // BUG different_values race
}

CASE(different_values)
{
    Array<int> winner(1);
    store_winner<<<2, 32>>>(winner.at, 1);
}

CASE(same_value)
{
    Array<int> winner(1);
    store_winner<<<300, 64>>>(winner.at, 0);
}

__global__ void store_volatile(volatile int *winner, int step)
{
    *winner = 7 + step * global_index(); // BUG different_volatile_values race
}

CASE(different_volatile_values)
{
    Array<int> winner(1);
    store_volatile<<<2, 1>>>(winner.at, 1);
}

CASE(same_volatile_value)
{
    Array<int> winner(1);
    store_volatile<<<300, 64>>>(winner.at, 0);
}

__global__ void take_turns(volatile int *turn, int rounds)
{
    if (blockIdx.x == 0)
        *turn = 1;
    for (int own = 2 - blockIdx.x; own < rounds; own += 2) {
        while (*turn != own) {
        }
        *turn = own + 1;
    }
}

CASE(turns_at_a_volatile_flag)
{
    Array<int> turn(1, 0);
    take_turns<<<2, 1>>>(turn.at, 50);
    EXPECT(turn.get(0) == 50);
}

__global__ void share_constant(int *out, int value)
{
    __shared__ int shared[4];
    shared[value % 4] = value;
    out[threadIdx.x] = shared[out[threadIdx.x] % 4];
}

CASE(same_value_then_read)
{
    Array<int> out(128, 2, 0);
    share_constant<<<1, 128>>>(out.at, 2);
}

template <bool SYNC> __global__ void count_in_shared(int *out)
{
    __shared__ int count;
    if (!threadIdx.x)
        count = 0; // BUG cleared_among_atomics race
    if (SYNC)
        __syncthreads();
    atomicAdd(&count, 1);
    __syncthreads();
    *out = count;
}

CASE(cleared_among_atomics)
{
    Array<int> out(1);
    count_in_shared<false><<<1, 128>>>(out.at);
}

CASE(cleared_before_atomics)
{
    Array<int> out(1);
    count_in_shared<true><<<3, 128>>>(out.at);
    EXPECT(out.get(0) == 128);
}

__global__ void read_total_early(int *total, int *out)
{
    atomicAdd(total, 1); // BUG read_among_atomics race
    __syncthreads();
    out[global_index()] = *total;
}

CASE(read_among_atomics)
{
    Array<int> total(1), out(256);
    read_total_early<<<4, 64>>>(total.at, out.at);
}

__global__ void add_in_block_scope(int *total)
{
    atomicAdd_block(total, 1); // BUG atomic_scope_too_small race
}

CASE(atomic_scope_too_small)
{
    Array<int> total(1);
    add_in_block_scope<<<2, 64>>>(total.at);
}

CASE(atomic_scope_of_one_block)
{
    Array<int> total(1);
    add_in_block_scope<<<1, 64>>>(total.at);
}

__global__ void multiply_by_swapping(float *product)
{
    int old = *(int *)product, assumed;
    do {
        assumed = old;
        old = atomicCAS((int *)product, assumed, __float_as_int(__int_as_float(assumed) * 1.0001f));
    } while (old != assumed);
}

CASE(compare_and_swap_loop)
{
    Array<float> product(1);
    multiply_by_swapping<<<4, 64>>>(product.at);
}

__global__ void greatest(const int *in, int *best)
{
    if (in[global_index()] > *best)
        atomicMax(best, in[global_index()]);
}

CASE(look_before_atomic_max)
{
    Array<int> in(256), best(1);
    greatest<<<4, 64>>>(in.at, best.at);
    EXPECT(best.get(0) == 256);
}

__global__ void write_bytes(char *bytes, int wide_thread)
{
    if (threadIdx.x == wide_thread)
        *(int *)(bytes + 4) = -1; // BUG word_over_bytes race
    else
        bytes[threadIdx.x] += 1;
}

CASE(word_over_bytes)
{
    Array<char> bytes(64);
    write_bytes<<<1, 64>>>(bytes.at, 40);
}

CASE(neighbouring_bytes)
{
    Array<char> bytes(64);
    write_bytes<<<1, 64>>>(bytes.at, -1);
}
