/* Much work on each item: mostly m steps. */

REAL_KERNELS(polynomial)
{
    const T x = a[X];
    T sum = 0;
    for (int k = 0; k < m; k++)
        sum = sum * x + T(0.37);
    out[X] = sum;
}

REAL_KERNELS(chaos)
{
    T values[8], sum = 0;
    for (int i = 0; i < 8; i++)
        values[i] = a[X] + T(0.1) * i;
    for (int step = 0; step < m; step++)
        for (T &value : values)
            value = value * value - T(1.9);
    for (T value : values)
        sum += value;
    out[X] = sum;
}

KERNEL(chaos_f16, float, float, half2)
{
    half2 p = __floats2half2_rn(a[X], 0.3f), q = __floats2half2_rn(0.7f, a[X]);
    const half2 offset = __floats2half2_rn(-1.9f, -1.8f);
    for (int step = 0; step < m; step++) {
        p = __hfma2(p, p, offset);
        q = __hfma2(q, q, offset);
    }
    out[X] = __hadd2(p, q);
}

REAL_KERNELS(escape)
{
    const T re = T(2.6) * X / n - 2, im = T(2.4) * Y / n - T(1.2);
    T x = 0, y = 0;
    int steps = 0;
    for (; steps < m && x * x + y * y < 4; steps++) {
        const T next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    out[Y * n + X] = steps;
}

REAL_KERNELS(library_functions)
{
    T x = a[X];
    for (int step = 0; step < m; step++)
        x = log(1 + exp(-x)) + sqrt(x + 1) / (2 + x);
    out[X] = x;
}

FLOAT_KERNEL(waves)
{
    const float x = a[X];
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += b[k] * sinf(x * k) + cosf(x * b[k]);
    out[X] = sum;
}

FLOAT_KERNEL(fast_waves)
{
    const float x = a[X];
    float sum = 0;
    for (int k = 0; k < m; k++)
        sum += __sinf(x * k) * __expf(-0.01f * x * k);
    out[X] = sum;
}

FLOAT_KERNEL(powers)
{
    const float x = a[X] + 0.1f, y = b[X];
    out[X] = powf(x, y) + tanhf(x - y) * erff(y);
}

KERNEL(nearest_centre, float, float, int)
{
    float best = 1e30f;
    int chosen = 0;
    for (int centre = 0; centre < m; centre++) {
        float distance = 0;
        for (int axis = 0; axis < 8; axis++) {
            const float gap = a[axis * n + X] - b[8 * centre + axis];
            distance += gap * gap;
        }
        if (distance < best) {
            best = distance;
            chosen = centre;
        }
    }
    out[X] = chosen;
}

KERNEL(near_pairs, float4, float4, float)
{
    const float4 own = a[X];
    float energy = 0;
    for (int j = 0; j < m; j++) {
        const float dx = own.x - b[j].x, dy = own.y - b[j].y, dz = own.z - b[j].z;
        const float square = dx * dx + dy * dy + dz * dz + 0.01f;
        if (square < 0.3f)
            energy += b[j].w / sqrtf(square);
    }
    out[X] = energy;
}

/* A ring of 40 oscillators, which takes many registers. */
FLOAT_KERNEL(oscillate)
{
    float places[40], speeds[40] = {}, sum = 0;
    for (int i = 0; i < 40; i++)
        places[i] = a[X] * (i % 7);
    for (int step = 0; step < m; step++) {
        for (int i = 0; i < 40; i++)
            speeds[i] += 0.1f * (places[(i + 1) % 40] + places[(i + 39) % 40] - 2 * places[i]);
        for (int i = 0; i < 40; i++)
            places[i] += 0.1f * speeds[i];
    }
    for (float place : places)
        sum += place * place;
    out[X] = sum;
}

KERNEL(hash, uint32_t, uint32_t, uint32_t)
{
    uint32_t p = a[X], q = X, r = ~p;
    for (int round = 0; round < m; round++) {
        p += (q & r) ^ (q << 7 | q >> 25);
        q ^= (p << 13 | p >> 19) + round;
        r += p ^ q >> 3;
    }
    out[X] = p ^ q ^ r;
}

KERNEL(throw_darts, uint32_t, uint32_t, int)
{
    uint64_t state = a[X];
    int hits = 0;
    for (int dart = 0; dart < m; dart++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        const float x = (state >> 40) * 0x1p-24f, y = (state >> 16 & 0xFFFFFF) * 0x1p-24f;
        hits += x * x + y * y < 1;
    }
    out[X] = hits;
}

KERNEL(common_divisor, uint32_t, uint32_t, uint32_t)
{
    uint32_t p = a[X], q = X + 12345;
    while (q) {
        const uint32_t rest = p % q;
        p = q;
        q = rest;
    }
    out[X] = p;
}

KERNEL(closest_bits, uint32_t, uint32_t, int)
{
    const uint32_t own = a[X];
    int least = 32;
    for (int k = 0; k < m; k++)
        least = min(least, __popc(own ^ b[k]));
    out[X] = least;
}

KERNEL(count_steps, int, int, int)
{
    int count = 0;
    for (int k = 0; k < m; k++)
        if ((X + k) % 3 == 0 || (k ^ X) < m / 2)
            count += k;
    out[X] = count;
}
