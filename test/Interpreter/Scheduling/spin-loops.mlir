// Thread 0 polls within an `scf.if`, and broadcasts the value. The counter
// changes in each iteration, and ends the loop only in `@bounded`.

// RUN: %launch %s --kernel endless --grid 1 --block 32 --max-steps 100000 \
// RUN:   int32[1] | FileCheck %s --check-prefix ENDLESS
// ENDLESS: error: deadlock: threads wait at 'memref.atomic_rmw' for a change of the memory that they poll
// RUN: %launch %s --kernel bounded --grid 1 --block 32 int32[1] \
// RUN:   | FileCheck %s --check-prefix BOUNDED --implicit-check-not error
// BOUNDED: array: 0;
// BOUNDED: exit 0

func.func @endless(%flag: memref<1xi32>) attributes {gpu.kernel} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = arith.constant 0 : index
  %width = arith.constant 32 : i32
  %thread = gpu.thread_id x
  %id = arith.index_cast %thread : index to i32
  %polls = arith.cmpi eq, %id, %zero : i32
  scf.while (%count = %zero) : (i32) -> i32 {
    %polled = scf.if %polls -> i32 {
      %old = memref.atomic_rmw addi %zero, %flag[%first] : (i32, memref<1xi32>) -> i32
      scf.yield %old : i32
    } else {
      scf.yield %zero : i32
    }
    %value, %valid = gpu.shuffle idx %polled, %zero, %width : i32
    %waits = arith.cmpi eq, %value, %zero : i32
    scf.condition(%waits) %count : i32
  } do {
  ^bb0(%count: i32):
    %next = arith.addi %count, %one : i32
    scf.yield %next : i32
  }
  return
}

func.func @bounded(%flag: memref<1xi32>) attributes {gpu.kernel} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = arith.constant 0 : index
  %width = arith.constant 32 : i32
  %thread = gpu.thread_id x
  %id = arith.index_cast %thread : index to i32
  %polls = arith.cmpi eq, %id, %zero : i32
  scf.while (%count = %zero) : (i32) -> i32 {
    %polled = scf.if %polls -> i32 {
      %old = memref.atomic_rmw addi %zero, %flag[%first] : (i32, memref<1xi32>) -> i32
      %limit = arith.constant 100 : i32
      %expired = arith.divui %count, %limit : i32
      %result = arith.ori %old, %expired : i32
      scf.yield %result : i32
    } else {
      scf.yield %zero : i32
    }
    %value, %valid = gpu.shuffle idx %polled, %zero, %width : i32
    %waits = arith.cmpi eq, %value, %zero : i32
    scf.condition(%waits) %count : i32
  } do {
  ^bb0(%count: i32):
    %next = arith.addi %count, %one : i32
    scf.yield %next : i32
  }
  return
}
