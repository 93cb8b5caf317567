// On AMD a small buffer that does not escape is on the stack, and any other is on ROCm's heap.

// RUN: rm -rf %t && split-file %s %t
// RUN: %python -c "import numpy as np; np.save('%t/values.npy', np.arange(8, dtype=np.int32))"
// RUN: gpusafe compile %t/stack.mlir --target gfx942 --emit llvm -o %t/stack.ll
// RUN: gpusafe run %t/stack.ll --grid 1 --block 1 %t/values.npy 5 --save %t/out
// RUN: %python -c "import numpy as np; assert np.load('%t/out/arg0.npy')[0] == 5"

// RUN: gpusafe compile %t/heap.mlir --target gfx942 --emit mlir | FileCheck %s
// RUN: gpusafe compile %t/heap.mlir --target gfx942 --emit bin -O1 -o %t/heap.hsaco
// RUN: llvm-nm --undefined-only %t/heap.hsaco | count 0
// CHECK-DAG: llvm.call @__ockl_dm_alloc
// CHECK-DAG: llvm.call @__ockl_dm_dealloc

//--- stack.mlir
gpu.module @device {
  gpu.func @amdgpu_undefined_malloc(%values: memref<8xi32>, %index: index) kernel {
    %c0 = arith.constant 0 : index
    %copy = memref.alloc() : memref<8xi32>
    memref.copy %values, %copy : memref<8xi32> to memref<8xi32>
    %element = memref.load %copy[%index] : memref<8xi32>
    memref.dealloc %copy : memref<8xi32>
    memref.store %element, %values[%c0] : memref<8xi32>
    gpu.return
  }
}

//--- heap.mlir
gpu.module @device {
  gpu.func @allocate(%size: index, %value: i32) kernel {
    %c0 = arith.constant 0 : index
    %buffer = memref.alloc(%size) : memref<?xi32>
    memref.store %value, %buffer[%c0] : memref<?xi32>
    memref.dealloc %buffer : memref<?xi32>
    gpu.return
  }
}
