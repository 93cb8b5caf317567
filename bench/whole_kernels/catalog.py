"""The benchmark's kernels: those of test/Inputs/kernels, and those that stock passes generate."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bench.whole_kernels import shapes
from bench.whole_kernels.routes import Route, map_affine_loops, map_forall, map_parallel_loops
from bench.whole_kernels.shapes import Dimensions, SizeTable, ceil_divide


@dataclass(frozen=True)
class WrittenKernel:
    """A file of test/Inputs/kernels."""

    name: str
    sizes: SizeTable
    # The dimensions of each memref parameter, or the one that a scalar parameter holds.
    parameter_shapes: str
    get_grid: Callable[[Dimensions], tuple[int, ...]]


@dataclass(frozen=True)
class LinalgKernel:
    """A file of bench/sources/linalg, whose `${name}` is `?`, or a size if `is_static`."""

    name: str
    sizes: SizeTable
    route: Route
    is_static: bool = False


Kernel = WrittenKernel | LinalgKernel


def _get_block_count(sizes: Dimensions) -> tuple[int, ...]:
    return (sizes["blocks"],)


def _get_row_count(sizes: Dimensions) -> tuple[int, ...]:
    return (sizes["rows"],)


KERNELS: list[Kernel] = [
    WrittenKernel("add_f32", shapes.VECTOR, "count, count, count", _get_block_count),
    WrittenKernel("all_reduce_sum", shapes.VECTOR, "count, 1", _get_block_count),
    WrittenKernel("atomic_sum", shapes.VECTOR, "count, 1", _get_block_count),
    WrittenKernel("bias_relu_f16", shapes.MATRIX, "count, columns, count", _get_block_count),
    WrittenKernel("block_scan", shapes.VECTOR, "count, count", _get_block_count),
    WrittenKernel(
        "dequantize_i8", shapes.GROUPED_VECTOR, "count, groups, count, group_size", _get_block_count
    ),
    WrittenKernel("histogram", shapes.STRIDED_VECTOR, "count, 256", _get_block_count),
    WrittenKernel(
        "layer_norm_tree", shapes.LONG_ROWS, "rows columns, rows columns", _get_row_count
    ),
    WrittenKernel(
        "matmul_linalg",
        shapes.PRODUCT,
        "rows depth, depth columns, rows columns",
        lambda sizes: (ceil_divide(sizes["columns"], 32), ceil_divide(sizes["rows"], 8)),
    ),
    WrittenKernel("matvec_f16", shapes.LONG_ROWS, "rows columns, columns, rows", _get_row_count),
    WrittenKernel(
        "rms_norm_f16", shapes.LONG_ROWS, "rows columns, columns, rows columns", _get_row_count
    ),
    WrittenKernel(
        "row_sum_linalg",
        shapes.MANY_ROWS,
        "rows columns, rows",
        lambda sizes: (ceil_divide(sizes["rows"], 256),),
    ),
    WrittenKernel("softmax_rows", shapes.LONG_ROWS, "rows columns, rows columns", _get_row_count),
    WrittenKernel("tree_sum", shapes.VECTOR, "count, blocks", _get_block_count),
    LinalgKernel("add_2d_f32", shapes.MATRIX, map_parallel_loops()),
    LinalgKernel("batch_matmul_f16", shapes.PRODUCTS, map_forall(1, 8, 32), is_static=True),
    LinalgKernel("batch_norm_f32", shapes.CHANNELS, map_affine_loops(2, 1), is_static=True),
    LinalgKernel("bias_add_bf16", shapes.MATRIX, map_parallel_loops(8, 32, innermost_first=True)),
    LinalgKernel("broadcast_f16", shapes.MATRIX, map_forall(4, 64), is_static=True),
    LinalgKernel("cast_f32_f16", shapes.VECTOR, map_parallel_loops(256)),
    LinalgKernel("clamp_i32", shapes.SHORT_ROWS, map_affine_loops(1, 1)),
    LinalgKernel("column_sum_f32", shapes.MANY_COLUMNS, map_parallel_loops(256)),
    LinalgKernel("conv_2d_f32", shapes.MATRIX, map_parallel_loops(8, 32, innermost_first=True)),
    LinalgKernel("conv_nhwc_f32", shapes.CONVOLUTION, map_affine_loops(3, 1), is_static=True),
    LinalgKernel("fill_f32", shapes.MATRIX, map_parallel_loops(16, 16)),
    LinalgKernel("gather_rows_f32", shapes.SHORT_ROWS, map_affine_loops(1, 1)),
    LinalgKernel("gelu_f32", shapes.MATRIX, map_forall(8, 32), is_static=True),
    LinalgKernel("matmul_f32", shapes.PRODUCT, map_parallel_loops(16, 16)),
    LinalgKernel("matmul_i8", shapes.NARROW_PRODUCT, map_affine_loops(1, 1), is_static=True),
    LinalgKernel("matvec_f32", shapes.MANY_ROWS, map_forall(64), is_static=True),
    LinalgKernel("max_i8", shapes.VECTOR, map_forall(256), is_static=True),
    LinalgKernel("max_pool_f32", shapes.IMAGES, map_parallel_loops(), is_static=True),
    LinalgKernel("mul_3d_f16", shapes.MATRICES, map_parallel_loops(1, 4, 64, innermost_first=True)),
    LinalgKernel("pad_f32", shapes.MATRIX, map_parallel_loops(8, 32, innermost_first=True)),
    LinalgKernel("quantize_i8", shapes.MATRIX, map_parallel_loops(16, 16), is_static=True),
    LinalgKernel("relu_4d_f32", shapes.IMAGES, map_parallel_loops(), is_static=True),
    LinalgKernel("row_max_f32", shapes.MANY_ROWS, map_parallel_loops(128)),
    LinalgKernel("saxpy_f32", shapes.VECTOR, map_parallel_loops(256)),
    LinalgKernel("scale_rows_f32", shapes.MATRIX, map_parallel_loops(fold=False)),
    LinalgKernel(
        "softmax_divide_f32", shapes.MATRIX, map_parallel_loops(1, 256, innermost_first=True)
    ),
    LinalgKernel("softmax_sum_f32", shapes.MANY_ROWS, map_parallel_loops()),
    LinalgKernel("sub_f64", shapes.VECTOR, map_parallel_loops(128, fold=False)),
    LinalgKernel("swap_heads_f16", shapes.HEADS, map_affine_loops(2, 1)),
    LinalgKernel("total_i32", shapes.SERIAL_VECTOR, map_parallel_loops()),
    LinalgKernel("transpose_f32", shapes.MATRIX, map_parallel_loops(16, 16)),
]


def select_kernels(pattern: re.Pattern[str]) -> list[Kernel]:
    return [kernel for kernel in KERNELS if pattern.search(kernel.name)]
