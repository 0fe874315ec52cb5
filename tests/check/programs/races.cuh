// Races within a warp, a block and a grid, and the orderings that prevent them.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>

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

// The compiler lets every thread load sums[0], and selects afterwards.
__global__ void add_last_sum(int *data, unsigned reader)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        sums[0] += sums[1]; // BUG chosen_by_another_thread race
    int value = data[threadIdx.x + 64];
    if (threadIdx.x == reader)
        value += 2 * sums[0];
    data[threadIdx.x] = value;
}

CASE(chosen_only_by_its_writer)
{
    Array<int> data(128);
    add_last_sum<<<1, 64>>>(data.at, 0);
    EXPECT(data.get(0) == 71);
}

CASE(chosen_by_another_thread)
{
    Array<int> data(128);
    add_last_sum<<<1, 64>>>(data.at, 40);
}

// Here it tests `found` in every thread, and takes the second load out of the loop.
__global__ void act_on_flag(int *data, unsigned tester, unsigned scaler, int rounds)
{
    __shared__ int found, scale;
    if (threadIdx.x == 0) {
        found = data[0] > 0; // BUG tested_by_another_thread race
        scale = data[1];     // BUG used_in_loop_by_another_thread race
    }
    data[64 + threadIdx.x] = 1;
    if (threadIdx.x == tester && found)
        data[2] = 7;
    int sum = 0;
    for (int i = 0; i < rounds; i++)
        sum += threadIdx.x == scaler && data[8 + i] > 0 ? scale * data[8 + i] : data[32 + i];
    data[128 + threadIdx.x] = sum;
}

// And here it tests `(threadIdx.x | found) == 0`, before anything has set `found` as far as the others know.
__global__ void skip_unless_found(int *data)
{
    __shared__ int found;
    if (threadIdx.x == 0)
        found = data[0] > 0;
    data[64 + threadIdx.x] = 1;
    if (threadIdx.x != 0 || found)
        data[128 + threadIdx.x] = 2;
}

CASE(test_that_short_circuits)
{
    Array<int> data(192);
    skip_unless_found<<<1, 64>>>(data.at);
    EXPECT(data.get(128) == 2);
}

static void run_act_on_flag(unsigned tester, unsigned scaler)
{
    Array<int> data(192);
    act_on_flag<<<1, 64>>>(data.at, tester, scaler, 5);
    EXPECT(data.get(2) == 7 || tester);
}

CASE(tested_only_by_its_writer)
{
    run_act_on_flag(0, 0);
}

CASE(tested_by_another_thread)
{
    run_act_on_flag(40, 0);
}

CASE(used_in_loop_by_another_thread)
{
    run_act_on_flag(0, 40);
}

// The compiler loads all four fields at once.
template <bool INTO_Z> __global__ void weigh_neighbour(float4 *points)
{
    const float4 &other = points[global_index() ^ 65];
    float4 &own = points[global_index()];
    (INTO_Z ? own.z : own.w) = other.x + other.y + other.z; // BUG field_that_others_read race
}

template <bool INTO_Z> static void run_weigh_neighbour()
{
    Array<float> points(4 * 128);
    weigh_neighbour<INTO_Z><<<2, 64>>>(reinterpret_cast<float4 *>(points.at));
}

CASE(field_that_others_drop)
{
    run_weigh_neighbour<false>();
}

CASE(field_that_others_read)
{
    run_weigh_neighbour<true>();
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
