"""Checks --gpusafe-cache-rows on kernels in which each block has a row.

usage: check_rows.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from harness import Launch, PassChecker

# A step of 64 has variants for 512 and for 2048 columns.
DISJOINT_LAUNCHES = [Launch(count) for count in (0, 1, 65, 512, 513, 2049)]
# In the last launch, an iteration stores the element that its thread loads next.
LAUNCHES = [*DISJOINT_LAUNCHES, Launch(130, overlaps=True), Launch(200, (0, 0, 64), overlaps=True)]
checker = PassChecker("gpusafe-cache-rows", Path(sys.argv[1]), LAUNCHES, 1, 1)
HEADER = "%j = %t to %n step %width"
LOAD = "%x = memref.load %a[%block, %j] : M"
STORE = "%y = arith.addi %x, %total : T; memref.store %y, %out[%block, %j] : M"


def create_kernel(first=LOAD, between="", last=f"{LOAD}; {STORE}", header=HEADER, suffix=""):
    return f"""%zero = arith.constant 0 : T
    %partial = scf.for {header} iter_args(%sum = %zero) -> T {suffix} {{
      {first}; %next = arith.addi %sum, %x : T; scf.yield %next : T
    }}
    %total = gpu.all_reduce add %partial uniform {{}} : (T) -> T
    {between}
    scf.for {header} {suffix} {{; {last}; }}"""


checker.check_optimized("two_loops", create_kernel(), "2 loops", targets=("sm_90", "gfx942"))
checker.check_optimized("unknown_block_size", create_kernel(), known=False)
checker.check_optimized(
    "static_shape",
    "%c150 = arith.constant 150 : index; " + create_kernel(header="%j = %t to %c150 step %c64"),
    "up to 3 elements",
    launches=[Launch(150), Launch(150, overlaps=True)],
    static_columns=150,
)
CAST = "%j = arith.index_cast %i : i32 to index"
checker.check_optimized(
    "i32_induction",
    "%t32 = arith.index_cast %t : index to i32; %n32 = arith.index_cast %n : index to i32; "
    "%step = arith.constant 64 : i32; "
    + create_kernel(
        f"{CAST}; {LOAD}", "", f"{CAST}; {LOAD}; {STORE}", "%i = %t32 to %n32 step %step", ": i32"
    ),
)
checker.check_optimized(
    "forwarded_store",
    create_kernel(
        f"{LOAD}; %square = arith.muli %x, %x : T; memref.store %square, %out[%block, %j] : M",
        last=f"%x = memref.load %out[%block, %j] : M; {STORE}",
    ),
)
# Another thread overwrites an element between the two reads if `%out` is `%a`.
checker.check_optimized(
    "store_between_loops",
    create_kernel(
        between="""%is_second = arith.cmpi eq, %t, %c1 : index
        scf.if %is_second {; memref.store %total, %out[%block, %c0] : M; }; gpu.barrier"""
    ),
    launches=[Launch(130), Launch(130, overlaps=True)],
)
EXP = f"{LOAD}; %e = math.exp %x : T"
checker.check_optimized(
    "affine_softmax",
    f"""%zero = arith.constant 0.0 : T
    %partial = affine.for %j = %t to %n step 64 iter_args(%sum = %zero) -> T {{
      {EXP}; %next = arith.maxnumf %sum, %e : T; affine.yield %next : T
    }}
    %total = gpu.all_reduce maxnumf %partial uniform {{}} : (T) -> T
    affine.for %j = %t to %n step 64 {{
      {EXP}; %w = memref.load %b[%block, %j] : M; %q = arith.divf %e, %total : T
      %y = arith.mulf %q, %w : T; memref.store %y, %out[%block, %j] : M
    }}""",
    element_type="f32",
)
# Each of 8 iterations has one exponential, and each loop of the fallback has one.
assert Path(sys.argv[1], "affine_softmax/original.mlir").read_text().count("math.exp") == 8 + 2

checker.check_rejected(
    "store_to_row",
    create_kernel(between="memref.store %total, %a[%block, %t] : M; gpu.barrier"),
    "'memref.store' .* may change what 'memref.load'",
)
checker.check_rejected(
    "shifted_store",
    create_kernel(
        last=f"{LOAD}; %later = arith.addi %j, %c64 : index; "
        "memref.store %x, %a[%block, %later] : M"
    ),
    "may change what",
)
VISIBLE = " .* may make a write of another thread visible"
checker.check_rejected("fence", create_kernel(between="llvm.fence acquire"), "fence'" + VISIBLE)
checker.check_rejected(
    "used_atomic",
    create_kernel(
        between="%old = memref.atomic_rmw addi %total, %b[%c0, %c0] : (T, M) -> T; "
        "memref.store %old, %shared[%t] : memref<256xT, #gpu.address_space<workgroup>>"
    ),
    "atomic_rmw'" + VISIBLE,
)
