// --against reports the first difference in the participants of a collective, or in the values.

// RUN: split-file %s %t
// DEFINE: %{run} = %launch %t/joined.mlir --grid 2 --block 6 --subgroup-size 4 float32[2,6] --against

// RUN: %{run} %t/joined.mlir | FileCheck %s --check-prefix SAME
// SAME-NOT: error
// SAME: exit 0

// The two versions compute the same values, but with different participants.
// RUN: %{run} %t/split.mlir | FileCheck %s --check-prefix THREADS --implicit-check-not error:
// THREADS:      joined.mlir:5:12: error: the participants of a collective differ in block (0, 0, 0), subgroup 0
// THREADS-NEXT:   first version   xxxx
// THREADS-NEXT:   second version  .x.x
// THREADS:      split.mlir:7:22: remark: the collective of the second version
// THREADS:      exit 1

// RUN: sed s/1.0/1.00001/ %t/joined.mlir > %t/perturbed.mlir
// RUN: %{run} %t/perturbed.mlir | FileCheck %s --check-prefix VALUES
// RUN: %{run} %t/perturbed.mlir --tolerance 1e-6 | FileCheck %s --check-prefix VALUES
// RUN: %{run} %t/perturbed.mlir --tolerance 1e-4 | FileCheck %s --check-prefix SAME
// VALUES: error: the values differ in argument 0, at [0, 0]: 1 against 1.00001, and in 11 more of its elements
// VALUES: exit 1

// RUN: sed s/1.0/0.0/ %t/joined.mlir > %t/zero.mlir
// RUN: sed s/1.0/-0.0/ %t/joined.mlir > %t/negative.mlir
// RUN: %launch %t/zero.mlir --grid 1 --block 1 float32[1,1] --against %t/negative.mlir | FileCheck %s --check-prefix ZERO
// ZERO: at [0, 0]: 0 against -0

// Collectives with different participants may be reordered.
// RUN: sed 's|//FIRST||' %t/order.mlir > %t/first.mlir
// RUN: sed 's|//LAST||' %t/order.mlir > %t/last.mlir
// RUN: %launch %t/first.mlir --grid 1 --block 4 --against %t/last.mlir | FileCheck %s --check-prefix SAME
// They may be reordered while a redundant one is removed.
// RUN: sed 's|//TWICE||' %t/first.mlir > %t/twice.mlir
// RUN: %launch %t/twice.mlir --grid 1 --block 4 --against %t/last.mlir | FileCheck %s --check-prefix SAME

//--- joined.mlir
gpu.module @m {
  gpu.func @k(%out: memref<?x?xf32>) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1.0 : f32
    %max = gpu.subgroup_reduce maximumf %one : (f32) -> f32
    %b = gpu.block_id x
    memref.store %max, %out[%b, %t] : memref<?x?xf32>
    gpu.return
  }
}

//--- split.mlir
gpu.module @m {
  gpu.func @k(%out: memref<?x?xf32>) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1.0 : f32
    %odd = arith.index_cast %t : index to i1
    %max = scf.if %odd -> f32 {
      %partial_max = gpu.subgroup_reduce maximumf %one : (f32) -> f32
      scf.yield %partial_max : f32
    } else {
      %partial_max = gpu.subgroup_reduce maximumf %one : (f32) -> f32
      scf.yield %partial_max : f32
    }
    %b = gpu.block_id x
    memref.store %max, %out[%b, %t] : memref<?x?xf32>
    gpu.return
  }
}

//--- order.mlir
func.func @k() {
  %t = gpu.thread_id x
  %odd = arith.index_cast %t : index to i1
  //FIRST %all = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  scf.if %odd {
    %some = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
    //TWICE %again = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  }
  //LAST %all = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  return
}
