// --gpusafe-reblock maps the contiguous axis to x. Each launch is compared with the source.

// RUN: split-file %s %t
// DEFINE: %{remarks} = gpusafe-opt --gpusafe-create-variants --gpusafe-reblock --remarks-filter=gpusafe-reblock -o %t/out.mlir
// DEFINE: %{compare} = env GPUSAFE_DEBUG=driver %launch --against-compiled --target

// VARIANT: launching {{.*}}_variant
// VARIANT-NOT: error
// VARIANT: exit 0
// ORIGINAL-NOT: launching
// ORIGINAL-NOT: error
// ORIGINAL: exit 0

// Blocks of one thread get two axes, and a flat variant for a grid that y cannot hold.
// RUN: %{remarks} %t/bias.mlir 2>&1 | FileCheck %s --check-prefix BIAS
// BIAS: blocks of 128x2 threads over 2 axes
// BIAS: blocks of 256x1 threads over 1 axes
// RUN: %{compare} sm_90 %t/bias.mlir --grid 5,131 int32[131]=iota int32[5,131]=iota | FileCheck %s --check-prefix VARIANT
// RUN: %{compare} gfx942 %t/bias.mlir --grid 3,7 int32[131]=iota int32[5,131]=iota | FileCheck %s --check-prefix VARIANT
// Each block on z repeats the update, which the variant does not.
// RUN: sed 's/memref.store %%sum, \(%%out.*\) : \(.*\)/memref.atomic_rmw addi %%value, \1 : (i32, \2) -> i32/; /%%old/d' %t/bias.mlir > %t/repeated.mlir
// RUN: %{compare} sm_90 %t/repeated.mlir --grid 2,3,2 int32[3]=iota int32[2,3] | FileCheck %s --check-prefix ORIGINAL

// The sequential loop becomes an axis, and all three axes collapse into one.
// RUN: %{remarks} %t/inner-loop.mlir 2>&1 | FileCheck %s --check-prefix FLAT
// FLAT: blocks of 256x1 threads over 1 axes
// RUN: %{compare} sm_90 %t/inner-loop.mlir --grid 3,5 int32[3,5,7]=iota int32[3,5,7] | FileCheck %s --check-prefix VARIANT
// The rows of the input are longer than those of the output.
// RUN: %{compare} sm_90 %t/inner-loop.mlir --grid 3,5 int32[3,5,9]=iota int32[3,5,7] | FileCheck %s --check-prefix ORIGINAL
// An iteration that reads the result of the previous one stays in its loop.
// RUN: %{remarks} %t/prefix.mlir && FileCheck %s --check-prefix LOOP < %t/out.mlir
// LOOP: gpu.func @prefix_variant
// LOOP: scf.for
// RUN: %{compare} sm_90 %t/prefix.mlir --grid 70 int32[70,9]=iota | FileCheck %s --check-prefix VARIANT

// A loop over a thread's share of a tile is a guard, unless the last tile is empty.
// RUN: %{remarks} %t/tile.mlir 2>&1 | FileCheck %s --check-prefix TILE
// TILE: tile bounds became guards on global IDs
// RUN: %{compare} sm_90 %t/tile.mlir --grid 3 int32[131]=iota | FileCheck %s --check-prefix VARIANT
// RUN: %{compare} gfx942 %t/tile.mlir --grid 2 int32[131]=iota | FileCheck %s --check-prefix VARIANT
// RUN: %{compare} sm_90 %t/tile.mlir --grid 3 int32[128]=iota | FileCheck %s --check-prefix ORIGINAL

// A negative bound leaves every thread idle, and the block size is not declared.
// RUN: %{compare} sm_90 %t/signed.mlir --grid 3 --block 10 int32[30]=iota 23 | FileCheck %s --check-prefix VARIANT
// RUN: %{compare} sm_90 %t/signed.mlir --grid 3 --block 10 int32[30]=iota -- -1 | FileCheck %s --check-prefix VARIANT

// Calls are inlined, also those with early returns.
// RUN: %{compare} sm_90 %t/calls.mlir --grid 9 int32[9]=iota | FileCheck %s --check-prefix VARIANT

// Threads that may wait for each other keep their blocks.
// RUN: %{remarks} %t/lock.mlir 2>&1 | FileCheck %s --check-prefix LOCK
// LOCK: 'memref.atomic_rmw' at {{.*}} may depend on the block size

