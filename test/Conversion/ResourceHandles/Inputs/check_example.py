"""The bindless gather matches NumPy, before and after compiling.

usage: check_example.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench import paths
from bench.tools import run_command

COUNT, SIZE = 300, 16
generator = np.random.default_rng(0)
images = generator.random((5, SIZE, SIZE), np.float32)
materials = generator.integers(0, len(images), COUNT, dtype=np.int32)
# A point in the last row takes half of its texels from past the end.
points = generator.random((COUNT, 2), np.float32) * np.float32([SIZE - 1, SIZE])
(left, top), (x_fraction, y_fraction) = points.T.astype(int), points.T % 1
padded = np.pad(images, ((0, 0), (0, 1), (0, 0)))
upper, lower = (
    padded[materials, row, left] * (1 - x_fraction) + padded[materials, row, left + 1] * x_fraction
    for row in (top, top + 1)
)
expected = upper * (1 - y_fraction) + lower * y_fraction


def check_samples(kernel_path, table):
    arguments = (table, materials, points, np.zeros(COUNT, np.float32))
    samples = run_kernel(kernel_path, "--grid=3", "--block=128", *arguments)[-1]
    np.testing.assert_allclose(samples, expected, atol=1e-6, err_msg=str(kernel_path))


source = paths.EXAMPLES / "bindless_gather.mlir"
check_samples(source, images)
output_directory = Path(sys.argv[1])
output_directory.mkdir(exist_ok=True)
np.save(output_directory / "images.npy", images)
for chip in ("gfx942", "gfx1100"):
    command = ["gpusafe", "compile", source, "--target", chip]
    assert run_command(*command).count("Loop Header") == 1, f"expected one loop on {chip}"
    compiled = output_directory / f"{chip}.ll"
    run_command(*command, "--emit=llvm", "-o", compiled)
    check_samples(compiled, f"table:{output_directory}/images.npy")
