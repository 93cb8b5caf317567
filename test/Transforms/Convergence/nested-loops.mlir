// Threads leave the inner loop at different times, and must wait there for the
// others. Once it is inlined, nothing lies between the two headers.

// DEFINE: %{loops} = opt -passes='print<loops>' -disable-output 2>&1
// DEFINE: %{stock} = mlir-translate --mlir-to-llvmir | opt -O3

// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --check-prefix=PTX
// RUN: gpusafe compile %s --target sm_90 --emit llvm | %{loops} | FileCheck %s --check-prefix=TWO
// RUN: gpusafe compile %s --target gfx942 --emit llvm | %{loops} | FileCheck %s --check-prefix=TWO
// RUN: gpusafe compile %s --target sm_90 --emit mlir | %{stock} | %{loops} | FileCheck %s --check-prefix=TWO
// RUN: gpusafe compile %s --target gfx942 --emit mlir | %{stock} | %{loops} | FileCheck %s --check-prefix=TWO

// LLVM's optimiser would merge the two loops.
// RUN: gpusafe compile %s --target sm_90 --emit llvm --no-protect | %{loops} | FileCheck %s --check-prefix=ONE
// ONE-LABEL: function 'nest'
// ONE-NOT:   depth 2
// ONE-LABEL: function 'masked'

gpu.module @m {
  // Shifts a word until a zero drops out.
  func.func private @skip_ones(%word: !llvm.ptr<1>) {
    scf.while : () -> () {
      %bits = llvm.load volatile %word : !llvm.ptr<1> -> i32
      %one = arith.constant 1 : i32
      %rest = arith.shrui %bits, %one : i32
      llvm.store volatile %rest, %word : i32, !llvm.ptr<1>
      %again = arith.trunci %bits : i32 to i1
      scf.condition(%again)
    } do {
      scf.yield
    }
    return
  }

  // PTX-LABEL:  .entry nest
  // PTX:        pmevent.mask 0
  // TWO-LABEL:  function 'nest'
  // TWO:        Loop at depth 1
  // TWO-NEXT:   Loop at depth 2 containing: %{{[^ ,]+}}<header><latch><exiting>{{$}}
  gpu.func @nest(%words: !llvm.ptr<1>) kernel {
    %thread = gpu.thread_id x
    %lane = arith.index_cast %thread : index to i32
    %word = llvm.getelementptr %words[%lane] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    scf.while : () -> () {
      func.call @skip_ones(%word) : (!llvm.ptr<1>) -> ()
      %lanes = gpu.subgroup_reduce add %lane : (i32) -> i32
      %bits = llvm.load volatile %word : !llvm.ptr<1> -> i32
      %more = arith.cmpi ugt, %bits, %lanes : i32
      scf.condition(%more)
    } do {
      scf.yield
    }
    gpu.return
  }

  // On NVIDIA, a barrier waits for its threads in whichever loop they are.
  // PTX-LABEL: .entry masked
  // PTX-NOT: pmevent
  gpu.func @masked(%words: !llvm.ptr<1>, %trip_count: index) kernel {
    %c1 = arith.constant 1 : index
    %thread = gpu.thread_id x
    %lane = arith.index_cast %thread : index to i32
    %word = llvm.getelementptr %words[%lane] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    scf.for %i = %c1 to %trip_count step %c1 {
      func.call @skip_ones(%word) : (!llvm.ptr<1>) -> ()
      gpu.barrier
    }
    gpu.return
  }
}
