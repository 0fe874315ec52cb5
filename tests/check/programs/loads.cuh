// Loads that the compiler moves ahead of their condition, or widens.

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
