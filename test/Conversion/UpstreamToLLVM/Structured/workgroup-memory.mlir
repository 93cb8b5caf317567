// Each kind of workgroup memory is one buffer for the block, and no two of them overlap.

// RUN: %python -c "import numpy as np; np.save('%t.npy', np.arange(64, dtype=np.int32))"
// DEFINE: %{arguments} = --kernel workgroup_alloc --grid 2 --shared-bytes 256 %t.npy %t.npy
// RUN: gpusafe compile %s --target gfx942 --emit llvm -o %t.gfx942.ll
// RUN: gpusafe run %s %{arguments} --subgroup-size 64 --against %t.gfx942.ll
// RUN: gpusafe compile %s --target sm_90 --emit llvm -O0 -o %t.sm_90.ll
// RUN: gpusafe run %s %{arguments} --against %t.sm_90.ll --save %t.out
// RUN: %python -c "import numpy as np; \
// RUN:   assert list(np.load('%t.out/arg1.npy')) == [63 - i + 7 for i in range(64)]"

// The interpreter does not know how PTX declares dynamic memory.
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --implicit-check-not=malloc
// CHECK-DAG: .extern .shared .align 16 .b8 __dynamic_shmem__0[];
// CHECK-DAG: .extern .shared .align 4 .b8 empty[];
// CHECK-DAG: .shared .align 16 .b8 __wg_reverse_alloc[256];

!tile = memref<64xi32, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>

gpu.module @device {
  memref.global "private" @empty : memref<0xi32, 3>
  memref.global "private" @addends : memref<64xi32, #gpu.address_space<workgroup>> = dense<7>

  func.func private @reverse(%value: i32) -> i32 {
    %last = arith.constant 63 : index
    %thread = gpu.thread_id x
    %opposite = arith.subi %last, %thread : index
    %tile = memref.alloc() : !tile
    %generic = memref.memory_space_cast %tile : !tile to memref<64xi32>
    memref.store %value, %generic[%thread] : memref<64xi32>
    gpu.barrier
    %loaded = memref.load %tile[%opposite] : !tile
    memref.dealloc %generic : memref<64xi32>
    %addends = memref.get_global @addends : !tile
    %addend = memref.load %addends[%opposite] : !tile
    %result = arith.addi %loaded, %addend : i32
    return %result : i32
  }

  gpu.func @workgroup_alloc(%input: memref<64xi32>, %output: memref<64xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %bytes = gpu.dynamic_shared_memory : !bytes
    %dynamic = memref.view %bytes[%c0][] : !bytes to !tile
    %value = memref.load %input[%thread] : memref<64xi32>
    memref.store %value, %dynamic[%thread] : !tile
    gpu.barrier
    %kept = memref.load %dynamic[%thread] : !tile
    %result = func.call @reverse(%kept) : (i32) -> i32
    memref.store %result, %output[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @use_empty_global(%index: index, %value: i32) kernel {
    %empty = memref.get_global @empty : memref<0xi32, 3>
    %words = memref.reinterpret_cast %empty to offset: [0], sizes: [64], strides: [1]
        : memref<0xi32, 3> to memref<64xi32, 3>
    memref.store %value, %words[%index] : memref<64xi32, 3>
    gpu.return
  }
}
