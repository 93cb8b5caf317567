func.func @main(%y: memref<?xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c50 = arith.constant 50 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c50, %sy = %c1, %sz = %c1) {
    affine.for %i = 0 to 3 {
      scf.for %k = %tx to %n step %c7 {
        %own = memref.alloca() : memref<2xi32>
        %v = arith.index_cast %k : index to i32
        memref.store %v, %own[%c1] : memref<2xi32>
        gpu.barrier
        %w = memref.load %own[%c1] : memref<2xi32>
        %least = gpu.subgroup_reduce minsi %w uniform : (i32) -> i32
        %old = memref.load %y[%tx] : memref<?xi32>
        %sum = arith.addi %old, %least : i32
        memref.store %sum, %y[%tx] : memref<?xi32>
      }
    }
    gpu.terminator
  }
  return
}
