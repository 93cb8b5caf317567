"""Checks --gpusafe-coarsen on masks, index arithmetic, loops and two-dimensional tiles.

usage: check_patterns.py OUTPUT_DIRECTORY
"""

from coarsening_cases import check_launch, create_array, create_kernel
from numpy import float32, int32, uint8

SCALAR = "source threads$"
VECTOR = "of 4 elements"
INTS = "memref<?xi32>"
MATRIX = "memref<?x?xf32>"


def create_vector_kernel(body, block=(256, 1)):
    """`body` computes %result from %x, %value = %x[%i] and %n."""
    guarded = f"""
      %count = memref.dim %out, %c0 : {INTS}
      %in_bounds = arith.cmpi ult, %i, %count : index
      scf.if %in_bounds {{
        %zero = arith.constant 0 : i32
        %value = memref.load %x[%i] : {INTS}
        {body}
        memref.store %result, %out[%i] : {INTS}
      }}"""
    return create_kernel(f"%x: {INTS}, %out: {INTS}, %n: index", guarded, block)


def check_vector_kernel(name, body, n, expected, block=(256, 1), target="sm_90"):
    arguments = [create_array(int32, 700), create_array(int32, 601), n]
    grid = -(-601 // block[0])
    check_launch(name, create_vector_kernel(body, block), grid, arguments, expected, target)


def check_masks():
    # The inactive lanes have the divisor 0, or divide the minimum by -1.
    division = """
      %is_nonzero = arith.cmpi ne, %value, %zero : i32
      %result = scf.if %is_nonzero -> i32 {
        %dividend = arith.constant 1000 : i32
        %other = memref.load %x[%c0] : memref<?xi32>
        %sum = arith.addi %dividend, %other : i32
        %quotient = arith.divsi %sum, %value : i32
        scf.yield %quotient : i32
      } else {
        %other = memref.load %x[%c1] : memref<?xi32>
        scf.yield %other : i32
      }"""
    check_vector_kernel("masked_division", division, 0, VECTOR)
    # The index of thread 0 wraps, and its load is out of bounds.
    halo = """
      %previous = arith.subi %i, %c1 overflow<nsw> : index
      %is_inside = arith.cmpi ult, %previous, %n : index
      %result = scf.if %is_inside -> i32 {
        %other = memref.load %x[%previous] : memref<?xi32>
        %sum = arith.addi %value, %other : i32
        scf.yield %sum : i32
      } else {
        scf.yield %zero : i32
      }"""
    check_vector_kernel("halo", halo, 550, SCALAR)
    # The condition has 2^40 paths to its comparisons.
    shared_terms = "%a0 = arith.cmpi ult, %i, %n : index\n%b0 = arith.cmpi ugt, %i, %c1 : index"
    for level in range(40):
        shared_terms += f"""
          %a{level + 1} = arith.andi %a{level}, %b{level} : i1
          %b{level + 1} = arith.andi %a{level + 1}, %a{level} : i1"""
    shared_terms += """
      %result = scf.if %b40 -> i32 {
        %other = memref.load %x[%c0] : memref<?xi32>
        scf.yield %other : i32
      } else {
        scf.yield %value : i32
      }"""
    check_vector_kernel("shared_terms", shared_terms, 500, VECTOR)


def check_indices():
    shifted = """
      %index = arith.addi %i, %n : index
      %other = memref.load %x[%index] : memref<?xi32>
      %result = arith.muli %value, %other : i32"""
    check_vector_kernel("aligned_offset", shifted, 8, VECTOR)
    check_vector_kernel("misaligned_offset", shifted, 6, SCALAR)
    # The i8 wraps within a tile.
    narrow = """
      %sum = arith.addi %i, %n : index
      %byte = arith.index_cast %sum : index to i8
      %index = arith.index_castui %byte : i8 to index
      %result = memref.load %x[%index] : memref<?xi32>"""
    check_vector_kernel("wrapping_index", narrow, 100, VECTOR)
    check_vector_kernel("wrapping_run", narrow, 101, SCALAR)
    # No test of the ends of a tile decides a guard on an i8.
    narrow_guard = """
      %byte = arith.index_cast %i : index to i8
      %bound = arith.index_cast %n : index to i8
      %is_below = arith.cmpi ult, %byte, %bound : i8
      %result = scf.if %is_below -> i32 {
        %other = memref.load %x[%i] : memref<?xi32>
        scf.yield %other : i32
      } else {
        scf.yield %zero : i32
      }"""
    check_vector_kernel("narrow_guard", narrow_guard, 7, SCALAR)
    # A block is not a whole number of subgroups, and its IDs are used apart. The result of the
    # atomic keeps --gpusafe-reblock away.
    ids = """
      %grid_size = gpu.grid_dim x
      %product = arith.muli %bx, %grid_size : index
      %sum = arith.xori %product, %tx : index
      %narrow = arith.index_cast %sum : index to i32
      %old = memref.atomic_rmw ori %zero, %x[%n] : (i32, memref<?xi32>) -> i32
      %addend = arith.addi %old, %narrow : i32
      %result = arith.addi %value, %addend : i32"""
    check_vector_kernel("odd_block", ids, 650, VECTOR, block=(100, 1))
    check_vector_kernel("odd_block", ids, 650, "64x1 threads", block=(75, 1), target="gfx942")


def check_loops():
    # The carried index has another alignment than the lower bound.
    carried_index = """
      %c4 = arith.constant 4 : index
      %end, %result = scf.for %k = %c0 to %n step %c4 iter_args(%offset = %c1, %sum = %value)
          -> (index, i32) {
        %index = arith.addi %i, %offset : index
        %other = memref.load %x[%index] : memref<?xi32>
        %next = arith.addi %sum, %other : i32
        %next_offset = arith.addi %offset, %c1 : index
        scf.yield %next_offset, %next : index, i32
      }"""
    check_vector_kernel("carried_index", carried_index, 20, SCALAR)
    uniform_while = """
      %end, %result = scf.while (%k = %c1, %sum = %value) : (index, i32) -> (index, i32) {
        %continues = arith.cmpi ult, %k, %n : index
        scf.condition(%continues) %k, %sum : index, i32
      } do {
      ^body(%k: index, %sum: i32):
        %index = arith.addi %i, %k : index
        %other = memref.load %x[%index] : memref<?xi32>
        %next = arith.subi %other, %sum : i32
        %doubled = arith.addi %k, %k : index
        scf.yield %doubled, %next : index, i32
      }"""
    check_vector_kernel("uniform_while", uniform_while, 40, SCALAR)

    # Each block sums a segment, which may be empty or end before it starts.
    segments = f"""
      %next_block = arith.addi %bx, %c1 : index
      %start_i32 = memref.load %offsets[%bx] : {INTS}
      %end_i32 = memref.load %offsets[%next_block] : {INTS}
      %start = arith.index_cast %start_i32 : i32 to index
      %end = arith.index_cast %end_i32 : i32 to index
      %first = arith.addi %start, %tx : index
      %step = arith.constant 128 : index
      %one = arith.constant 1 : i32
      %partial = scf.for %k = %first to %end step %step iter_args(%sum = %one) -> i32 {{
        %value = memref.load %x[%k] : {INTS}
        %next = arith.addi %sum, %value : i32
        scf.yield %next : i32
      }}
      %total = gpu.all_reduce add %partial uniform {{}} : (i32) -> i32
      %is_first = arith.cmpi eq, %tx, %c0 : index
      scf.if %is_first {{
        memref.store %total, %out[%bx] : {INTS}
      }}"""
    source = create_kernel(f"%offsets: {INTS}, %x: {INTS}, %out: {INTS}", segments, (128, 1))
    arguments = [int32([3, 3, 131, 600, 20, 25]), create_array(int32, 600), create_array(int32, 5)]
    check_launch("segments", source, 5, arguments, "32x1 threads runs 4x1")


def check_eight_bit_floats():
    floats = "memref<?xf8E4M3FN>"
    copy = f"""
      %in_bounds = arith.cmpi ult, %i, %n : index
      scf.if %in_bounds {{
        %value = memref.load %x[%i] : {floats}
        memref.store %value, %out[%i] : {floats}
      }}"""
    source = create_kernel(f"%x: {floats}, %out: {floats}, %n: index", copy)
    arrays = [create_array(uint8, 600, low=0, high=120) for _ in range(2)]
    check_launch("eight_bit_floats", source, 3, [*arrays, 599], "of 16 elements")


def check_atomics():
    # Each thread gets a ticket of its own, so the lanes must not be combined.
    tickets = """
      %one = arith.constant 1 : i32
      %slot = arith.addi %n, %c0 : index
      %old = memref.atomic_rmw addi %one, %x[%slot] : (i32, memref<?xi32>) -> i32
      %limit = arith.constant 100000 : i32
      %result = arith.maxsi %old, %limit : i32"""
    check_vector_kernel("tickets", tickets, 650, VECTOR)


def create_matrix_kernel(body, block):
    guarded = f"""
      %rows = memref.dim %out, %c0 : {MATRIX}
      %columns = memref.dim %out, %c1 : {MATRIX}
      %is_column = arith.cmpi slt, %i, %columns : index
      %is_row = arith.cmpi slt, %j, %rows : index
      %in_bounds = arith.andi %is_column, %is_row : i1
      scf.if %in_bounds {{
        {body}
        memref.store %result, %out[%j, %i] : {MATRIX}
      }}"""
    return create_kernel(f"%x: {MATRIX}, %out: {MATRIX}", guarded, block)


def check_tiles():
    transpose = create_matrix_kernel(f"%result = memref.load %x[%i, %j] : {MATRIX}", (16, 16))
    for rows, columns, expected in ((20, 44, "4x4 .* of 4"), (13, 75, "4x4 source threads$")):
        arrays = [create_array(float32, columns, rows), create_array(float32, rows, columns)]
        check_launch("transpose", transpose, "5,2", arrays, expected)

    broadcast = f"""
      %value = memref.load %x[%j, %i] : {MATRIX}
      %first_row = memref.load %x[%c0, %i] : {MATRIX}
      %first_column = memref.load %x[%j, %c0] : {MATRIX}
      %difference = arith.subf %value, %first_row : f32
      %result = arith.mulf %difference, %first_column : f32"""
    source = create_matrix_kernel(broadcast, (32, 8))
    for columns, expected, target in ((140, "4x2 .* of 4", "sm_90"), (171, SCALAR, "gfx942")):
        arrays = [create_array(float32, 11, columns), create_array(float32, 11, columns)]
        # The grid covers 160 columns.
        check_launch("broadcast", source, "5,2", arrays, expected, target)

    # An inactive lane repeats an active one, and must not read the element that this one stores.
    swap = f"""
      %zero = arith.constant 0.0 : f32
      %depth = memref.dim %x, %c0 : {MATRIX}
      %total = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f32 {{
        %term = memref.load %x[%k, %i] : {MATRIX}
        %next = arith.addf %sum, %term : f32
        scf.yield %next : f32
      }}
      %key = memref.load %out[%j, %i] : {MATRIX}
      %is_positive = arith.cmpf ogt, %key, %zero : f32
      %previous = scf.if %is_positive -> f32 {{
        %old = memref.load %out[%j, %i] : {MATRIX}
        memref.store %total, %out[%j, %i] : {MATRIX}
        scf.yield %old : f32
      }} else {{
        scf.yield %total : f32
      }}
      scf.if %is_positive {{
        memref.store %previous, %out[%j, %i] : {MATRIX}
      }}
      %result = memref.load %out[%j, %i] : {MATRIX}"""
    arrays = [create_array(float32, 30, 32), create_array(float32, 24, 32)]
    check_launch("swap", create_matrix_kernel(swap, (32, 8)), "1,3", arrays, "4x4")

    # A product of two tiles in workgroup memory, which keeps its barrier.
    tile = "memref<16x16xf32, #gpu.address_space<workgroup>>"
    product = f"""
      %value = memref.load %x[%j, %i] : {MATRIX}
      memref.store %value, %tile[%ty, %tx] : {tile}
      gpu.barrier
      %result = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %value) -> f32 {{
        %lhs = memref.load %tile[%ty, %k] : {tile}
        %rhs = memref.load %tile[%k, %tx] : {tile}
        %term = arith.mulf %lhs, %rhs : f32
        %next = arith.addf %sum, %term : f32
        scf.yield %next : f32
      }}
      memref.store %result, %out[%j, %i] : {MATRIX}"""
    parameters = f"%x: {MATRIX}, %out: {MATRIX}, %depth: index"
    source = create_kernel(parameters, product, (16, 16), f"workgroup(%tile: {tile})")
    arrays = [create_array(float32, 16, 32), create_array(float32, 16, 32)]
    check_launch("workgroup_tile", source, "2,1", [*arrays, 13], "16x4 threads runs 1x4")


check_masks()
check_indices()
check_loops()
check_eight_bit_floats()
check_atomics()
check_tiles()
