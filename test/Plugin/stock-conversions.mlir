// Each stock conversion lowers every gpusafe op, and preserves the results. gpusafe-judge's
// `patterns` pipeline and the lowering proofs cover the same patterns with more inputs.

// RUN: %python -c "import numpy as n; n.save('%t.npy', n.array([0, 1, 31, 32, 63, 64, 2**32 + 1, -1] * 4, 'i8'))"
// DEFINE: %{passes} =
// DEFINE: %{lower} = %stock-opt %s --pass-pipeline='builtin.module(%{passes},reconcile-unrealized-casts)' -o %t.mlir \
// DEFINE:   && FileCheck %s --implicit-check-not=gpusafe. --implicit-check-not=anchored < %t.mlir \
// DEFINE:   && gpusafe run %s --grid 1 --block 32 %t.npy --against %t.mlir
// REDEFINE: %{passes} = convert-scf-to-cf,gpu.module(convert-gpu-to-nvvm)
// RUN: %{lower}
// REDEFINE: %{passes} = convert-scf-to-cf,gpu.module(convert-gpu-to-nvvm{allow-pattern-rollback=false})
// RUN: %{lower}
// REDEFINE: %{passes} = convert-scf-to-cf,gpu.module(convert-gpu-to-rocdl{chipset=gfx1100})
// RUN: %{lower} --subgroup-size 32
// REDEFINE: %{passes} = convert-scf-to-cf,convert-to-llvm
// RUN: %{lower}
// REDEFINE: %{passes} = convert-scf-to-cf,convert-to-llvm{allow-pattern-rollback=false}
// RUN: %{lower}

// RUN: echo 'func.func @f(%%x: tensor<4xi8>) -> tensor<4xi8> { %%y = gpusafe.shli %%x, %%x : tensor<4xi8>, tensor<4xi8> return %%y : tensor<4xi8> }' \
// RUN:   | not %stock-opt --convert-to-llvm 2>&1 | grep "failed to legalize operation 'gpusafe.shli'"

gpu.module @kernels {
  // CHECK: llvm.func @already_lowered({{.*}}convergent
  // CHECK: llvm.call @llvm.sideeffect() {convergent, pin
  llvm.func @already_lowered(%x: i64) -> i64 {
    gpusafe.reconverge
    %y = gpusafe.shrsi %x, %x : i64, i64
    llvm.return %y : i64
  }

  // CHECK: .func @kernel({{.*}}convergent
  gpu.func @kernel(%data: memref<32xi64>) kernel {
    %t = gpu.thread_id x
    %i = gpusafe.nonuniform %t : index
    %n = memref.load %data[%i] : memref<32xi64>
    %ones = arith.constant -1 : i64
    %uniform = gpusafe.assume_uniform workgroup %ones : i64
    %a = gpusafe.shli %uniform, %n : i64, i64
    %byte = arith.constant -3 : i8
    %b8 = gpusafe.shrui %byte, %t : i8, index
    %b = arith.extui %b8 : i8 to i64
    %ci = gpusafe.shli %t, %n : index, i64
    %c = arith.index_cast %ci : index to i64
    %rows = vector.broadcast %n : i64 to vector<2x2xi64>
    %shifted = gpusafe.shrui %rows, %rows : vector<2x2xi64>, vector<2x2xi64>
    %d = vector.extract %shifted[1, 0] : i64 from vector<2x2xi64>
    %e = llvm.call @already_lowered(%n) : (i64) -> i64

    %odd = arith.trunci %n : i64 to i1
    %infinity = arith.constant 0x7FF0000000000000 : f64
    %real = arith.sitofp %n : i64 to f64
    // CHECK: llvm.call @llvm.sideeffect() {anchor
    // CHECK: llvm.cond_br
    %product = gpusafe.convergent subgroup active -> f64 {
      %selected = scf.if %odd -> f64 {
        %p = gpusafe.fma_legacy %real, %real, %real : f64
        scf.yield %p : f64
      } else {
        %p = gpusafe.mul_legacy %real, %infinity : f64
        scf.yield %p : f64
      }
      gpusafe.yield %selected : f64
    }
    // CHECK: llvm.call @llvm.sideeffect() {convergent, pin
    gpusafe.reconverge
    %f = arith.bitcast %product : f64 to i64

    %ab = arith.addi %a, %b : i64
    %cd = arith.addi %c, %d : i64
    %ef = arith.addi %e, %f : i64
    %abcd = arith.addi %ab, %cd : i64
    %all = arith.addi %abcd, %ef : i64
    memref.store %all, %data[%t] : memref<32xi64>
    gpu.return
  }
}
