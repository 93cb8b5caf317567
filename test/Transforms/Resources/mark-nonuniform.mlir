// RUN: gpusafe-opt %s --gpusafe-mark-nonuniform -o %t && FileCheck %s < %t
// The pass is idempotent.
// RUN: gpusafe-opt %t --gpusafe-mark-nonuniform | diff - %t

!row = memref<4xf32>
!table = memref<8x!row>

gpu.module @m {
  func.func private @use(!row)

  // CHECK-LABEL: @unmarked_thread_id
  // CHECK: %[[I:.*]] = gpusafe.nonuniform
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  gpu.func @unmarked_thread_id(%table: !table) kernel {
    %t = gpu.thread_id x
    %row = memref.load %table[%t] : !table
    func.call @use(%row) : (!row) -> ()
    gpu.return
  }

  // CHECK-LABEL: @uniform_indices
  // CHECK-NOT: gpusafe.nonuniform
  // CHECK: gpu.return
  gpu.func @uniform_indices(%table: !table, %n: index, %data: memref<?xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %constant = memref.load %table[%c1] : !table
    %argument = memref.load %table[%n] : !table
    scf.for %i = %c0 to %n step %c1 {
      %counted = memref.load %table[%i] : !table
      func.call @use(%counted) : (!row) -> ()
    }
    // An element of a buffer is not a resource.
    %t = gpu.thread_id x
    %x = memref.load %data[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: @casts_and_selects
  // CHECK: %[[S:.*]] = arith.select
  // CHECK: %[[I:.*]] = gpusafe.nonuniform %[[S]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  gpu.func @casts_and_selects(%table: !table, %n: i32, %other: index, %c: i1) kernel {
    %marked = gpusafe.nonuniform %n : i32
    %float = arith.sitofp %marked : i32 to f32
    %back = arith.fptosi %float : f32 to i64
    %index = arith.index_cast %back : i64 to index
    %i = arith.select %c, %other, %index : index
    %row = memref.load %table[%i] : !table
    gpu.return
  }

  // The annotation propagates along the back edge, through two arguments that swap.
  // CHECK-LABEL: @cycle_with_mark
  // CHECK: ^bb1(%[[A:[0-9]+]]: index, %{{.*}}: index):
  // CHECK-NEXT: %[[I:.*]] = gpusafe.nonuniform %[[A]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  gpu.func @cycle_with_mark(%table: !table, %n: index, %c: i1) kernel {
    cf.br ^loop(%n, %n : index, index)
  ^loop(%a: index, %b: index):
    %row = memref.load %table[%a] : !table
    %marked = gpusafe.nonuniform %n : index
    %next = arith.addi %a, %marked : index
    cf.cond_br %c, ^loop(%b, %next : index, index), ^exit
  ^exit:
    gpu.return
  }

  // The annotated value depends on the cycle, but does not feed it.
  // CHECK-LABEL: @cycle_without_mark
  // CHECK: ^bb1(%[[A:[0-9]+]]: index, %{{.*}}: index):
  // CHECK-NEXT: memref.load %{{.*}}[%[[A]]]
  gpu.func @cycle_without_mark(%table: !table, %n: index, %c: i1) kernel {
    cf.br ^loop(%n, %n : index, index)
  ^loop(%a: index, %b: index):
    %row = memref.load %table[%a] : !table
    %next = arith.addi %a, %n : index
    %marked = gpusafe.nonuniform %next : index
    cf.cond_br %c, ^loop(%b, %next : index, index), ^exit
  ^exit:
    gpu.return
  }

  // Of two loop-carried values, only the one with an annotated initial value is divergent.
  // CHECK-LABEL: @structured_cycles
  // CHECK: iter_args(%[[A:.*]] = %{{.*}}, %[[B:.*]] = %{{.*}}) ->
  // CHECK-NEXT: %[[I:.*]] = gpusafe.nonuniform %[[A]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[B]]]
  gpu.func @structured_cycles(%table: !table, %n: index) kernel {
    %c1 = arith.constant 1 : index
    %marked = gpusafe.nonuniform %n : index
    scf.for %i = %c1 to %n step %c1 iter_args(%a = %marked, %b = %n) -> (index, index) {
      %first = memref.load %table[%a] : !table
      %second = memref.load %table[%b] : !table
      %a1 = arith.addi %a, %b : index
      %b1 = arith.addi %b, %c1 : index
      scf.yield %a1, %b1 : index, index
    }
    gpu.return
  }

  // Sync dependence: each arm yields a constant, and threads take different arms.
  // CHECK-LABEL: @divergent_join
  // CHECK: %[[I:.*]] = gpusafe.nonuniform
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  gpu.func @divergent_join(%table: !table) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %c = arith.cmpi eq, %t, %c0 : index
    cf.cond_br %c, ^join(%c0 : index), ^other
  ^other:
    cf.br ^join(%c1 : index)
  ^join(%i: index):
    %row = memref.load %table[%i] : !table
    gpu.return
  }

  // Temporal divergence: threads exit the loop with the rows of different iterations.
  // CHECK-LABEL: @used_after_divergent_exit
  // CHECK: %[[I:.*]] = gpusafe.nonuniform
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  gpu.func @used_after_divergent_exit(%table: !table) kernel {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    cf.br ^loop(%c1 : index)
  ^loop(%i: index):
    %row = memref.load %table[%i] : !table
    %next = arith.addi %i, %c1 : index
    %more = arith.cmpi ult, %i, %t : index
    cf.cond_br %more, ^loop(%next : index), ^exit
  ^exit:
    func.call @use(%row) : (!row) -> ()
    gpu.return
  }

  // CHECK-LABEL: func.func private @marked_by_caller
  // CHECK: %[[I:.*]] = gpusafe.nonuniform
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  func.func private @marked_by_caller(%table: !table, %i: index) {
    %row = memref.load %table[%i] : !table
    return
  }
  func.func private @mark(%i: index) -> index {
    %marked = gpusafe.nonuniform %i : index
    return %marked : index
  }
  func.func private @identity(%i: index) -> index {
    return %i : index
  }
  // CHECK-LABEL: @calls
  // CHECK: %[[R:.*]] = func.call @mark(
  // CHECK-NEXT: %[[I:.*]] = gpusafe.nonuniform %[[R]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  // CHECK: func.call @identity(
  // CHECK-NEXT: %[[K:.*]] = func.call @identity(
  // CHECK-NEXT: memref.load %{{.*}}[%[[K]]]
  gpu.func @calls(%table: !table, %n: index) kernel {
    %i = func.call @mark(%n) : (index) -> index
    %row = memref.load %table[%i] : !table
    %j = func.call @identity(%i) : (index) -> index
    %k = func.call @identity(%n) : (index) -> index
    %uniform = memref.load %table[%k] : !table
    func.call @marked_by_caller(%table, %j) : (!table, index) -> ()
    gpu.return
  }

  // CHECK-LABEL: @private_memory
  // CHECK: %[[A:.*]] = memref.load %{{.*}}[] : memref<index>
  // CHECK-NEXT: %[[B:.*]] = memref.load %{{.*}}[] : memref<index>
  // CHECK-NEXT: %[[I:.*]] = gpusafe.nonuniform %[[A]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[I]]]
  // CHECK-NEXT: memref.load %{{.*}}[%[[B]]]
  gpu.func @private_memory(%table: !table, %n: index) kernel {
    %first = memref.alloca() : memref<index>
    %second = memref.alloca() : memref<index>
    %marked = gpusafe.nonuniform %n : index
    memref.store %marked, %first[] : memref<index>
    memref.store %n, %second[] : memref<index>
    %a = memref.load %first[] : memref<index>
    %b = memref.load %second[] : memref<index>
    %row = memref.load %table[%a] : !table
    %uniform = memref.load %table[%b] : !table
    gpu.return
  }

  // An affine index must remain a valid symbol, so the loaded row is annotated instead.
  // CHECK-LABEL: @affine
  // CHECK: %[[R:.*]] = affine.load
  // CHECK-NEXT: %[[M:.*]] = gpusafe.nonuniform %[[R]]
  // CHECK-NEXT: @use(%[[M]])
  gpu.func @affine(%table: !table) kernel {
    %t = gpu.thread_id x
    %row = affine.load %table[symbol(%t) mod 8] : !table
    func.call @use(%row) : (!row) -> ()
    gpu.return
  }

  // CHECK-LABEL: @descriptors
  // CHECK: %[[I:.*]] = gpusafe.nonuniform %{{.*}} : i32
  // CHECK-NEXT: llvm.getelementptr %{{.*}}[%[[I]]]
  // CHECK: %[[J:.*]] = gpusafe.nonuniform %{{.*}} : i32
  // CHECK-NEXT: llvm.getelementptr %{{.*}}[%[[J]]]
  // CHECK-NOT: gpusafe.nonuniform
  // CHECK: llvm.return
  llvm.func @descriptors(%table: !llvm.ptr<4>, %zero: i32) attributes {rocdl.kernel} {
    %t = rocdl.workitem.id.x : i32
    %slot = llvm.getelementptr %table[%t] : (!llvm.ptr<4>, i32) -> !llvm.ptr<4>, !llvm.ptr<8>
    %descriptor = llvm.load %slot : !llvm.ptr<4> -> !llvm.ptr<8>
    %x = rocdl.raw.ptr.buffer.load %descriptor, %t, %zero, %zero : f32
    %other = llvm.getelementptr %table[%t] : (!llvm.ptr<4>, i32) -> !llvm.ptr<4>, !llvm.ptr<8>
    %second = llvm.load %other : !llvm.ptr<4> -> !llvm.ptr<8>
    %fat = llvm.addrspacecast %second : !llvm.ptr<8> to !llvm.ptr<7>
    // An offset within a buffer does not select a resource.
    %element = llvm.getelementptr %fat[%t] : (!llvm.ptr<7>, i32) -> !llvm.ptr<7>, f32
    llvm.store %x, %element : f32, !llvm.ptr<7>
    llvm.return
  }
}
