// RUN: env GPUSAFE_DEBUG=thread-jumps,protect GPUSAFE_STATISTICS=1 \
// RUN:   gpusafe-opt %s --gpusafe-thread-jumps --gpusafe-protect -o %t.mlir 2>&1 | FileCheck %s

// CHECK: [thread-jumps] not threading past {{.*}} a later workgroup collective requires 'workgroup'
// CHECK: [protect] marker at {{.*}}: uniformity divergent, collective scope workgroup
// CHECK: [protect] wrapping 'gpu.barrier'
// CHECK-DAG: 2 {{.*}}Number of edges not threaded
// CHECK-DAG: 2 {{.*}}Number of reconvergence markers inserted
gpu.module @kernels {
  gpu.func @divergent_join() kernel {
    %thread = gpu.thread_id x
    %is_odd = arith.index_cast %thread : index to i1
    cf.cond_br %is_odd, ^first_arm, ^join
  ^first_arm:
    cf.br ^join
  ^join:
    cf.cond_br %is_odd, ^second_arm, ^end
  ^second_arm:
    cf.br ^end
  ^end:
    gpu.barrier
    gpu.return
  }
}
