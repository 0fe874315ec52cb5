"""Forked workers that use CUDA, and end without running exit handlers."""

import multiprocessing


def work(size):
    import cupy  # a parent that has used CUDA could not fork

    return float(cupy.ElementwiseKernel("float32 x", "float32 y", "y = x * x", "square")(cupy.ones(size, "f")).sum())


forks = multiprocessing.get_context("fork")
child = forks.Process(target=work, args=(1024,))
child.start()
with forks.Pool(2) as pool:
    print(pool.map(work, [1024] * 4))
child.join()
