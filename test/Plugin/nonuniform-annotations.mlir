// A stock conversion keeps a shader's nonuniform annotation or fails. It never drops one.

// RUN: %stock-opt %s --convert-to-llvm --split-input-file --verify-diagnostics | FileCheck %s
// RUN: %stock-opt %s --convert-to-llvm=allow-pattern-rollback=false --split-input-file --verify-diagnostics | FileCheck %s

!h = !llvm.target<"dx.RawBuffer", f32, 1, 0>
// CHECK: llvm.func @direct(%[[I:.*]]: i32, %{{.*}}: i32,
// CHECK-NEXT: %[[MARKED:.*]] = llvm.call_intrinsic "llvm.dx.resource.nonuniformindex"(%[[I]])
// CHECK-NEXT: handlefrombinding"(%arg1, %arg1, %arg1, %[[MARKED]], %arg2)
llvm.func @direct(%i: i32, %n: i32, %s: !llvm.ptr) -> !h {
  %m = gpusafe.nonuniform %i : i32
  %h = llvm.call_intrinsic "llvm.dx.resource.handlefrombinding"(%n, %n, %n, %m, %s) : (i32, i32, i32, i32, !llvm.ptr) -> !h
  llvm.return %h : !h
}

// -----

module attributes {llvm.target_triple = "spirv1.6-unknown-vulkan1.3-compute"} {
  llvm.func @returned(%i: i32) -> i32 {
    // expected-error @+2 {{run convert-gpusafe-to-llvm first}}
    // expected-error @+1 {{failed to legalize}}
    %m = gpusafe.nonuniform %i : i32
    llvm.return %m : i32
  }
}
