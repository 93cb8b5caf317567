// Independent gpu.all_reduce ops share their barriers. The interpreter reports a race if one is missing.

// RUN: rm -rf %t && mkdir %t
// RUN: gpusafe compile %s --target sm_90 -o %t/small.ptx --remarks 2>&1 | FileCheck %s --check-prefix REMARKS
// REMARKS-DAG: Function=moments | Remark="reduction shares the barriers
// REMARKS-DAG: Function=moments | Reason="reduction keeps its own barriers: it depends on the result
// REMARKS-DAG: Function=ordered | Reason="reduction keeps its own barriers: it orders the memory accesses

// RUN: FileCheck %s --implicit-check-not bar.sync < %t/small.ptx
// CHECK-LABEL: .entry moments
// CHECK-COUNT-2: bar.sync
// CHECK-LABEL: .entry in_loop
// CHECK-COUNT-2: bar.sync
// CHECK-LABEL: .entry ordered
// CHECK-COUNT-2: bar.sync

// DEFINE: %{x} = int32[3,1024]=iota
// DEFINE: %{run} = %launch --target sm_90 --grid 1
// RUN: %{run} %s --against %t/small.ptx %{x} --kernel moments | FileCheck %s --check-prefix VALUES -DFIRST=290320
// RUN: %{run} %s --against %t/small.ptx %{x} --kernel in_loop | FileCheck %s --check-prefix VALUES -DFIRST=4560
// RUN: %{run} %s --against %t/small.ptx %{x} --kernel ordered | FileCheck %s --check-prefix VALUES -DFIRST=4655
// VALUES: array: [[FIRST]]
// VALUES-NEXT: exit 0

// More than eight subgroups take two levels.
// RUN: sed 's/i32: 96/i32: 300/' %s > %t/large.mlir
// RUN: gpusafe compile %t/large.mlir --target sm_90 -o %t/large.ptx
// RUN: %{run} %t/large.mlir --against %t/large.ptx %{x} --kernel moments | FileCheck %s --check-prefix VALUES -DFIRST=8955050
// RUN: %{run} %t/large.mlir --against %t/large.ptx %{x} --kernel in_loop | FileCheck %s --check-prefix VALUES -DFIRST=44850

gpu.module @m {
  gpu.func @moments(%x: memref<3x1024xi32>) kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %value = memref.load %x[%c0, %thread] : memref<3x1024xi32>
    %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
    %centered = arith.subi %value, %sum : i32
    %square = arith.muli %value, %value : i32
    %squares = gpu.all_reduce add %square uniform {} : (i32) -> i32
    %minimum = gpu.all_reduce minsi %centered uniform {} : (i32) -> i32
    %zero = arith.addi %minimum, %sum : i32
    %result = arith.addi %squares, %zero : i32
    memref.store %result, %x[%c0, %thread] : memref<3x1024xi32>
    gpu.return
  }

  gpu.func @in_loop(%x: memref<3x1024xi32>) kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %thread = gpu.thread_id x
    %grid_size = gpu.grid_dim x
    %row_count = arith.addi %grid_size, %c1 : index
    scf.for %row = %c0 to %row_count step %c1 {
      %value = memref.load %x[%row, %thread] : memref<3x1024xi32>
      %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
      memref.store %sum, %x[%row, %thread] : memref<3x1024xi32>
    } {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
    gpu.return
  }

  // The second reduction orders the load of thread 0's element with the last store.
  gpu.func @ordered(%x: memref<3x1024xi32>) kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %thread = gpu.thread_id x
    %value = memref.load %x[%c0, %thread] : memref<3x1024xi32>
    %sum = gpu.all_reduce add %value uniform {} : (i32) -> i32
    memref.store %sum, %x[%c1, %thread] : memref<3x1024xi32>
    %first = memref.load %x[%c0, %c0] : memref<3x1024xi32>
    %maximum = gpu.all_reduce maxsi %value uniform {} : (i32) -> i32
    %both = arith.addi %sum, %maximum : i32
    %result = arith.addi %both, %first : i32
    memref.store %result, %x[%c0, %thread] : memref<3x1024xi32>
    gpu.return
  }
}
