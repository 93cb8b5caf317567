// A kernel for AMD keeps the limit of 256 threads only if all its launches are within it.

// RUN: gpusafe compile %s --target gfx942 | FileCheck %s
// CHECK: .max_flat_workgroup_size: 256
// CHECK-NEXT: .name: small
// CHECK: .max_flat_workgroup_size: 1024
// CHECK-NEXT: .name: any

module attributes {gpu.container_module} {
  gpu.module @device {
    gpu.func @small() kernel {
      gpu.return
    }
    gpu.func @any() kernel {
      gpu.return
    }
  }

  func.func @host(%size: index) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @device::@small blocks in (%size, %c1, %c1) threads in (%c64, %c1, %c1)
    gpu.launch_func @device::@any blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
    gpu.launch_func @device::@any blocks in (%c1, %c1, %c1) threads in (%size, %c1, %c1)
    return
  }
}
