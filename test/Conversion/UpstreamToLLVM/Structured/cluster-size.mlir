// The body of a launch sees the number of blocks in a cluster.

// RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s
// CHECK: store i64 2,

func.func @host(%output: memref<index>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  gpu.launch clusters(%cx, %cy, %cz) in (%size = %c2, %sy = %c1, %sz = %c1)
      blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%x = %c1, %y = %c1, %z = %c1) {
    memref.store %size, %output[] : memref<index>
    gpu.terminator
  }
  return
}
