// The pipelines make each launch in the module choose among the variants of its kernel.

// The output is a view of the same buffer as the input.
// RUN: %launch %s int32[24]=iota 12 --against-compiled --target sm_90 | FileCheck %s --check-prefix DISJOINT
// DISJOINT: array: 0 1 2 3 4 5 6 7 8 9 10 11 0 2 4 6 8 10 12 14 16 18 20 22;
// DISJOINT-NEXT: exit 0
// RUN: %launch %s int32[24]=iota 0 --against-compiled --target gfx942 | FileCheck %s --check-prefix IN-PLACE
// IN-PLACE: array: 0 2 4 6 8 10 12 14 16 18 20 22 12 13
// IN-PLACE-NEXT: exit 0

// The launches share the stream, and the last wait is for that stream.
// RUN: gpusafe-opt %s --gpusafe-lower-to-nvvm='chip=sm_90 format=isa' | FileCheck %s --implicit-check-not mgpuEvent
// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl=chip=gfx942 | FileCheck %s --implicit-check-not gpusafe.
// CHECK: %[[STREAM:.*]] = llvm.call @mgpuStreamCreate
// CHECK: gpu.launch_func <%[[STREAM]] : !llvm.ptr> @m::@double_variant
// CHECK: gpu.launch_func <%[[STREAM]] : !llvm.ptr> @m::@double blocks
// CHECK: llvm.call @mgpuStreamSynchronize(%[[STREAM]])

// Without a manifest, `gpusafe compile` cannot change a launch.
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --check-prefix ONE-ENTRY
// RUN: gpusafe-opt %s --gpusafe-lower-to-nvvm=optimize-kernels=false | FileCheck %s --check-prefix ONE-ENTRY
// RUN: gpusafe-opt %s --gpusafe-lower-to-nvvm=opt-level=1 | FileCheck %s --check-prefix ONE-ENTRY
// ONE-ENTRY-NOT: variant
// ONE-ENTRY: double
// ONE-ENTRY-NOT: variant

!rows = memref<3x4xi32, strided<[4, 1], offset: ?>>

module attributes {gpu.container_module} {
  func.func @main(%buffer: memref<24xi32>, %offset: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %x = memref.reinterpret_cast %buffer to offset: [%c0], sizes: [3, 4], strides: [4, 1] : memref<24xi32> to !rows
    %out = memref.reinterpret_cast %buffer to offset: [%offset], sizes: [3, 4], strides: [4, 1] : memref<24xi32> to !rows
    %stream = gpu.wait async
    %done = gpu.launch_func async [%stream] @m::@double blocks in (%c3, %c4, %c1) threads in (%c1, %c1, %c1)
        args(%x : !rows, %out : !rows, %c1 : index)
    gpu.wait [%done]
    return
  }
  gpu.module @m {
    gpu.func @double(%x: !rows, %out: !rows, %step: index) kernel {
      %i = gpu.block_id x
      %block = gpu.block_id y
      %j = arith.muli %block, %step : index
      %value = memref.load %x[%i, %j] : !rows
      %sum = arith.addi %value, %value : i32
      memref.store %sum, %out[%i, %j] : !rows
      gpu.return
    }
  }
}
