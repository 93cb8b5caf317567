"""Checks that vectorization keeps each reduction's total, for every trip count and alignment.

A block's y index selects the trip count. The loop reads the last elements of the array, so the
interpreter reports any access past the trip count, and the array's size sets the alignment.

usage: check_gpu_trip_counts.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel, run_kernel

from bench.hardware.suite import format_gpu_module
from bench.tail_kernels import Kernel
from bench.tools import run_command

PROLOGUE = (
    "%c0 = arith.constant 0 : index; %end = memref.dim %a, %c0 : M; %row = gpu.block_id y; "
    "%length = arith.muli %row, %n : index; %begin = arith.subi %end, %length : index"
)
EPILOGUE = (
    "%width = gpu.grid_dim x; %all = arith.muli %width, %threads : index; "
    "%row_start = arith.muli %row, %all : index; %out_index = arith.addi %row_start, %id : index; "
    "memref.store %total, %out[%out_index] : memref<?xR>"
)
output_directory = Path(sys.argv[1])
rng = np.random.default_rng(0)


def get_dtype(mlir_type):
    return ("float" if mlir_type[0] == "f" else "int") + mlir_type[1:]


def check_kernel(
    loop_name,
    traversal,
    block_size,
    *,
    block_count=1,
    declares_block_size=True,
    target="",
    length_count=200,
    length_step=1,
    alignment_count=4,
):
    """Runs `length_count` lengths, `length_step` apart, at each of `alignment_count` offsets."""
    kernel = Kernel.from_names(loop_name, traversal)
    case = f"{kernel.name}-{block_count}x{block_size}-{target or 'mlir'}"
    directory = output_directory / case
    directory.mkdir(parents=True)
    source = directory / "source.mlir"
    epilogue = EPILOGUE.replace("xR", f"x{kernel.result}")
    known_block_size = block_size if declares_block_size else None
    source.write_text(
        format_gpu_module(kernel.generate_function(PROLOGUE, epilogue, known_block_size))
    )

    if target:
        vectorized = directory / "vectorized.ll"
        run_command(
            "gpusafe", "compile", source, "--target", target, "--emit=llvm", "-o", vectorized
        )
    else:
        vectorized = directory / "vectorized.mlir"
        run_command("gpusafe-opt", source, "--gpusafe-fold-tails", "-o", vectorized)
    vector_load = "align 16" if target else "alignment = 16"
    assert vector_load in vectorized.read_text(), f"{case} is not vectorized"

    launch_options = [f"--grid={block_count},{length_count}", f"--block={block_size}"]
    launch_options.append(f"--subgroup-size={64 if target == 'gfx942' else 32}")
    for offset in range(alignment_count):
        arrays = rng.integers(-30, 30, (2, length_count * length_step + offset))
        arrays = arrays.astype(get_dtype(kernel.loop.element))
        output = np.zeros(length_count * block_count * block_size, get_dtype(kernel.result))
        arguments = [*launch_options, *arrays, output, length_step]
        expected = run_kernel(source, *arguments)[-1]
        actual = run_kernel(vectorized, *arguments)[-1]
        np.testing.assert_array_equal(actual, expected, f"{directory} at offset {offset}")

    if not target and kernel.result == "f32":
        # A mutation of the vector loop must change a total, or only the scalar fallback has run.
        mutant = directory / "mutant.mlir"
        mutant.write_text(vectorized.read_text().replace("reduction <add>", "reduction <mul>"))
        mutant_totals = launch_kernel(mutant, *arguments).arrays[-1]
        assert not np.array_equal(mutant_totals, expected), f"{case} never runs its vector loop"


check_kernel("sum_f32", "block", 8, length_count=300)
check_kernel("sum_f32", "block", 7, declares_block_size=False)
check_kernel("sum_i32", "block", 1, declares_block_size=False, length_count=50)
check_kernel("sum_f32", "warp", 64, length_count=700)
check_kernel("sum_f32", "grid", 8, block_count=3, length_count=500)
check_kernel("sum_f32", "grid", 12, block_count=2, declares_block_size=False, length_count=500)
check_kernel("sum_i32", "grid", 6, block_count=2, declares_block_size=False)
check_kernel("sum_f32", "grid_warp", 64, block_count=2, length_count=340, length_step=7)
check_kernel(
    "sum_i32",
    "grid_warp",
    48,
    block_count=2,
    declares_block_size=False,
    length_count=100,
    length_step=7,
)
check_kernel("sum_f64", "block", 8, alignment_count=2)
check_kernel("xor_i8", "block", 4, length_count=400, alignment_count=16)
check_kernel("dot_i16", "block", 4, length_count=300, alignment_count=8)
check_kernel("max_i32", "grid", 8, block_count=2, length_count=300)
check_kernel("sum_by_index", "grid", 8, block_count=2, length_count=300)
for chip in ("sm_90", "gfx942"):
    check_kernel("dot_f32", "block", 64, target=chip, length_step=7)
    check_kernel(
        "sum_f32", "grid_warp", 64, block_count=2, target=chip, length_count=120, length_step=21
    )
    check_kernel("sum_if", "block", 8, target=chip, length_count=300, alignment_count=1)
for dp4a_loop in ("dot_i8", "dot_u8_i8", "sum_u8"):
    check_kernel(dp4a_loop, "block", 2, target="sm_90", length_count=300, alignment_count=1)
