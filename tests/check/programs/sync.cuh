// Barriers, masks and waits.

__global__ void barrier_in_branch(int *out, int limit)
{
    __shared__ int tile[128];
    tile[threadIdx.x] = out[threadIdx.x];
    if (threadIdx.x < limit)
        __syncthreads(); // BUG some_skip_barrier barrier-divergence  BUG warp_skips_barrier barrier-divergence
    out[threadIdx.x] = tile[threadIdx.x] + 1;
}

CASE(some_skip_barrier)
{
    Array<int> out(128);
    barrier_in_branch<<<1, 128>>>(out.at, 16);
}

CASE(warp_skips_barrier)
{
    Array<int> out(128);
    barrier_in_branch<<<1, 128>>>(out.at, 96);
}

CASE(all_or_none_take_barrier)
{
    Array<int> out(128);
    barrier_in_branch<<<1, 128>>>(out.at, 128);
    barrier_in_branch<<<1, 128>>>(out.at, 0);
}

__global__ void barrier_in_each_branch(int *out)
{
    if (threadIdx.x < 32) {
        out[threadIdx.x] = 1;
        __syncthreads(); // BUG different_barriers barrier-divergence
        atomicAdd(&out[64], 1);
    } else {
        atomicMax(&out[65], threadIdx.x);
        __syncthreads();
        out[threadIdx.x] = 2;
    }
}

CASE(different_barriers)
{
    Array<int> out(66);
    barrier_in_each_branch<<<1, 64>>>(out.at);
}

__global__ void uneven_rounds(int *out)
{
    int sum = 0;
    for (int round = 0; round <= threadIdx.x / 32; round++) {
        sum += out[64 + round];
        __syncthreads(); // BUG barrier_in_uneven_loop barrier-divergence
    }
    out[threadIdx.x] = sum;
}

CASE(barrier_in_uneven_loop)
{
    Array<int> out(66);
    uneven_rounds<<<1, 64>>>(out.at);
}

__global__ void sum_ragged(const int *in, int *sum, int count)
{
    __shared__ int parts[64];
    parts[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x < count) {
        parts[threadIdx.x] = in[threadIdx.x];
        __syncthreads(); // BUG skip_barrier_and_store_nothing barrier-divergence
    }
    if (threadIdx.x == 0)
        *sum = parts[0] + parts[63];
}

CASE(skip_barrier_and_store_nothing)
{
    Array<int> in(64), sum(1);
    sum_ragged<<<1, 64>>>(in.at, sum.at, 48);
}

__global__ void search_and_leave(const int *in, int *out, int rounds)
{
    int sum = 0;
    for (int round = 0; round < rounds; round++) {
        for (int at = 0; at <= round; at++) {
            const int value = in[threadIdx.x + at];
            if (value > 60)
                return;
            sum += value;
        }
        __syncthreads();
    }
    if (threadIdx.x == 0)
        *out = sum;
}

CASE(exit_from_nested_loops)
{
    Array<int> in(128), out(1);
    search_and_leave<<<1, 64>>>(in.at, out.at, 9);
}

__global__ void return_early(int *data, int count)
{
    __shared__ int tile[128];
    if (global_index() >= count)
        return;
    tile[threadIdx.x] = data[global_index()];
    __syncthreads();
    data[global_index()] = tile[0];
}

CASE(exit_before_barrier)
{
    Array<int> data(200);
    return_early<<<2, 128>>>(data.at, 200);
    EXPECT(data.get(199) == 129);
}

__global__ void clear_and_return(int *data, int count)
{
    __shared__ int tile[128];
    if (threadIdx.x >= count) {
        data[threadIdx.x] = 0;
        return;
    }
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[0];
}

CASE(store_and_exit_before_barrier)
{
    Array<int> data(128);
    clear_and_return<<<1, 128>>>(data.at, 100);
}

__global__ void halve_and_leave(int *data)
{
    __shared__ int sums[128];
    sums[threadIdx.x] = data[threadIdx.x];
    for (int step = 64; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x >= step)
            return;
        sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    *data = sums[0];
}

CASE(exit_in_each_round)
{
    Array<int> data(128);
    halve_and_leave<<<1, 128>>>(data.at);
    EXPECT(data.get(0) == 128 * 129 / 2);
}

__global__ void broadcast(int *data, unsigned mask, int lanes)
{
    int value = data[threadIdx.x];
    if (threadIdx.x < lanes)
        value =
            __shfl_sync(mask, value, 0); // BUG mask_too_narrow barrier-divergence  BUG mask_too_wide barrier-divergence
    data[threadIdx.x] = value;
}

CASE(mask_too_narrow)
{
    Array<int> data(32);
    broadcast<<<1, 32>>>(data.at, 0xffff, 32);
}

CASE(mask_too_wide)
{
    Array<int> data(32);
    broadcast<<<1, 32>>>(data.at, ~0u, 16);
}

CASE(mask_fits)
{
    Array<int> data(32);
    broadcast<<<1, 32>>>(data.at, 0xffff, 16);
    broadcast<<<1, 20>>>(data.at, ~0u, 32);
}

__global__ void shuffle_sum(int *data, int first_step)
{
    int sum = data[threadIdx.x];
    for (int step = first_step; step; step /= 2)
        sum += __shfl_down_sync(__activemask(), sum, step); // BUG shuffle_from_absent_lane barrier-divergence
    if (!threadIdx.x)
        *data = sum;
}

CASE(shuffle_from_absent_lane)
{
    Array<int> data(32);
    shuffle_sum<<<1, 20>>>(data.at, 16);
}

CASE(absent_lane_is_not_used)
{
    Array<int> data(32);
    shuffle_sum<<<1, 16>>>(data.at, 8);
    EXPECT(data.get(0) == 136);
}

__global__ void cross_barriers(int *out)
{
    if (threadIdx.x < 32)                // NOLINT(bugprone-branch-clone): their barriers differ
        asm volatile("bar.sync 1, 64;"); // BUG barriers_wait_for_each_other deadlock
    else
        asm volatile("bar.sync 2, 64;");
    *out = 1;
}

CASE(barriers_wait_for_each_other)
{
    Array<int> out(1);
    cross_barriers<<<1, 64>>>(out.at);
}

__global__ void wait_for_later_store(int *out)
{
    __shared__ volatile int ready;
    ready = 0;
    __syncthreads();
    if (threadIdx.x == 32)
        while (!ready) { // BUG spin_ahead_of_barrier deadlock
        }
    __syncthreads();
    ready = *out;
}

CASE(spin_ahead_of_barrier)
{
    Array<int> out(1);
    wait_for_later_store<<<1, 64>>>(out.at);
}
