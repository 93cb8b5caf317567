// RUN: env GPUSAFE_DEBUG=check,analysis-clone GPUSAFE_STATISTICS=1 \
// RUN:   not gpusafe check %s --target sm_90 2>&1 | FileCheck %s

// CHECK:      [check] checking @kernel
// CHECK-NEXT: [check] summary of 'func.func' {{.*}} for subgroup size 32: collectives=1 candidates=0 uniform-parameters=[0]{{$}}
// CHECK-NEXT: [check] summary of 'gpu.func' {{.*}}: collectives=1 candidates=1 uniform-parameters=[] needs-clone
// CHECK-NEXT: [analysis-clone] cloned 'gpu.func'
// CHECK-NEXT: [check] checking @kernel again in an analysis clone
// CHECK:      [check] full-scope workgroup collective 'gpu.barrier' at {{.*}}, controlled by edge 0 of 'cf.cond_br' at {{.*}}: definite, with its source at
// CHECK-DAG:  1 {{.*}}Number of calls inlined into analysis clones
// CHECK-DAG:  1 {{.*}}Number of findings

gpu.module @m {
  func.func private @sync_if(%condition: i1) {
    scf.if %condition {
      gpu.barrier
    }
    return
  }

  gpu.func @kernel() kernel {
    %thread = gpu.thread_id x
    %odd = arith.index_cast %thread : index to i1
    func.call @sync_if(%odd) : (i1) -> ()
    gpu.return
  }
}
