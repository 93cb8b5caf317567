// RUN: gpusafe-opt %s --gpusafe-annotate-uniformity | FileCheck %s

// In each function %u is uniform and %d divergent.
gpu.module @m {
  // CHECK-LABEL: @joins
  gpu.func @joins(%u: i1, %a: i32, %b: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.cond_br %u, ^outer, ^end(%a : i32)
  ^outer:
    cf.cond_br %d, ^inner(%a, %a : i32, i32), ^inner(%b, %a : i32, i32)
  // CHECK: cf.br {{.*}}block_arguments = ["divergent", "uniform"]
  ^inner(%differs: i32, %same: i32):
    cf.br ^end(%b : i32)
  // The divergent branch reconverges before this join.
  // CHECK: gpu.return {block_arguments = ["uniform"]}
  ^end(%r: i32):
    gpu.return
  }

  // Threads that return never reach the join.
  // CHECK-LABEL: @early_return
  gpu.func @early_return(%u: i1, %a: i32, %b: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.cond_br %u, ^test, ^join(%a : i32)
  ^test:
    cf.cond_br %d, ^early_exit, ^join(%b : i32)
  ^early_exit:
    gpu.return
  // CHECK: gpu.return {block_arguments = ["uniform"]}
  ^join(%r: i32):
    gpu.return
  }

  // CHECK-LABEL: @divergent_exit
  gpu.func @divergent_exit(%u: i1, %a: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.br ^loop(%a : i32)
  ^loop(%i: i32):
    // CHECK: arith.addi {{.*}}["uniform"]
    %next = arith.addi %i, %a : i32
    cf.cond_br %d, ^loop(%next : i32), ^exit
  ^exit:
    // CHECK: arith.muli {{.*}}["divergent"]
    %after = arith.muli %next, %a : i32
    gpu.return
  }

  // The exit condition is uniform, but its block is control dependent on %d.
  // CHECK-LABEL: @break_under_a_branch
  gpu.func @break_under_a_branch(%u: i1, %a: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.br ^loop(%a : i32)
  ^loop(%i: i32):
    // CHECK: arith.addi {{.*}}["uniform"]
    %next = arith.addi %i, %a : i32
    cf.cond_br %d, ^test, ^latch
  ^test:
    cf.cond_br %u, ^exit, ^latch
  ^latch:
    cf.br ^loop(%next : i32)
  ^exit:
    // CHECK: arith.muli {{.*}}["divergent"]
    %after = arith.muli %next, %a : i32
    gpu.return
  }

  // CHECK-LABEL: @uniform_exit
  gpu.func @uniform_exit(%u: i1, %a: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.br ^loop(%a : i32)
  ^loop(%i: i32):
    %next = arith.addi %i, %a : i32
    cf.cond_br %d, ^arm, ^latch
  ^arm:
    cf.br ^latch
  ^latch:
    cf.cond_br %u, ^loop(%next : i32), ^exit
  ^exit:
    // CHECK: arith.muli {{.*}}["uniform"]
    %after = arith.muli %next, %a : i32
    gpu.return
  }

  // Threads that take the back edge may exit from the header in a later iteration.
  // CHECK-LABEL: @two_exits
  gpu.func @two_exits(%u: i1, %a: i32, %b: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.br ^loop
  ^loop:
    cf.cond_br %u, ^body, ^exit(%a : i32)
  ^body:
    cf.cond_br %d, ^loop, ^exit(%b : i32)
  // CHECK: gpu.return {block_arguments = ["divergent"]}
  ^exit(%r: i32):
    gpu.return
  }

  // CHECK-LABEL: @two_latches
  gpu.func @two_latches(%u: i1, %a: i32, %b: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.br ^loop(%a : i32)
  // CHECK: cf.cond_br {{.*}}block_arguments = ["divergent"]
  ^loop(%i: i32):
    cf.cond_br %d, ^loop(%a : i32), ^loop(%b : i32)
  }

  // CHECK-LABEL: @irreducible
  gpu.func @irreducible(%u: i1, %a: i32) kernel {
    %d = gpusafe.nonuniform %u : i1
    cf.cond_br %d, ^left(%a : i32), ^right(%a : i32)
  ^left(%i: i32):
    // CHECK: arith.addi {{.*}}["divergent"]
    %next = arith.addi %i, %a : i32
    cf.br ^right(%next : i32)
  // CHECK: cf.cond_br {{.*}}block_arguments = ["divergent"]
  ^right(%j: i32):
    cf.cond_br %u, ^left(%j : i32), ^exit
  ^exit:
    gpu.return
  }

  // CHECK-LABEL: @irreducible_but_uniform
  gpu.func @irreducible_but_uniform(%u: i1, %a: i32) kernel {
    cf.cond_br %u, ^left(%a : i32), ^right(%a : i32)
  ^left(%i: i32):
    // CHECK: arith.addi {{.*}}["uniform"]
    %next = arith.addi %i, %a : i32
    cf.br ^right(%next : i32)
  ^right(%j: i32):
    cf.cond_br %u, ^left(%j : i32), ^exit
  ^exit:
    gpu.return
  }

  func.func private @two_returns(%a: i32, %b: i32) -> i32 {
    %tid = gpu.thread_id x
    %d = arith.index_cast %tid : index to i1
    cf.cond_br %d, ^first, ^second
  ^first:
    return %a : i32
  ^second:
    return %b : i32
  }

  // CHECK-LABEL: @caller
  gpu.func @caller(%a: i32, %b: i32) kernel {
    // CHECK: call @two_returns{{.*}}["divergent"]
    %0 = func.call @two_returns(%a, %b) : (i32, i32) -> i32
    gpu.return
  }
}
