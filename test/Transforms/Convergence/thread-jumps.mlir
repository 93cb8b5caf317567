// RUN: gpusafe-opt %s --split-input-file --gpusafe-thread-jumps --remarks-filter=gpusafe-thread-jumps \
// RUN:   2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: gpusafe-opt %s --split-input-file --gpusafe-thread-jumps=budget=0 | FileCheck %s --check-prefix=BUDGET

// The two shapes of LLVM's proposed fix. A second test of %t follows two joins.
llvm.func @collective() attributes {convergent}
llvm.func @plain()

// CHECK-LABEL: @into_convergent
// CHECK-COUNT-3: llvm.cond_br
// CHECK-NOT: llvm.cond_br
llvm.func @into_convergent(%t: i1, %f: i1) {
  llvm.cond_br %t, ^a, ^skip
^a:
  llvm.call @plain() : () -> ()
  llvm.br ^mid
^skip:
  llvm.br ^mid
^mid:
  llvm.cond_br %f, ^leave, ^retest
^leave:
  llvm.call @plain() : () -> ()
  llvm.return
^retest:
  // REMARK: :[[@LINE+1]]:3: remark: [Missed] {{.*}}uniformity 'divergent', but a later subgroup collective requires 'subgroup'
  llvm.cond_br %t, ^c, ^tail
^c:
  llvm.call @plain() : () -> ()
  llvm.br ^tail
^tail:
  llvm.call @collective() : () -> ()
  llvm.return
}

// CHECK-LABEL: @into_plain
// CHECK: llvm.cond_br %arg0
// CHECK-NOT: llvm.cond_br %arg0
// CHECK-COUNT-2: llvm.cond_br %arg1
// CHECK-NOT: llvm.cond_br %arg0
llvm.func @into_plain(%t: i1, %f: i1) {
  llvm.cond_br %t, ^a, ^skip
^a:
  llvm.call @plain() : () -> ()
  llvm.br ^mid
^skip:
  llvm.br ^mid
^mid:
  llvm.cond_br %f, ^leave, ^retest
^leave:
  llvm.call @plain() : () -> ()
  llvm.return
^retest:
  // REMARK: :[[@LINE+1]]:3: remark: [Passed]
  llvm.cond_br %t, ^c, ^tail
^c:
  llvm.call @plain() : () -> ()
  llvm.br ^tail
^tail:
  llvm.call @plain() : () -> ()
  llvm.return
}

// -----

gpu.module @m {
  // The condition is uniform, so a barrier may follow. The sum is cloned, and
  // its later use gets a block argument.
  // CHECK-LABEL: @uniform_flag
  // CHECK: cf.cond_br
  // CHECK-NOT: cf.cond_br
  // CHECK: ^{{.*}}(%[[SUM:.*]]: i32): // 2 preds
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.store %[[SUM]]
  // BUDGET-LABEL: @uniform_flag
  // BUDGET-COUNT-2: cf.cond_br
  gpu.func @uniform_flag(%u: i1, %x: i32, %out: memref<i32>) kernel {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    cf.cond_br %u, ^join(%c0 : i32), ^other
  ^other:
    cf.br ^join(%c1 : i32)
  ^join(%state: i32):
    %sum = arith.addi %x, %state : i32
    %done = arith.cmpi eq, %state, %c1 : i32
    cf.cond_br %done, ^work, ^end
  ^work:
    memref.store %x, %out[] : memref<i32>
    cf.br ^end
  ^end:
    gpu.barrier
    memref.store %sum, %out[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: @collective_in_the_join
  // CHECK: gpu.barrier
  // CHECK-NOT: gpu.barrier
  gpu.func @collective_in_the_join(%u: i1) kernel {
    cf.cond_br %u, ^join, ^other
  ^other:
    cf.br ^join
  ^join:
    gpu.barrier
    // REMARK: :[[@LINE+1]]:5: remark: [Missed] {{.*}}would clone 'gpu.barrier', which executes a collective
    cf.cond_br %u, ^left, ^right
  ^left:
    gpu.return
  ^right:
    gpu.return
  }

  // CHECK-LABEL: @self_loop
  // CHECK-COUNT-2: cf.cond_br
  gpu.func @self_loop(%u: i1, %v: i1) kernel {
    cf.br ^loop
  ^loop:
    cf.cond_br %u, ^next(%v, %v, %v, %v : i1, i1, i1, i1), ^loop
  ^next(%a: i1, %b: i1, %c: i1, %d: i1):
    cf.cond_br %d, ^left, ^right
  ^left:
    gpu.return
  ^right:
    gpu.return
  }

  // CHECK-LABEL: @loop_header
  // CHECK: cf.br ^[[HEADER:.*]](%true
  // CHECK: ^[[HEADER]](
  // CHECK-NEXT: cf.cond_br
  gpu.func @loop_header(%u: i1) kernel {
    %true = arith.constant true
    cf.br ^header(%true : i1)
  ^header(%more: i1):
    // REMARK: :[[@LINE+1]]:5: remark: [Missed] {{.*}}give a loop a second entry
    cf.cond_br %more, ^header(%u : i1), ^exit
  ^exit:
    gpu.return
  }
}
