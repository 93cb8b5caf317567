// RUN: env GPUSAFE_DEBUG=repair,structurize gpusafe-opt %s --gpusafe-repair -o %t.mlir 2>&1 | FileCheck %s
// RUN: env GPUSAFE_DEBUG=solver gpusafe-opt %s --gpusafe-repair -o %t.mlir 2>&1 | FileCheck %s --check-prefix=SOLVER
// RUN: env GPUSAFE_STATISTICS=1 gpusafe-opt %s --gpusafe-repair -o %t.mlir 2>&1 | FileCheck %s --check-prefix=STATISTICS

// CHECK:      [structurize] block schedule: 0 1 2
// CHECK:      [repair] plan for gpu.func
// CHECK-NEXT:   scf.if at {{.*}}: root, divergent, encloses a workgroup collective
// CHECK-NEXT:   memref.store at {{.*}}: stores the identity of add
// CHECK-NEXT:   gpu.barrier at {{.*}}: collective
// CHECK-NEXT:   gpu.subgroup_reduce at {{.*}}: collective, identity for operand #0

// SOLVER:      [solver] maybe satisfiable:
// SOLVER:        f{{[0-9]+}}: {{.*}}*x0{{.*}} >= 0
// SOLVER:        goal: f{{[0-9]+}}

// STATISTICS-DAG: 1 {{.*}}Number of functions repaired
// STATISTICS-DAG: 2 {{.*}}Number of collectives made uniform
// STATISTICS-DAG: 1 {{.*}}Number of identity stores added

!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @sum(%n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %in_bounds = arith.cmpi ult, %t, %n : index
    cf.cond_br %in_bounds, ^body, ^exit
  ^body:
    memref.store %v, %s[%t] : !shared
    gpu.barrier
    %a = memref.load %s[%c1] : !shared
    %b = memref.load %s[%c2] : !shared
    %sum = arith.addi %a, %b : i32
    %max = gpu.subgroup_reduce maxsi %sum uniform : (i32) -> i32
    memref.store %max, %y[] : memref<i32>
    cf.br ^exit
  ^exit:
    gpu.return
  }
}
