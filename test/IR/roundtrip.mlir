// RUN: gpusafe-opt %s | gpusafe-opt | FileCheck %s
// RUN: gpusafe-opt %s --mlir-print-op-generic | gpusafe-opt | FileCheck %s
// RUN: gpusafe-opt %s --emit-bytecode | gpusafe-opt | FileCheck %s

// CHECK-LABEL: @shifts
func.func @shifts(%x: i32, %n: index, %v: vector<2x[4]xi16>, %w: vector<2x[4]xi64>,
                  %t: tensor<?xi8>) {
  // CHECK-NEXT: gpusafe.shli %arg0, %arg1 : i32, index
  %0 = gpusafe.shli %x, %n : i32, index
  // CHECK-NEXT: gpusafe.shrui %arg2, %arg3 : vector<2x[4]xi16>, vector<2x[4]xi64>
  %1 = gpusafe.shrui %v, %w : vector<2x[4]xi16>, vector<2x[4]xi64>
  // CHECK-NEXT: gpusafe.shrsi %arg4, %arg4 {note} : tensor<?xi8>, tensor<?xi8>
  %2 = gpusafe.shrsi %t, %t {note} : tensor<?xi8>, tensor<?xi8>
  return
}

// CHECK-LABEL: @products
func.func @products(%a: f32, %t: tensor<4xf8E5M2>) {
  // CHECK-NEXT: gpusafe.mul_legacy %arg0, %arg0 fastmath<nsz,contract> : f32
  %0 = gpusafe.mul_legacy %a, %a fastmath<nsz,contract> : f32
  // CHECK-NEXT: gpusafe.fma_legacy %arg1, %arg1, %arg1 : tensor<4xf8E5M2>
  %1 = gpusafe.fma_legacy %t, %t, %t : tensor<4xf8E5M2>
  return
}

// CHECK-LABEL: @threads
func.func @threads(%n: i32, %m: i64, %buffer: memref<?xf32>) {
  // CHECK-NEXT: gpusafe.convergent workgroup all {
  // CHECK-NEXT:   gpu.barrier
  // CHECK-NEXT: }
  gpusafe.convergent workgroup all {
    gpu.barrier
  }
  // CHECK-NEXT: gpusafe.convergent subgroup mask(%arg1 : i64) -> i32, i64 {
  // CHECK-NEXT:   gpusafe.yield %arg0, %arg1 : i32, i64
  // CHECK-NEXT: }
  %0:2 = gpusafe.convergent subgroup mask(%m : i64) -> i32, i64 {
    gpusafe.yield %n, %m : i32, i64
  }
  // CHECK: gpusafe.convergent warpgroup count(%arg0 : i32) {
  gpusafe.convergent warpgroup count(%n : i32) {}
  // CHECK: gpusafe.convergent cluster active {
  gpusafe.convergent cluster active {}
  // CHECK: gpusafe.reconverge{{$}}
  gpusafe.reconverge
  // CHECK-NEXT: gpusafe.nonuniform %arg2 : memref<?xf32>
  %1 = gpusafe.nonuniform %buffer : memref<?xf32>
  // CHECK-NEXT: gpusafe.assume_uniform grid %arg0 : i32
  %2 = gpusafe.assume_uniform grid %n : i32
  return
}
