// A memref that is returned as a bare pointer keeps its elements, and can be deallocated.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm=host-bare-ptr-calling-convention=true \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s

memref.global "private" @table : memref<i32> = dense<7>

func.func @get_table() -> memref<i32> {
  %table = memref.get_global @table : memref<i32>
  return %table : memref<i32>
}

func.func @allocate(%value: i32) -> (i32, memref<i32>) {
  %buffer = memref.alloc() {alignment = 256} : memref<i32>
  memref.store %value, %buffer[] : memref<i32>
  return %value, %buffer : i32, memref<i32>
}

func.func @main() {
  // CHECK: 7
  %table = call @get_table() : () -> memref<i32>
  %entry = memref.load %table[] : memref<i32>
  vector.print %entry : i32

  // CHECK-NEXT: 14
  %value, %buffer = call @allocate(%entry) : (i32) -> (i32, memref<i32>)
  %stored = memref.load %buffer[] : memref<i32>
  %sum = arith.addi %value, %stored : i32
  vector.print %sum : i32
  memref.dealloc %buffer : memref<i32>
  return
}
