// RUN: gpusafe-opt %s --gpusafe-fold-tails=target=sm_90 --remarks-filter=gpusafe-fold-tails \
// RUN:   -o /dev/null 2>&1 | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 -o %t.ptx

gpu.module @m {
  // An element that moved to another thread would get that thread's weight.
  gpu.func @carried_weight(%x: memref<?xi32>, %y: memref<?xi32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %threads = arith.constant 64 : index
    %zero = arith.constant 0 : i32
    %t = gpu.thread_id x
    %thread_weight = arith.index_cast %t : index to i32
    // CHECK: :[[@LINE+1]]:{{.*}} [Missed] {{.*}}'gpu.thread_id' at [[@LINE-2]]:10, which may not be uniform in the workgroup
    %results:2 = scf.for %i = %t to %n step %threads iter_args(%sum = %zero, %weight = %thread_weight) -> (i32, i32) {
      %element = memref.load %x[%i] : memref<?xi32>
      %product = arith.muli %element, %weight : i32
      %next = arith.addi %sum, %product : i32
      scf.yield %next, %weight : i32, i32
    }
    %total = gpu.all_reduce add %results#0 uniform {} : (i32) -> i32
    memref.store %total, %y[%t] : memref<?xi32>
    gpu.return
  }

  // Only the scalar op has a lowering to libdevice.
  gpu.func @sincos(%x: memref<?xf32>, %y: memref<?xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %threads = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    %t = gpu.thread_id x
    // CHECK: :[[@LINE+1]]:{{.*}} [Missed] {{.*}}'math.sincos' at [[@LINE+3]]:20 has no vector form
    %partial = scf.for %i = %t to %n step %threads iter_args(%sum = %zero) -> f32 {
      %element = memref.load %x[%i] : memref<?xf32>
      %sin, %cos = math.sincos %element : f32
      %next = arith.addf %sum, %sin fastmath<reassoc> : f32
      scf.yield %next : f32
    }
    %total = gpu.all_reduce add %partial uniform {} : (f32) -> f32
    memref.store %total, %y[%t] : memref<?xf32>
    gpu.return
  }
}
