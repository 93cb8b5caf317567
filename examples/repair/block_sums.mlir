// Sums each tile of 256 floats, with a common bug: the barriers are
// inside the bounds guard.
//
//   gpusafe check examples/repair/block_sums.mlir
//   gpusafe compile examples/repair/block_sums.mlir --target sm_90 --repair
//
// Launch one block of 256 threads for each tile. In a last tile that is not
// full, some threads miss the barriers, and the tree adds slots that they never
// wrote. Once repaired, every thread reaches each barrier, and those past the
// end store -0.0, the identity of a sum.

!slots = memref<256xf32, #gpu.address_space<workgroup>>

gpu.module @sums {
  gpu.func @block_sums(%input: memref<?xf32>, %sums: memref<?xf32>)
      workgroup(%slots: !slots) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %levels = arith.constant 8 : index
    %half = arith.constant 128 : index
    %thread = gpu.thread_id x
    %element = gpu.global_id x
    %size = memref.dim %input, %c0 : memref<?xf32>

    %inside = arith.cmpi ult, %element, %size : index
    scf.if %inside {
      %x = memref.load %input[%element] : memref<?xf32>
      memref.store %x, %slots[%thread] : !slots
      scf.for %level = %c0 to %levels step %c1 {
        gpu.barrier
        %stride = arith.shrui %half, %level : index
        %works = arith.cmpi ult, %thread, %stride : index
        scf.if %works {
          %partner = arith.addi %thread, %stride : index
          %own = memref.load %slots[%thread] : !slots
          %other = memref.load %slots[%partner] : !slots
          %sum = arith.addf %own, %other : f32
          memref.store %sum, %slots[%thread] : !slots
        }
      }
      %leads = arith.cmpi eq, %thread, %c0 : index
      scf.if %leads {
        %tile = gpu.block_id x
        %total = memref.load %slots[%c0] : !slots
        memref.store %total, %sums[%tile] : memref<?xf32>
      }
    }
    gpu.return
  }
}
