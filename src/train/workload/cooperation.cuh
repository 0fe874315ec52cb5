/* Threads that work together. Blocks have FIXED_BLOCK threads wherever a shared array says so. */

template <typename T> static __device__ T block_sum(T value)
{
    __shared__ T sums[FIXED_BLOCK];
    sums[threadIdx.x] = value;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    return sums[0];
}

REAL_KERNELS(sum_by_halves)
{
    const T sum = block_sum(a[X]);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

KERNEL(sum_by_neighbours, int, int, int)
{
    __shared__ int sums[FIXED_BLOCK];
    sums[threadIdx.x] = a[X];
    for (unsigned distance = 1; distance < blockDim.x; distance *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * distance) == 0)
            sums[threadIdx.x] += sums[threadIdx.x + distance];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

FLOAT_KERNEL(sum_by_shuffles)
{
    float sum = 0;
    EACH_STRIDE(i)
    sum += a[i];
    sum = warp_sum(sum);
    if (X % 32 == 0)
        atomicAdd(out, sum);
}

FLOAT_KERNEL(dot_product)
{
    float sum = 0;
    EACH_STRIDE(i)
    sum += a[i] * b[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

FLOAT_KERNEL(softmax_rows)
{
    const float *row = a + blockIdx.x * m;
    float sum = 0;
    for (int k = threadIdx.x; k < m; k += blockDim.x)
        sum += expf(row[k]);
    sum = block_sum(sum);
    for (int k = threadIdx.x; k < m; k += blockDim.x)
        out[blockIdx.x * m + k] = expf(row[k]) / sum;
}

FLOAT_KERNEL(normalise_rows)
{
    const int first = X / 32 * m;
    float sum = 0, squares = 0;
    for (int k = X % 32; k < m; k += 32) {
        sum += a[first + k];
        squares += a[first + k] * a[first + k];
    }
    const float mean = warp_sum(sum) / m, scale = rsqrtf(warp_sum(squares) / m + 1e-3f);
    for (int k = X % 32; k < m; k += 32)
        out[first + k] = (a[first + k] - mean) * scale * b[k];
}

KERNEL(scan_in_shared, int, int, int)
{
    __shared__ int sums[FIXED_BLOCK];
    int sum = a[X];
    for (unsigned distance = 1; distance < FIXED_BLOCK; distance *= 2) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x >= distance)
            sum += sums[threadIdx.x - distance];
        __syncthreads();
    }
    out[X] = sum;
}

KERNEL(scan_by_shuffles, int, int, int)
{
    int sum = a[X];
    for (int distance = 1; distance < 32; distance *= 2) {
        const int before = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += X % 32 >= distance ? before : 0;
    }
    out[X] = sum;
}

KERNEL(sort_in_shared, uint32_t, uint32_t, uint32_t)
{
    __shared__ uint32_t keys[FIXED_BLOCK];
    keys[threadIdx.x] = a[X];
    for (unsigned run = 2; run <= blockDim.x; run *= 2) {
        for (unsigned distance = run / 2; distance; distance /= 2) {
            __syncthreads();
            const unsigned low = threadIdx.x, high = low ^ distance;
            if (high > low && (keys[low] > keys[high]) == !(low & run)) {
                const uint32_t key = keys[low];
                keys[low] = keys[high];
                keys[high] = key;
            }
        }
    }
    __syncthreads();
    out[X] = keys[threadIdx.x];
}

KERNEL(butterflies, float2, float2, float2)
{
    __shared__ float2 points[2 * FIXED_BLOCK];
    points[threadIdx.x] = a[2 * X - threadIdx.x];
    points[threadIdx.x + FIXED_BLOCK] = a[2 * X - threadIdx.x + FIXED_BLOCK];
    for (int span = 1; span <= FIXED_BLOCK; span *= 2) {
        __syncthreads();
        const int within = threadIdx.x & (span - 1), low = 2 * threadIdx.x - within;
        const float angle = -3.14159265f * within / span, c = __cosf(angle), s = __sinf(angle);
        const float2 p = points[low], q = points[low + span], turned = {c * q.x - s * q.y, s * q.x + c * q.y};
        points[low] = {p.x + turned.x, p.y + turned.y};
        points[low + span] = {p.x - turned.x, p.y - turned.y};
    }
    __syncthreads();
    out[2 * X - threadIdx.x] = points[threadIdx.x];
    out[2 * X - threadIdx.x + FIXED_BLOCK] = points[threadIdx.x + FIXED_BLOCK];
}

/* One warp walks the diagonals of a tile, with most lanes idle. */
KERNEL(align_tile, int, int, int)
{
    __shared__ int scores[33][34];
    const int column = threadIdx.x + 1;
    scores[0][column] = scores[column][0] = scores[0][0] = 0;
    for (int row = 1; row <= 32; row++)
        scores[row][column] = a[(row - 1) * n + X];
    for (int diagonal = 1; diagonal < 64; diagonal++) {
        __syncthreads();
        const int row = diagonal - threadIdx.x;
        if (row >= 1 && row <= 32)
            scores[row][column] = max(scores[row - 1][column - 1] + scores[row][column],
                                      max(scores[row - 1][column], scores[row][column - 1]) - 9);
    }
    __syncthreads();
    for (int row = 1; row <= 32; row++)
        out[(row - 1) * n + X] = scores[row][column];
}

KERNEL(cheapest_descent, int, int, int)
{
    __shared__ int costs[FIXED_BLOCK];
    const int left = max((int)threadIdx.x - 1, 0), right = min(threadIdx.x + 1, FIXED_BLOCK - 1);
    int cost = 0;
    for (int row = 0; row < m; row++) {
        costs[threadIdx.x] = cost + a[row * n + X];
        __syncthreads();
        cost = min(costs[threadIdx.x], min(costs[left], costs[right]));
        __syncthreads();
    }
    out[X] = cost;
}

FLOAT_KERNEL(fold_lattice)
{
    __shared__ float values[FIXED_BLOCK + 1];
    float own[8];
    for (int i = 0; i < 8; i++)
        own[i] = a[i * n + X];
    values[FIXED_BLOCK] = 0.5f;
    for (int step = 0; step < m; step++) {
        values[threadIdx.x] = own[0];
        __syncthreads();
        for (int i = 0; i < 7; i++)
            own[i] = 0.49f * own[i] + 0.51f * own[i + 1];
        own[7] = 0.49f * own[7] + 0.51f * values[threadIdx.x + 1];
        __syncthreads();
    }
    out[X] = own[0];
}

REAL_KERNELS(attract)
{
    __shared__ T xs[FIXED_BLOCK], ys[FIXED_BLOCK], zs[FIXED_BLOCK];
    const T x = a[X], y = a[n + X], z = a[2 * n + X];
    T fx = 0, fy = 0, fz = 0;
    for (int from = 0; from < m; from += FIXED_BLOCK) {
        xs[threadIdx.x] = b[from + threadIdx.x];
        ys[threadIdx.x] = b[m + from + threadIdx.x];
        zs[threadIdx.x] = b[2 * m + from + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < FIXED_BLOCK; j++) {
            const T dx = xs[j] - x, dy = ys[j] - y, dz = zs[j] - z;
            const T inverse = rsqrt(dx * dx + dy * dy + dz * dz + T(0.01)), pull = inverse * inverse * inverse;
            fx += pull * dx;
            fy += pull * dy;
            fz += pull * dz;
        }
        __syncthreads();
    }
    out[X] = fx + fy + fz;
}

/* Its table leaves room for few blocks, and is read with conflicts. */
KERNEL(substitute, uint32_t, uint32_t, uint32_t)
{
    __shared__ uint32_t table[2 * TABLE_ITEMS];
    for (int i = threadIdx.x; i < 2 * TABLE_ITEMS; i += blockDim.x)
        table[i] = b[i];
    __syncthreads();
    uint32_t state = a[X];
    for (int round = 0; round < m; round++)
        state = table[state % (2 * TABLE_ITEMS)] ^ table[state >> 19] + round;
    out[X] = state;
}
