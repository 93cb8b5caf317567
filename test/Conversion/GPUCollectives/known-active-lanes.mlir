// A reduction that every lane is known to reach has no run-time check, with or without `uniform`.
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s -DTEST=activemask
// RUN: gpusafe compile %s --target sm_90 -O0 | FileCheck %s -DTEST=activemask
// RUN: gpusafe compile %s --target gfx942 --emit llvm | FileCheck %s -DTEST=ballot

gpu.module @m {
  // CHECK-LABEL: in_uniform_loop(
  // CHECK-NOT: [[TEST]]
  gpu.func @in_uniform_loop(%cell: memref<f32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    affine.for %i = 0 to %n {
      %x = memref.load %cell[] : memref<f32>
      %sum = gpu.subgroup_reduce add %x : (f32) -> f32
      memref.store %sum, %cell[] : memref<f32>
    }
    gpu.return
  }

  // CHECK-LABEL: after_uniform_return(
  // CHECK-NOT: [[TEST]]
  gpu.func @after_uniform_return(%cell: memref<f32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %block = gpu.block_id x
    %is_in = arith.cmpi ult, %block, %n : index
    cf.cond_br %is_in, ^work, ^done
  ^work:
    %x = memref.load %cell[] : memref<f32>
    %sum = gpu.subgroup_reduce add %x : (f32) -> f32
    memref.store %sum, %cell[] : memref<f32>
    gpu.return
  ^done:
    gpu.return
  }

  // CHECK-LABEL: after_divergent_return(
  // CHECK: [[TEST]]
  gpu.func @after_divergent_return(%cell: memref<f32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %thread = gpu.thread_id x
    %is_in = arith.cmpi ult, %thread, %n : index
    cf.cond_br %is_in, ^first, ^done
  ^first:
    %x = memref.load %cell[] : memref<f32>
    cf.br ^work
  ^work:
    %sum = gpu.subgroup_reduce add %x : (f32) -> f32
    memref.store %sum, %cell[] : memref<f32>
    gpu.return
  ^done:
    gpu.return
  }

  // CHECK-LABEL: in_divergent_loop(
  // CHECK: [[TEST]]
  gpu.func @in_divergent_loop(%cell: memref<f32>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %thread = gpu.thread_id x
    affine.for %i = 0 to %thread {
      %x = memref.load %cell[] : memref<f32>
      %sum = gpu.subgroup_reduce add %x : (f32) -> f32
      memref.store %sum, %cell[] : memref<f32>
    }
    gpu.return
  }

  // CHECK-LABEL: after_exit(
  // CHECK: [[TEST]]
  gpu.func @after_exit(%cell: memref<f32>, %n: index) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %thread = gpu.thread_id x
    %is_out = arith.cmpi uge, %thread, %n : index
    scf.if %is_out {
      llvm.inline_asm has_side_effects "exit;", "" : () -> ()
    }
    %x = memref.load %cell[] : memref<f32>
    %sum = gpu.subgroup_reduce add %x : (f32) -> f32
    memref.store %sum, %cell[] : memref<f32>
    gpu.return
  }
}
