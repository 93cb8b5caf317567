// A library that the module links may define `malloc`.

// RUN: gpusafe-opt %s --gpusafe-lower-to-rocdl=chip=gfx942 \
// RUN:   | FileCheck %s --implicit-check-not=__ockl_dm_alloc
// CHECK: llvm.call @malloc

module attributes {gpu.container_module} {
  gpu.module @device [#rocdl.target<chip = "gfx942", link = ["heap.bc"]>] {
    func.func @allocate(%size: index) -> memref<?xf32> {
      %buffer = memref.alloc(%size) : memref<?xf32>
      return %buffer : memref<?xf32>
    }
  }
}
