// `gpusafe.reassociate` on a gpu.launch still applies after outlining.

// RUN: gpusafe compile %s --target sm_90 --remarks -o %t.ptx 2>&1 | FileCheck %s
// CHECK: combined the atomics of each block

// RUN: sed 's/{gpusafe.reassociate}$/{gpusafe.reassociate = false}/' %s | not gpusafe-opt 2>&1 \
// RUN:   | FileCheck %s --check-prefix INVALID
// INVALID: "gpusafe.reassociate" must be a unit attribute, but got false

func.func @sum(%x: memref<128xf32>, %out: memref<f32>) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %value = memref.load %x[%tx] : memref<128xf32>
    %old = memref.atomic_rmw addf %value, %out[] : (f32, memref<f32>) -> f32
    gpu.terminator
  } {gpusafe.reassociate}
  return
}
