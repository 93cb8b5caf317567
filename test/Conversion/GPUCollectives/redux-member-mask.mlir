// RUN: gpusafe compile %s --target sm_90 | FileCheck %s

gpu.module @m {
  // Every lane is known to be active, so the instruction waits for all of them.
  // CHECK-LABEL: .entry full
  // CHECK-NOT: activemask
  // CHECK: mov.b32 [[ALL:%r[0-9]+]], -1;
  // CHECK: redux.sync.add.s32 {{.*}}, [[ALL]];
  gpu.func @full(%cells: memref<64xi32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %tid = gpu.thread_id x
    %x = memref.load %cells[%tid] : memref<64xi32>
    %sum = gpu.subgroup_reduce add %x uniform : (i32) -> i32
    memref.store %sum, %cells[%tid] : memref<64xi32>
    gpu.return
  }

  // A region of several blocks, inside a structured loop.
  // CHECK-LABEL: .entry some
  // CHECK: activemask.b32 [[LANES:%r[0-9]+]]
  // CHECK: redux.sync.add.s32 {{.*}}, [[LANES]];
  gpu.func @some(%cells: memref<64xi32>, %n: index) kernel {
    %tid = gpu.thread_id x
    %c1 = arith.constant 1 : index
    scf.for %i = %tid to %n step %c1 {
      %x = memref.load %cells[%tid] : memref<64xi32>
      %odd = arith.trunci %x : i32 to i1
      %result = gpusafe.convergent subgroup active -> i32 {
        cf.cond_br %odd, ^reduce, ^keep
      ^reduce:
        %sum = gpu.subgroup_reduce add %x : (i32) -> i32
        gpusafe.yield %sum : i32
      ^keep:
        gpusafe.yield %x : i32
      }
      memref.store %result, %cells[%tid] : memref<64xi32>
    }
    gpu.return
  }
}
