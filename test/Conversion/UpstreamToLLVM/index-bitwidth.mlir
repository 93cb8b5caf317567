// An index that a structured op yields has the width that was asked for.
// RUN: gpusafe-opt %s --gpusafe-lower-to-nvvm=index-bitwidth=32 | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl=index-bitwidth=32 | FileCheck %s

// CHECK: llvm.add {{.*}} : i32
// CHECK: ^bb{{[0-9]+}}(%[[JOINED:[0-9]+]]: i32):
// CHECK: llvm.store %[[JOINED]]
gpu.module @m {
  gpu.func @k(%which: i1, %a: index, %b: index, %out: memref<index>) kernel {
    %joined = scf.if %which -> index {
      %sum = arith.addi %a, %b : index
      scf.yield %sum : index
    } else {
      scf.yield %b : index
    }
    memref.store %joined, %out[] : memref<index>
    gpu.return
  }
}
