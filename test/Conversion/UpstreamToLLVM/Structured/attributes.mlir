// What the lowering asserts to LLVM, where no run would show it.

// RUN: gpusafe compile %s --target sm_80 --emit mlir -O0 | FileCheck %s --check-prefixes=CHECK,NVIDIA
// RUN: gpusafe compile %s --target gfx942 --emit mlir -O0 | FileCheck %s --check-prefixes=CHECK,AMD

gpu.module @device {
  // CHECK: llvm.mlir.global external @declared()
  memref.global "private" @declared : memref<4xi32>
  // CHECK: llvm.mlir.global external @underaligned() {{.*}}alignment = 16
  memref.global @underaligned : memref<4xvector<4xf32>> = uninitialized {alignment = 4}

  // CHECK-LABEL: @update(
  // NVIDIA: llvm.atomicrmw add {{.*}} monotonic
  // NVIDIA: llvm.cmpxchg {{.*}} monotonic monotonic
  // AMD: llvm.atomicrmw add {{.*}} acq_rel
  // AMD: llvm.cmpxchg {{.*}} acq_rel monotonic
  func.func @update(%counter: memref<i32>, %value: i32) {
    %sum = memref.atomic_rmw addi %value, %counter[] : (i32, memref<i32>) -> i32
    %product = memref.atomic_rmw muli %value, %counter[] : (i32, memref<i32>) -> i32
    return
  }

  // CHECK-LABEL: @load(
  // CHECK: llvm.getelementptr inbounds|nuw
  // CHECK-NOT: nuw
  // CHECK: llvm.return
  func.func @load(%forwards: memref<?x?xi32>, %any: memref<?xi32, strided<[?]>>, %i: index)
      -> (i32, i32) {
    %first = memref.load %forwards[%i, %i] : memref<?x?xi32>
    %second = memref.load %any[%i] : memref<?xi32, strided<[?]>>
    return %first, %second : i32, i32
  }

  // CHECK-LABEL: @view_bytes(
  // CHECK: llvm.alloca {{.*}} x i8 {alignment = 16
  func.func @view_bytes(%shift: index, %value: vector<4xf32>) {
    %bytes = memref.alloca() : memref<64xi8>
    %vector = memref.view %bytes[%shift][] : memref<64xi8> to memref<vector<4xf32>>
    memref.store %value, %vector[] : memref<vector<4xf32>>
    return
  }

  // CHECK-LABEL: @get_grid_size(
  // CHECK: llvm.mlir.constant(2147483647 : index)
  func.func @get_grid_size() -> index attributes {gpu.known_grid_size = array<i32: 2147483647, 1, 1>} {
    %size = gpu.grid_dim x
    return %size : index
  }

  // The increment of this loop cannot wrap, so its header compares as upstream's does.
  // CHECK-LABEL: @iterate(
  // CHECK-NOT: "ult"
  // CHECK: llvm.return
  func.func @iterate(%values: memref<?xi32>, %value: i32) {
    %c0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %step = gpu.block_dim x
    %size = memref.dim %values, %c0 : memref<?xi32>
    scf.for %i = %thread to %size step %step {
      memref.store %value, %values[%i] : memref<?xi32>
    }
    return
  }
}
