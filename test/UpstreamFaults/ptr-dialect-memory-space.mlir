// The translation to LLVM IR accepts a `!ptr.ptr` in an LLVM address space. The conversion to the
// LLVM dialect rejects that type, and leaves a `func.func` around an `llvm.return`.

// RUN: mlir-opt %s --convert-to-llvm | FileCheck %s
// CHECK: func.func @load
// CHECK: llvm.return

func.func @load(%pointer: !ptr.ptr<#llvm.address_space<1>>) -> i32 {
  %value = ptr.load %pointer : !ptr.ptr<#llvm.address_space<1>> -> i32
  return %value : i32
}
