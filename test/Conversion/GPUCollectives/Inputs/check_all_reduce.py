"""Runs the compiled kernels of all-reduce-execution.mlir on whole and partial subgroups.

usage: check_all_reduce.py SOURCE OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.tools import run_command

source, output_directory = sys.argv[1], Path(sys.argv[2])
output_directory.mkdir(exist_ok=True)
rng = np.random.default_rng(0)


def check_kernel(compiled, kernel, subgroup_size, values, expected):
    options = ["--kernel", kernel, "--grid=1", f"--block={len(values)}"]
    options.append(f"--subgroup-size={subgroup_size}")
    (actual,) = run_kernel(compiled, *options, values)
    np.testing.assert_array_equal(actual, expected, f"{compiled} {' '.join(options)}")


def check_target(target, subgroup_size):
    compiled = output_directory / f"{target}.ll"
    run_command("gpusafe", "compile", source, "--target", target, "--emit=llvm", "-o", compiled)
    for block_size in (5, 3 * subgroup_size, 6 * subgroup_size + 7, 1024):
        values = rng.integers(-1000, 1000, block_size)
        check_kernel(compiled, "sum", subgroup_size, values.astype(np.float32), 3 * values.sum())
        check_kernel(compiled, "largest", subgroup_size, values.astype(np.int16), values.max())
    values = rng.integers(2**62, size=subgroup_size + 9)
    expected = values.copy()
    for subgroup in (expected[:subgroup_size], expected[subgroup_size:]):
        subgroup[subgroup % 2 == 1] = subgroup[subgroup % 2 == 1][0]
    check_kernel(compiled, "first_odd", subgroup_size, values, expected)


check_target("sm_90", 32)
check_target("gfx942", 64)
