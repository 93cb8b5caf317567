"""Runs each MLIR example, and its compiled forms on the same arguments.

Usage: check_examples.py DIRECTORY
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench import paths

rng = np.random.default_rng(0)


def run_against_compiled(directory, name, *arguments):
    """Compares the example `name` with its compiled forms, and returns its arrays."""
    source = paths.EXAMPLES / f"{name}.mlir"
    for target in ("sm_90", "gfx942", "gfx1100"):
        for form, suffix in (("mlir", ".mlir"), ("llvm", ".ll")):
            lowered = directory / f"{name}.{target}{suffix}"
            command = ["gpusafe", "compile", source, f"--target={target}", f"--emit={form}"]
            subprocess.run([*command, "-o", lowered], check=True)
            run_kernel(source, *arguments, "--against", lowered)
    return run_kernel(source, *arguments)


def check_softmax(run_example):
    x = rng.normal(size=(3, 70)).astype(np.float32)
    _, y = run_example("warp_softmax", "--grid=3", "--tolerance=1e-6", x, np.zeros_like(x))
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


def check_ragged_row_sum(run_example):
    offsets = np.cumsum([0, 0, 1, 511, 512, 513, 514, 515, 2047, 2050, 4999])
    values = rng.integers(-99, 99, offsets[-1]).astype(np.float32)
    sums = np.zeros(len(offsets) - 1, np.float32)
    sums = run_example("ragged_row_sum", f"--grid={len(sums)}", values, offsets, sums)[-1]
    np.testing.assert_array_equal(sums, [row.sum() for row in np.split(values, offsets[1:-1])])


def check_bitpacked_decode(run_example):
    width, base, first, bitmap = 7, -5, 3, 0x8000000000FFFF0F
    distances = rng.integers(0, 1 << width, 500)
    packed = sum(int(distance) << width * row for row, distance in enumerate(distances))
    packed_data = np.frombuffer(packed.to_bytes(448, "little"), np.uint32)
    inputs = (packed_data, width, base, first, bitmap, np.zeros(500, np.int64), np.zeros(500, bool))
    _, values, matches = run_example("bitpacked_decode", "--grid=2", *inputs)[-3:]
    np.testing.assert_array_equal(values, base + distances)
    members = [first + bit for bit in range(64) if bitmap >> bit & 1]
    np.testing.assert_array_equal(matches, np.isin(values, members))


def check_lighting(run_example):
    constants, positions, normals, weights = rng.random((4, 256, 4), np.float32)
    bones = rng.integers(0, 8, (100, 4), np.uint8)
    vertices = (positions[:100], normals[:100], bones, weights[:100])
    outputs = np.full((2, 100, 4), np.nan, np.float32)
    arrays = run_example(
        "d3d9_lighting", "--grid=2", "--tolerance=1e-5", constants, *vertices, *outputs
    )
    assert np.isfinite(arrays[-2:]).all()


def check_all(run_example):
    for check in (check_softmax, check_ragged_row_sum, check_bitpacked_decode, check_lighting):
        check(run_example)


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    check_all(partial(run_against_compiled, output_directory))
