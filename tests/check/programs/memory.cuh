// Bounds, alignment and lifetime.

__global__ void scale_up_to(float *data, int last)
{
    if (global_index() <= last)
        data[global_index()] = 2.0f; // BUG write_past_end out-of-bounds
}

CASE(write_past_end)
{
    Array<float> data(1000);
    scale_up_to<<<4, 256>>>(data.at, 1000);
}

CASE(write_to_end)
{
    Array<float> data(1000);
    scale_up_to<<<4, 256>>>(data.at, 999);
    EXPECT(data.get(999) == 2.0f);
}

__global__ void last_byte(const char *text, char *out, int at)
{
    *out = text[at]; // BUG read_one_byte_over out-of-bounds
}

CASE(read_one_byte_over)
{
    Array<char> text(13), out(1);
    last_byte<<<1, 1>>>(text.at, out.at, 13);
}

CASE(read_last_byte)
{
    Array<char> text(13), out(1);
    last_byte<<<1, 1>>>(text.at, out.at, 12);
    EXPECT(out.get(0) == 13);
}

__global__ void difference(const int *in, int *out, int first)
{
    const int i = global_index();
    if (i >= first)
        out[i] = in[i] - in[i - 1]; // BUG read_before_start out-of-bounds
}

CASE(read_before_start)
{
    Array<int> in(64), out(64);
    difference<<<1, 64>>>(in.at, out.at, 0);
}

CASE(read_from_start)
{
    Array<int> in(64), out(64);
    difference<<<1, 64>>>(in.at, out.at, 1);
}

__global__ void copy_quads(const float4 *in, float4 *out)
{
    out[threadIdx.x] = in[threadIdx.x]; // BUG vector_straddles_end out-of-bounds  BUG misaligned_vector misaligned
}

CASE(vector_straddles_end)
{
    Array<float> in(127), out(128);
    copy_quads<<<1, 32>>>((float4 *)in.at, (float4 *)out.at);
}

CASE(misaligned_vector)
{
    Array<float> in(256), out(128);
    copy_quads<<<1, 32>>>((float4 *)(in.at + 1), (float4 *)out.at);
}

CASE(aligned_vector_at_offset)
{
    Array<float> in(132), out(128);
    copy_quads<<<1, 32>>>((float4 *)(in.at + 4), (float4 *)out.at);
}

__global__ void two_tiles(int *out, int shift)
{
    __shared__ int first[64], second[64];
    first[threadIdx.x] = second[threadIdx.x] = 1;
    __syncthreads();
    first[threadIdx.x + shift] = 2; // BUG shared_into_next_array out-of-bounds
    __syncthreads();
    out[threadIdx.x] = first[63 - threadIdx.x] + second[63 - threadIdx.x];
}

CASE(shared_into_next_array)
{
    Array<int> out(64);
    two_tiles<<<1, 64>>>(out.at, 1);
}

CASE(shared_arrays_side_by_side)
{
    Array<int> out(64);
    two_tiles<<<1, 64>>>(out.at, 0);
    EXPECT(out.get(5) == 3);
}

__global__ void mirror(int *data)
{
    extern __shared__ int staged[];
    staged[threadIdx.x] = data[threadIdx.x]; // BUG dynamic_shared_in_elements out-of-bounds
    __syncthreads();
    data[threadIdx.x] = staged[threadIdx.x / 8];
}

CASE(dynamic_shared_in_elements)
{
    Array<int> data(128);
    mirror<<<1, 128, 128>>>(data.at);
}

CASE(dynamic_shared_in_bytes)
{
    Array<int> data(128);
    mirror<<<1, 128, 128 * sizeof(int)>>>(data.at);
    EXPECT(data.get(127) == 16);
}

__global__ void two_locals(int *out, int at)
{
    int first[8], second[8];
    for (int i = 0; i < 8; i++)
        first[i] = second[i] = out[i];
    first[at] = 7; // BUG local_into_next_array out-of-bounds
    second[at / 2] = 9;
    out[8 + threadIdx.x] = first[out[0]] + second[out[1]];
}

CASE(local_into_next_array)
{
    Array<int> out(40);
    two_locals<<<1, 32>>>(out.at, 8);
}

CASE(local_arrays_side_by_side)
{
    Array<int> out(40);
    two_locals<<<1, 32>>>(out.at, 7);
    EXPECT(out.get(8) == 5);
}

__constant__ float weights[5], biases[5];
__device__ int table[16], after_table[16];

