/* Work on an n by n plane, where n is a multiple of 32. */

#define INSIDE (X > 0 && Y > 0 && X < n - 1 && Y < n - 1)

static __device__ int clamped(int i, int n)
{
    return min(max(i, 0), n - 1);
}

REAL_KERNELS(five_points)
{
    const int i = Y * n + X;
    if (INSIDE)
        out[i] = T(0.2) * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

FLOAT_KERNEL(nine_points)
{
    if (!INSIDE)
        return;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += (0.13f * dx + 0.07f * dy + 0.3f) * a[(Y + dy) * n + X + dx];
    out[Y * n + X] = sum;
}

FLOAT_KERNEL(differences)
{
    const int i = Y * n + X;
    if (INSIDE)
        out[i] = b[i] - 0.5f * (a[i + 1] - a[i]);
}

FLOAT_KERNEL(filter_rows)
{
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += b[k] * a[Y * n + clamped(X + k - m / 2, n)];
    out[Y * n + X] = sum;
}

KERNEL(filter_bytes, uint8_t, uint8_t, uint8_t)
{
    int sum = 0;
    for (int k = 0; k < m; k++)
        for (int dx = -1; dx <= 1; dx++)
            sum += a[clamped(Y + k - m / 2, n) * n + clamped(X + dx, n)];
    out[Y * n + X] = (uint8_t)(sum / (3 * m));
}

extern "C" __global__ void filter_texture(float *a, float *b, float *out, int n, int m, cudaTextureObject_t a_texture)
{
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += 0.3f * tex1Dfetch<float>(a_texture, clamped(Y + k / 4, n) * n + clamped(X + k % 4, n));
    out[Y * n + X] = sum;
}

__constant__ float taps[17] = {.01f, .02f, .03f, .05f, .07f, .09f, .11f, .12f, .13f,
                               .12f, .11f, .09f, .07f, .05f, .03f, .02f, .01f};

FLOAT_KERNEL(filter_tiles)
{
    __shared__ float tile[2 * TILE][TILE + 1];
    tile[threadIdx.y][threadIdx.x] = a[clamped(Y - TILE / 2, n) * n + X];
    tile[threadIdx.y + TILE][threadIdx.x] = a[clamped(Y + TILE / 2, n) * n + X];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k <= TILE; k++)
        sum += taps[k] * tile[threadIdx.y + k][threadIdx.x];
    out[Y * n + X] = sum;
}

FLOAT_KERNEL(relax_tiles)
{
    __shared__ float tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const float source = b[Y * n + X];
    float value = tile[y][x] = a[Y * n + X];
    for (int step = 0; step < m; step++) {
        __syncthreads();
        if (x > 0 && y > 0 && x < TILE - 1 && y < TILE - 1)
            value += 0.1f * (source + tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1] - 5 * value);
        __syncthreads();
        tile[y][x] = value;
    }
    out[Y * n + X] = value;
}

/* Through m planes. */
FLOAT_KERNEL(seven_points)
{
    if (!INSIDE)
        return;
    const int plane = n * n;
    for (int z = 1, i = plane + Y * n + X; z < m - 1; z++, i += plane)
        out[i] = 0.4f * a[i] + 0.1f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - plane] + a[i + plane]);
}

REAL_KERNELS(edge_weights)
{
    const T centre = a[Y * n + X] + 1;
    const T across = a[Y * n + clamped(X + 1, n)] - a[Y * n + clamped(X - 1, n)];
    const T down = a[clamped(Y + 1, n) * n + X] - a[clamped(Y - 1, n) * n + X];
    const T slope = (across * across + down * down) / (centre * centre);
    out[Y * n + X] = 1 / (1 + sqrt(slope + T(0.01)));
}

FLOAT_KERNEL(transpose)
{
    out[X * n + Y] = a[Y * n + X];
}

FLOAT_KERNEL(add_by_columns)
{
    out[X * n + Y] = a[X * n + Y] + b[X * n + Y];
}

template <int PADDING> static __device__ void transpose_tile(const float *a, float *out, int n)
{
    __shared__ float tile[32][32 + PADDING];
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        tile[row][threadIdx.x] = a[(blockIdx.y * 32 + row) * n + X];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += blockDim.y)
        out[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

FLOAT_KERNEL(transpose_tiles)
{
    transpose_tile<0>(a, out, n);
}

FLOAT_KERNEL(transpose_padded)
{
    transpose_tile<1>(a, out, n);
}

FLOAT_KERNEL(rotate)
{
    const float u = fabsf(0.8f * X + 0.6f * Y - 0.2f * n), v = fabsf(0.8f * Y - 0.6f * X + 0.4f * n);
    const int x = min((int)u, n - 2), y = min((int)v, n - 2);
    const float s = u - floorf(u), t = v - floorf(v), *at = a + y * n + x;
    out[Y * n + X] = (1 - t) * ((1 - s) * at[0] + s * at[1]) + t * ((1 - s) * at[n] + s * at[n + 1]);
}

FLOAT_KERNEL(outer_product)
{
    out[Y * n + X] = a[Y * n + X] - b[Y] * b[X];
}

KERNEL(shorten_paths, int, int, int)
{
    const int through = a[Y * n + 7] + a[7 * n + X];
    if (through < a[Y * n + X])
        out[Y * n + X] = through;
}

KERNEL(live_cells, int, int, int)
{
    int neighbours = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            neighbours += a[(Y + dy + n) % n * n + (X + dx + n) % n] & 1;
    out[Y * n + X] = neighbours == 3;
}
