// A host program creates a tensor map, with nvgpu's op or with the runtime
// function to which that op is lowered.

// RUN: %launch %s --kernel with_op float32[4,8]=iota float32[2,4] 4 | FileCheck %s
// RUN: %launch %s --kernel with_call float32[4,8]=iota float32[2,4] | FileCheck %s
// CHECK-NOT: error
// CHECK: array: 28.0 29.0 30.0 31.0 nan nan nan nan;
// CHECK-NEXT: exit 0

// RUN: %launch %s --kernel with_op float32[4,8] float32[2,4] 3 \
// RUN:   | FileCheck %s --check-prefix ROW
// ROW: error: 'nvgpu.tma.create.descriptor' creates an invalid tensor map: a row of the box has 12 bytes

!group = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!tile = memref<2x4xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = nan, interleave = none>

memref.global "private" @tile : !tile {alignment = 128}

func.func @with_op(%input: memref<4x8xf32>, %output: memref<2x4xf32>, %columns: index) {
  %c2 = arith.constant 2 : index
  %tensor = memref.cast %input : memref<4x8xf32> to memref<*xf32>
  %map = nvgpu.tma.create.descriptor %tensor box[%c2, %columns] : memref<*xf32> -> !map
  call @load_box(%map, %output) : (!map, memref<2x4xf32>) -> ()
  return
}

llvm.func @mgpuTensorMapEncodeTiledMemref(i64, !llvm.ptr, i64, i64, i64, i64, i64, !llvm.ptr) -> !llvm.ptr

func.func @with_call(%input: memref<4x8xf32>, %output: memref<2x4xf32>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %rank = arith.constant 2 : i64
  %float32 = arith.constant 7 : i64
  %index = memref.extract_aligned_pointer_as_index %input : memref<4x8xf32> -> index
  %address = arith.index_cast %index : index to i64
  // These are a memref descriptor and then the box.
  %constants = arith.constant dense<[0, 0, 0, 4, 8, 8, 1, 2, 4]> : vector<9xi64>
  %words = vector.insert %address, %constants[1] : i64 into vector<9xi64>
  %descriptor = llvm.alloca %c1 x vector<9xi64> : (i64) -> !llvm.ptr
  llvm.store %words, %descriptor : vector<9xi64>, !llvm.ptr
  %box = llvm.getelementptr %descriptor[7] : (!llvm.ptr) -> !llvm.ptr, i64
  %pointer = llvm.call @mgpuTensorMapEncodeTiledMemref(%rank, %descriptor, %float32, %c0, %c0, %c0, %c1, %box)
      : (i64, !llvm.ptr, i64, i64, i64, i64, i64, !llvm.ptr) -> !llvm.ptr
  %map = builtin.unrealized_conversion_cast %pointer : !llvm.ptr to !map
  call @load_box(%map, %output) : (!map, memref<2x4xf32>) -> ()
  return
}

func.func private @load_box(%map: !map, %output: memref<2x4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %false = arith.constant false
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%column, %row, %tz) in (%sx = %c4, %sy = %c2, %sz = %c1) {
    %tile = memref.get_global @tile : !tile
    %sum = arith.addi %row, %column : index
    %isFirst = arith.cmpi eq, %sum, %c0 : index
    %full = nvgpu.mbarrier.create -> !group
    nvgpu.mbarrier.init %full[%c0], %c1 : !group
    gpu.barrier
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c32, predicate = %isFirst : !group
    nvgpu.tma.async.load %map[%c4, %c3], %full[%c0] to %tile, predicate = %isFirst : !map, !group -> !tile
    nvgpu.mbarrier.try_wait.parity %full[%c0], %false, %c32 : !group
    %value = memref.load %tile[%row, %column] : !tile
    memref.store %value, %output[%row, %column] : memref<2x4xf32>
    gpu.terminator
  }
  return
}
