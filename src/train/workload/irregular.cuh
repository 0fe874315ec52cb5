/* Addresses and branches that depend on random keys. */

/* From up to 32 m items away. */
KERNEL(gather_nearby, uint32_t, float, float)
{
    if (X < n)
        out[X] = b[min(X + __umulhi(a[X], 32 * m), n - 1)];
}

KERNEL(gather, uint32_t, float, float)
{
    if (X < n)
        out[X] = b[__umulhi(a[X], n)];
}

KERNEL(scatter, uint32_t, float, float)
{
    if (X < n)
        out[__umulhi(a[X], n)] = b[X];
}

KERNEL(sparse_rows, uint32_t, float, float)
{
    if (X >= n)
        return;
    float sum = 0;
    const int end = X * m + 1 + __umulhi(a[X * m], m);
    for (int i = X * m; i < end; i++)
        sum += 0.3f * b[(X + (a[i] >> 18)) % n];
    out[X] = sum;
}

KERNEL(sparse_columns, uint32_t, double, double)
{
    if (X >= n)
        return;
    double sum = 0;
    for (int k = 0; k < m; k++)
        sum += 0.3 * b[min(X + 64 * k + (a[k * n + X] >> 29), n - 1)];
    out[X] = sum;
}

/* One vertex in m is active. */
KERNEL(visit_frontier, uint32_t, uint8_t, int)
{
    if (X >= n || __umulhi(a[X], m))
        return;
    for (uint32_t edge = 0; edge <= a[X] % 8; edge++) {
        const uint32_t to = __umulhi(a[(X + edge + 1) % n], n);
        if (b[to] & 1)
            out[to] = X;
    }
}

KERNEL(follow_links, uint32_t, uint32_t, uint32_t)
{
    if (X >= n)
        return;
    uint32_t at = X;
    for (int step = 0; step < m; step++)
        at = __umulhi(a[at] + X * 0x9E3779B1u, 16 * n);
    out[X] = at;
}

KERNEL(descend_tree, uint32_t, uint32_t, uint32_t)
{
    if (X >= n)
        return;
    const uint32_t key = a[X];
    int node = 1;
    while (node < n)
        node = 2 * node + ((b[node] ^ key) * 0x9E3779B1u >> 31);
    out[X] = node;
}

KERNEL(count_in_global, uint32_t, uint32_t, uint32_t)
{
    if (X < n)
        atomicAdd(&out[__umulhi(a[X], m)], 1);
}

KERNEL(count_in_shared, uint32_t, uint32_t, uint32_t)
{
    __shared__ uint32_t bins[FIXED_BLOCK];
    bins[threadIdx.x] = 0;
    __syncthreads();
    EACH_STRIDE(i)
    {
        const uint32_t word = a[i];
        for (int shift = 0; shift < 32; shift += 8)
            atomicAdd(&bins[word >> shift & 255], 1);
    }
    __syncthreads();
    atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

KERNEL(deposit, uint32_t, float, float)
{
    if (X < n)
        atomicAdd(&out[X / 4 + (a[X] >> 28)], b[X]);
}

KERNEL(compact, uint32_t, uint32_t, uint32_t)
{
    if (X < n && !__umulhi(a[X], m))
        out[1 + atomicAdd(out, 1) % n] = a[X];
}

KERNEL(exchange_pairs, uint32_t, uint32_t, uint32_t)
{
    const int span = 1 << m, low = 2 * X - (X & (span - 1));
    if (low + span < 2 * n) {
        const uint32_t p = a[low], q = a[low + span];
        out[low] = min(p, q);
        out[low + span] = max(p, q);
    }
}

KERNEL(sort_in_local, uint32_t, uint32_t, uint32_t)
{
    if (X >= n)
        return;
    uint32_t keys[32];
    for (int i = 0; i < m; i++) {
        const uint32_t key = a[i * n + X];
        int at = i;
        for (; at > 0 && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    out[X] = keys[m / 2];
}

KERNEL(take_turns, uint32_t, float, float)
{
    if (X >= n)
        return;
    uint32_t key = a[X];
    float value = b[X];
    for (int step = 0; step < m; step++, key = key * 1664525 + 1013904223) {
        switch (key >> 30) {
        case 0: value = sqrtf(value + 0.3f); break;
        case 1: value = 1 / (1.5f + value); break;
        case 2: value = expf(-value); break;
        default: value = value * value * 0.4f + 0.1f; break;
        }
    }
    out[X] = value;
}
