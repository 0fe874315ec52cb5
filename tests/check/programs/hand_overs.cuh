// Data that threads hand over by fences and flags, locks, and barriers other than __syncthreads().
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>

template <bool FENCE> __global__ void last_block_sums(volatile int *parts, unsigned *tickets, int *total)
{
    __shared__ bool last;
    if (!threadIdx.x) {
        parts[blockIdx.x] = blockIdx.x; // BUG ticket_without_fence race
        if (FENCE)
            __threadfence();
        last = atomicInc(tickets, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && threadIdx.x < gridDim.x)
        atomicAdd(total, parts[threadIdx.x]);
    if (last && !threadIdx.x)
        *tickets = 0;
}

CASE(ticket_without_fence)
{
    Array<int> parts(40), total(1, 0);
    Array<unsigned> tickets(1, 0);
    last_block_sums<false><<<40, 64>>>(parts.at, tickets.at, total.at);
}

CASE(ticket_after_fence)
{
    Array<int> parts(40), total(1, 0);
    Array<unsigned> tickets(1, 0);
    last_block_sums<true><<<40, 64>>>(parts.at, tickets.at, total.at);
    EXPECT(total.get(0) == 780);
}

enum Fencing { FENCE_AFTER, FENCE_BEFORE, FENCE_IN_BLOCK };

template <Fencing FENCING> __global__ void hand_over(int *data, volatile int *flag, int *out)
{
    if (blockIdx.x == 0) {
        if (FENCING == FENCE_BEFORE)
            __threadfence();
        *data = *out + 41; // BUG fence_ahead_of_data race  BUG fence_scope_too_small race
        if (FENCING == FENCE_AFTER)
            __threadfence();
        if (FENCING == FENCE_IN_BLOCK)
            __threadfence_block();
        *flag = 1;
    } else {
        while (!*flag) {
        }
        __threadfence();
        out[1] = *data;
    }
}

template <Fencing FENCING> static void run_hand_over()
{
    Array<int> data(1), flag(1, 0), out(2);
    hand_over<FENCING><<<2, 1>>>(data.at, flag.at, out.at);
}

CASE(fence_ahead_of_data)
{
    run_hand_over<FENCE_BEFORE>();
}

CASE(fence_scope_too_small)
{
    run_hand_over<FENCE_IN_BLOCK>();
}

CASE(fence_and_flag)
{
    run_hand_over<FENCE_AFTER>();
}

__global__ void chain_blocks(int *sums, int *flags)
{
    using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
    if (blockIdx.x && !threadIdx.x)
        while (!Flag(flags[blockIdx.x - 1]).load(cuda::memory_order_acquire)) {
        }
    __syncthreads();
    sums[global_index()] += blockIdx.x ? sums[global_index() - 1 - threadIdx.x] + sums[63 - threadIdx.x] : 0;
    __syncthreads();
    if (!threadIdx.x)
        Flag(flags[blockIdx.x]).store(1, cuda::memory_order_release);
}

CASE(release_and_acquire_in_a_chain)
{
    Array<int> sums(64 * 20), flags(20, 0, 0);
    chain_blocks<<<20, 64>>>(sums.at, flags.at);
}

template <bool PLAIN_UNLOCK> __global__ void add_under_lock(int *lock, int *total)
{
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *total += 1;
    __threadfence();
    if (PLAIN_UNLOCK)
        *lock = 0;
    else
        atomicExch(lock, 0);
}

CASE(spin_lock)
{
    Array<int> lock(1, 0), total(1, 0);
    add_under_lock<false><<<3, 40>>>(lock.at, total.at);
    add_under_lock<true><<<3, 1>>>(lock.at, total.at);
    EXPECT(total.get(0) == 123);
}

__global__ void unlock_unfenced(int *lock, volatile int *owner)
{
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *owner = blockIdx.x; // BUG unlock_without_fence race
    atomicExch(lock, 0);
}

CASE(unlock_without_fence)
{
    Array<int> lock(1, 0), owner(1);
    unlock_unfenced<<<2, 1>>>(lock.at, owner.at);
}

__global__ void rotate_grid(int *data, int *out)
{
    data[global_index()] = global_index();
    cooperative_groups::this_grid().sync();
    out[global_index()] = data[(global_index() + 100) % (gridDim.x * blockDim.x)];
}

CASE(grid_wide_barrier)
{
    Array<int> data(512), out(512);
    void *arguments[] = {&data.at, &out.at};
    cudaLaunchCooperativeKernel((void *)rotate_grid, 8, 64, arguments);
    EXPECT(out.get(0) == 100);
}

__global__ void produce_and_consume(int *out)
{
    __shared__ int box[32];
    if (threadIdx.x < 32) {
        box[threadIdx.x] = threadIdx.x;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (threadIdx.x < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[threadIdx.x] = box[63 - threadIdx.x];
    }
}

CASE(numbered_barrier)
{
    Array<int> out(96);
    produce_and_consume<<<1, 96>>>(out.at);
}

enum Splitting { STORE_THEN_ARRIVE, ARRIVE_THEN_STORE, READ_THEN_WAIT };

template <Splitting SPLITTING> __global__ void rotate_with_split_barrier(int *data)
{
    __shared__ int tile[512];
    __shared__ uint64_t word;
    auto &barrier = reinterpret_cast<cuda::barrier<cuda::thread_scope_block> &>(word);
    if (!threadIdx.x)
        init(&barrier, blockDim.x);
    tile[threadIdx.x] = 0;
    __syncthreads();
    int value = data[threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
        const bool is_wrong = round == 2 && threadIdx.x == 5;
        cuda::barrier<cuda::thread_scope_block>::arrival_token token;
#pragma unroll 1
        for (int step = 0; step < 2; step++)
            if (step == (SPLITTING == ARRIVE_THEN_STORE && is_wrong))
                tile[threadIdx.x] = value; // BUG store_after_arrival race  BUG read_ahead_of_wait race
            else
                token = barrier.arrive();
        if (SPLITTING == READ_THEN_WAIT && is_wrong)
            value += tile[blockDim.x - 1];
        barrier.wait(uint64_t{token});
        value += tile[(threadIdx.x + 33) % blockDim.x];
        barrier.arrive_and_wait();
    }
    data[threadIdx.x] = value;
}

template <Splitting SPLITTING> static void run_split_barrier()
{
    Array<int> data(512);
    for (const int threads : {96, 512})
        rotate_with_split_barrier<SPLITTING><<<1, threads>>>(data.at);
}

CASE(store_ahead_of_arrival)
{
    run_split_barrier<STORE_THEN_ARRIVE>();
}

CASE(store_after_arrival)
{
    run_split_barrier<ARRIVE_THEN_STORE>();
}

CASE(read_ahead_of_wait)
{
    run_split_barrier<READ_THEN_WAIT>();
}

__global__ void copy_asynchronously(const int *in, int *out)
{
    __shared__ __align__(16) int tile[128];
    __shared__ uint64_t word;
    auto &barrier = reinterpret_cast<cuda::barrier<cuda::thread_scope_block> &>(word);
    const auto block = cooperative_groups::this_thread_block();
    if (!threadIdx.x)
        init(&barrier, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] = tile[127 - threadIdx.x] + 1;
}

CASE(asynchronous_copy_and_barrier)
{
    Array<int> in(128), out(128);
    copy_asynchronously<<<1, 128>>>(in.at, out.at);
    EXPECT(out.get(0) == 129);
}

// Without the first fence, ptxas does load the sum ahead of the loop, and an H200 gets it wrong.
template <bool FENCE> __global__ void pass_along_warps(int *out, int *spins)
{
    __shared__ int sums[4];
    __shared__ volatile int ready[4];
    const int warp = threadIdx.x / 32;
    ready[warp] = 0;
    __syncthreads();
    if (threadIdx.x % 32)
        return;
    while (warp && !ready[warp - 1])
        spins[warp]++;
    if (FENCE)
        __threadfence_block();
    sums[warp] = (warp ? sums[warp - 1] : 0) + out[warp]; // BUG flag_without_fence_after_it race
    __threadfence_block();
    ready[warp] = 1;
    out[warp] = sums[warp];
}

CASE(flags_in_shared_memory)
{
    Array<int> out(4), spins(4);
    pass_along_warps<true><<<1, 128>>>(out.at, spins.at);
    EXPECT(out.get(3) == 10);
}

CASE(flag_without_fence_after_it)
{
    Array<int> out(4), spins(4);
    pass_along_warps<false><<<1, 128>>>(out.at, spins.at);
}
