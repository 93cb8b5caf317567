// Each pass of --gpusafe-convert-upstream runs alone, and does only its own step.

// DEFINE: %{target} = 'vendor=nvidia chip=sm_90'
// RUN: rm -rf %t && split-file %s %t && cd %t

// RUN: gpusafe-opt dead.mlir --gpusafe-simplify-unlowerable | FileCheck %s --check-prefix=SIMPLIFY
// SIMPLIFY-LABEL: func.func @unbox
// SIMPLIFY-NEXT: return %arg0

// RUN: gpusafe-opt large.mlir --gpusafe-check-lowerable --verify-diagnostics -o checked.mlir

// RUN: gpusafe-opt kernel.mlir --gpusafe-legalize-upstream=%{target} -o legal.mlir
// RUN: FileCheck %s --check-prefix=LEGALIZE --implicit-check-not=affine < legal.mlir
// LEGALIZE: gpu.module @kernels attributes {{.*}}llvm.target_triple = "nvptx64-nvidia-cuda"
// LEGALIZE: memref.global "private" @__wg_sum_alloc
// LEGALIZE: gpu.subgroup_reduce add %{{.*}} uniform
// LEGALIZE: scf.for

// RUN: gpusafe-opt legal.mlir --gpusafe-expand-collectives=%{target} -o collectives.mlir
// RUN: FileCheck %s --check-prefix=COLLECTIVES --implicit-check-not=subgroup_reduce < collectives.mlir
// COLLECTIVES-COUNT-5: gpu.shuffle xor
// COLLECTIVES: scf.for

// RUN: gpusafe-opt collectives.mlir --gpusafe-expand-upstream=%{target} -o expanded.mlir
// RUN: FileCheck %s --check-prefix=EXPAND --implicit-check-not=global_id < expanded.mlir
// EXPAND: gpu.block_id
// EXPAND: scf.for

// RUN: gpusafe-opt expanded.mlir --gpusafe-lower-to-branches=%{target} -o branches.mlir
// RUN: FileCheck %s --check-prefix=BRANCHES --implicit-check-not=scf < branches.mlir
// BRANCHES: cf.cond_br
// BRANCHES: memref.store

// RUN: gpusafe-opt branches.mlir --gpusafe-convert-upstream-to-llvm=%{target} \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not=memref

// The one name runs them all.
// RUN: gpusafe-opt kernel.mlir --gpusafe-convert-upstream='vendor=nvidia chip=sm_90 protect' \
// RUN:   --mlir-print-ir-after-all 2> dumps.txt | FileCheck %s --check-prefix=LLVM --implicit-check-not=memref
// RUN: FileCheck %s --check-prefix=ORDER < dumps.txt
// LLVM: gpu.module @kernels [#nvvm.target<{{.*}}chip = "sm_90"
// LLVM-COUNT-5: nvvm.shfl.sync bfly
// ORDER: IR Dump After {{.*}}(gpusafe-simplify-unlowerable)
// ORDER: IR Dump After {{.*}}(gpusafe-check-lowerable)
// ORDER: IR Dump After {{.*}}(gpusafe-legalize-upstream)
// ORDER: IR Dump After {{.*}}(gpusafe-expand-collectives)
// ORDER: IR Dump After {{.*}}(gpusafe-expand-upstream)
// ORDER: IR Dump After {{.*}}(gpusafe-lower-to-branches)
// ORDER: IR Dump After {{.*}}(gpusafe-convert-upstream-to-llvm)
// ORDER: IR Dump After {{.*}}(gpusafe-protect-new-joins)

// The body of an atomic op stays one block, and so valid, until that op is converted.
// RUN: gpusafe-opt atomic.mlir --gpusafe-lower-to-branches | FileCheck %s --check-prefix=ATOMIC-BODY
// RUN: gpusafe-opt atomic.mlir --gpusafe-convert-upstream | FileCheck %s --check-prefix=ATOMIC
// ATOMIC-BODY: scf.if
// ATOMIC: llvm.cond_br
// ATOMIC: llvm.cmpxchg

// With no record from the earlier passes, any join may be new.
// RUN: gpusafe-opt join.mlir --gpusafe-protect-new-joins | FileCheck %s --check-prefix=PROTECT
// PROTECT: ^bb2:
// PROTECT-NEXT: llvm.call @llvm.sideeffect() {convergent, pin =

//--- dead.mlir
func.func @unbox(%x: i32) -> i32 {
  %zero = arith.constant 0 : index
  %box = tensor.from_elements %x : tensor<1xi32>
  %y = tensor.extract %box[%zero] : tensor<1xi32>
  return %y : i32
}

//--- large.mlir
func.func @splat(%x: f32) {
  // expected-error @below {{a value of type 'vector<1024x1024xf32>' is past}}
  %v = vector.broadcast %x : f32 to vector<1024x1024xf32>
  return
}

//--- kernel.mlir
gpu.module @kernels {
  gpu.func @sum(%x: f32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %tile = memref.alloc() : memref<4xf32, 3>
    %sum = gpu.subgroup_reduce add %x : (f32) -> f32
    %id = gpu.global_id x
    affine.for %i = 0 to 2 {
      %j = affine.apply affine_map<(i)[id] -> (i * 2 + id mod 2)>(%i)[%id]
      affine.store %sum, %tile[%j] : memref<4xf32, 3>
    }
    gpu.return
  }
}

//--- atomic.mlir
func.func @update(%cell: memref<i32>, %squares: i1) {
  %old = memref.generic_atomic_rmw %cell[] : memref<i32> {
  ^bb0(%x: i32):
    %new = scf.if %squares -> i32 {
      %square = arith.muli %x, %x : i32
      scf.yield %square : i32
    } else {
      scf.yield %x : i32
    }
    memref.atomic_yield %new : i32
  }
  return
}

//--- join.mlir
llvm.func @kernel(%out: !llvm.ptr) attributes {nvvm.kernel} {
  %id = nvvm.read.ptx.sreg.tid.x : i32
  %is_odd = llvm.trunc %id : i32 to i1
  llvm.cond_br %is_odd, ^store, ^join
^store:
  llvm.store %id, %out : i32, !llvm.ptr
  llvm.br ^join
^join:
  nvvm.barrier0
  llvm.return
}
