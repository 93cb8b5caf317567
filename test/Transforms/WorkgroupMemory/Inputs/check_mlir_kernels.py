"""Checks trees, scans and exchanges in structured MLIR, with a known block size.

usage: check_mlir_kernels.py OUTPUT_DIRECTORY
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compare import CompiledFile, generate_input

WORKGROUP = "#gpu.address_space<workgroup>"
DTYPES = {"f16": "float16", "f32": "float32", "f64": "float64", "i8": "int8", "i64": "int64"}

# In a body, `%t` is the thread, `%i` the global index, `%v` is `x[i]`, `%cN` a constant, and `%n`
# the block size. `T` is the element type, `G` the type of `%x` and `%out`, and `W` that of `%s`.
KERNEL = """
gpu.func @{name}(%x: G {{llvm.noalias}}, %out: G) workgroup(%s: W, %other: W) kernel
    attributes {{known_block_size = array<i32: {size}, 1, 1>}} {{
  {constants}
  %n = gpu.block_dim x
  %t = gpu.thread_id x
  %block = gpu.block_id x
  %base = arith.muli %block, %n : index
  %i = arith.addi %base, %t : index
  %v = memref.load %x[%i] : G
  {body}
  gpu.return
}}"""
STORE = "memref.store %v, %s[%t] : W\ngpu.barrier\n"
OUTPUT_TOTAL = """
  %total = memref.load %s[%c0] : W
  %is_first = arith.cmpi eq, %t, %c0 : index
  scf.if %is_first { memref.store %total, %out[%block] : G }"""
OUTPUT_ALL = "%result = memref.load %s[%t] : W\nmemref.store %result, %out[%i] : G"
ADD = "%new = arith.addf %lhs, %rhs : T\nmemref.store %new, %s[%t] : W"


def generate_tree(step_count, combine=ADD, *, first_stride=None, position="%t"):
    """Returns a loop in which the threads whose `position` is below the stride run `combine`."""
    return f"""
  %step_count = arith.constant {step_count} : index
  %first_stride = arith.constant {first_stride or 1 << step_count - 1} : index
  scf.for %step = %c0 to %step_count step %c1 {{
    %stride = arith.shrui %first_stride, %step : index
    %partner = arith.addi %t, %stride : index
    %is_low = arith.cmpi ult, {position}, %stride : index
    %exists = arith.cmpi ult, %partner, %n : index
    %is_active = arith.andi %is_low, %exists : i1
    scf.if %is_active {{
      %lhs = memref.load %s[%t] : W
      %rhs = memref.load %s[%partner] : W
      {combine}
    }}
    gpu.barrier
  }}"""


def generate_exchange(partner):
    """Returns a kernel body in which each thread reads the element `partner`, an affine map."""
    return f"""{STORE}
  %result = affine.load %s[{partner}] : W
  memref.store %result, %out[%i] : G"""


ARGMIN = """
  %is_less = arith.cmpf olt, %rhs, %lhs : T
  scf.if %is_less {
    %index = memref.load %other[%partner] : W
    memref.store %rhs, %s[%t] : W
    memref.store %index, %other[%t] : W
  }"""
ARGMIN_PROLOGUE = """
  %narrow = arith.index_cast %t : index to i32
  %own_index = arith.sitofp %narrow : i32 to T
  memref.store %own_index, %other[%t] : W
