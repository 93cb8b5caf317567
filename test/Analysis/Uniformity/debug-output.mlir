// RUN: env GPUSAFE_DEBUG=uniformity,control-flow,call-graph GPUSAFE_STATISTICS=1 \
// RUN:   gpusafe-opt %s --gpusafe-annotate-uniformity -o %t 2>&1 | FileCheck %s

// CHECK:     [call-graph] kernel @loop: ops 8, synchronization ops 1, callees []
// CHECK-DAG: [control-flow] CFG at {{.*}}: {0 -> [1], 1 -> [1, 2], 2 -> []}, cycle 1: [1]
// CHECK-DAG: [control-flow] exit of cycle 1 is sync dependent on [1]
// CHECK-DAG: Number of CFGs built
// CHECK-DAG: Number of nodes that needed fixed-point iteration

gpu.module @kernels {
  gpu.func @loop(%n: index) kernel {
    %tid = gpu.thread_id x
    cf.br ^loop(%n : index)
  ^loop(%i: index):
    // CHECK-DAG: [uniformity] value at {{.*}}:[[@LINE+1]]:13): Function with 2 inputs: base(mask 0xfff){{$}}
    %next = arith.addi %i, %n : index
    %continues = arith.cmpi ult, %next, %tid : index
    // CHECK-DAG: [uniformity] successor index of cf.cond_br at {{.*}}: base(mask 0x000), from gpu.thread_id at
    cf.cond_br %continues, ^loop(%next : index), ^exit
  ^exit:
    // CHECK-DAG: [uniformity] value at {{.*}}:[[@LINE+1]]:14): Function with 2 inputs: base(mask 0x000), from gpu.thread_id at
    %after = arith.muli %next, %n : index
    gpu.barrier
    gpu.return
  }
}
