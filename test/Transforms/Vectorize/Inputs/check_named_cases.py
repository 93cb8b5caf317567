"""Compares the cases of test/Inputs/tails that take arguments with NumPy.

usage: check_named_cases.py CASE_DIRECTORY OUTPUT_DIRECTORY
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel
from native_runner import TRIP_COUNTS, GuardedBuffers, build_library

from bench.tools import run_command

KEY, START_VALUE, SENTINEL = 20, -7, 12345
CPU_ORACLES = {
    "reduce_scf_for": lambda array: START_VALUE + array.sum(),
    "reduce_invariant_store": lambda array: START_VALUE + array.sum(),
    "reduce_conditional": lambda array: START_VALUE + array[array > KEY].sum(),
    "reduce_any_of": lambda array: KEY if (array > KEY).any() else START_VALUE,
    "reduce_find_last": lambda array: max(np.flatnonzero(array > KEY), default=START_VALUE),
}
case_directory, output_directory = map(Path, sys.argv[1:])
output_directory.mkdir(exist_ok=True)
rng, buffers = np.random.default_rng(0), GuardedBuffers()


def check_cpu_case(name):
    vectorized = output_directory / f"{name}.mlir"
    run_command(
        "gpusafe-opt", case_directory / f"{name}.mlir", "--gpusafe-fold-tails", "-o", vectorized
    )
    assert "vector.maskedload" in vectorized.read_text(), f"{name} is not vectorized"
    function = build_library(vectorized, "-O3").f
    buffer, output = buffers.buffers[0].view(np.int32), np.zeros(1, np.int32)
    for trip_count in TRIP_COUNTS:
        array = buffer[len(buffer) - max(trip_count, 0) :]
        array[:] = rng.integers(-30, KEY + 3, len(array))
        output[0] = SENTINEL
        arguments = []
        for memref in (array, array, output):
            arguments += [memref.ctypes.data, memref.ctypes.data, 0, len(memref), 1]
        result = function(*map(ctypes.c_int64, [*arguments, trip_count, KEY, START_VALUE]))
        case = f"{name} with trip count {trip_count}"
        assert result == CPU_ORACLES[name](array), case
        assert output[0] == (result if "store" in name and trip_count > 0 else SENTINEL), case


def run_gpu_case(name):
    """Yields a description of each launch, its input array, and the threads' results."""
    for target in ("sm_90", "gfx942"):
        source, compiled = case_directory / f"{name}.mlir", output_directory / f"{name}-{target}.ll"
        run_command("gpusafe", "compile", source, "--target", target, "--emit=llvm", "-o", compiled)
        for length in (0, 1, 255, 1023, 1024, 1027, 5001):
            array = rng.integers(-30, 30, length).astype(np.float32)
            arguments = ["--grid=1", "--block=256", array, length, np.ones(256, np.float32)]
            yield f"{compiled} with length {length}", array, run_kernel(compiled, *arguments)[-1]


for case_name in CPU_ORACLES:
    check_cpu_case(case_name)
for description, values, sums in run_gpu_case("gpu_strided_sum"):
    expected_sums = [values[thread::256].sum() for thread in range(256)]
    np.testing.assert_array_equal(sums, expected_sums, description)
for description, values, sums in run_gpu_case("gpu_vector_sum_masked_tail"):
    assert sums.sum() == values.sum(), description