"""
# The scan of each half of the block uses a view of one row of a global.
VIEW_SCAN = f"""
  %rows = memref.get_global @rows : memref<2x64xT, {WORKGROUP}>
  %row = arith.divui %t, %c64 : index
  %column = arith.remui %t, %c64 : index
  %view = memref.subview %rows[%row, 0] [1, 64] [1, 1] : memref<2x64xT, {WORKGROUP}> to VIEW
  memref.store %v, %view[%column] : VIEW
  affine.for %step = 0 to 6 {{
    gpu.barrier
    %offset = arith.shli %c1, %step : index
    %has_partner = arith.cmpi uge, %column, %offset : index
    %own = memref.load %view[%column] : VIEW
    %sum = scf.if %has_partner -> T {{
      %partner = arith.subi %column, %offset : index
      %addend = memref.load %view[%partner] : VIEW
      %new = arith.addf %addend, %own : T
      scf.yield %new : T
    }} else {{
      scf.yield %own : T
    }}
    gpu.barrier
    memref.store %sum, %view[%column] : VIEW
  }}
  %result = memref.load %view[%column] : VIEW
  memref.store %result, %out[%i] : G""".replace(
    "VIEW", f"memref<64xT, strided<[1], offset: ?>, {WORKGROUP}>"
)
# The stride of this loop is data.
DATA_STRIDE = """
  %limit = memref.dim %x, %c0 : G
  %step_count = arith.remui %limit, %c7 : index
  %first_stride = arith.constant 64 : index"""


@dataclass
class Case:
    name: str
    size: int
    body: str
    element_type: str = "f32"
    saves_barriers: bool = True


def generate_cases():
    integer_combine = ADD.replace("arith.addf", "arith.{}")
    whole_tree = STORE + generate_tree(7) + OUTPUT_TOTAL
    data_tree = generate_tree(7).split("\n", 3)[3]
    return [
        Case("sum", 128, whole_tree),
        Case("sum_f16", 128, whole_tree, "f16"),
        Case("partial_subgroup", 100, whole_tree, "f64"),
        Case("small_block", 16, STORE + generate_tree(4) + OUTPUT_TOTAL),
        Case("large_block", 1024, STORE + generate_tree(10) + OUTPUT_TOTAL),
        Case(
            "difference_i8",
            128,
            STORE + generate_tree(7, integer_combine.format("subi")) + OUTPUT_TOTAL,
            "i8",
        ),
        Case(
            "live_partial_results",
            128,
            STORE + generate_tree(7, integer_combine.format("maxsi")) + OUTPUT_ALL,
            "i64",
        ),
        Case(
            "argmin",
            128,
            ARGMIN_PROLOGUE
            + STORE
            + generate_tree(7, ARGMIN)
            + OUTPUT_TOTAL.replace("%s", "%other"),
        ),
        Case(
            "tree_in_each_subgroup",
            128,
            "%lane = arith.remui %t, %c32 : index\n"
            + STORE
            + generate_tree(5, position="%lane")
            + OUTPUT_ALL,
        ),
        Case("scan_of_views", 128, VIEW_SCAN),
        Case("rotate", 128, generate_exchange("%t floordiv 16 * 16 + (%t + 3) mod 16")),
        Case(
            "scatter",
            64,
            generate_exchange("%t floordiv 32 * 32 + (%t * 7 + %t mod 32 floordiv 3) mod 32"),
        ),
        Case("reverse_block", 128, generate_exchange("127 - %t"), saves_barriers=False),
        Case(
            "data_trip_count",
            128,
            STORE + DATA_STRIDE + data_tree + OUTPUT_TOTAL,
            saves_barriers=False,
        ),
        Case(
            "division_by_data",
            128,
            STORE
            + generate_tree(
                7,
                "%odd = arith.ori %rhs, %one : T\n"
                + integer_combine.format("divui").replace("%rhs", "%odd"),
            ).replace("%step_count =", "%one = arith.constant 1 : T\n%step_count =")
            + OUTPUT_ALL,
            "i64",
            saves_barriers=False,
        ),
    ]


def format_kernel(case):
    constants = "\n  ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 7, 32, 64))
    text = KERNEL.format(name=case.name, size=case.size, constants=constants, body=case.body)
    types = {"G": "memref<?xT>", "W": f"memref<{case.size}xT, {WORKGROUP}>", "T": case.element_type}
    for placeholder, replacement in types.items():
        text = text.replace(placeholder, replacement)
    return text


output_directory = Path(sys.argv[1])
output_directory.mkdir(parents=True)
cases = generate_cases()
source = output_directory / "kernels.mlir"
rows = f'memref.global "private" @rows : memref<2x64xf32, {WORKGROUP}> = uninitialized'
source.write_text(f"gpu.module @kernels {{\n{rows}\n{''.join(map(format_kernel, cases))}\n}}\n")

for target in ("sm_90", "gfx942"):
    compiled = CompiledFile(source, target)
    results = {
        case.name: compiled.check_kernel(
            case.name,
            case.size,
            saves_barriers=case.saves_barriers,
            dtype=DTYPES[case.element_type],
        )
        for case in cases
    }
    # NumPy in the order of the tree is an oracle that shares nothing with the compiler.
    sums = generate_input("float32")[:256].reshape(2, 128)
    assert np.array_equal(results["argmin"][:2], sums.argmin(axis=1))
    while sums.shape[1] > 1:
        sums = np.add(*np.hsplit(sums, 2))
    assert np.array_equal(results["sum"][:2], sums[:, 0])
