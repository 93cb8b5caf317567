// Kernel selection, launch options, and errors for unsupported input.

// RUN: split-file %s %t
// RUN: cd %t

// A gpu.launch takes the arguments of its host function, and defines the grid and block sizes.
// RUN: %launch host.mlir int32[2,3] 10 | FileCheck %s --check-prefix HOST
// RUN: mlir-opt --emit-bytecode host.mlir | %launch - int32[2,3] 10 | FileCheck %s --check-prefix HOST
// HOST: array: 22 21 20 22 21 20;
// HOST-NEXT: exit 0

// RUN: %launch several.mlir --grid 1 --block 1 | FileCheck %s --check-prefix SEVERAL
// SEVERAL: error: there are several kernels; choose one with --kernel: sized, matrix, unknown, assembly, tensor
// SEVERAL: exit 2
// RUN: %launch several.mlir --kernel other | FileCheck %s --check-prefix OTHER
// OTHER: error: there is no kernel called 'other'; choose one with --kernel: sized,

// DEFINE: %{sized} = not gpusafe run several.mlir --kernel sized
// RUN: gpusafe run several.mlir --kernel sized --grid 2
// RUN: %{sized} 2>&1 | FileCheck %s -DTEXT="does not declare its grid size; give --grid"
// RUN: %{sized} --grid 1 --block 32 2>&1 | FileCheck %s -DTEXT="declares the block size (8, 2, 1), not (32, 1, 1)"
// RUN: %{sized} --grid 1 --block 64,32 2>&1 | FileCheck %s -DTEXT="at most 1024 threads"
// RUN: %{sized} --grid 2x2 2>&1 | FileCheck %s -DTEXT="--grid takes one to three positive sizes"
// RUN: %{sized} --grid 1,0 2>&1 | FileCheck %s -DTEXT="--grid takes one to three positive sizes"
// RUN: %{sized} --grid 1 --subgroup-size 24 2>&1 | FileCheck %s -DTEXT="4, 8, 16, 32 or 64 lanes, not 24"
// RUN: %{sized} --grid 1 --subgroup-size 64 2>&1 | FileCheck %s -DTEXT="'nvvm.bar.warp.sync' requires subgroups of at most 32"
// RUN: %{sized} --gird 1 2>&1 | FileCheck %s -DTEXT="unknown option '--gird'"
// RUN: %{sized} --grid 1 --save host.mlir 2>&1 | FileCheck %s -DTEXT="cannot write to 'host.mlir'"
// RUN: not gpusafe run 2>&1 | FileCheck %s -DTEXT="a file is needed"
// CHECK: error: {{.*}}[[TEXT]]

// DEFINE: %{unsupported} = %launch several.mlir --grid 1 --block 1 --kernel
// RUN: %{unsupported} matrix | FileCheck %s --check-prefix REJECTED -DFEATURE="the shape m16n16 with the type b8, in 'nvvm.ldmatrix'"
// RUN: %{unsupported} unknown | FileCheck %s --check-prefix REJECTED -DFEATURE="a call of 'mystery'"
// RUN: %{unsupported} assembly | FileCheck %s --check-prefix REJECTED -DFEATURE="the PTX instruction 'multimem.st.u32'"
// RUN: %{unsupported} tensor | FileCheck %s --check-prefix REJECTED -DFEATURE="the type 'tensor<4xf32>'"
// REJECTED: several.mlir:{{[0-9]+:[0-9]+}}: error: the interpreter does not support [[FEATURE]]
// REJECTED: exit 2

// RUN: %python %S/Inputs/check_progress.py nonterminating.mlir

//--- host.mlir
func.func @main(%out: memref<2x3xi32>, %base: i32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %twice = arith.addi %base, %base : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c3, %sz = %c1)
             workgroup(%buffer: memref<3xi32, #gpu.address_space<workgroup>>) {
    %n = arith.index_cast %ty : index to i32
    %value = arith.addi %twice, %n : i32
    memref.store %value, %buffer[%ty] : memref<3xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c2, %ty : index
    %other = memref.load %buffer[%mirror] : memref<3xi32, #gpu.address_space<workgroup>>
    memref.store %other, %out[%bx, %ty] : memref<2x3xi32>
    gpu.terminator
  }
  return
}

//--- several.mlir
gpu.module @several {
  func.func private @mystery()
  gpu.func @sized() kernel attributes {known_block_size = array<i32: 8, 2, 1>} {
    %all = arith.constant -1 : i32
    nvvm.bar.warp.sync %all : i32
    gpu.return
  }
  gpu.func @matrix(%p: !llvm.ptr<3>) kernel {
    %m = nvvm.ldmatrix %p {num = 1 : i32, layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 16, n = 16>, eltType = #nvvm.ld_st_matrix_elt_type<b8>} : (!llvm.ptr<3>) -> !llvm.struct<(i32, i32)>
    gpu.return
  }
  gpu.func @unknown() kernel {
    func.call @mystery() : () -> ()
    gpu.return
  }
  gpu.func @assembly() kernel {
    nvvm.inline_ptx "bar.sync 0; multimem.st.u32 [0], 0;"
    gpu.return
  }
  gpu.func @tensor(%t: tensor<4xf32>) kernel {
    gpu.return
  }
}

//--- nonterminating.mlir
func.func @nonterminating() {
  cf.br ^loop
^loop:
  cf.br ^loop
}
