// The declaration of an external variable becomes a definition.

// RUN: mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir | FileCheck %s
// CHECK: @table = private global [4 x i32] undef

memref.global "private" @table : memref<4xi32>
