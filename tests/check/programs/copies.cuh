// Asynchronous copies into shared memory, and the waits for them. They are written in PTX, as most programs do.

#define COPY_WORD(to, from)                                                                                          \
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from) \
                 : "memory")
#define COMMIT() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

enum Waiting { WAIT_THEN_BARRIER, BARRIER_THEN_WAIT, ONE_GROUP_SHORT };

template <Waiting WAITING> __global__ void sum_in_stages(const int *in, int *out, int tiles)
{
    __shared__ int stages[2][64];
    int sum = 0;
#pragma unroll 1
    for (int t = 0; t <= tiles; t++) {
        int *const next = &stages[t % 2][threadIdx.x];
        if (t < tiles)
            COPY_WORD(next, in + t * 64 + threadIdx.x); // BUG wait_after_barrier race  BUG wait_a_group_short race
        COMMIT();
        if (WAITING != BARRIER_THEN_WAIT)
            AWAIT(WAITING == ONE_GROUP_SHORT ? 2 : 1);
        __syncthreads();
        if (WAITING == BARRIER_THEN_WAIT)
            AWAIT(1);
        if (t > 0)
            sum += stages[(t - 1) % 2][63 - threadIdx.x];
        __syncthreads();
    }
    out[global_index()] = sum;
}

template <Waiting WAITING> static int run_stages()
{
    Array<int> in(64 * 20), out(64 * 5);
    sum_in_stages<WAITING><<<5, 64>>>(in.at, out.at, 20);
    return out.get(64 * 4 + 63);
}

CASE(wait_ahead_of_barrier)
{
    EXPECT(run_stages<WAIT_THEN_BARRIER>() == 20 + 64 * 190);
}

CASE(wait_after_barrier)
{
    run_stages<BARRIER_THEN_WAIT>();
}

CASE(wait_a_group_short)
{
    run_stages<ONE_GROUP_SHORT>();
}

template <bool COMMITS> __global__ void copy_own_word(const int *in, int *out)
{
    __shared__ int words[64];
    COPY_WORD(&words[threadIdx.x], in + threadIdx.x); // BUG copy_not_committed race
    if (COMMITS)
        COMMIT();
    AWAIT(0);
    out[threadIdx.x] = words[threadIdx.x];
}

CASE(own_copy_needs_no_barrier)
{
    Array<int> in(64), out(64);
    copy_own_word<true><<<1, 64>>>(in.at, out.at);
    EXPECT(out.get(63) == 64);
}

CASE(copy_not_committed)
{
    Array<int> in(64), out(64);
    copy_own_word<false><<<1, 64>>>(in.at, out.at);
}

// The second wait comes after the warp has met, and must not hide that the first came before.
__global__ void copy_within_warp(const int *in, int *out)
{
    __shared__ int words[2][32];
    for (int i = 0; i < 2; i++) {
        COPY_WORD(&words[i][threadIdx.x], in + 32 * i + threadIdx.x);
        COMMIT();
    }
    AWAIT(1);
    __syncwarp();
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[threadIdx.x] = words[0][31 - threadIdx.x] + words[1][threadIdx.x];
}

CASE(wait_ahead_of_warp_sync)
{
    Array<int> in(64), out(32);
    copy_within_warp<<<1, 32>>>(in.at, out.at);
    EXPECT(out.get(0) == 65);
}
