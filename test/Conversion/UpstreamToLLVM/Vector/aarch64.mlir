// The accesses that only AArch64 has: scalable ones, and those with a preferred alignment.

// RUN: gpusafe compile %s --target neoverse-v1 -O0 --emit llvm | FileCheck %s
// RUN: gpusafe compile %s --target neoverse-v1 -o %t.s

// CHECK-LABEL: @load_bytes(
// CHECK: load <8 x i8>, ptr {{.*}}, align 1
func.func @load_bytes(%bytes: memref<?xi8>, %index: index) -> vector<8xi8> {
  %loaded = vector.load %bytes[%index] : memref<?xi8>, vector<8xi8>
  return %loaded : vector<8xi8>
}

// CHECK-LABEL: @copy_rows(
// CHECK-COUNT-2: @llvm.masked.load.nxv4f32
// CHECK: @llvm.vscale
// CHECK: store float
func.func @copy_rows(%source: memref<?x?xf32>, %destination: memref<?x?xf32>, %index: index) {
  %padding = arith.constant 0.0 : f32
  %rows = vector.transfer_read %source[%index, %index], %padding
      : memref<?x?xf32>, vector<2x[4]xf32>
  vector.transfer_write %rows, %destination[%index, %index]
      {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<2x[4]xf32>, memref<?x?xf32>
  return
}
