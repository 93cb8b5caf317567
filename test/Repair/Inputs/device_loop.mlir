func.func @last(%y: memref<?xi32>, %n: index) {
  %c7 = arith.constant 7 : index
  %tx = gpu.thread_id x
  scf.for %k = %tx to %n step %c7 {
    %v = arith.index_cast %k : index to i32
    gpu.barrier
    memref.store %v, %y[%tx] : memref<?xi32>
  }
  return
}
