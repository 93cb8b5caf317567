// The modules become one output. Equal names get a suffix, and each kernel still
// calls its own helper.
// RUN: gpusafe compile %s --target sm_90 --emit llvm 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING --implicit-check-not=warning: < %t

// CHECK: define ptx_kernel void @fill(
// CHECK: store i32 1
// CHECK: define ptx_kernel void @fill_second(
// CHECK: store i32 2

gpu.module @first {
  func.func private @value() -> i32 {
    %0 = arith.constant 1 : i32
    return %0 : i32
  }
  gpu.func @fill(%out: memref<i32>) kernel {
    %0 = func.call @value() : () -> i32
    memref.store %0, %out[] : memref<i32>
    gpu.return
  }
}

gpu.module @second {
  func.func private @value() -> i32 {
    %0 = arith.constant 2 : i32
    return %0 : i32
  }
  // WARNING: :[[@LINE+1]]:3: warning: another module defines 'fill' too, so this one is named 'fill_second'
  gpu.func @fill(%out: memref<i32>) kernel {
    %0 = func.call @value() : () -> i32
    memref.store %0, %out[] : memref<i32>
    gpu.return
  }
}
