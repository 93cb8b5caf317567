// A join that the lowering creates also gets a marker: threads leave this atomic's
// retry loop in different iterations.
// RUN: gpusafe compile %s --target sm_90 --emit mlir | FileCheck %s

// CHECK: llvm.cmpxchg
// CHECK: llvm.cond_br %{{.*}}, ^[[EXIT:.*]], ^
// CHECK: ^[[EXIT]]:
// CHECK-NEXT: llvm.call @llvm.sideeffect
// CHECK: llvm.nvvm.activemask
func.func @retry(%cell: memref<i32>) -> i32 {
  %old = memref.generic_atomic_rmw %cell[] : memref<i32> {
  ^bb0(%value: i32):
    %square = arith.muli %value, %value : i32
    memref.atomic_yield %square : i32
  }
  %lanes = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  return %lanes : i32
}
