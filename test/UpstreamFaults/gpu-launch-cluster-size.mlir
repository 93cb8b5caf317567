// The kernel stores the number of clusters, 4. The right value is their size, 2.

// RUN: mlir-opt %s --gpu-kernel-outlining | FileCheck %s
// CHECK: memref.store %cluster_dim_x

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
