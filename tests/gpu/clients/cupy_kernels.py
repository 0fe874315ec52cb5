"""CuPy compiles each of these straight to a cubin."""

import cupy

SOURCE = """extern "C" __global__ void strided(const float *in, float *out)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[8 * i];
}"""

values = cupy.arange(8 * 4096, dtype=cupy.float32)
picked = cupy.zeros(4096, dtype=cupy.float32)
cupy.RawKernel(SOURCE, "strided")((16,), (256,), (values, picked))
squares = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x * x", "square")(picked)
matrix = values.reshape(128, 256)
print(
    float(picked.sum()),
    float(squares.max()),
    float((matrix @ matrix.T)[3, 5]),
    int(cupy.sort(-values)[0]),
)
