"""Checks the layouts that --gpusafe-coarsen gives to the kernels of the benchmark.

usage: check_shared_kernels.py OUTPUT_DIRECTORY KERNEL_DIRECTORY
"""

import sys
from pathlib import Path

from coarsening_cases import check_launch, create_array
from numpy import float16, float32, int8, int32

SCALAR = "source threads$"


def check_kernel(name, grid, arguments, expected, target="sm_90"):
    check_launch(name, Path(sys.argv[2]) / f"{name}.mlir", grid, arguments, expected, target)


def create_arrays(dtype, *shapes):
    return [create_array(dtype, *shape) for shape in shapes]


def check_vectors():
    vectors = create_arrays(float32, [1003], [1003], [1003])
    check_kernel("add_f32", 4, vectors, "32x1 threads runs 8x1 .* of 4 elements")
    # The grid is smaller than the arrays.
    check_kernel("add_f32", 3, vectors, "64x1 threads runs 8x1 .* of 4 elements", "gfx942")
    for name in ("all_reduce_sum", "atomic_sum"):
        check_kernel(name, 4, create_arrays(float32, [1003], [1]), "of 4 elements")
    check_kernel("tree_sum", 4, create_arrays(float32, [1003], [4]), "32x1 threads")
    check_kernel("block_scan", 4, create_arrays(int32, [1003], [1003]), "64x1 threads", "gfx942")
    for column_count, expected in ((40, "of 8 elements"), (44, SCALAR)):
        arrays = create_arrays(float16, [1003], [column_count], [1003])
        check_kernel("bias_relu_f16", 4, arrays, expected)
    # A tile of a wave of 64 is two blocks, and the grid ends within the second tile.
    arrays = [create_array(int8, 1003), *create_arrays(float16, [42], [1003])]
    check_kernel("dequantize_i8", 3, [*arrays, 24], "64x1 threads runs 8x1", "gfx942")


def check_rows():
    for length, expected in ((776, "of 8 elements"), (775, SCALAR), (4104, None)):
        arrays = [*create_arrays(float16, [5, length], [length]), create_array(float32, 5)]
        check_kernel("matvec_f16", 5, arrays, expected)
    arrays = create_arrays(float32, [3, 300], [3, 300])
    check_kernel("softmax_rows", 3, arrays, "32x1 threads .* of 4 elements")
    check_kernel("layer_norm_tree", 3, arrays, "32x1 threads")


def check_products():
    for columns, expected, target in ((40, "4x4 .* of 4", "gfx942"), (37, SCALAR, "sm_90")):
        arrays = create_arrays(float32, [21, 9], [9, columns], [21, columns])
        check_kernel("matmul_linalg", "2,3", arrays, expected, target)


check_vectors()
check_rows()
check_products()
