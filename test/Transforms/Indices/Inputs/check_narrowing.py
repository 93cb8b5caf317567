"""Compares each kernel of indices.mlir with its compiled code, and checks which entry runs.

usage: check_narrowing.py SOURCE OUTPUT_DIRECTORY
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

INT32_MAX = 2**31 - 1
# The kernel, its arguments %a and %b, and whether the launch may use a variant.
CASES = [
    ("delinearize", 39, 115, True),
    ("signed", -70, 20, True),
    ("signed", -70, -30, True),
    ("signed", INT32_MAX - 100, 20, False),
    ("signed", 5, 2**32 + 20, False),
    ("loop", -250, 333, True),
    # Only the last increment exceeds an i32.
    ("loop", INT32_MAX - 5000, INT32_MAX - 1, False),
    ("loop", 2**32 - 300, 2**32 + 300, False),
    ("carried", 1, 5, True),
    ("hash", 37, 0x9E3779B97F4A7C15, True),
    ("masked", 40, 3, True),
]


def check_case(source, directory, target, kernel, first, second, expects_variant):
    command = ["gpusafe", "run", source, "--kernel", kernel, "--grid", "2", "--target", target]
    command += ["--against-compiled", directory / "x.npy", directory / "out.npy", first, second]
    environment = {**os.environ, "GPUSAFE_DEBUG": "driver,kernels"}
    result = subprocess.run(map(str, command), capture_output=True, text=True, env=environment)
    case = f"@{kernel}({first}, {second}) on {target}"
    assert result.returncode == 0, f"{case}: {result.stderr}"
    assert f"gpusafe-narrow-indices in @{kernel}_variant" in result.stderr, (
        f"{case} is not narrowed"
    )
    driver_lines = [line for line in result.stderr.splitlines() if line.startswith("[driver]")]
    uses_variant = any(f"{kernel}_variant" in line and "launch" in line for line in driver_lines)
    assert uses_variant == expects_variant, f"{case}: {driver_lines}"


def main():
    source, directory = Path(sys.argv[1]), Path(sys.argv[2])
    np.save(directory / "x.npy", np.arange(1000, 1120).reshape(3, 40))
    np.save(directory / "out.npy", np.zeros(128, np.int64))
    for case in CASES:
        check_case(source, directory, "sm_90", *case)
        if case[-1]:
            check_case(source, directory, "gfx942", *case)


main()
