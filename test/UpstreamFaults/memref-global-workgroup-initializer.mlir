// PTX cannot initialize shared memory, and the zeros are dropped without an error.

// RUN: mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | llc -mtriple=nvptx64 | FileCheck %s
// CHECK: .shared .align 4 .b8 counters[16];

memref.global @counters : memref<4xi32, 3> = dense<0>
