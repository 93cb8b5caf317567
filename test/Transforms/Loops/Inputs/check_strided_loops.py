"""Checks --gpusafe-widen-loops on thread-strided and grid-stride loops that write.

usage: check_strided_loops.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from harness import Launch, PassChecker

DISJOINT_LAUNCHES = [
    *(Launch(count) for count in (0, 100, 259, 1024, 2307)),
    Launch(701, (3, 3, 3)),
    Launch(600, (1, 0, 2)),
]
LAUNCHES = [*DISJOINT_LAUNCHES, Launch(603, overlaps=True)]
output_directory = Path(sys.argv[1])
checker = PassChecker("gpusafe-widen-loops", output_directory, LAUNCHES, 2, 2)
one_row_checker = PassChecker("gpusafe-widen-loops", output_directory, LAUNCHES, 1, 1)
LOAD = "%x = memref.load %a[%block, %j] : M"
STORE = "%y = arith.muli %x, %x : T; memref.store %y, %out[%block, %j] : M"
SHARED = "memref<256xT, #gpu.address_space<workgroup>>"
BOTH_VENDORS = ("sm_90", "gfx942")


def create_loop(*statements, header="%j = %t to %n step %width"):
    return f"scf.for {header} {{; " + "; ".join(statements) + "; }"


COPY = create_loop(LOAD, STORE)
checker.check_optimized("rows", COPY, "workgroup", targets=BOTH_VENDORS)
checker.check_optimized("bytes", COPY, element_type="i8", known=False)
one_row_checker.check_optimized(
    "loop_carried_overlap", COPY, launches=[Launch(600), Launch(600, (0, 0, 64), overlaps=True)]
)
checker.check_optimized(
    "grid_stride",
    "%start = gpu.global_id x; %grid = gpu.grid_dim x; %step = arith.muli %grid, %width : index; "
    + create_loop(
        "%x = memref.load %a[%c0, %j] : M; %y = arith.mulf %x, %x : T",
        "memref.store %y, %out[%c0, %j] : M",
        header="%j = %start to %n step %step",
    ),
    element_type="f16",
    targets=BOTH_VENDORS,
)
ROW_OF_SUBGROUP = "%lane = arith.remui %t, %c32 : index; %row = arith.divui %t, %c32 : index; "
SUBGROUP_COPY = create_loop(LOAD, STORE, header="%j = %lane to %n step %c32")
SUBGROUP_COPY = ROW_OF_SUBGROUP + SUBGROUP_COPY.replace("%block", "%row")
subgroup_checker = PassChecker("gpusafe-widen-loops", output_directory, LAUNCHES, 2, 1)
subgroup_checker.check_optimized("subgroup_rows", SUBGROUP_COPY, "subgroup")
# Each thread initializes, and later reads back, one of its own elements.
checker.check_optimized(
    "ordered_neighbors",
    f"""%three = arith.constant 3 : T; memref.store %three, %a[%block, %t] : M; {COPY}
    %own = memref.load %out[%block, %t] : M; memref.store %own, %b[%block, %t] : M""",
    launches=LAUNCHES[1:],
)
checker.check_optimized(
    "store_and_sum",
    f"""%zero = arith.constant 0 : T
    %partial = scf.for %j = %t to %n step %width iter_args(%sum = %zero) -> T {{
      {LOAD}; {STORE}; %next = arith.addi %sum, %y : T; scf.yield %next : T
    }}
    %total = gpu.all_reduce add %partial uniform {{}} : (T) -> T
    memref.store %total, %b[%block, %t] : M""",
    launches=LAUNCHES[1:],
)


def create_atomic_sum(operator="addi", column="%c0", guard=None):
    atomic = f"%old = memref.atomic_rmw {operator} %partial, %out[%c0, {column}] : (T, M) -> T"
    if guard:
        atomic = (
            f"%differs = arith.cmpi ne, %partial, {guard} : T; scf.if %differs {{; {atomic}; }}"
        )
    return f"""%zero = arith.constant 0 : T; %one = arith.constant 1 : T
    %partial = scf.for %j = %t to %n step %width iter_args(%sum = %zero) -> T {{
      {LOAD}; %next = arith.addi %sum, %x : T; scf.yield %next : T
    }}
    {atomic}"""


checker.check_optimized("atomic_sum", create_atomic_sum(), launches=DISJOINT_LAUNCHES[1:])
checker.check_optimized(
    "guarded_atomic_sum", create_atomic_sum(guard="%zero"), launches=DISJOINT_LAUNCHES[1:]
)


def create_histogram(atomic):
    return f"""%zero = arith.constant 0 : T; %mask = arith.constant 63 : T
    memref.store %zero, %shared[%t] : {SHARED}; gpu.barrier
    scf.for %j = %t to %n step %width {{
      {LOAD}; %bits = arith.andi %x, %mask : T; %bin = arith.index_cast %bits : T to index
      %old = memref.atomic_rmw {atomic}
    }}
    gpu.barrier
    %total = memref.load %shared[%t] : {SHARED}; memref.store %total, %out[%block, %t] : M"""


SHARED_UPDATE = f"%x, %shared[%bin] : (T, {SHARED}) -> T"
checker.check_optimized(
    "histogram", create_histogram("addi " + SHARED_UPDATE), launches=DISJOINT_LAUNCHES[1:]
)

for name, body, reason in [
    ("sum_of_each_thread", create_atomic_sum(column="%t"), "may not be uniform"),
    ("maximum_of_sums", create_atomic_sum("maxs"), "not its operator"),
    ("guard_on_other_value", create_atomic_sum(guard="%one"), "has a use other than"),
    (
        "observed_sum",
        create_atomic_sum() + "; %seen = memref.atomic_rmw addi %zero, %out[%c0, %c0] : (T, M) -> T"
        "; memref.store %seen, %b[%block, %t] : M",
        "has a use other than",
    ),
    ("exchange", create_histogram("assign " + SHARED_UPDATE), "no commutative operator"),
    (
        "mixed_atomics",
        create_histogram(f"addi {SHARED_UPDATE}; %other = memref.atomic_rmw maxs {SHARED_UPDATE}"),
        "does not commute with",
    ),
    (
        "used_atomic",
        create_histogram(f"addi {SHARED_UPDATE}; memref.store %old, %b[%block, %j] : M"),
        "cannot be reordered",
    ),
    (
        "global_atomic",
        create_histogram("addi %x, %b[%c0, %bin] : (T, M) -> T"),
        "not in workgroup memory",
    ),
    (
        "divergent_guard",
        f"%low = arith.cmpi ult, %t, %c2 : index; scf.if %low {{; {COPY}; }}",
        "may not be uniform",
    ),
    (
        "thread_operand",
        create_loop("%x = arith.index_cast %t : index to T", STORE),
        "may not be uniform",
    ),
    (
        "divergent_iter_arg",
        "%start = arith.index_cast %t : index to T; "
        "%end = scf.for %i = %c0 to %c2 step %c1 iter_args(%x = %start) -> T {; "
        f"{create_loop(STORE)}; scf.yield %x : T; }}",
        "may not be uniform",
    ),
    (
        "thread_id_in_body",
        create_loop("%id = gpu.lane_id; %x = arith.index_cast %id : index to T", STORE),
        "may depend on its thread",
    ),
    (
        "loop_carried_dependence",
        create_loop(
            LOAD, "%later = arith.addi %j, %c64 : index; memref.store %x, %a[%block, %later] : M"
        ),
        "may overlap",
    ),
    (
        "scatter",
        create_loop(
            LOAD,
            "%index = arith.index_cast %x : T to index; memref.store %x, %out[%block, %index] : M",
        ),
        "not an unconditional unit-stride access",
    ),
    (
        "private_memory",
        "%own = memref.alloca() : memref<T>; "
        + create_loop("%x = memref.load %own[] : memref<T>", STORE),
        "may not (be uniform|access global memory)",
    ),
    (
        "unordered_lanes",
        f"%three = arith.constant 3 : T; memref.store %three, %a[%c0, %t] : M; {SUBGROUP_COPY}",
        "no barrier orders its accesses",
    ),
]:
    checker.check_rejected(name, body, reason)
