"""Checks the kernels of subgroup-mma.mlir against NumPy, for each subgroup size."""

import sys

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

rng = np.random.default_rng(0)


def draw(shape, dtype, low=-4, high=5):
    return rng.integers(low, high, shape).astype(dtype)


for size in (4, 8, 16, 32, 64):
    options = [sys.argv[1], "--grid=1", f"--subgroup-size={size}", "--kernel"]

    a, b, bias = draw((32, 48), "f2"), draw((16, 48), "f2"), draw(16, "f4")
    *_, out = run_kernel(*options, "gemm", f"--block={size},2", a, b, bias, draw((32, 16), "f4"))
    assert np.array_equal(out, np.maximum(a.astype(float) @ b.T + bias, 1)), size

    a, b, c = draw((8, 16), "i1", -128, 128), draw((16, 32), "u1", 0, 256), draw((8, 32), "i4", 1)
    *_, out = run_kernel(*options, "integers", f"--block={size}", a, b, c, draw((32, 8), "i4"))
    assert np.array_equal(out.T, np.trunc(-(a.astype(int) @ b + c) / c)), size

    data = draw((16, 4, 4), "f4")
    (out,) = run_kernel(*options, "thread_local", f"--block={size}", data)
    assert np.array_equal(out, data**2), size
