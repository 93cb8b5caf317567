"""Runs kernels of bench/sources as clang compiles them, and checks them against NumPy.

Usage: check_libraries.py DIRECTORY SOURCE CHIP [CLANG FLAG...]
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench import cuda, rocm

rng = np.random.default_rng(0)
INTEGERS = rng.integers(-1000, 1000, 1024, dtype=np.int32)
FLOATS = INTEGERS.astype(np.float32)  # Their sums are exact in any order.
BYTES = rng.integers(0, 256, 1024, dtype=np.uint8)
LABELS = rng.integers(0, 5, 256, dtype=np.int32)
SIZE = 1000  # The tile is partial.


def create_zeros(size, dtype=np.int32):
    return np.zeros(size, dtype)


def zero_tail(values):
    return np.where(np.arange(1024) < SIZE, values, 0).astype(values.dtype)


def compute_exclusive_scan(values):
    return np.cumsum(values) - values


# Each case holds the arguments, the index of the output array, and its expected leading elements.
_REDUCE = ((FLOATS, 200), 0, [FLOATS[:200].sum()])
_SCAN = ((INTEGERS, SIZE), 0, compute_exclusive_scan(INTEGERS)[:SIZE])
_HISTOGRAM = ((BYTES, create_zeros(256), SIZE), 1, np.bincount(zero_tail(BYTES), minlength=256))
_KEYS = INTEGERS.view(np.uint32)
CASES = {
    "cub_block_reduce.cu": {
        "cub_block_reduce": ((FLOATS, create_zeros(1, np.float32), SIZE), 1, [FLOATS[:SIZE].sum()])
    },
    "cub_block.cu": {
        "reduce_raking": _REDUCE,
        "scan_raking": _SCAN,
        "radix_sort": ((_KEYS, SIZE), 0, np.sort(zero_tail(_KEYS))[:SIZE]),
        "exchange": ((INTEGERS, 1024), 0, INTEGERS.reshape(4, 256).T.flatten()),
        "histogram_sort": _HISTOGRAM,
        "histogram_atomic": _HISTOGRAM,
        "reduce_warps": _REDUCE,
        "scan_warps": _SCAN,
        "merge_sort": ((FLOATS, SIZE), 0, np.sort(zero_tail(FLOATS))[:SIZE]),
        "load_and_store": ((INTEGERS, create_zeros(1024), SIZE), 1, zero_tail(INTEGERS)),
    },
    "cub_warp.cu": {
        "reduce": ((FLOATS.astype(np.float64), 20), 0, [FLOATS[:20].sum()]),
        "reduce_seven_lanes": ((INTEGERS,), 0, [INTEGERS[:7].sum()]),
        "scan": ((INTEGERS, 250), 0, np.cumsum(INTEGERS.reshape(-1, 32), axis=1).flat[:250]),
        "merge_sort": ((INTEGERS, 1024), 0, np.sort(INTEGERS.reshape(-1, 64)).flatten()),
    },
    "cooperative_groups.cu": {
        "tile_reduce": ((FLOATS, create_zeros(1, np.float32), SIZE), 1, [FLOATS[:SIZE].sum()]),
        "coalesced_append": (
            (INTEGERS, create_zeros(256), create_zeros(1), 250),
            1,
            INTEGERS[:250][INTEGERS[:250] > 0],
        ),
        "labeled_reduce": (
            (LABELS, FLOATS, create_zeros(5, np.float32)),
            2,
            np.bincount(LABELS, FLOATS[:256]),
        ),
        "async_copy": ((INTEGERS, create_zeros(256), 256), 1, INTEGERS[np.arange(256) ^ 1]),
    },
    "rocm_libraries.cl": {
        "group_reduce": ((FLOATS, create_zeros(1, np.float32), SIZE), 1, [FLOATS[:SIZE].sum()]),
        "group_scan": ((INTEGERS, 250), 0, compute_exclusive_scan(INTEGERS)[:250]),
        "subgroup_compact": (
            (INTEGERS, create_zeros(256), create_zeros(1)),
            1,
            INTEGERS[:256][INTEGERS[:256] > 0],
        ),
    },
}


def main(directory, source, chip, *flags):
    front_end = cuda if chip.startswith("sm_") else rocm
    Path(directory).mkdir(parents=True, exist_ok=True)
    path = Path(directory, f"{Path(source).stem}.{chip}.ll")
    path.write_text(front_end.emit_device_ir(Path(source), chip, *flags))
    failure_count = 0
    for kernel, (arguments, array_index, expected) in CASES[Path(source).name].items():
        options = ["--kernel", kernel, "--grid=1", "--block=256"]
        try:
            arrays = run_kernel(path, *options, *arguments)
            np.testing.assert_array_equal(arrays[array_index][: len(expected)], expected)
        except AssertionError as error:
            failure_count += 1
            print(f"FAIL {kernel} in {path}: {error}")
    return failure_count > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
