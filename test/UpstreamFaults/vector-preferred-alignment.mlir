// With AArch64's integer alignments, a load of bytes at any index claims an alignment of 4. This
// pass is the one that gives the vector patterns a data layout.

// RUN: mlir-opt %s --convert-gpu-to-rocdl=chipset=gfx942 | FileCheck %s
// CHECK: llvm.load {{.*}}alignment = 4

gpu.module @bytes attributes {llvm.data_layout = "e-i8:8:32-i16:16:32-i64:64"} {
  func.func @load(%bytes: memref<?xi8>, %index: index) -> vector<8xi8> {
    %loaded = vector.load %bytes[%index] : memref<?xi8>, vector<8xi8>
    return %loaded : vector<8xi8>
  }
}
