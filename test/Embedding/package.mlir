// Builds a downstream project against the installed package, after relocating the package.

// RUN: rm -rf %t && mkdir %t && cp -r %S/Inputs/downstream %t/source
// RUN: %cmake --install %build --prefix %t/first && mv %t/first %t/prefix
// RUN: not grep -r %root %t/prefix/lib/cmake %t/prefix/include
// RUN: %cmake -S %t/source -B %t/build %compilers -DCMAKE_PREFIX_PATH=%t/prefix
// RUN: %cmake --build %t/build
// RUN: %t/build/compiler %s | FileCheck %s
// RUN: %t/build/host | FileCheck %s --check-prefix=C
// RUN: %t/prefix/bin/gpusafe compile %root/examples/warp_softmax.mlir --target sm_90 | grep shfl.sync
// RUN: mlir-opt --load-dialect-plugin=%t/prefix/lib/GpuSafePlugin.so --show-dialects | grep gpusafe
// RUN: mlir-tblgen %t/prefix/include/GpuSafe/IR/LaneBehavior.td -I %t/prefix/include -I %mlir-include \
// RUN:   --gen-op-interface-decls | grep 'class LaneBehaviorOpInterface'

// CHECK: a sum of divergent values is workgroup
// CHECK-NEXT: a sum of divergent values is workgroup
// CHECK-NEXT: a sum of uniform values is workgroup
func.func @sums(%n: i32) -> i32 attributes {gpu.kernel} {
  %zero = arith.constant 0 : i32
  %t = gpu.thread_id x
  %thread = arith.index_cast %t : index to i32
  %sum = "toy.block_sum"(%thread) : (i32) -> i32
  // The first sum is workgroup-uniform, so this branch is not divergent.
  %all = arith.cmpi ult, %sum, %n : i32
  scf.if %all {
    %again = "toy.block_sum"(%thread) : (i32) -> i32
  }
  %odd = arith.trunci %thread : i32 to i1
  scf.if %odd {
    // CHECK-NEXT: divergent-collective at line [[@LINE+1]]
    %part = "toy.block_sum"(%n) : (i32) -> i32
  }
  %width = arith.constant 32 : i32
  %fits = arith.cmpi ult, %n, %width : i32
  %shifted = arith.shli %sum, %n : i32
  %result = arith.select %fits, %shifted, %zero : i32
  return %result : i32
}
// CHECK-NEXT: module
// CHECK: gpusafe.convergent workgroup all
// CHECK-NEXT: "toy.block_sum"
// CHECK: gpusafe.shli
// CHECK: lowered
// CHECK-NOT: gpusafe.
// CHECK: "toy.block_sum"
// CHECK-NEXT: llvm.call @llvm.sideeffect()
// CHECK-NOT: gpusafe.
// CHECK: llvm.shl

// C: gpusafe is registered
// C-NEXT: gpu.thread_id has level 0
// C: gpu.block_id has level 2
// C-NEXT: no target: status 2
// C-NEXT: error at line 0 of <module>: the option 'target' is required
// C-NEXT: compile: status 0
// C: v_lshlrev_b
// C: optimize: status 0
// C: func.func @shift
// C-NOT: gpusafe.
// C: memref.store
// C: more options: status 0
// C-NEXT: target is an option of check
// C-NEXT: block-size is an option of check
// C-NEXT: unknown option: status 2
// C-NEXT: this action has no option 'colour'
// C-NEXT: pipeline: 1
// C: llvm.func @shift
// C: check: status 1
// C-NEXT: error at line 4 of half.mlir: only some threads of the workgroup reach this barrier
// C-NEXT: note at line 4 of half.mlir
// C: "rule": "divergent-collective"
// C: run: status 0
// C-NEXT: 16 32 48 64
