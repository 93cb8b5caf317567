// The sum of each row of a ragged array, one block a row.
//
//   gpusafe compile examples/ragged_row_sum.mlir --target sm_90
//
// Launch one block of 128 threads for each row. Row r is the elements of
// `values` from `offsets[r]` up to `offsets[r + 1]`, so it may start at any
// address and have any length, 0 too.
//
// Each thread reads one float at a time here. GpuSafe gives it four adjacent
// ones in a 128-bit load, as only the block's total is used. `reassoc` allows
// that. The kernel tests that `sums` does not alias `offsets`, and runs the loop
// as it is written if not, or if the row is short.

gpu.module @ragged {
  gpu.func @ragged_row_sum(%values: memref<?xf32>, %offsets: memref<?xi64>, %sums: memref<?xf32>)
      kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %threads = arith.constant 128 : index
    %nothing = arith.constant 0.0 : f32

    %row = gpu.block_id x
    %next_row = arith.addi %row, %c1 : index
    %begin_word = memref.load %offsets[%row] : memref<?xi64>
    %end_word = memref.load %offsets[%next_row] : memref<?xi64>
    %begin = arith.index_cast %begin_word : i64 to index
    %end = arith.index_cast %end_word : i64 to index

    %thread = gpu.thread_id x
    %first = arith.addi %begin, %thread : index
    %partial = scf.for %i = %first to %end step %threads iter_args(%sum = %nothing) -> f32 {
      %value = memref.load %values[%i] : memref<?xf32>
      %larger = arith.addf %sum, %value fastmath<reassoc> : f32
      scf.yield %larger : f32
    }
    %total = gpu.all_reduce add %partial uniform {} : (f32) -> f32

    %is_first = arith.cmpi eq, %thread, %c0 : index
    scf.if %is_first {
      memref.store %total, %sums[%row] : memref<?xf32>
    }
    gpu.return
  }
}