__global__ void weigh(float *out, int count)
{
    float sum = biases[0];
    for (int i = 0; i < count; i++)
        sum += weights[i]; // BUG constant_overrun out-of-bounds
    *out = sum;
}

CASE(constant_overrun)
{
    Array<float> out(1);
    weigh<<<1, 1>>>(out.at, 6);
}

CASE(constant_in_bounds)
{
    Array<float> out(1);
    weigh<<<1, 1>>>(out.at, 5);
}

__global__ void fill_table()
{
    table[threadIdx.x] = after_table[0]; // BUG variable_overrun out-of-bounds
}

CASE(variable_overrun)
{
    fill_table<<<1, 17>>>();
    cudaDeviceSynchronize();
}

__global__ void count_bins(const int *values, int *bins)
{
    atomicAdd(&bins[values[threadIdx.x]], 1); // BUG atomic_overrun out-of-bounds
}

CASE(atomic_overrun)
{
    Array<int> values(32), bins(32);
    count_bins<<<1, 32>>>(values.at, bins.at);
}

__device__ __noinline__ int element(const int *data, int at)
{
    return data[at]; // BUG overrun_in_callee out-of-bounds
}

__global__ void call_element(const int *data, int *out)
{
    out[threadIdx.x] = element(data, 2 * threadIdx.x);
}

CASE(overrun_in_callee)
{
    Array<int> data(32), out(32);
    call_element<<<1, 32>>>(data.at, out.at);
}

__global__ void poke(int *data)
{
    *data = 1; // BUG host_pointer out-of-bounds  BUG null_pointer out-of-bounds  BUG use_after_free use-after-free
}

CASE(host_pointer)
{
    std::vector<int> data(4);
    poke<<<1, 1>>>(data.data());
    cudaDeviceSynchronize();
}

CASE(null_pointer)
{
    poke<<<1, 1>>>(nullptr);
    cudaDeviceSynchronize();
}

CASE(use_after_free)
{
    int *data;
    cudaMalloc(&data, 64);
    cudaFree(data);
    Array<int> next(16);
    poke<<<1, 1>>>(data);
}

CASE(mapped_host_pointer)
{
    int *data;
    cudaMallocHost(&data, sizeof *data);
    poke<<<1, 1>>>(data);
    cudaDeviceSynchronize();
    EXPECT(*data == 1);
    cudaFreeHost(data);
}

CASE(registered_host_pointer)
{
    std::vector<int> data(1024);
    cudaHostRegister(data.data(), 4096, cudaHostRegisterDefault);
    poke<<<1, 1>>>(data.data());
    cudaDeviceSynchronize();
    cudaHostUnregister(data.data());
    EXPECT(data[0] == 1);
}

__global__ void pack_after_byte(int *out, int offset)
{
    __shared__ __align__(8) unsigned char bytes[64];
    *(int *)(bytes + offset) = 5; // BUG misaligned_shared misaligned
    __syncthreads();
    *out = bytes[*out + 3];
}

CASE(misaligned_shared)
{
    Array<int> out(1);
    pack_after_byte<<<1, 1>>>(out.at, 1);
}

enum HeapMistake { NO_MISTAKE, OVERRUN, LATE_USE, NO_FREE };

__global__ void use_heap(int *out, HeapMistake mistake)
{
    volatile int *own = (int *)malloc(4 * sizeof(int)); // BUG heap_leak leak
    own[mistake == OVERRUN ? 4 : 3] = 1;                // BUG heap_overrun out-of-bounds
    own[0] = 2;
    if (mistake == LATE_USE)
        free((int *)own);
    out[threadIdx.x] = own[0]; // BUG heap_use_after_free use-after-free
    if (mistake == NO_MISTAKE || mistake == OVERRUN)
        free((int *)own);
}

static void run_heap(HeapMistake mistake)
{
    Array<int> out(32);
    use_heap<<<1, 32>>>(out.at, mistake);
}

CASE(heap_overrun)
{
    run_heap(OVERRUN);
}

CASE(heap_use_after_free)
{
    run_heap(LATE_USE);
}

CASE(heap_leak)
{
    run_heap(NO_FREE);
}

CASE(heap_used_well)
{
    run_heap(NO_MISTAKE);
}

__global__ void from_one(const int *in, int *out)
{
    out[threadIdx.x + 1] = in[threadIdx.x + 1];
}

CASE(pointer_before_start)
{
    Array<int> in(32), out(32);
    from_one<<<1, 32>>>(in.at - 1, out.at - 1);
}
