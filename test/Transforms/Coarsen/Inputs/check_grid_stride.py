"""Checks that --gpusafe-reblock prepares a grid-stride loop for --gpusafe-coarsen.

usage: check_grid_stride.py OUTPUT_DIRECTORY
"""

from coarsening_cases import check_launch, create_array, create_kernel
from numpy import int32

INTS = "memref<?xi32>"
VECTOR = "of 4 elements"


def check_loop(name, expected, grid=2, end=601, step=128, source="%x[%index]", addend="%k"):
    """Each iteration stores `source` + `addend`. The grid has blocks of 64 threads."""
    body = f"""
      %start = arith.index_cast %i : index to i32
      %c128 = arith.constant 128 : index
      scf.for %k = %start to %end step %step : i32 {{
        %index = arith.index_cast %k : i32 to index
        %later = arith.addi %index, %c128 : index
        %value = memref.load {source} : {INTS}
        %sum = arith.addi %value, {addend} : i32
        memref.store %sum, %out[%index] : {INTS}
      }}"""
    kernel = create_kernel(f"%x: {INTS}, %out: {INTS}, %end: i32, %step: i32", body, (64, 1))
    arguments = [create_array(int32, 800), create_array(int32, 800), end, step]
    check_launch(name, kernel, grid, arguments, expected)


check_loop("independent", VECTOR)
check_loop("empty", VECTOR, end=0)
check_loop("negative_end", None, end=-5)
check_loop("skipped_iterations", None, step=192)
check_loop("dependent_iterations", None, source="%out[%later]")
check_loop("thread_id_in_body", None, addend="%start")
