"""Checks that --gpusafe-coarsen refuses each illegal or unprofitable kernel, and says why.

usage: check_refusals.py OUTPUT_DIRECTORY
"""

from coarsening_cases import check_refusal, create_kernel

INTS = "memref<?xi32>"
LOCKSTEP = "cannot run for several threads in lockstep"


def check_body(name, body, expected_reason, attributions=""):
    """`body` is between a load of %value and a store, which alone would be coarsened."""
    kernel = f"""
      %value = memref.load %x[%i] : {INTS}
      {body}
      memref.store %value, %x[%i] : {INTS}"""
    parameters = f"%x: {INTS}, %flags: {INTS}, %pointer: !llvm.ptr, %n: index"
    check_refusal(name, create_kernel(parameters, kernel, (256, 1), attributions), expected_reason)


SPIN_WAIT = """
  %zero = arith.constant 0 : i32
  scf.while : () -> () {
    %flag = memref.atomic_rmw ori %zero, %flags[%c0] : (i32, memref<?xi32>) -> i32
    %is_clear = arith.cmpi eq, %flag, %zero : i32
    scf.condition(%is_clear)
  } do {
    scf.yield
  }"""
check_body("spin_wait", SPIN_WAIT, "one thread may wait for another")
check_body("volatile_load", "%flag = llvm.load volatile %pointer : !llvm.ptr -> i32", LOCKSTEP)
check_body("fence", "llvm.fence seq_cst", LOCKSTEP)
PARTIAL_SUBGROUP = """
  %bound = arith.constant 48 : index
  %is_active = arith.cmpi ult, {operands} : index
  scf.if %is_active {{
    %sum = gpu.subgroup_reduce add %value : (i32) -> i32
    memref.store %sum, %flags[%i] : memref<?xi32>
  }}"""
for name, operands in (("constant_bound", "%tx, %bound"), ("dynamic_bound", "%i, %n")):
    check_body(name, PARTIAL_SUBGROUP.format(operands=operands), "a part of a subgroup")
SUBGROUP_SUM = f"""
  %sum = gpu.subgroup_reduce add %value : (i32) -> i32
  memref.store %sum, %x[%i] : {INTS}"""
for block in ((16, 16), (80, 1)):
    source = create_kernel(f"%x: {INTS}, %value: i32", SUBGROUP_SUM, block)
    check_refusal("irregular_block", source, "not in a 1-D block of full subgroups")
PRIVATE = "private(%scratch: memref<4xi32, #gpu.address_space<private>>)"
check_body("private_memory", "", "has private memory", PRIVATE)
SPACE_CAST = """
  %generic = memref.memory_space_cast %shared
      : memref<256xi32, #gpu.address_space<workgroup>> to memref<256xi32>
  memref.store %value, %generic[%tx] : memref<256xi32>"""
SHARED = "workgroup(%shared: memref<256xi32, #gpu.address_space<workgroup>>)"
check_body("hidden_workgroup_memory", SPACE_CAST, LOCKSTEP, SHARED)

DIVERGENT_BARRIER = """
  %bound = arith.index_cast %value : i32 to index
  %is_small = arith.cmpi ult, %bound, %n : index
  scf.if %is_small {
    gpu.barrier
  }"""
check_body("divergent_barrier", DIVERGENT_BARRIER, "under a condition that may differ")

LOOP = """
  %grid_size = gpu.grid_dim x
  %c256 = arith.constant 256 : index
  %thread_count = arith.muli %grid_size, %c256 : index
  scf.for %k = {bounds} {{
    %row = arith.muli %i, %n : index
    %strided = arith.addi %row, %k : index
    memref.store %value, %flags[{index}] : memref<?xi32>
  }}"""
for name, bounds in (
    ("triangular_loop", "%c0 to %i step %c1"),
    ("grid_stride_loop", "%i to %n step %thread_count"),
    ("overlapping_steps", "%tx to %n step %c1"),
):
    check_body(name, LOOP.format(bounds=bounds, index="%k"), "bounds that differ between threads")
UNCOALESCED = LOOP.format(bounds="%c0 to %n step %c1", index="%strided")
check_body("uncoalesced_loop", UNCOALESCED, "is in a loop and not coalesced")
NESTED = "".join(f"scf.for %k{depth} = %tx to %n step %c256 {{\n" for depth in range(3))
NESTED += f"memref.store %value, %flags[%k2] : {INTS}\n}}}}}}"
check_body("nested_loops", "%c256 = arith.constant 256 : index\n" + NESTED, "too many strided")
UNSIGNED = create_kernel("%x: memref<?xui8>, %y: ui8", "memref.store %y, %x[%i] : memref<?xui8>")
check_refusal("unsigned_elements", UNSIGNED, LOCKSTEP)
