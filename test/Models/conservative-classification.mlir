// Each barrier here is reached by only some threads, and the checker must report each.

// RUN: split-file %s %t
// RUN: not gpusafe check --Werror %t/built-in.mlir 2>&1 | FileCheck %s --check-prefix=BUILT-IN
// RUN: not gpusafe check --Werror %t/predicate.mlir 2>&1 | FileCheck %s --check-prefix=PREDICATE
// BUILT-IN: error: {{.*}} threads of the workgroup reach this barrier [unproven]
// PREDICATE: error: only some threads of the workgroup reach this barrier [divergent-collective]

//--- built-in.mlir
llvm.func @_Z7barrierj(i32)
llvm.func @_Z32__spirv_BuiltInLocalInvocationIdi(i32) -> i64 attributes {
  memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none,
                                        errnoMem = none, targetMem0 = none, targetMem1 = none>}
llvm.func spir_kernelcc @kernel() {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %limit = llvm.mlir.constant(7 : i64) : i64
  %id = llvm.call @_Z32__spirv_BuiltInLocalInvocationIdi(%zero) : (i32) -> i64
  %is_low = llvm.icmp "ult" %id, %limit : i64
  llvm.cond_br %is_low, ^wait, ^end
^wait:
  llvm.call @_Z7barrierj(%zero) : (i32) -> ()
  llvm.br ^end
^end:
  llvm.return
}

//--- predicate.mlir
// The threads that skip the barrier do not trap unless the predicate holds.
llvm.func @kernel(%fails: i1) attributes {nvvm.kernel} {
  %limit = llvm.mlir.constant(7 : i32) : i32
  %id = nvvm.read.ptx.sreg.tid.x : i32
  %is_low = llvm.icmp "ult" %id, %limit : i32
  llvm.cond_br %is_low, ^wait, ^skip
^wait:
  nvvm.barrier0
  llvm.br ^end
^skip:
  nvvm.inline_ptx "trap;", predicate = %fails
  llvm.br ^end
^end:
  nvvm.barrier0
  llvm.return
}
