/* Access patterns that each show one property of a GPU's caches. probes-h100.csv holds what an H100 did with them. */
#include <cstdio>
#include <initializer_list>

enum { SMS = 132, KIB = 1024, MIB = 1024 * KIB };

#define KEEP(sum)     \
    if ((sum) == 1.5f) \
    data[0] = (sum)

/* Each wave of blocks reads the next part of the array, round and round; a line comes to any multiprocessor. */
extern "C" __global__ void l2_rounds(float4 *wide, unsigned blocks_a_round)
{
    const float4 value = wide[blockIdx.x % blocks_a_round * blockDim.x + threadIdx.x];
    float *data = &wide->x;
    KEEP(value.x + value.y + value.z + value.w);
}

/* The same within one wave, where a line always comes to the same multiprocessor. */
extern "C" __global__ void l2_loop(float *data, unsigned count, unsigned rounds)
{
    float sum = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
            sum += __ldcg(data + i);
    KEEP(sum);
}

extern "C" __global__ void l2_rewrite(float4 *wide, unsigned blocks_a_round)
{
    wide[blockIdx.x % blocks_a_round * blockDim.x + threadIdx.x] = make_float4(blockIdx.x, 1, 2, 3);
}

/* One warp on each multiprocessor walks round its own lines, `stride` floats apart, reading `lanes` floats of each. */
extern "C" __global__ void l1_rounds(float *data, unsigned lines, unsigned stride, unsigned lanes, unsigned rounds)
{
    float sum = 0;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned line = 0; line < lines; line++)
            sum += __ldca(data + line * stride + threadIdx.x % lanes + (unsigned)sum);
    KEEP(sum);
}

/* Reads back what the neighbouring warp stored. */
extern "C" __global__ void read_after_write(float *data)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = 0;
    __syncthreads();
    KEEP(data[i ^ 32]);
}

/* Groups of blocks read the same lines at the same time. A block's group is its number / apart % groups. */
extern "C" __global__ void read_together(float *data, unsigned apart, unsigned groups, unsigned lines, unsigned lanes)
{
    const float *own = data + blockIdx.x / apart % groups * lines * 32 + threadIdx.x % lanes;
    float sum = 0;
    for (unsigned line = threadIdx.x / 32; line < lines; line += blockDim.x / 32)
        sum += own[line * 32];
    KEEP(sum);
}

extern "C" __global__ void strided_read(float *data, unsigned stride)
{
    KEEP(data[(blockIdx.x * blockDim.x + threadIdx.x) * stride]);
}

extern "C" __global__ void strided_write(float *data, unsigned stride)
{
    data[(blockIdx.x * blockDim.x + threadIdx.x) * stride] = 0;
}

extern "C" __global__ void atomic_add(float *data, unsigned count)
{
    atomicAdd(data + (blockIdx.x * blockDim.x + threadIdx.x) % count, 0.f);
}

template <int WORDS> __global__ void local_words(float *data, unsigned step)
{
    float own[WORDS], sum = 0;
    for (unsigned i = 0; i < WORDS; i++)
        own[i * step % WORDS] = i;
    for (unsigned i = 0; i < 4 * WORDS; i++)
        sum += own[i * step % WORDS];
    KEEP(sum);
}

int main()
{
    float *data;
    cudaMalloc(&data, 128 * MIB);
    cudaMemset(data, 0, 128 * MIB);
    for (unsigned mib : {16, 22, 26, 30, 34, 40, 48, 64})
        l2_rounds<<<4 * (mib * 256 + 1), 256>>>((float4 *)data, mib * 256 + 1);
    for (unsigned mib : {22, 30, 36, 44, 56})
        l2_loop<<<SMS * 4, 256>>>(data, mib * MIB / 4, 4);
    for (unsigned mib : {16, 26, 36, 48})
        l2_rewrite<<<4 * (mib * 256 + 1), 256>>>((float4 *)data, mib * 256 + 1);
    for (unsigned kib : {160, 200, 224, 256, 320})
        l1_rounds<<<SMS, 32>>>(data, kib * 8, 32, 32, 8);
    for (unsigned lines : {1400, 2400})
        l1_rounds<<<SMS, 32>>>(data, lines, 32, 1, 8);
    for (unsigned stride : {1024, 4096})
        for (unsigned lines : {256, 1024})
            l1_rounds<<<SMS, 32>>>(data, lines, stride, 32, 8);
    for (unsigned lines : {64, 4096})
        for (unsigned sharers : {2, 4, 12, 33, 132}) {
            read_together<<<SMS, 256>>>(data, sharers, SMS, lines, 32);
            if (sharers < SMS)
                read_together<<<SMS, 256>>>(data, 1, SMS / sharers, lines, 32);
        }
    for (unsigned lanes : {8, 16})
        read_together<<<SMS, 256>>>(data, 1, 1, 1024, lanes);
    for (unsigned sharers : {2, 8, 64})
        read_together<<<SMS * 64, 256>>>(data, sharers, SMS * 64, 64, 32);
    read_together<<<SMS * 64, 256>>>(data, 1, 64, 1024, 32);
    read_after_write<<<4096, 256>>>(data);
    strided_read<<<1024, 256>>>(data, 16);
    strided_read<<<1024, 256>>>(data, 64);
    strided_write<<<8192, 256>>>(data, 8);
    strided_write<<<8192, 256>>>(data, 2);
    atomic_add<<<4096, 256>>>(data, MIB);
    atomic_add<<<256, 256>>>(data, 1);
    local_words<16><<<2048, 256>>>(data, 3);
    local_words<64><<<2048, 256>>>(data, 3);
    const cudaError_t status = cudaDeviceSynchronize();
    puts(cudaGetErrorName(status));
    return status != cudaSuccess;
}
