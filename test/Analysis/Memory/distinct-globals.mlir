// Whether a kernel writes a global is decided for each global, in either order of the queries.
// RUN: gpusafe-opt %s --gpusafe-annotate-uniformity | FileCheck %s

gpu.module @globals {
  llvm.mlir.global internal @unwritten() {addr_space = 3 : i32} : i32
  llvm.mlir.global internal @written() {addr_space = 3 : i32} : i32

  // CHECK-LABEL: @unwritten_first
  llvm.func @unwritten_first() attributes {nvvm.kernel} {
    %unwritten = llvm.mlir.addressof @unwritten : !llvm.ptr<3>
    %written = llvm.mlir.addressof @written : !llvm.ptr<3>
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    llvm.store %thread, %written : i32, !llvm.ptr<3>
    // CHECK: llvm.load {{.*}}["workgroup"]
    %a = llvm.load %unwritten : !llvm.ptr<3> -> i32
    // CHECK-NEXT: llvm.load {{.*}}["divergent"]
    %b = llvm.load %written : !llvm.ptr<3> -> i32
    llvm.return
  }

  // CHECK-LABEL: @written_first
  llvm.func @written_first() attributes {nvvm.kernel} {
    %unwritten = llvm.mlir.addressof @unwritten : !llvm.ptr<3>
    %written = llvm.mlir.addressof @written : !llvm.ptr<3>
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    llvm.store %thread, %written : i32, !llvm.ptr<3>
    // CHECK: llvm.load {{.*}}["divergent"]
    %b = llvm.load %written : !llvm.ptr<3> -> i32
    // CHECK-NEXT: llvm.load {{.*}}["workgroup"]
    %a = llvm.load %unwritten : !llvm.ptr<3> -> i32
    llvm.return
  }
}
