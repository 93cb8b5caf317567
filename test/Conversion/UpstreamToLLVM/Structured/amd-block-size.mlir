// A kernel for AMD that states no block size takes up to 1,024 threads.

// RUN: %python -c "import numpy as np; np.save('%t.npy', np.zeros(512, np.int32))"
// RUN: gpusafe compile %s --target gfx942 --emit llvm -o %t.ll
// RUN: gpusafe run %t.ll --kernel amd_block_size_limited_to_256 --grid 1 --block 512 %t.npy --save %t.out
// RUN: %python -c "import numpy as np; assert list(np.load('%t.out/arg0.npy')) == [0] * 256 + [1] * 256"
// RUN: gpusafe compile %s --target gfx942 | FileCheck %s

gpu.module @device {
  // CHECK: .max_flat_workgroup_size: 1024
  // CHECK-NEXT: .name: amd_block_size_limited_to_256
  gpu.func @amd_block_size_limited_to_256(%output: memref<512xi32>) kernel {
    %thread = gpu.thread_id x
    %size = arith.constant 256 : index
    %quotient = arith.divui %thread, %size : index
    %result = arith.index_cast %quotient : index to i32
    memref.store %result, %output[%thread] : memref<512xi32>
    gpu.return
  }

  // CHECK: .max_flat_workgroup_size: 1024
  // CHECK-NEXT: .name: lowered
  llvm.func @lowered() attributes {rocdl.kernel} {
    llvm.return
  }

  // CHECK: .max_flat_workgroup_size: 128
  // CHECK-NEXT: .name: bounded
  llvm.func @bounded() attributes {rocdl.kernel, rocdl.max_flat_work_group_size = 128} {
    llvm.return
  }

  // CHECK: .max_flat_workgroup_size: 512
  // CHECK-NEXT: .name: known
  llvm.func @known() attributes {rocdl.kernel, gpu.known_block_size = array<i32: 32, 16, 1>} {
    llvm.return
  }
}
