// Values that were never set, and copies of them that do no harm.

__global__ void accumulate(const float *in, float *sums)
{
    sums[threadIdx.x] += in[threadIdx.x]; // BUG sum_not_cleared uninitialized  BUG half_copied uninitialized
}

CASE(sum_not_cleared)
{
    Array<float> in(32);
    Fresh<float> sums(32);
    accumulate<<<1, 32>>>(in.at, sums.at);
}

CASE(sum_cleared)
{
    Array<float> in(32);
    Fresh<float> sums(32);
    cudaMemset(sums.at, 0, 32 * sizeof(float));
    accumulate<<<1, 32>>>(in.at, sums.at);
}

CASE(half_copied)
{
    Array<float> source(32), sums(32);
    Fresh<float> in(32);
    cudaMemcpy(in.at, source.at, 32, cudaMemcpyDeviceToDevice);
    accumulate<<<1, 32>>>(in.at, sums.at);
}

__global__ void pick(const int *flags, int *out)
{
    if (flags[threadIdx.x]) // BUG unset_decides_branch uninitialized  BUG unset_through_copies uninitialized
        atomicAdd(out, 1);
}

CASE(unset_decides_branch)
{
    Fresh<int> flags(32);
    Array<int> out(1);
    pick<<<1, 32>>>(flags.at, out.at);
}

CASE(set_by_earlier_kernel)
{
    Fresh<int> flags(32);
    Array<int> out(1);
    fill<<<1, 32>>>(flags.at, 32, 0);
    pick<<<1, 32>>>(flags.at, out.at);
}

__global__ void copy_words(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x];
}

CASE(unset_through_copies)
{
    Fresh<int> first(32);
    Array<int> second(32), third(32), out(1);
    copy_words<<<1, 32>>>(first.at, second.at);
    cudaMemcpy(third.at, second.at, 32 * sizeof(int), cudaMemcpyDeviceToDevice);
    pick<<<1, 32>>>(third.at, out.at);
}

CASE(unset_only_copied)
{
    Fresh<int> first(32), second(32);
    copy_words<<<1, 32>>>(first.at, second.at);
}

__global__ void gather(const int *indices, const int *in, int *out)
{
    const int at = indices[threadIdx.x] & 31; // BUG unset_decides_address uninitialized
    out[threadIdx.x] = in[at];
}

CASE(unset_decides_address)
{
    Fresh<int> indices(32);
    Array<int> in(32), out(32);
    gather<<<1, 32>>>(indices.at, in.at, out.at);
}

__global__ void count_all(int *count)
{
    atomicAdd(count, 1); // BUG counter_not_cleared uninitialized
}

CASE(counter_not_cleared)
{
    Fresh<int> count(1);
    count_all<<<1, 32>>>(count.at);
}

template <bool CLEAR> __global__ void histogram(const int *in, int *out)
{
    __shared__ int bins[32];
    if (CLEAR)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[in[threadIdx.x] % 32], 1); // BUG bins_not_cleared uninitialized
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x];
}

CASE(bins_not_cleared)
{
    Array<int> in(32), out(32);
    histogram<false><<<1, 32>>>(in.at, out.at);
}

CASE(bins_cleared)
{
    Array<int> in(32), out(32);
    histogram<true><<<1, 32>>>(in.at, out.at);
}

__global__ void sum_neighbours(const float *in, float *out, int loaded, int stored)
{
    __shared__ float tile[65];
    if (threadIdx.x < loaded)
        tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    const float sum = tile[threadIdx.x] + tile[threadIdx.x + 1]; // BUG halo_not_loaded uninitialized
    if (threadIdx.x < stored)
        out[threadIdx.x] = sum;
}

CASE(halo_not_loaded)
{
    Array<float> in(64), out(64);
    sum_neighbours<<<1, 48>>>(in.at, out.at, 48, 48);
}

CASE(unset_sum_not_stored)
{
    Array<float> in(64), out(64);
    sum_neighbours<<<1, 48>>>(in.at, out.at, 48, 47);
}

__global__ void partly_filled(const int *in, int *out, int filled)
{
    int values[16];
    for (int i = 0; i < filled; i++)
        values[i] = in[i];
    out[threadIdx.x] = 3 * values[in[threadIdx.x] % 16]; // BUG local_array_not_set uninitialized
}

CASE(local_array_not_set)
{
    Array<int> in(32), out(32);
    partly_filled<<<1, 32>>>(in.at, out.at, 15);
}

CASE(local_array_set)
{
    Array<int> in(32), out(32);
    partly_filled<<<1, 32>>>(in.at, out.at, 16);
}

struct __align__(8) Padded
{
    char tag;
    int value;
};

__global__ void set_fields(Padded *items)
{
    items[threadIdx.x].tag = 'a';
    items[threadIdx.x].value = threadIdx.x;
}

__global__ void move_padded(const Padded *in, Padded *out, int *sums)
{
    __shared__ Padded staged[32];
    staged[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    Padded item = staged[31 - threadIdx.x];
    unsigned long long word;
    memcpy(&word, &item, sizeof word);
    word = __shfl_xor_sync(~0u, word, 1);
    memcpy(&item, &word, sizeof item);
    if (item.tag == 'a')
        sums[threadIdx.x] = item.value + item.tag;
    out[threadIdx.x] = item;
}

CASE(padding_is_copied)
{
    Fresh<Padded> in(32), out(32);
    Array<int> sums(32);
    set_fields<<<1, 32>>>(in.at);
    move_padded<<<1, 32>>>(in.at, out.at, sums.at);
    EXPECT(sums.get(0) == 30 + 'a');
}

struct Bits {
    unsigned low : 3, high : 5;
};

__global__ void set_bit_fields(Bits *bits, int *out)
{
    bits[threadIdx.x].low = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = bits[31 - threadIdx.x].low + 1;
}

CASE(bit_field_in_fresh_memory)
{
    Fresh<Bits> bits(32);
    Array<int> out(32);
    set_bit_fields<<<1, 32>>>(bits.at, out.at);
}

__global__ void choose(const int *in, const int *other, int *out, int count)
{
    const int value = in[threadIdx.x], fallback = other[threadIdx.x];
    out[threadIdx.x] = (threadIdx.x < count ? value : fallback) + 1;
}

CASE(unset_is_not_chosen)
{
    Fresh<int> in(32);
    Array<int> other(32), out(32);
    fill<<<1, 32>>>(in.at, 20, 0);
    choose<<<1, 32>>>(in.at, other.at, out.at, 20);
}

__global__ void double_each(const int *in, int *out)
{
    out[threadIdx.x] = 2 * in[threadIdx.x]; // BUG memset_a_byte_short uninitialized
}

CASE(memset_a_byte_short)
{
    Fresh<int> in(32);
    Array<int> out(32);
    cudaMemset(in.at, 0, 32 * sizeof(int) - 1);
    double_each<<<1, 32>>>(in.at, out.at);
}

CASE(pitched_rows)
{
    int *rows, host[4][10] = {};
    size_t pitch;
    Array<int> out(10);
    cudaMallocPitch(&rows, &pitch, sizeof host[0], 4);
    cudaMemcpy2D(rows, pitch, host, sizeof host[0], sizeof host[0], 4, cudaMemcpyHostToDevice);
    twice<<<1, 32>>>(rows + 3 * pitch / sizeof(int), out.at, 10);
    cudaFree(rows);
}
