/* Small whole kernels, in which mechanisms meet. */
#include <mma.h>

#include "cases.h"

#define COLUMN (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void product(float *c, const float *a, const float *b, int n)
{
    const int row = ROW, column = COLUMN;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void product_in_memory(float *c, const float *a, const float *b, int n)
{
    const int row = ROW, column = COLUMN;
    for (int k = 0; k < n; k++)
        c[row * n + column] += a[row * n + k] * b[k * n + column];
}

template <typename T, int TILE> __global__ void product_tiled(T *c, const T *a, const T *b, int n)
{
    __shared__ T left[TILE][TILE], right[TILE][TILE];
    const int row = ROW, column = COLUMN;
    T sum = 0;
    for (int k = 0; k < n; k += TILE) {
        left[threadIdx.y][threadIdx.x] = a[row * n + k + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(k + threadIdx.y) * n + column];
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += left[threadIdx.y][i] * right[i][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void product_tensor(float *c, const half *a, const half *b, int n)
{
    using namespace nvcuda::wmma;
    const int row = ROW * 16, column = blockIdx.x * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + row * n + k, n);
        load_matrix_sync(right, b + column * n + k, n);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}

template <bool BY_ROW, bool IN_MEMORY> __global__ void times_vector(float *y, const float *a, const float *x, int n)
{
    const int i = COLUMN;
    float sum = 0;
    for (int j = 0; j < n; j++)
        (IN_MEMORY ? y[i] : sum) += a[BY_ROW ? i * n + j : j * n + i] * x[j];
    y[i] += sum;
}

template <bool TILED, int PAD> __global__ void transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][32 + PAD];
    const int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        (TILED ? tile[j][threadIdx.x] : out[(x + threadIdx.x) * n + y + j]) = in[(y + j) * n + x + threadIdx.x];
    if (!TILED)
        return;
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        out[(x + j) * n + y + threadIdx.x] = tile[threadIdx.x][j];
}

template <typename T> __global__ void stencil(T *out, const T *in, int n)
{
    const int row = ROW, column = COLUMN, at = row * n + column;
    if (row > 0 && column > 0 && row < n - 1 && column < n - 1)
        out[at] = (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at]) * (T)0.2;
}

__global__ void blur(float *out, const float *in, int n, int radius)
{
    const int row = ROW, column = COLUMN;
    float sum = 0;
    for (int y = row - radius; y <= row + radius; y++)
        for (int x = column - radius; x <= column + radius; x++)
            if (x >= 0 && y >= 0 && x < n && y < n)
                sum += in[y * n + x];
    out[row * n + column] = sum;
}

template <bool INTERLEAVED> __global__ void tree_sum(float *out, const float *in)
{
    __shared__ float partial[1024];
    const unsigned self = threadIdx.x;
    partial[self] = in[thread_index()];
    __syncthreads();
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        const unsigned distance = INTERLEAVED ? step : blockDim.x / 2 / step;
        if (INTERLEAVED ? self % (2 * step) == 0 : self < distance)
            partial[self] += partial[self + distance];
        __syncthreads();
    }
    if (self == 0)
        out[blockIdx.x] = partial[0];
}

__global__ void serial_sum(float *out, const float *in)
{
    __shared__ float partial[256];
    partial[threadIdx.x] = in[thread_index()];
    __syncthreads();
    if (threadIdx.x)
        return;
    float sum = 0;
    for (unsigned i = 0; i < blockDim.x; i++)
        sum += partial[i];
    out[blockIdx.x] = sum;
}

__global__ void bitonic(unsigned *out)
{
    __shared__ unsigned keys[512];
    const unsigned self = threadIdx.x;
    keys[self] = scramble(thread_index());
    __syncthreads();
    for (unsigned size = 2; size <= 512; size *= 2)
        for (unsigned distance = size / 2; distance; distance /= 2) {
            const unsigned other = self ^ distance;
            if (other > self && (keys[self] > keys[other]) == !(self & size)) {
                const unsigned key = keys[self];
                keys[self] = keys[other];
                keys[other] = key;
            }
            __syncthreads();
        }
    out[thread_index()] = keys[self];
}

__global__ void attract(float *out, const float4 *bodies, int count)
{
    const float4 self = bodies[thread_index()];
    float x = 0, y = 0;
    for (int i = 0; i < count; i++) {
        const float dx = bodies[i].x - self.x, dy = bodies[i].y - self.y, near = rsqrtf(dx * dx + dy * dy + 0.01f);
        x += dx * near * near * near;
        y += dy * near * near * near;
    }
    out[thread_index()] = x + y;
}

