// The reported faults that MLIR input reaches.

// RUN: %evaluate-pipelines sm_75 sm_90

gpu.module @kernels {
  // nvptx_atomic_add_flushes_subnormals
  // EVAL: sum = array("I", [0]); add_atomically(f32(1e-40), sum, sum, 0)
  // EVAL: sum[0] == f32(1e-40)
  func.func @add_atomically(%addend: f32, %sum: memref<f32, 1>) {
    %previous = memref.atomic_rmw addf %addend, %sum[] : (f32, memref<f32, 1>) -> f32
    return
  }

  // nvptx_i1_vector_parameter
  // EVAL: [get_last_lane(0x80), get_last_lane(0x7F)] == [1, 0]
  func.func @get_last_lane(%mask: vector<8xi1>) -> i32 {
    %bit = vector.extract %mask[7] : i1 from vector<8xi1>
    %result = arith.extui %bit : i1 to i32
    return %result : i32
  }

  // nvptx_sign_extended_top_bit_shift
  // EVAL: to_signed(shift_to_sign_bit(-1), 64) == -(2**31)
  func.func @shift_to_sign_bit(%input: i32) -> i64 {
    %amount = arith.constant 31 : i32
    %shifted = arith.shli %input, %amount overflow<nsw> : i32
    %result = arith.extsi %shifted : i32 to i64
    return %result : i64
  }

  // nvptx_sign_flip_becomes_neg
  // EVAL: flip_sign_bit(0x7F800001) == 0xFF800001
  func.func @flip_sign_bit(%input: f32) -> i32 {
    %sign_mask = arith.constant 0x80000000 : i32
    %bits = arith.bitcast %input : f32 to i32
    %result = arith.xori %bits, %sign_mask : i32
    return %result : i32
  }

  // nvptx_vector_load_moves_past_barrier
  // EVAL: rows = array("f", range(128)); launch("rotate_rows", 0, rows, 0, 4, 32, 32, 1, block=4)
  // EVAL: list(rows) == [32 * (3 - row) + column for row in range(4) for column in range(32)]
  gpu.func @rotate_rows(%rows: memref<4x32xf32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %thread = gpu.thread_id x
    %partner = arith.subi %c3, %thread : index
    %row = vector.load %rows[%partner, %c0] : memref<4x32xf32>, vector<32xf32>
    gpu.barrier
    vector.store %row, %rows[%thread, %c0] : memref<4x32xf32>, vector<32xf32>
    gpu.return
  }

  // EVAL: count_privately(5) == 10
  func.func @count_privately(%step: i32) -> i32 {
    %counter = memref.alloca() : memref<i32>
    memref.store %step, %counter[] : memref<i32>
    %previous = memref.atomic_rmw addi %step, %counter[] : (i32, memref<i32>) -> i32
    %result = memref.load %counter[] : memref<i32>
    return %result : i32
  }
}
