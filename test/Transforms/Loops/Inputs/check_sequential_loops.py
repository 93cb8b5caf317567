"""Checks --gpusafe-widen-loops on kernels in which each thread has a row.

usage: check_sequential_loops.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from harness import Launch, PassChecker

LAUNCHES = [
    *(Launch(count) for count in (1, 31, 32, 33, 64, 87, 150)),
    Launch(40, (1, 1, 1)),
    Launch(40, (0, 2, 3)),
]
checker = PassChecker("gpusafe-widen-loops", Path(sys.argv[1]), LAUNCHES, 4, 1, 4)
LOAD = "%x = memref.load %a[%t, %k] : M"


def create_sum(*statements, header="%k = %c0 to %n step %c1", suffix=""):
    """Returns a sum of `%x` whose rounding depends on its order."""
    return f"""%zero = arith.constant 0.0 : T
    %total = scf.for {header} iter_args(%sum = %zero) -> T {suffix} {{
      {"; ".join(statements)}; %next = arith.addf %sum, %x : T; scf.yield %next : T
    }}
    memref.store %total, %out[%t, %c0] : M"""


def create_product(second_indices):
    return create_sum(
        f"%u = memref.load %a[%t, %k] : M; %v = memref.load %b[{second_indices}] : M",
        "%x = arith.mulf %u, %v : T",
    )


def check_floats(name, body, remark="", element_type="f32", **options):
    checker.check_optimized(name, body, remark, element_type=element_type, **options)


check_floats("row_sum", create_sum(LOAD), "interleave count: 16", targets=("sm_90", "gfx942"))
assert "nvvm.minctasm = 16" in Path(sys.argv[1], "row_sum/original.mlir").read_text()
check_floats("half_row_sum", create_sum(LOAD), element_type="f16", known=False)
check_floats("row_dot", create_product("%t, %k"), "thread: 2", element_type="f64")
check_floats("matvec", create_product("%c0, %k"), "thread: 1")
check_floats(
    "static_matvec",
    create_product("%c0, %k"),
    "thread: 2",
    launches=[Launch(44), Launch(44, (0, 1, 0))],
    static_columns=44,
)
check_floats(
    "strided_factor",
    create_product("%row, %t").replace("%u =", "%row = arith.remui %k, %c2 : index; %u ="),
    launches=LAUNCHES[1:],
)
check_floats(
    "i32_induction",
    "%n32 = arith.index_cast %n : index to i32; %one = arith.constant 1 : i32; "
    + create_sum(
        "%k = arith.index_cast %i : i32 to index",
        LOAD,
        header="%i = %one to %n32 step %one",
        suffix=": i32",
    ),
)
check_floats(
    "prefix_sum",
    create_sum(LOAD, "memref.store %sum, %out[%t, %k] : M"),
    "thread: 2",
    launches=[*LAUNCHES, Launch(50, overlaps=True)],
    targets=("sm_90",),
)
# Each iteration stores the element that the next one loads, if the buffers overlap.
PassChecker("gpusafe-widen-loops", Path(sys.argv[1]), [], 1, 1, 1).check_optimized(
    "loop_carried_overlap",
    f"affine.for %k = 0 to %n {{; {LOAD}; affine.store %x, %out[0, %k] : M; }}",
    launches=[Launch(0), Launch(40), Launch(40, (0, 0, 4), overlaps=True)],
)

for name, body, reason in [
    (
        "loop_carried_dependence",
        create_sum(
            LOAD, "%later = arith.addi %k, %c1 : index; memref.store %x, %a[%t, %later] : M"
        ),
        "may overlap",
    ),
    ("ragged_rows", create_sum(LOAD, header="%k = %t to %n step %c1"), "its bounds differ"),
    ("collective", create_sum(LOAD, "%all = gpu.subgroup_reduce add %x : (T) -> T"), "^$"),
    ("barrier", create_sum(LOAD, "gpu.barrier"), "^$"),
]:
    checker.check_rejected(name, body, reason, element_type="f32")
