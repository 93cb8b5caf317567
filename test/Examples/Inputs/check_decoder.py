"""Checks the decoder against NumPy at every bit width."""

from ctypes import c_int32, c_int64

import numpy as np
from cpu_kernel import CpuKernel, pack_memref

from bench.paths import EXAMPLES

ROWS = 300
BASE = -(2**40)

kernel = CpuKernel(EXAMPLES / "bitpacked_decode.mlir")
random = np.random.default_rng(1)

for width in range(33):
    codes = random.integers(0, 2**width, ROWS)
    codes[:2] = 0, 2**width - 1
    stream = sum(int(code) << row * width for row, code in enumerate(codes))
    words = np.frombuffer(stream.to_bytes(4 * (ROWS * width // 32 + 2), "little"), np.uint32)
    expected = BASE + codes

    # A list that holds the third row, and the same list 2^32 away on either side.
    offsets = np.array([0, 3, 17, 63])
    bitmap = sum(1 << int(offset) for offset in offsets)
    for first in int(expected[2]) - 3 + np.array([0, 2**32, -(2**32)]):
        values, matches = np.zeros(ROWS, np.int64), np.full(ROWS, -1, np.int8)
        scalars = (c_int32(width), c_int64(BASE), c_int64(first), c_int64(bitmap))
        kernel.launch(
            2, [*pack_memref(words), *scalars, *pack_memref(values), *pack_memref(matches)]
        )
        np.testing.assert_array_equal(values, expected)
        np.testing.assert_array_equal(matches, np.isin(expected, first + offsets))
