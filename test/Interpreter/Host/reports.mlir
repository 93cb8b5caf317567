// Faults of host code, and of the kernels that it launches. Each has a valid counterpart.

// DEFINE: %{run} = %launch %s --kernel
// SILENT-NOT: error
// SILENT: exit 0

// RUN: %{run} growing 5 | FileCheck %s --check-prefix SILENT
// RUN: %{run} growing 7 | FileCheck %s --check-prefix GROWING
func.func @growing(%end: index) {
  %c1 = arith.constant 1 : index
  %buffer = gpu.alloc () : memref<4xindex>
  scf.for %size = %c1 to %end step %c1 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %size, %sy = %c1, %sz = %c1) {
      // GROWING: reports.mlir:[[#@LINE+1]]:7: error: {{.*}} index 4 in dimension 0 of the 'gpu.alloc' on line [[#@LINE-4]], whose size is 4 [out-of-bounds]
      memref.store %tx, %buffer[%tx] : memref<4xindex>
      // GROWING: note: in block (0, 0, 0), thread 4; the first of 2 occurrences
      // GROWING: reports.mlir:[[#@LINE-5]]:5: note: in launch 5 of the program, with the grid size (1, 1, 1) and the block size (5, 1, 1)
      // GROWING-NOT: error
      // GROWING: exit 1
      gpu.terminator
    }
  }
  return
}

// RUN: %{run} sizes 1 1024 | FileCheck %s --check-prefix SILENT
// RUN: %{run} sizes 1 1025 | FileCheck %s --check-prefix FAULT -DTEXT="invalid launch: a block has at most 1024 threads"
// RUN: %{run} sizes -1 1 | FileCheck %s --check-prefix FAULT -DTEXT="'gpu.launch' has the invalid grid size -1"
// FAULT: reports.mlir:{{[0-9:]+}} error: {{.*}}[[TEXT]]
// FAULT-NOT: in block
// FAULT: exit 1
func.func @sizes(%blocks: index, %threads: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    gpu.terminator
  }
  return
}

// RUN: %{run} copy 4 | FileCheck %s --check-prefix SILENT
// RUN: %{run} copy 3 | FileCheck %s --check-prefix FAULT -DTEXT="'gpu.memcpy' copies the shape [4] to a memref of shape [3]"
// RUN: %{run} copy -1 | FileCheck %s --check-prefix FAULT -DTEXT="'gpu.alloc' allocates -4 bytes"
func.func @copy(%size: index) {
  %source = memref.alloc() : memref<4xf32>
  %target = gpu.alloc (%size) : memref<?xf32>
  gpu.memcpy %target, %source : memref<?xf32>, memref<4xf32>
  return
}

// RUN: %{run} lifetime 0 0 | FileCheck %s --check-prefix SILENT
// RUN: %{run} lifetime 1 0 | FileCheck %s --check-prefix FREED
// RUN: %{run} lifetime 0 1 | FileCheck %s --check-prefix FAULT -DTEXT="free"
func.func @lifetime(%frees_early: i1, %frees_twice: i1) {
  %c1 = arith.constant 1 : index
  %buffer = gpu.alloc () : memref<index>
  scf.if %frees_early {
    gpu.dealloc %buffer : memref<index>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // FREED: reports.mlir:[[#@LINE+1]]:5: error: {{.*}}free
    memref.store %tx, %buffer[] : memref<index>
    gpu.terminator
  }
  gpu.dealloc %buffer : memref<index>
  scf.if %frees_twice {
    gpu.dealloc %buffer : memref<index>
  }
  return
}

// Poison may be an argument of a kernel. Its use is a fault.
// RUN: %{run} poison 0 | FileCheck %s --check-prefix SILENT
// RUN: %{run} poison 1 | FileCheck %s --check-prefix POISON
func.func @poison(%is_stored: i1) {
  %c1 = arith.constant 1 : index
  %buffer = gpu.alloc () : memref<index>
  %poison = ub.poison : index
  %value = arith.addi %poison, %c1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.if %is_stored {
      // POISON: reports.mlir:[[#@LINE+1]]:7: error: poison reaches a store
      memref.store %value, %buffer[] : memref<index>
    }
    gpu.terminator
  }
  return
}

// RUN: %{run} assertion 1 | FileCheck %s --check-prefix SILENT
// RUN: %{run} assertion 0 | FileCheck %s --check-prefix ASSERTION
// ASSERTION:      source.cc:7: solve: block: [0,0,0], thread: [0,0,0] Assertion `is positive` failed.
// ASSERTION-NEXT: source.cc:7: solve: block: [0,0,0], thread: [0,1,0] Assertion `is positive` failed.
// ASSERTION:      error: assertion failed: is positive [undefined-behavior]
// ASSERTION:      exit 1
func.func @assertion(%condition: i1) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c2, %sz = %c1) {
    cf.assert %condition, "is positive" loc("solve"("source.cc":7:9))
    gpu.terminator
  }
  return
}

// The host's limit is 1,000 times that of a block. A kernel that exceeds its limit ends the program.
// RUN: %{run} loops --max-steps 100 1000 1 | FileCheck %s --check-prefix FINISHED
// RUN: %{run} loops --max-steps 100 1000000 1 | FileCheck %s --check-prefix FAULT -DTEXT="host code exceeds the step limit of 100000"
// RUN: %{run} loops --max-steps 100 1 1000 | FileCheck %s --check-prefix UNFINISHED --implicit-check-not "{{^}}finished"
// FINISHED: {{^}}finished
// FINISHED-NEXT: exit 0
// UNFINISHED: error: the block exceeds the step limit of 100 at
func.func @loops(%host_count: index, %kernel_count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %host_count step %c1 {
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.for %i = %c0 to %kernel_count step %c1 {
    }
    gpu.terminator
  }
  vector.print str "finished\n"
  return
}
