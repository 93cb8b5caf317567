"""Runs the kernels of spellings.mlir from each of the given files.

Usage: check_spellings.py DIRECTORY FILE...
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel
from numpy.testing import assert_array_equal


def save_tensor_map(path, array, parameters):
    np.save(path, array)
    return f"tensormap:{parameters}:{path}"


def check_file(directory, source):
    def run(kernel, threads, *arguments):
        options = f"--kernel={kernel}", "--grid=1", f"--block={threads}"
        return run_kernel(source, *options, *arguments)[1]

    def run_with_maps(kernel, threads, tensor, box, target, target_box):
        first = save_tensor_map(directory / "source.npy", tensor, f"box={box}")
        second = save_tensor_map(directory / "target.npy", target, f"box={target_box}")
        return run(kernel, threads, first, second)

    rows = np.arange(1, 9, dtype=np.float32).reshape(2, 4)
    assert_array_equal(run("nvgpu_copy", 2, rows, rows), [[5, 0, 0, 0], [0, 0, 0, 0]])

    tensor = np.arange(120, dtype=np.float32).reshape(3, 40)
    result = run_with_maps("nvgpu_tensor", 2, tensor, "2x32", np.zeros((2, 32), "f4"), "2x32")
    assert_array_equal(result, tensor[1:, 4:36])

    result = run("nvvm_copy", 1, np.int32([1, 2, 3, 4]), np.full(12, 0x11112222, np.int32))
    assert_array_equal(result, [1, 2, 3, 0, 1, 2, 3, 4, *[0x11110000] * 4])

    tensor = np.arange(16, dtype=np.int32).reshape(4, 4)
    result = run_with_maps("nvvm_tensor", 1, tensor, "1x4", np.full((4, 4), 100, "i4"), "4x4")
    assert_array_equal(result, tensor[[3, 0, 2, 0]] + 100)


if __name__ == "__main__":
    for path in sys.argv[2:]:
        check_file(Path(sys.argv[1]), path)
