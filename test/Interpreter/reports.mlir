// Each kind of report, with its location, block, threads and lane diagram.

// DEFINE: %{run} = %launch %s --grid 1 --block 8 --subgroup-size 4 --kernel
gpu.module @faults {
  // RUN: %launch %s --kernel barrier --grid 3,2 --block 100 | FileCheck %s --check-prefix BARRIER
  gpu.func @barrier() kernel {
    %t = gpu.thread_id x
    %b = gpu.block_id y
    %limit = affine.apply affine_map<(b) -> (100 - 30 * b)>(%b)
    %in_bounds = arith.cmpi ult, %t, %limit : index
    scf.if %in_bounds {
      // BARRIER: reports.mlir:[[@LINE+1]]:7: error: only some threads of the workgroup reach 'gpu.barrier' [partial-collective]
      gpu.barrier
    }
    // BARRIER:      note: in block (0, 1, 0), threads 0-69; the first of 3 occurrences
    // BARRIER-NEXT:   subgroups 0-1   xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx
    // BARRIER-NEXT:   subgroup 2      xxxxxx.. ........ ........ ........
    // BARRIER-NEXT:   subgroup 3      ....{{$}}
    // BARRIER:      exit 1
    gpu.return
  }

  // Threads that reach a barrier through different call sites do not synchronize.
  // RUN: %{run} two_calls | FileCheck %s --check-prefix CALLS
  // CALLS: error: only some threads of the workgroup reach 'gpu.barrier'
  // CALLS: note: in block (0, 0, 0), threads 4-7
  // CALLS: note: threads 0-3 wait here, in another call
  func.func private @wait() {
    gpu.barrier
    return
  }
  gpu.func @two_calls() kernel {
    %s = gpu.subgroup_id : index
    %odd = arith.index_cast %s : index to i1
    scf.if %odd {
      func.call @wait() : () -> ()
    } else {
      func.call @wait() : () -> ()
    }
    gpu.return
  }

  // RUN: %{run} mask 3 | FileCheck %s --check-prefix CLEAN
  // RUN: %{run} mask 7 | FileCheck %s --check-prefix MASK
  // RUN: %{run} mask 1 | FileCheck %s --check-prefix OUTSIDE
  // CLEAN-NOT: error
  // CLEAN: exit 0
  // MASK: error: only some threads of the mask 0x7 reach 'gpusafe.convergent' [partial-collective]
  // MASK: threads 0-1, 4-5
  // OUTSIDE: error: thread 1 executes 'gpusafe.convergent' but is not in its mask, 0x1
  // OUTSIDE: threads 1, 5
  gpu.func @mask(%mask: i32) kernel {
    %lane = gpu.lane_id
    %c2 = arith.constant 2 : index
    %low = arith.cmpi ult, %lane, %c2 : index
    scf.if %low {
      gpusafe.convergent subgroup mask(%mask : i32) {
      }
    }
    gpu.return
  }

  // The last subgroup has only lanes 0 and 1. A read of lane 2 is reported only if it is used.
  // RUN: %launch %s --kernel lane --grid 1 --block 6 --subgroup-size 4 int32[6] 4 | FileCheck %s --check-prefix CLEAN
  // RUN: %launch %s --kernel lane --grid 1 --block 6 --subgroup-size 4 int32[6] 6 | FileCheck %s --check-prefix LANE
  gpu.func @lane(%out: memref<6xi32>, %stored: index) kernel {
    %t = gpu.thread_id x
    %c2 = arith.constant 2 : i32
    %c4 = arith.constant 4 : i32
    // LANE: [[@LINE+2]]:{{.*}} error: 'gpu.shuffle' reads from an inactive lane [inactive-lane]
    // LANE: threads 4-5
    %read, %valid = gpu.shuffle xor %c4, %c2, %c4 : i32
    %sum = arith.addi %read, %c2 : i32
    %in_bounds = arith.cmpi ult, %t, %stored : index
    scf.if %in_bounds {
      // LANE: [[@LINE+1]]:7: note: the value reaches a store in 'memref.store'
      memref.store %sum, %out[%t] : memref<6xi32>
    }
    gpu.return
  }

  // RUN: %launch %s --kernel uniform --grid 2 --block 8 --subgroup-size 4 | FileCheck %s --check-prefix UNIFORM --implicit-check-not error:
  gpu.func @uniform() kernel {
    %s = gpu.subgroup_id : index
    %b = gpu.block_id x
    %true = gpusafe.assume_uniform subgroup %s : index
    // UNIFORM: [[@LINE+1]]:{{.*}} error: the operand of 'gpusafe.assume_uniform' is not uniform in its workgroup: thread 0 has 0 and thread 4 has 1 [not-uniform]
    %false = gpusafe.assume_uniform workgroup %s : index
    %also_true = gpusafe.assume_uniform workgroup %b : index
    // UNIFORM: [[@LINE+1]]:{{.*}} error: the operand of 'gpusafe.assume_uniform' is not uniform in its grid: an earlier block had 0 and this one has 1
    %also_false = gpusafe.assume_uniform grid %b : index
    gpu.return
  }

  // RUN: %{run} poison int8[8] | FileCheck %s --check-prefix POISON --implicit-check-not error:
  gpu.func @poison(%out: memref<8xi8>) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i8
    %c2 = arith.constant 2 : i8
    %amount = arith.addi %n, %c2 : i8
    %shifted = arith.shli %c2, %amount : i8
    // A select does not propagate the unselected poison, nor does an out-of-range gpusafe.shli.
    %in_range = arith.cmpi ult, %n, %c2 : i8
    %safe = arith.select %in_range, %shifted, %c2 : i8
    memref.store %safe, %out[%t] : memref<8xi8>
    %zero = gpusafe.shli %shifted, %amount : i8, i8
    memref.store %zero, %out[%t] : memref<8xi8>
    // POISON: [[@LINE+3]]:5: error: poison reaches a store in 'memref.store' [poison]
    // POISON: threads 6-7
    // POISON: [[@LINE-9]]:{{.*}} note: the poison originates in 'arith.shli'
    memref.store %shifted, %out[%t] : memref<8xi8>
    %bit = arith.trunci %shifted : i8 to i1
    // POISON: [[@LINE+1]]:5: error: poison reaches a branch in 'scf.if' [poison]
    scf.if %bit {
    }
    gpu.return
  }

  // The index exceeds its dimension, but the address is within the buffer. The store is dropped.
  // RUN: %{run} index int32[2,6] | FileCheck %s --check-prefix INDEX
  // INDEX: error: 'memref.store' has the out-of-bounds index 6 in dimension 1 of argument 0, whose size is 6 [out-of-bounds]
  // INDEX: threads 6-7
  // INDEX: array: 1 1 1 1 1 1 0 0 0 0 0 0;
  gpu.func @index(%out: memref<2x?xi32>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i32
    memref.store %one, %out[%c0, %t] : memref<2x?xi32>
    gpu.return
  }

  // RUN: %{run} pointer int32[8] -1 | FileCheck %s --check-prefix BEFORE
  // RUN: %{run} pointer int32[8] 0x4000000000 | FileCheck %s --check-prefix FAR
  // RUN: %{run} pointer 0 0 | FileCheck %s --check-prefix NULL
  // BEFORE: error: out-of-bounds read of 4 bytes by 'llvm.load' at offset -4 of argument 0, which has 32 bytes
  // FAR: error: out-of-bounds read of 4 bytes by 'llvm.load' at offset 1099511627776 of argument 0
  // NULL: error: out-of-bounds read by 'llvm.load' at address 0x0, which is in no buffer
  gpu.func @pointer(%data: !llvm.ptr, %index: i64) kernel {
    %address = llvm.getelementptr %data[%index] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %x = llvm.load %address : !llvm.ptr -> i32
    gpu.return
  }

  // RUN: %{run} divergent_operands | FileCheck %s --check-prefix OPERANDS
  // OPERANDS: error: the lane operand of 'gpu.subgroup_broadcast' is not uniform: thread 0 has 0 and thread 1 has 1 [not-uniform]
  // OPERANDS: error: the width of 'gpu.shuffle' is not uniform: thread 0 has 0 and thread 1 has 1 [not-uniform]
  gpu.func @divergent_operands() kernel {
    %lane = gpu.lane_id
    %x = arith.index_cast %lane : index to i32
    %broadcast = gpu.subgroup_broadcast %x, specific_lane %x : i32
    %shuffled, %valid = gpu.shuffle xor %x, %x, %x : i32
    gpu.return
  }

  // RUN: %{run} stack_overflow | FileCheck %s --check-prefix STACK
  // STACK: error: stack overflow: the call of 'recurse' exceeds the limit of 1000 nested calls [undefined-behavior]
  func.func private @recurse() {
    func.call @recurse() : () -> ()
    return
  }
  gpu.func @stack_overflow() kernel {
    func.call @recurse() : () -> ()
    gpu.return
  }

  // RUN: %{run} divide 0 | FileCheck %s --check-prefix DIVIDE
  // RUN: %{run} divide 3 | FileCheck %s --check-prefix ASSERT
  // DIVIDE: error: division by zero in 'arith.divui' [undefined-behavior]
  // ASSERT: error: assertion failed: quotient out of range [undefined-behavior]
  // ASSERT: threads 6-7
  gpu.func @divide(%divisor: index) kernel {
    %t = gpu.thread_id x
    %c2 = arith.constant 2 : index
    %quotient = arith.divui %t, %divisor : index
    %in_range = arith.cmpi ult, %quotient, %c2 : index
    cf.assert %in_range, "quotient out of range"
    gpu.return
  }

  // RUN: %{run} nonterminating | FileCheck %s --check-prefix STEP-LIMIT -DLIMIT=10000000
  // RUN: %{run} nonterminating --max-steps 100 | FileCheck %s --check-prefix STEP-LIMIT -DLIMIT=100
  // STEP-LIMIT: error: the block exceeds the step limit of [[LIMIT]] at 'cf.cond_br'; a loop may not terminate [step-limit]
  // STEP-LIMIT: threads 1, 3, 5, 7
  // STEP-LIMIT: exit 1
  gpu.func @nonterminating() kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    cf.br ^loop
  ^loop:
    cf.cond_br %odd, ^loop, ^done
  ^done:
    gpu.return
  }
}
