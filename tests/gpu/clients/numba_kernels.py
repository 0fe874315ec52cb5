"""Numba links its PTX into a cubin. Only the first kernel asks for line information."""

import numpy as np
from numba import cuda

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 still asks for it
    np.row_stack = np.vstack


@cuda.jit(lineinfo=True)
def strided(values, picked):
    i = cuda.grid(1)
    picked[i] = values[8 * i]


@cuda.jit
def histogram(values, bins):
    i = cuda.grid(1)
    cuda.atomic.add(bins, int(values[i]) % 7, 1)


values = cuda.to_device(np.arange(8 * 4096, dtype=np.float32))
picked = cuda.device_array(4096, dtype=np.float32)
bins = cuda.to_device(np.zeros(7, dtype=np.int32))
strided[16, 256](values, picked)
histogram[16, 256](picked, bins)
print(picked.copy_to_host().sum(), bins.copy_to_host())
