// A kernel that states no block size is compiled for at most 256 threads.

// RUN: mlir-translate %s --mlir-to-llvmir | FileCheck %s
// CHECK: "amdgpu-flat-work-group-size"="1,256"

llvm.func @run() attributes {rocdl.kernel} {
  llvm.return
}
