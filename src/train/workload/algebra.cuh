/* Products of matrices. The result is n by n, or a vector of n, and m is the inner size. */

REAL_KERNELS(product)
{
    T sum = 0;
    for (int k = 0; k < m; k++)
        sum += a[Y * m + k] * b[k * n + X];
    out[Y * n + X] = sum;
}

/* The compiler must assume that `out` overlaps the inputs, and so stores at each step. */
FLOAT_KERNEL(product_in_memory)
{
    out[Y * n + X] = 0;
    for (int k = 0; k < m; k++)
        out[Y * n + X] += 1.5f * a[Y * m + k] * b[k * n + X];
}

FLOAT_KERNEL(product_of_rows)
{
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += a[Y * m + k] * b[X * m + k];
    out[Y * n + X] = sum;
}

FLOAT_KERNEL(product_of_rows_in_memory)
{
    out[Y * n + X] = 0;
    for (int k = 0; k < m; k++)
        out[Y * n + X] += a[Y * m + k] * a[X * m + k];
}

REAL_KERNELS(product_of_tiles)
{
    __shared__ T left[TILE][TILE], right[TILE][TILE];
    T sum = 0;
    for (int from = 0; from < m; from += TILE) {
        left[threadIdx.y][threadIdx.x] = a[Y * m + from + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(from + threadIdx.y) * n + X];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    out[Y * n + X] = sum;
}

/* Each thread has 4 by 4 results, so the matrices are 4n wide. */
FLOAT_KERNEL(product_in_registers)
{
    __shared__ float4 left[TILE][TILE], right[TILE][TILE];
    float sums[4][4] = {};
    for (int from = 0; from < m; from += TILE) {
        left[threadIdx.y][threadIdx.x] = ((float4 *)a)[(from + threadIdx.y) * n + blockIdx.y * TILE + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = ((float4 *)b)[(from + threadIdx.y) * n + X];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            const float4 p = left[k][threadIdx.y], q = right[k][threadIdx.x];
            const float column[4] = {p.x, p.y, p.z, p.w}, row[4] = {q.x, q.y, q.z, q.w};
            for (int i = 0; i < 16; i++)
                sums[i / 4][i % 4] += column[i / 4] * row[i % 4];
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        ((float4 *)out)[(4 * Y + i) * n + X] = make_float4(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
}

/* A warp multiplies m pairs of tiles, four times over. */
KERNEL(product_on_tensor_cores, float, float, float)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tiles[8 * TILE * TILE];
    for (int i = threadIdx.x; i < 8 * TILE * TILE; i += blockDim.x)
        tiles[i] = __float2half(a[i] - 0.5f);
    __syncthreads();
    fragment<matrix_a, TILE, TILE, TILE, half, row_major> left;
    fragment<matrix_b, TILE, TILE, TILE, half, col_major> right;
    fragment<accumulator, TILE, TILE, TILE, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < m; k++) {
        load_matrix_sync(left, tiles + k % 8 * TILE * TILE, TILE);
        load_matrix_sync(right, tiles + (k + 3) % 8 * TILE * TILE, TILE);
        for (int repeat = 0; repeat < 4; repeat++)
            mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(out + X / 32 * TILE * TILE, sum, TILE, mem_row_major);
}

REAL_KERNELS(thread_per_row)
{
    if (X >= n)
        return;
    T sum = 0;
    for (int k = 0; k < m; k++)
        sum += a[X * m + k] * b[k];
    out[X] = sum;
}

FLOAT_KERNEL(thread_per_row_in_memory)
{
    if (X >= n)
        return;
    out[X] = 0;
    for (int k = 0; k < m; k++)
        out[X] += a[X * m + k] * b[k];
}

FLOAT_KERNEL(thread_per_column)
{
    if (X >= n)
        return;
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += (a[k * n + X] - 0.5f) * (a[k * n + X] - 0.5f);
    out[X] = sqrtf(sum / m);
}

FLOAT_KERNEL(thread_per_column_in_memory)
{
    if (X >= n)
        return;
    out[X] = 0;
    for (int k = 0; k < m; k++)
        out[X] += a[k * n + X] * b[k];
}

FLOAT_KERNEL(recurrence_down_columns)
{
    if (X >= n)
        return;
    out[X] = a[X];
    for (int k = 1; k < m; k++)
        out[k * n + X] = a[k * n + X] - out[(k - 1) * n + X] / (2 + a[(k - 1) * n + X]);
}

FLOAT_KERNEL(warp_per_row)
{
    float sum = 0;
    for (int k = X % 32; k < m; k += 32)
        sum += a[X / 32 * m + k] * b[k];
    sum = warp_sum(sum);
    if (X % 32 == 0)
        out[X / 32] = sum;
}

/* Later threads have less to do. */
FLOAT_KERNEL(triangle)
{
    if (X >= n)
        return;
    float sum = 0;
    for (int k = (int)((float)X / n * m); k < m; k++)
        sum += a[k * n + X] * b[k];
    out[X] = sum;
}
