"""PyTorch's own kernels, Triton's, those of torch.compile, a graph, and at last PyTorch's profiler."""

import torch
import triton
import triton.language as tl


@triton.jit
def strided(values, picked, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(picked + i, tl.load(values + 8 * i))


@triton.jit
def product(a, b, c, SIDE: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    inner = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for k in range(0, SIDE, TILE):
        left = tl.load(a + rows[:, None] * SIDE + k + inner[None, :])
        total += tl.dot(left, tl.load(b + (k + inner[:, None]) * SIDE + columns[None, :]))
    tl.store(c + rows[:, None] * SIDE + columns[None, :], total)


@torch.compile
def activate(x):
    return torch.nn.functional.gelu(x * 2 + 1).sum(dim=1)


torch.manual_seed(0)
values = torch.arange(8 * 4096, dtype=torch.float32).cuda()
picked = torch.empty(4096, device="cuda")
with torch.cuda.nvtx.range("own kernels"):
    strided[(16,)](values, picked, BLOCK=256)
    a = torch.randn(512, 512, device="cuda", dtype=torch.float16)
    c = torch.empty(512, 512, device="cuda")
    product[(8, 8)](a, a, c, SIDE=512, TILE=64)
print(picked.sum().item(), c.sum().item(), (a @ a).sum().item(), activate(c).sum().item())

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    strided[(8,)](values, picked, BLOCK=256)
    picked.add_(1)
for _ in range(3):
    graph.replay()
print(picked.sum().item())

with torch.profiler.profile(
    activities=[
        torch.profiler.ProfilerActivity.CPU,
        torch.profiler.ProfilerActivity.CUDA,
    ]
):
    strided[(4,)](values, picked, BLOCK=256)
strided[(2,)](values, picked, BLOCK=256)
print(picked.sum().item())
