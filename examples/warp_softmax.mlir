// Softmax over each row of a matrix, one warp a row.
//
//   gpusafe compile examples/warp_softmax.mlir --target gfx942
//
// Launch one block of 32 threads for each row. Rows may have any length. The
// shuffles name a width of 32, so on a 64-lane wavefront they involve only the
// 32 lanes that the block fills.
//
// There is no guard to fold here. The kernel shows what GpuSafe does to
// ordinary code with collectives in it.

gpu.module @softmax {
  // Both reductions are butterflies, so every lane ends with the result.
  func.func private @warp_max(%value: f32) -> f32 {
    %c1 = arith.constant 1 : i32
    %lanes = arith.constant 32 : i32
    %result:2 = scf.while (%max = %value, %offset = %c1) : (f32, i32) -> (f32, i32) {
      %more = arith.cmpi ult, %offset, %lanes : i32
      scf.condition(%more) %max, %offset : f32, i32
    } do {
    ^bb0(%max: f32, %offset: i32):
      %other, %valid = gpu.shuffle xor %max, %offset, %lanes : f32
      %larger = arith.maxnumf %max, %other : f32
      %doubled = arith.shli %offset, %c1 : i32
      scf.yield %larger, %doubled : f32, i32
    }
    return %result#0 : f32
  }

  func.func private @warp_sum(%value: f32) -> f32 {
    %c1 = arith.constant 1 : i32
    %lanes = arith.constant 32 : i32
    %result:2 = scf.while (%sum = %value, %offset = %c1) : (f32, i32) -> (f32, i32) {
      %more = arith.cmpi ult, %offset, %lanes : i32
      scf.condition(%more) %sum, %offset : f32, i32
    } do {
    ^bb0(%sum: f32, %offset: i32):
      %other, %valid = gpu.shuffle xor %sum, %offset, %lanes : f32
      %total = arith.addf %sum, %other : f32
      %doubled = arith.shli %offset, %c1 : i32
      scf.yield %total, %doubled : f32, i32
    }
    return %result#0 : f32
  }

  gpu.func @warp_softmax(%input: memref<?x?xf32>, %output: memref<?x?xf32>)
      kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c1 = arith.constant 1 : index
    %stride = arith.constant 32 : index
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %lowest = arith.constant 0xFF800000 : f32 // -infinity
    %row = gpu.block_id x
    %lane = gpu.thread_id x
    %columns = memref.dim %input, %c1 : memref<?x?xf32>

    // Subtracting the row's maximum keeps the exponentials finite.
    %lane_max = scf.for %column = %lane to %columns step %stride
        iter_args(%max = %lowest) -> f32 {
      %x = memref.load %input[%row, %column] : memref<?x?xf32>
      %larger = arith.maxnumf %max, %x : f32
      scf.yield %larger : f32
    }
    %row_max = func.call @warp_max(%lane_max) : (f32) -> f32

    %lane_sum = scf.for %column = %lane to %columns step %stride
        iter_args(%sum = %zero) -> f32 {
      %x = memref.load %input[%row, %column] : memref<?x?xf32>
      %centred = arith.subf %x, %row_max : f32
      %e = math.exp %centred : f32
      memref.store %e, %output[%row, %column] : memref<?x?xf32>
      %total = arith.addf %sum, %e : f32
      scf.yield %total : f32
    }
    %row_sum = func.call @warp_sum(%lane_sum) : (f32) -> f32

    %scale = arith.divf %one, %row_sum : f32
    scf.for %column = %lane to %columns step %stride {
      %e = memref.load %output[%row, %column] : memref<?x?xf32>
      %p = arith.mulf %e, %scale : f32
      memref.store %p, %output[%row, %column] : memref<?x?xf32>
    }
    gpu.return
  }
}
