"""Checks the softmax against NumPy, on rows shorter and longer than a warp."""

import numpy as np
from cpu_kernel import CpuKernel, pack_memref

from bench.paths import EXAMPLES

ROWS = 3

kernel = CpuKernel(EXAMPLES / "warp_softmax.mlir")
random = np.random.default_rng(1)

for columns in (1, 31, 32, 100):
    # Large enough that exp overflows unless the maximum is subtracted.
    logits = random.normal(200, 3, (ROWS, columns)).astype(np.float32)
    output = np.zeros_like(logits)
    kernel.launch(ROWS, [*pack_memref(logits, rank=2), *pack_memref(output, rank=2)])
    exponentials = np.exp(logits.astype(np.float64))
    expected = exponentials / exponentials.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(output, expected, rtol=1e-5, equal_nan=False)
