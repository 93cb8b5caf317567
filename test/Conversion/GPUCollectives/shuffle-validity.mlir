// `valid` is false where a shuffle has no source. Each kernel traps if it is not.

// DEFINE: %{run-kernels} = gpusafe run %t.ll --kernel up --grid 1 --block 64 && \
// DEFINE:   gpusafe run %t.ll --kernel narrow --grid 1 --block 64
// RUN: gpusafe compile %s --target gfx942 --emit llvm -o %t.ll && %{run-kernels}
// RUN: gpusafe compile %s --target gfx1100 --emit llvm -o %t.ll && %{run-kernels}
// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll && %{run-kernels}

// Stock gets both wrong for AMD. Once it does not, `valid` needs no correction for AMD.
// RUN: mlir-opt %s --convert-scf-to-cf --convert-gpu-to-rocdl=chipset=gfx942 -o %t.mlir
// RUN: not gpusafe run %t.mlir --kernel up --grid 1 --block 64 2>&1 | FileCheck %s
// RUN: not gpusafe run %t.mlir --kernel narrow --grid 1 --block 64 2>&1 | FileCheck %s
// CHECK: error: {{.*}}trap

gpu.module @kernels {
  func.func private @expect(%valid: i1, %low: index, %high: index) {
    %lane = gpu.lane_id
    %above = arith.cmpi uge, %lane, %low : index
    %below = arith.cmpi ult, %lane, %high : index
    %expected = arith.andi %above, %below : i1
    %wrong = arith.xori %valid, %expected : i1
    scf.if %wrong {
      llvm.intr.trap
    }
    return
  }

  gpu.func @up() kernel {
    %offset = arith.constant 3 : i32
    %width = arith.constant 32 : i32
    %low = arith.constant 3 : index
    %high = arith.constant 32 : index
    %value, %valid = gpu.shuffle up %offset, %offset, %width : i32
    func.call @expect(%valid, %low, %high) : (i1, index, index) -> ()
    gpu.return
  }

  gpu.func @narrow() kernel {
    %offset = arith.constant 2 : i32
    %width = arith.constant 8 : i32
    %low = arith.constant 0 : index
    %high = arith.constant 6 : index
    %value, %valid = gpu.shuffle down %offset, %offset, %width : i32
    func.call @expect(%valid, %low, %high) : (i1, index, index) -> ()
    gpu.return
  }
}
