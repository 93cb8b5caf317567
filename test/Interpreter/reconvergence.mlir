// Where threads reconverge. Each thread stores the active mask of its last call of @store_active_mask.

// DEFINE: %{run} = %launch %s --grid 1 --block 4 int32[4] --kernel
gpu.module @reconvergence {
  func.func private @store_active_mask(%out: memref<4xi32>) {
    %t = gpu.thread_id x
    %lanes = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    memref.store %lanes, %out[%t] : memref<4xi32>
    return
  }
  func.func private @is_lane(%lane: index) -> i1 {
    %t = gpu.thread_id x
    %same = arith.cmpi eq, %t, %lane : index
    return %same : i1
  }

  // RUN: %{run} arms | FileCheck %s --check-prefix ARMS
  // ARMS: array: 5 2 5 8;
  gpu.func @arms(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    scf.index_switch %t
    case 1 {
      func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
      scf.yield
    }
    case 3 {
      func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
      scf.yield
    }
    default {
      func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    }
    gpu.return
  }

  // RUN: %{run} iterations | FileCheck %s --check-prefix ITERATIONS
  // ITERATIONS: array: 0 14 12 8;
  gpu.func @iterations(%out: memref<4xi32>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %t step %c1 {
      func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    }
    gpu.return
  }

  // Lane 0 returns from one arm, and does not prevent the other lanes from reconverging.
  // RUN: %{run} early_return 0 1 | FileCheck %s --check-prefix RETURN
  // RETURN: array: 1 14 14 14;
  gpu.func @early_return(%out: memref<4xi32>, %returning_lane: index, %other: index) kernel {
    %skips = func.call @is_lane(%other) : (index) -> i1
    cf.cond_br %skips, ^join, ^arm
  ^arm:
    %returns = func.call @is_lane(%returning_lane) : (index) -> i1
    cf.cond_br %returns, ^exit, ^join
  ^exit:
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    gpu.return
  ^join:
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    gpu.return
  }

  // Lane 0 takes one back edge and the rest another. All reconverge at the header.
  // RUN: %{run} two_back_edges 0 | FileCheck %s --check-prefix ALL
  // ALL: array: 15 15 15 15;
  // ALL-NEXT: exit 0
  gpu.func @two_back_edges(%out: memref<4xi32>, %lane: index) kernel {
    %true = arith.constant true
    %false = arith.constant false
    cf.br ^header(%true : i1)
  ^header(%first: i1):
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    %skips_latch = func.call @is_lane(%lane) : (index) -> i1
    %again = arith.andi %first, %skips_latch : i1
    cf.cond_br %again, ^header(%false : i1), ^latch
  ^latch:
    cf.cond_br %first, ^header(%false : i1), ^done
  ^done:
    gpu.return
  }

  // In the body of `if (a || b)`, reconvergence is unspecified. A barrier there waits for all
  // threads in both cases.
  // RUN: %{run} short_circuit 0 2 | FileCheck %s --check-prefix SEPARATE
  // RUN: %{run} short_circuit 0 2 --meet-early | FileCheck %s --check-prefix EARLY
  // SEPARATE: array: 1 0 4 0;
  // EARLY: array: 5 0 5 0;
  // RUN: gpusafe-opt --gpusafe-protect %s -o %t.mlir
  // RUN: %{run} short_circuit 0 2 --against %t.mlir | FileCheck %s --check-prefix CHOICE
  // CHOICE: warning: the results depend on unspecified reconvergence
  // CHOICE: exit 0
  // RUN: %launch %s --grid 1 --block 2 int32[4] --kernel short_circuit_barrier 0 1 | FileCheck %s --check-prefix BARRIER
  // BARRIER-NOT: error
  // BARRIER: exit 0
  gpu.func @short_circuit(%out: memref<4xi32>, %a: index, %b: index) kernel {
    %first = func.call @is_lane(%a) : (index) -> i1
    cf.cond_br %first, ^then, ^second
  ^second:
    %second = func.call @is_lane(%b) : (index) -> i1
    cf.cond_br %second, ^then, ^join
  ^then:
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    cf.br ^join
  ^join:
    gpu.barrier
    gpu.return
  }
  gpu.func @short_circuit_barrier(%out: memref<4xi32>, %a: index, %b: index) kernel {
    %first = func.call @is_lane(%a) : (index) -> i1
    cf.cond_br %first, ^then, ^second
  ^second:
    %second = func.call @is_lane(%b) : (index) -> i1
    cf.cond_br %second, ^then, ^join
  ^then:
    gpu.barrier
    cf.br ^join
  ^join:
    gpu.barrier
    gpu.return
  }

  // Both edges lead to one block.
  // RUN: %{run} two_edges 1 | FileCheck %s --check-prefix ALL
  gpu.func @two_edges(%out: memref<4xi32>, %lane: index) kernel {
    %condition = func.call @is_lane(%lane) : (index) -> i1
    %true = arith.constant true
    cf.cond_br %condition, ^join(%true : i1), ^join(%condition : i1)
  ^join(%unused: i1):
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    gpu.return
  }

  // Threads enter a cycle at two blocks, leave it at different times, and reconverge after it.
  // RUN: %{run} irreducible 1 | FileCheck %s --check-prefix ALL
  gpu.func @irreducible(%out: memref<4xi32>, %lane: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %condition = func.call @is_lane(%lane) : (index) -> i1
    cf.cond_br %condition, ^test(%c0 : index), ^count(%c0 : index)
  ^count(%i: index):
    %next = arith.addi %i, %c1 : index
    cf.br ^test(%next : index)
  ^test(%j: index):
    %t = gpu.thread_id x
    %more = arith.cmpi ult, %j, %t : index
    cf.cond_br %more, ^count(%j : index), ^done
  ^done:
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    gpu.return
  }

  // The cycle has two entries, but all the paths from the divergent branch reach the same one.
  // RUN: %{run} join_is_entry 1 false | FileCheck %s --check-prefix ALL
  gpu.func @join_is_entry(%out: memref<4xi32>, %lane: index, %never: i1) kernel {
    cf.cond_br %never, ^test, ^split
  ^split:
    %condition = func.call @is_lane(%lane) : (index) -> i1
    cf.cond_br %condition, ^arm, ^join
  ^arm:
    cf.br ^join
  ^join:
    func.call @store_active_mask(%out) : (memref<4xi32>) -> ()
    cf.br ^test
  ^test:
    cf.cond_br %never, ^join, ^done
  ^done:
    gpu.return
  }

  // RUN: %launch %s --grid 1 --block 8 int32[8] --kernel recursion | FileCheck %s --check-prefix FIBONACCI
  // FIBONACCI: array: 0 1 1 2 3 5 8 13;
  func.func private @fibonacci(%n: i32) -> i32 {
    %c1 = arith.constant 1 : i32
    %small = arith.cmpi ule, %n, %c1 : i32
    cf.cond_br %small, ^base, ^step
  ^base:
    return %n : i32
  ^step:
    %slot = memref.alloca() : memref<i32>
    %n1 = arith.subi %n, %c1 : i32
    memref.store %n1, %slot[] : memref<i32>
    %a = func.call @fibonacci(%n1) : (i32) -> i32
    %reloaded = memref.load %slot[] : memref<i32>
    %n2 = arith.subi %reloaded, %c1 : i32
    %b = func.call @fibonacci(%n2) : (i32) -> i32
    %sum = arith.addi %a, %b : i32
    return %sum : i32
  }
  gpu.func @recursion(%out: memref<8xi32>) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    %f = func.call @fibonacci(%n) : (i32) -> i32
    memref.store %f, %out[%t] : memref<8xi32>
    gpu.return
  }

  // A producer warp passes a value to a consumer warp at a named barrier, although the producer's
  // code follows the consumer's.
  // RUN: %launch %s --grid 1 --block 64 int32[1] 64 --kernel named | FileCheck %s --check-prefix NAMED
  // RUN: %launch %s --grid 1 --block 64 int32[1] 96 --kernel named | FileCheck %s --check-prefix SHORT
  // NAMED-NOT: error
  // NAMED: array: 7;
  // SHORT: error: only some of the 96 required threads reach 'nvvm.barrier'
  gpu.func @named(%out: memref<1xi32>, %count: i32) workgroup(%buffer: memref<i32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %id = arith.constant 7 : i32
    %warp = gpu.subgroup_id : index
    %is_consumer = arith.cmpi eq, %warp, %c0 : index
    scf.if %is_consumer {
      nvvm.barrier id = %id number_of_threads = %count
      %value = memref.load %buffer[] : memref<i32, 3>
      memref.store %value, %out[%c0] : memref<1xi32>
    }
    %is_producer = arith.cmpi ne, %warp, %c0 : index
    scf.if %is_producer {
      memref.store %id, %buffer[] : memref<i32, 3>
      nvvm.barrier.arrive id = %id number_of_threads = %count
    }
    gpu.barrier
    gpu.return
  }
}
