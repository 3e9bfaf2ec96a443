"""A kernel for Triton, which finds the names in it among a module's globals."""

import triton
import triton.language as tl


@triton.jit
def axpy(a, x, y, n, size: tl.constexpr):
    i = tl.arange(0, size)
    tl.store(y + i, tl.load(y + i, i < n) + a * tl.load(x + i, i < n), i < n)
