// Threading the uniform join would make the first ballot part of a path that
// only exits, and leave it unspecified whether the other lanes reconverge at the second.

// RUN: gpusafe-opt %s --gpusafe-thread-jumps | FileCheck %s
// CHECK: ^{{bb[0-9]+}}(%[[LEAVES:.*]]: i1): // 2 preds
// CHECK-NEXT: cf.cond_br %[[LEAVES]]

gpu.module @kernels {
  gpu.func @kernel(%votes: i1) kernel {
    %true = arith.constant true
    %false = arith.constant false
    %lane = rocdl.workitem.id.x : i32
    %odd = arith.trunci %lane : i32 to i1
    cf.cond_br %odd, ^some, ^rest
  ^some:
    cf.cond_br %votes, ^vote, ^join(%false : i1)
  ^vote:
    %first = rocdl.ballot %true : i32
    cf.br ^join(%true : i1)
  ^join(%leaves: i1):
    cf.cond_br %leaves, ^leave, ^rest
  ^leave:
    gpu.return
  ^rest:
    %second = rocdl.ballot %true : i32
    gpu.return
  }
}
