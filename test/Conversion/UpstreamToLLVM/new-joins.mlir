// Each join that the lowering creates gets a reconvergence marker. Each input has one op that
// expands to branches, and no branch of its own that could have been protected before.
// RUN: gpusafe-opt %s --split-input-file --gpusafe-lower-to-nvvm="chip=sm_90 optimize-kernels=false" \
// RUN:   | FileCheck %s
// RUN: gpusafe-opt %s --split-input-file --gpusafe-lower-to-rocdl="chip=gfx942 optimize-kernels=false" \
// RUN:   | FileCheck %s

// CHECK-LABEL: llvm.func @atomic
// CHECK: llvm.cmpxchg
// CHECK: pin =
// CHECK: barrier
gpu.module @m {
  gpu.func @atomic(%data: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %old = memref.generic_atomic_rmw %data[%t] : memref<64xi32> {
    ^bb0(%x: i32):
      %square = arith.muli %x, %x : i32
      memref.atomic_yield %square : i32
    }
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK-LABEL: llvm.func @transfer
// CHECK: llvm.cond_br
// CHECK: pin =
// CHECK: barrier
gpu.module @m {
  gpu.func @transfer(%data: memref<?x4xi32>, %rows: vector<2x4xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : index
    vector.transfer_write %rows, %data[%t, %zero] : vector<2x4xi32>, memref<?x4xi32>
    gpu.barrier
    gpu.return
  }
}

// -----

// CHECK-LABEL: llvm.func @reduction
// CHECK: llvm.cond_br
// CHECK: pin =
// CHECK: barrier
gpu.module @m {
  gpu.func @reduction(%data: memref<256xf32>) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %data[%t] : memref<256xf32>
    %sum = gpu.all_reduce add %x uniform {} : (f32) -> f32
    memref.store %sum, %data[%t] : memref<256xf32>
    gpu.return
  }
}
