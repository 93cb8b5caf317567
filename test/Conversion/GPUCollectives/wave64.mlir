// In waves of 64, `ds_bpermute_b32` stays within 32 lanes on gfx10 and gfx11,
// and only gfx950 can swap rows. The kernel traps if a lane gets a wrong value.

// DEFINE: %{chip} = gfx1030
// DEFINE: %{check} = sed s/CHIP/%{chip}/ %s > %t.mlir && \
// DEFINE:   gpusafe compile %t.mlir --target %{chip} --emit llvm -o %t.ll && \
// DEFINE:   gpusafe run %t.ll --grid 1 --block 64 --subgroup-size 64 && \
// DEFINE:   gpusafe compile %t.mlir --target %{chip} | FileCheck %s --implicit-check-not=ds_bpermute
// RUN: %{check} --check-prefix=GFX10
// REDEFINE: %{chip} = gfx1100
// RUN: %{check} --check-prefix=GFX11
// GFX10: v_readlane_b32
// GFX11: v_permlane64_b32

// RUN: sed s/CHIP/gfx1201/ %s | gpusafe compile - --target gfx1201 | FileCheck %s --check-prefix=GFX12
// GFX12: ds_bpermute_b32

// LLVM would drop the kernel, and report nothing.
// RUN: sed s/CHIP/gfx1250/ %s | not gpusafe compile - --target gfx1250 2>&1 | FileCheck %s --check-prefix=NO64
// RUN: sed -e s/CHIP/gfx942/ -e s/size64/size32/ %s | not gpusafe compile - --target gfx942 2>&1 | FileCheck %s --check-prefix=NO32
// NO64: error: gfx1250 has no waves of 64 lanes
// NO32: error: gfx942 has no waves of 32 lanes

gpu.module @kernels [#rocdl.target<chip = "CHIP", features = "+wavefrontsize64">] {
  func.func private @expect(%actual: i32, %expected: i32) {
    %wrong = arith.cmpi ne, %actual, %expected : i32
    scf.if %wrong {
      llvm.intr.trap
    }
    return
  }

  gpu.func @cross() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c3 = arith.constant 3 : i32
    %c63 = arith.constant 63 : i32
    %c64 = arith.constant 64 : i32
    %c2016 = arith.constant 2016 : i32
    %index = gpu.thread_id x
    %lane = arith.index_castui %index : index to i32

    %sum = gpu.subgroup_reduce add %lane uniform : (i32) -> i32
    func.call @expect(%sum, %c2016) : (i32, i32) -> ()

    %c32 = arith.constant 32 : i32
    %opposite = arith.xori %lane, %c32 : i32
    %swapped, %in_range = gpu.shuffle xor %lane, %c32, %c64 : i32
    func.call @expect(%swapped, %opposite) : (i32, i32) -> ()

    %mirror = arith.subi %c63, %lane : i32
    %far, %always = gpu.shuffle idx %lane, %mirror, %c64 : i32
    func.call @expect(%far, %mirror) : (i32, i32) -> ()

    %later, %valid = gpu.shuffle down %lane, %c3, %c64 : i32
    %source = arith.addi %lane, %c3 : i32
    %exists = arith.cmpi ult, %source, %c64 : i32
    %actual = arith.select %valid, %later, %c64 : i32
    %expected = arith.select %exists, %source, %c64 : i32
    func.call @expect(%actual, %expected) : (i32, i32) -> ()
    gpu.return
  }
}
