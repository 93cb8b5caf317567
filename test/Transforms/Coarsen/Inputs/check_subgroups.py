"""Checks --gpusafe-coarsen on subgroup collectives, and on exchanges between adjacent threads.

usage: check_subgroups.py OUTPUT_DIRECTORY
"""

from coarsening_cases import check_launch, create_array, create_kernel
from numpy import int32

INTS = "memref<?xi32>"
SHARED = "memref<256xi32, #gpu.address_space<workgroup>>"
PACKED = "blocks of one subgroup share a block"


def check_body(name, body, expected, target="sm_90", block_size=256):
    """`body` uses %value, which is %x[%i] or 0. Returns the log."""
    kernel = f"""
      %zero = arith.constant 0 : i32
      %count = memref.dim %x, %c0 : {INTS}
      %in_bounds = arith.cmpi ult, %i, %count : index
      %value = scf.if %in_bounds -> i32 {{
        %loaded = memref.load %x[%i] : {INTS}
        scf.yield %loaded : i32
      }} else {{
        scf.yield %zero : i32
      }}
      %lane = gpu.lane_id
      %subgroup = gpu.subgroup_id : index
      %is_leader = arith.cmpi eq, %lane, %c0 : index
      %is_first = arith.cmpi eq, %tx, %c0 : index
      {body}"""
    parameters = f"%x: {INTS}, %out: {INTS}, %n: index"
    source = create_kernel(parameters, kernel, (block_size, 1), f"workgroup(%shared: {SHARED})")
    arguments = [create_array(int32, 601, high=999), create_array(int32, 1024), 3]
    return check_launch(name, source, -(-601 // block_size), arguments, expected, target)


TWO_LEVELS = f"""
  %partial = gpu.subgroup_reduce add %value : (i32) -> i32
  scf.if %is_leader {{
    memref.store %partial, %shared[%subgroup] : {SHARED}
  }}
  gpu.barrier
  %is_first_subgroup = arith.cmpi eq, %subgroup, %c0 : index
  scf.if %is_first_subgroup {{
    %subgroup_count = gpu.num_subgroups : index
    %has_partial = arith.cmpi ult, %lane, %subgroup_count : index
    %term = scf.if %has_partial -> i32 {{
      %loaded = memref.load %shared[%lane] : {SHARED}
      scf.yield %loaded : i32
    }} else {{
      scf.yield %zero : i32
    }}
    %total = gpu.subgroup_reduce xor %term : (i32) -> i32
    scf.if %is_first {{
      memref.store %total, %out[%bx] : {INTS}
    }}
  }}"""
for target in ("sm_90", "gfx942"):
    assert PACKED in check_body("two_levels", TWO_LEVELS, "source threads$", target)
assert PACKED not in check_body("large_block", TWO_LEVELS, "128x1 threads", block_size=1024)

# Only some lanes execute the shuffle, whose result and flag differ between threads.
MASKED_SHUFFLE = f"""
  %is_active = arith.cmpi ult, %subgroup, %n : index
  scf.if %is_active {{
    %offset = arith.constant 5 : i32
    %size = gpu.subgroup_size : index
    %width = arith.index_cast %size : index to i32
    %previous = memref.load %out[%i] : {INTS}
    %sum = arith.addi %value, %previous : i32
    %shuffled, %is_valid = gpu.shuffle down %sum, %offset, %width : i32
    %result = arith.select %is_valid, %shuffled, %previous : i32
    memref.store %result, %out[%i] : {INTS}
  }}"""
for target in ("sm_90", "gfx942"):
    check_body("masked_shuffle", MASKED_SHUFFLE, "source threads$", target)

TREE = f"""
  memref.store %value, %shared[%tx] : {SHARED}
  gpu.barrier
  %c8 = arith.constant 8 : index
  scf.for %level = %c0 to %c8 step %c1 {{
    ACTIVE_THREADS
    scf.if %is_active {{
      %partner = arith.addi %tx, %stride : index
      %lhs = memref.load %shared[%tx] : {SHARED}
      %rhs = memref.load %shared[%partner] : {SHARED}
      %difference = arith.subi %lhs, %rhs : i32
      memref.store %difference, %shared[%tx] : {SHARED}
    }}
    gpu.barrier
  }}
  scf.if %is_first {{
    %total = memref.load %shared[%c0] : {SHARED}
    memref.store %total, %out[%bx] : {INTS}
  }}"""
INTERLEAVED = """
  %stride = arith.shli %c1, %level : index
  %period = arith.addi %stride, %stride : index
  %remainder = arith.remui %tx, %period : index
  %is_active = arith.cmpi eq, %remainder, %c0 : index"""
SEQUENTIAL = """
  %c128 = arith.constant 128 : index
  %stride = arith.shrui %c128, %level : index
  %is_active = arith.cmpi ult, %tx, %stride : index"""
for name, condition, expected, target in (
    ("interleaved_tree", INTERLEAVED, "of 4 elements", "sm_90"),
    ("interleaved_tree", INTERLEAVED, "of 4 elements", "gfx942"),
    ("sequential_tree", SEQUENTIAL, "source threads$", "sm_90"),
):
    assert PACKED in check_body(name, TREE.replace("ACTIVE_THREADS", condition), expected, target)
