// With no triple, LLVM turns the select into a divergent branch and threads one
// arm past ^join. The lanes would then reach ^inside on two paths.
// RUN: mlir-translate --mlir-to-llvmir %s | opt -O3 -S | FileCheck %s --check-prefix=STOCK
// RUN: gpusafe-opt %s --gpusafe-protect --convert-gpusafe-to-nvvm | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -O3 -S | FileCheck %s

// STOCK-NOT: select
// STOCK: activemask
// CHECK: select
// CHECK: phi
// CHECK: sideeffect
// CHECK-NEXT: br i1
// CHECK: ; preds = %{{[^,]+$}}
// CHECK-NEXT: activemask
llvm.func @k(%p: !llvm.ptr, %u: i1) attributes {nvvm.kernel} {
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %zero = llvm.mlir.constant(0 : i32) : i32
  %five = llvm.mlir.constant(5 : i32) : i32
  llvm.cond_br %u, ^left, ^right
^left:
  %low = llvm.icmp "ult" %tid, %five : i32
  %a = llvm.load volatile %p : !llvm.ptr -> i32
  %chosen = llvm.select %low, %zero, %a : i1, i32
  llvm.br ^join(%chosen : i32)
^right:
  llvm.store volatile %tid, %p : i32, !llvm.ptr
  %b = llvm.load volatile %p : !llvm.ptr -> i32
  llvm.br ^join(%b : i32)
^join(%value: i32):
  %small = llvm.icmp "ult" %value, %five : i32
  llvm.cond_br %small, ^inside, ^end
^inside:
  %lanes = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  llvm.store volatile %lanes, %p : i32, !llvm.ptr
  llvm.br ^end
^end:
  llvm.store volatile %value, %p : i32, !llvm.ptr
  llvm.return
}
