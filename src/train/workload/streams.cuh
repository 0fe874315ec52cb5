/* A little work on each of many items. */

FLOAT_KERNEL(copy)
{
    if (X < n)
        out[X] = a[X];
}

KERNEL(add_vectors, float4, float4, float4)
{
    if (X < n) {
        const float4 p = a[X], q = b[X];
        out[X] = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
    }
}

KERNEL(threshold_bytes, uint8_t, uint8_t, uint8_t)
{
    if (X < n)
        out[X] = a[X] > 100 ? a[X] : 0;
}

KERNEL(number, int, int, int)
{
    if (X < n)
        out[X] = X / m;
}

REAL_KERNELS(blend)
{
    if (X < n)
        out[X] = T(0.3) * a[X] + b[X];
}

FLOAT_KERNEL(mirror_in_place)
{
    EACH_STRIDE(i)
    a[i] = 1 - a[i];
}

FLOAT_KERNEL(move_fields)
{
    if (X < n)
        for (int field = 0; field < 5; field++)
            out[field * n + X] = a[field * n + X] + 0.01f * b[field * n + X];
}

FLOAT_KERNEL(move_records)
{
    if (X < n)
        for (int field = 0; field < 3; field++)
            out[6 * X + field] = a[6 * X + field] + 0.01f * a[6 * X + 3 + field];
}

FLOAT_KERNEL(pick_every_mth)
{
    if (X < n)
        out[X] = a[X * m];
}

FLOAT_KERNEL(put_every_mth)
{
    if (X < n)
        out[X * m] = a[X];
}

FLOAT_KERNEL(scale_chunks)
{
    if (X < n)
        for (int i = X * m; i < (X + 1) * m; i++)
            out[i] = 2.5f * a[i];
}

KERNEL(to_grey, uchar4, uchar4, uint8_t)
{
    if (X < n) {
        const uchar4 pixel = a[X];
        out[X] = (uint8_t)fminf(255, 0.299f * pixel.x + 0.587f * pixel.y + 0.114f * pixel.z);
    }
}

KERNEL(mixed_precision, float, float, float)
{
    if (X < n)
        out[X] = 0.7 * a[X] + 0.3 * b[X] * b[X] - 0.1;
}

KERNEL(distances, float2, float2, float)
{
    if (X < n) {
        const float dx = a[X].x - 0.4f, dy = a[X].y - 0.6f;
        out[X] = sqrtf(dx * dx + dy * dy);
    }
}

KERNEL(activate_halves, float4, float4, uint4)
{
    const float4 p = a[X];
    const float inputs[] = {p.x, p.y, p.z, p.w};
    half2 results[4];
    for (int i = 0; i < 4; i++) {
        const float x = inputs[i];
        results[i] = __floats2half2_rn(x * tanhf(x + 0.1f * x * x), x / (1 + __expf(-x)));
    }
    out[X] = *(uint4 *)results;
}

FLOAT_KERNEL(descend_gradient)
{
    const float slope = b[X], momentum = 0.9f * a[X] + 0.1f * slope, spread = 0.99f * a[n + X] + 0.01f * slope * slope;
    out[X] = momentum;
    out[n + X] = momentum / (sqrtf(spread) + 1e-6f);
}

/* Nineteen populations, each from another neighbour. */
FLOAT_KERNEL(relax_populations)
{
    if (X >= n)
        return;
    float f[19], density = 0, flow = 0;
    for (int q = 0; q < 19; q++) {
        f[q] = a[q * n + min(X + q % 3 + q / 3 * 128, n - 1)];
        density += f[q];
        flow += (q % 3 - 1) * f[q];
    }
    flow /= density;
    for (int q = 0; q < 19; q++) {
        const float along = (q % 5 - 2) * flow;
        out[q * n + X] = 0.4f * f[q] + 0.03f * density * (1 + 3 * along + 4.5f * along * along - 1.5f * flow * flow);
    }
}