template <typename T> __global__ void mandelbrot(int *out, int n, int most)
{
    const T cx = (T)3 * COLUMN / n - 2, cy = (T)3 * ROW / n - (T)1.5;
    T x = 0, y = 0;
    int steps = 0;
    for (; steps < most && x * x + y * y < 4; steps++) {
        const T next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[ROW * n + COLUMN] = steps;
}

/* One row in `rarity` is `longest` long, and the rest have up to 16 items. */
__global__ void sparse_rows(float *out, const unsigned *items, const float *x, unsigned rarity, unsigned longest)
{
    const unsigned row = thread_index(), length = scramble(row + 1) % rarity ? scramble(~row) % 16 + 1 : longest;
    float sum = 0;
    for (unsigned i = row * 12; i < row * 12 + length; i++)
        sum += x[scramble(items[i] + i) & 0x3ffff];
    out[row] = sum;
}

__global__ void search(unsigned *out, const float *sorted, unsigned count)
{
    unsigned low = 0, high = count;
    for (const unsigned wanted = scramble(thread_index()) % count; low + 1 < high;) {
        const unsigned middle = (low + high) / 2;
        (middle + (sorted[middle] < 0) > wanted ? high : low) = middle;
    }
    out[thread_index()] = low;
}

__global__ void insertion_sort(unsigned *data, int count)
{
    unsigned *own = data + thread_index() * count;
    for (int i = 0; i < count; i++) {
        const unsigned key = scramble(thread_index() * count + i);
        int at = i;
        for (; at > 0 && own[at - 1] > key; at--)
            own[at] = own[at - 1];
        own[at] = key;
    }
}

__global__ void running_sum(float *data, int count)
{
    for (int i = 1; i < count; i++)
        data[i * gridDim.x * blockDim.x + thread_index()] +=
            data[(i - 1) * gridDim.x * blockDim.x + thread_index()] / 1024;
}

static Shape square(unsigned n, unsigned width, unsigned height)
{
    return {dim3(n / width, n / height), dim3(width, height)};
}

static void matrix_cases(float *out, const float *a, const float *b)
{
    for (int n : {128, 256, 512}) {
        run(label("product/plain %d", n), product, square(n, 16, 16), out, a, b, n);
        run(label("product/in memory %d", n), product_in_memory, square(n, 32, 8), out, a, b, n);
        run(label("product/tiles of 16, %d", n), product_tiled<float, 16>, square(n, 16, 16), out, a, b, n);
        run(label("product/tiles of 32, %d", n), product_tiled<float, 32>, square(n, 32, 32), out, a, b, n);
        run(label("product/double %d", n), product_tiled<double, 16>, square(n, 16, 16), (double *)out, (double *)a,
            (double *)b, n);
        run(label("product/tensor %d", n), product_tensor, {dim3(n / 16, n / 64), dim3(32, 4)}, out, (half *)a,
            (half *)b, n);
    }
    for (unsigned n : {1024, 1280, 4096}) {
        run(label("vector/by row %u", n), times_vector<true, false>, {n / 256, 256}, out, a, b, n);
        run(label("vector/by column %u", n), times_vector<false, false>, {n / 256, 256}, out, a, b, n);
        run(label("vector/by row in memory %u", n), times_vector<true, true>, {n / 256, 256}, out, a, b, n);
        run(label("vector/by column in memory %u", n), times_vector<false, true>, {n / 256, 256}, out, a, b, n);
        run(label("vector/by row, small blocks %u", n), times_vector<true, false>, {n / 32, 32}, out, a, b, n);
    }
    for (unsigned n : {1024, 4096}) {
        const Shape tiles = {dim3(n / 32, n / 32), dim3(32, 8)};
        run(label("transpose/plain %u", n), transpose<false, 0>, tiles, out, a, n);
        run(label("transpose/tiled %u", n), transpose<true, 0>, tiles, out, a, n);
        run(label("transpose/padded %u", n), transpose<true, 1>, tiles, out, a, n);
        run(label("stencil/float %u", n), stencil<float>, square(n, 32, 8), out, a, n);
        run(label("stencil/double %u", n / 2), stencil<double>, square(n / 2, 16, 16), (double *)out, (double *)a,
            n / 2);
        run(label("stencil/narrow blocks %u", n / 2), stencil<float>, square(n / 2, 4, 32), out, a, n / 2);
        run(label("stencil/blur %u", n / 4), blur, square(n / 4, 16, 16), out, a, n / 4, 3);
    }
}

static void all_cases(Buffers buffers)
{
    float *out = buffers.out, *a = buffers.a;
    matrix_cases(out, a, buffers.b);
    for (Shape shape : {Shape{64, 256}, Shape{16384, 256}, Shape{4096, 1024}}) {
        run(label("sum/tree %u", shape.grid.x), tree_sum<false>, shape, out, a);
        run(label("sum/interleaved %u", shape.grid.x), tree_sum<true>, shape, out, a);
    }
    run("sum/serial", serial_sum, {16384, 256}, out, a);
    for (unsigned blocks : {2, 64, 1024}) {
        run(label("sort/bitonic %u", blocks), bitonic, {blocks, 512}, (unsigned *)out);
        run(label("sort/insertion %u", blocks), insertion_sort, {blocks, 64}, (unsigned *)out, 32);
        run(label("bodies/%u", blocks), attract, {blocks, 128}, out, (float4 *)a, blocks < 1024 ? 2048 : 256);
        run(label("search/%u", blocks), search, {4 * blocks, 256}, (unsigned *)out, a, 1 << 22);
        run(label("sparse/even %u", blocks), sparse_rows, {blocks, 256}, out, (unsigned *)a, buffers.b, 1000, 16);
        run(label("sparse/skewed %u", blocks), sparse_rows, {blocks, 256}, out, (unsigned *)a, buffers.b, 500, 400);
        run(label("sparse/one long row %u", blocks), sparse_rows, {blocks, 256}, out, (unsigned *)a, buffers.b,
            blocks * 100, 4000);
        run(label("scan/columns %u", blocks), running_sum, {blocks, 64}, out, 256);
    }
    for (int n : {128, 1024}) {
        run(label("mandelbrot/float %d", n), mandelbrot<float>, square(n, 16, 16), (int *)out, n,
            n == 128 ? 2000 : 256);
        run(label("mandelbrot/double %d", n), mandelbrot<double>, square(n, 16, 16), (int *)out, n,
            n == 128 ? 2000 : 256);
    }
}

static const Group group("algorithms", all_cases);
