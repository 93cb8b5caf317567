// On AMD a narrow offset stays in one register, if it is known to fit in bytes.

// RUN: rm -rf %t && mkdir %t
// RUN: gpusafe-opt %s --gpusafe-create-variants --gpusafe-narrow-indices=target=gfx942 | FileCheck %s
// RUN: gpusafe compile %s --target gfx942 --manifest %t/manifest.json | FileCheck %s --check-prefix=GCN
// RUN: %python -c "import numpy as np; np.save('%t/x.npy', np.arange(64, dtype=np.float16)); np.save('%t/y.npy', np.zeros(64, np.float32))"
// RUN: gpusafe run %s --target gfx942 --grid 1 --block 64 --against-compiled %t/x.npy %t/y.npy 7

// The offset into %y may need 33 bits in bytes, so it gets no mask.
// CHECK-LABEL: gpu.func @repeat_variant0
// CHECK: %[[MASK:.*]] = arith.constant 2147483647 : i32
// CHECK: arith.andi %{{.*}}, %[[MASK]]
// CHECK: memref.load
// CHECK-NOT: arith.andi

// GCN-LABEL: {{^}}repeat_variant{{[0-9]+}}:
// GCN: global_load_{{ushort|short_d16}} v{{[0-9]+}}, v{{[0-9]+}}, s[
gpu.module @kernels {
  gpu.func @repeat(%x: memref<?xf16>, %y: memref<?xf32>, %period: index) kernel {
    %i = gpu.global_id x
    %phase = arith.remui %i, %period : index
    %value = memref.load %x[%phase] : memref<?xf16>
    %extended = arith.extf %value : f16 to f32
    memref.store %extended, %y[%i] : memref<?xf32>
    gpu.return
  }
}