//--- bias.mlir
gpu.module @m {
  gpu.func @bias(%bias: memref<?xi32>, %out: memref<?x?xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %i = gpu.block_id x
    %j = gpu.block_id y
    %value = memref.load %bias[%j] : memref<?xi32>
    %old = memref.load %out[%i, %j] : memref<?x?xi32>
    %sum = arith.addi %old, %value : i32
    memref.store %sum, %out[%i, %j] : memref<?x?xi32>
    gpu.return
  }
}

//--- inner-loop.mlir
gpu.module @m {
  gpu.func @square(%x: memref<?x?x?xi32>, %out: memref<?x?x?xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c2 = arith.constant 2 : index
    %i = gpu.block_id x
    %j = gpu.block_id y
    %depth = memref.dim %out, %c2 : memref<?x?x?xi32>
    affine.for %k = 0 to %depth {
      %value = memref.load %x[%i, %j, %k] : memref<?x?x?xi32>
      %square = arith.muli %value, %value : i32
      memref.store %square, %out[%i, %j, %k] : memref<?x?x?xi32>
    }
    gpu.return
  }
}

//--- prefix.mlir
gpu.module @m {
  gpu.func @prefix(%x: memref<?x9xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %i = gpu.block_id x
    affine.for %k = 0 to 8 {
      %previous = affine.load %x[%i, %k] : memref<?x9xi32>
      %value = affine.load %x[%i, %k + 1] : memref<?x9xi32>
      %sum = arith.addi %previous, %value : i32
      affine.store %sum, %x[%i, %k + 1] : memref<?x9xi32>
    }
    gpu.return
  }
}

//--- tile.mlir
gpu.module @m {
  gpu.func @tile(%x: memref<?xi32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %count = memref.dim %x, %c0 : memref<?xi32>
    %block = gpu.block_id x
    %thread = gpu.thread_id x
    %tile = affine.min affine_map<()[b, n] -> (n - 64 * b, 64)>()[%block, %count]
    %share = affine.min affine_map<()[s, t] -> (s - t * (s ceildiv 64), s ceildiv 64)>()[%tile, %thread]
    %trips = affine.max affine_map<()[s] -> (0, s)>()[%share]
    %start = affine.apply affine_map<()[s, t, b] -> (64 * b + t * (s ceildiv 64))>()[%tile, %thread, %block]
    scf.for %k = %c0 to %trips step %c1 {
      %i = arith.addi %start, %k : index
      %value = memref.load %x[%i] : memref<?xi32>
      %square = arith.muli %value, %value : i32
      memref.store %square, %x[%i] : memref<?xi32>
    }
    gpu.return
  }
}

//--- signed.mlir
gpu.module @m {
  gpu.func @signed(%x: memref<?xi32>, %count: i32) kernel {
    %id = gpu.global_id x
    %narrow = arith.index_cast %id : index to i32
    %in_bounds = arith.cmpi slt, %narrow, %count : i32
    scf.if %in_bounds {
      memref.store %count, %x[%id] : memref<?xi32>
    }
    gpu.return
  }
}

//--- lock.mlir
gpu.module @m {
  gpu.func @lock(%lock: memref<i32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    scf.while : () -> () {
      %old = memref.atomic_rmw assign %one, %lock[] : (i32, memref<i32>) -> i32
      %is_held = arith.cmpi ne, %old, %zero : i32
      scf.condition(%is_held)
    } do {
      scf.yield
    }
    memref.atomic_rmw assign %zero, %lock[] : (i32, memref<i32>) -> i32
    gpu.return
  }
}

//--- calls.mlir
gpu.module @m {
  func.func private @square(%value: i32) -> i32 {
    %square = arith.muli %value, %value : i32
    return %square : i32
  }
  func.func private @square_if_odd(%value: i32) -> i32 {
    %is_odd = arith.trunci %value : i32 to i1
    cf.cond_br %is_odd, ^odd, ^even
  ^odd:
    %square = func.call @square(%value) : (i32) -> i32
    return %square : i32
  ^even:
    return %value : i32
  }
  gpu.func @calls(%x: memref<?xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %i = gpu.block_id x
    %value = memref.load %x[%i] : memref<?xi32>
    %result = func.call @square_if_odd(%value) : (i32) -> i32
    %square = func.call @square(%result) : (i32) -> i32
    memref.store %square, %x[%i] : memref<?xi32>
    gpu.return
  }
}
