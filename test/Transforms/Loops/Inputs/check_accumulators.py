"""Checks --gpusafe-promote-accumulators on kernels in which each thread has a row.

usage: check_accumulators.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from harness import Launch, PassChecker

# With no column, any access is out of bounds. With overlap, the sum is also an addend.
LAUNCHES = [Launch(0), Launch(2), Launch(7), Launch(7, overlaps=True)]
checker = PassChecker("gpusafe-promote-accumulators", Path(sys.argv[1]), LAUNCHES, 4, 1, 4)
LOAD = "%x = memref.load %a[%t, %k] : M"
IS_POSITIVE = "%zero = arith.constant 0 : T; %positive = arith.cmpi sgt, %x, %zero : T"


def create_update(column="%c1", row="%t", suffix=""):
    return f"""%old{suffix} = memref.load %out[{row}, {column}] : M
        %new{suffix} = arith.addi %old{suffix}, %x : T
        memref.store %new{suffix}, %out[{row}, {column}] : M"""


def create_loop(*statements):
    return "scf.for %k = %c0 to %n step %c1 {; " + "; ".join(statements) + "; }"


UPDATE = create_update()
checker.check_optimized("sum", create_loop(LOAD, UPDATE), targets=("sm_90", "gfx942"))
checker.check_optimized(
    "two_accumulators",
    create_loop(LOAD, UPDATE, create_update("%c0", suffix="2")),
    "accumulators in registers: 2",
)
checker.check_optimized(
    "empty_inner_loop",
    "scf.for %outer = %c0 to %c2 step %c1 {; " + create_loop(LOAD, UPDATE) + "; }",
)
checker.check_optimized(
    "triangular_nest",
    create_loop("scf.for %l = %c0 to %k step %c1 {", LOAD, UPDATE, "}"),
)
# The element is out of bounds in the threads that never update it.
checker.check_optimized(
    "conditional_update",
    "%row = arith.muli %t, %c1 : index; %far = arith.addi %t, %c64 : index; "
    "%is_first = arith.cmpi eq, %t, %c0 : index; "
    "%target = arith.select %is_first, %far, %row : index; "
    + create_loop(
        LOAD,
        "%is_later = arith.cmpi ult, %k, %t : index; scf.if %is_later {",
        create_update(row="%target"),
        "}",
    ),
)
# All threads read one element, so a store that the source lacks would be a race.
checker.check_optimized(
    "conditional_store",
    create_loop(
        LOAD,
        "%limit = memref.load %out[%c0, %c0] : M; %big = arith.constant 100 : T",
        "%bound = arith.addi %limit, %big : T; %exceeds = arith.cmpi sgt, %x, %bound : T",
        "scf.if %exceeds {; memref.store %x, %out[%c0, %c0] : M; }",
    ),
    launches=[Launch(0), Launch(7)],
)
checker.check_optimized(
    "last_positive",
    create_loop(LOAD, IS_POSITIVE, "scf.if %positive {; memref.store %x, %out[%t, %c1] : M; }"),
)
checker.check_optimized(
    "loaded_address",
    create_loop(
        LOAD,
        "%label = memref.load %b[%t, %c0] : M; %one = arith.constant 1 : T",
        "%bit = arith.andi %label, %one : T; %column = arith.index_cast %bit : T to index",
        create_update("%column"),
    ),
    "accumulators in registers: 1",
)
checker.check_optimized(
    "affine_subview",
    """%row = memref.subview %out[%t, 0] [1, %n] [1, 1] : M to memref<?xT, strided<[1], offset: ?>>
    affine.for %k = 0 to %n {
      %x = affine.load %a[symbol(%t), %k] : M
      %old = affine.load %row[1] : memref<?xT, strided<[1], offset: ?>>
      %new = arith.addi %old, %x : T
      affine.store %new, %row[1] : memref<?xT, strided<[1], offset: ?>>
    }""",
)
checker.check_optimized(
    "while_loop",
    f"""%end = scf.while (%i = %c0) : (index) -> index {{
      %more = arith.cmpi ult, %i, %n : index; scf.condition(%more) %i : index
    }} do {{; ^bb0(%k: index):
      {LOAD}; {UPDATE}; %next = arith.addi %k, %c1 : index; scf.yield %next : index
    }}""",
)

OBSERVED = "another thread may observe it through "
checker.check_rejected("barrier", create_loop(LOAD, UPDATE, "gpu.barrier"), OBSERVED + "'gpu.barr")
checker.check_rejected(
    "fence", create_loop(LOAD, UPDATE, "llvm.fence seq_cst"), OBSERVED + "'llvm.fence"
)
checker.check_rejected(
    "atomic",
    create_loop(LOAD, UPDATE, "%flag = memref.atomic_rmw addi %x, %b[%c0, %c0] : (T, M) -> T"),
    OBSERVED + "'memref.atomic_rmw",
)
checker.check_rejected(
    "volatile_load",
    "%null = llvm.mlir.zero : !llvm.ptr; "
    + create_loop(LOAD, UPDATE, "%flag = llvm.load volatile %null : !llvm.ptr -> T"),
    OBSERVED + "'llvm.load",
)
checker.check_rejected(
    "same_buffer", create_loop("%x = memref.load %out[%t, %k] : M", UPDATE), "may access it too"
)
checker.check_rejected(
    "unrelated_indices",
    create_loop(LOAD, UPDATE, create_update("%t", suffix="2")),
    "may access it too",
)
