"""Runs the decoder's PTX, from standard input, on four rows and the list {3}."""

import struct
import sys

from bench.ptx_runner import Module

CODES = [1, 4, 5, 6]
WIDTH = 3
BASE = int(sys.argv[1])


def expand_memref(data: bytes, size: int) -> list[int | bytes]:
    return [0, data, 0, size, 1]


stream = sum(code << row * WIDTH for row, code in enumerate(CODES))
arguments = [
    *expand_memref(stream.to_bytes(16, "little"), 2),
    *(WIDTH, BASE, 0, 1 << 3),
    *expand_memref(bytes(8 * len(CODES)), len(CODES)),
    *expand_memref(bytes(len(CODES)), len(CODES)),
]
outputs = Module(sys.stdin.read()).launch("bitpacked_decode", arguments, block=str(len(CODES)))
_, values, matches = (output for output in outputs if isinstance(output, bytes))
for (value,), is_match in zip(struct.iter_unpack("<Q", values), matches, strict=True):
    print(value, "is" if is_match else "is not", "in {3}")
