// The function returns field 0 of the descriptor, which is the allocated pointer.

// RUN: mlir-opt %s --convert-func-to-llvm=use-bare-ptr-memref-call-conv | FileCheck %s
// CHECK: %[[POINTER:.*]] = llvm.extractvalue %{{.*}}[0]
// CHECK-NEXT: llvm.return %[[POINTER]]

func.func @allocate() -> memref<4xi32> {
  %buffer = memref.alloc() {alignment = 256} : memref<4xi32>
  return %buffer : memref<4xi32>
}
