// --against-compiled runs the final code beside the source, and --target sets the chip.

// RUN: split-file %s %t

// The device libraries round the exponential differently from the source.
// DEFINE: %{softmax} = %launch %root/examples/warp_softmax.mlir --grid 3 float32[3,70]=iota float32[3,70] --against-compiled
// RUN: %{softmax} --target sm_90 | FileCheck %s --check-prefix SAME
// RUN: %{softmax} --target gfx1100 | FileCheck %s --check-prefix SAME
// SAME-NOT: error
// SAME: exit 0
// With equal inputs, equal errors of the exponential would cancel in the quotient.
// RUN: %launch %root/examples/warp_softmax.mlir --grid 3 float32[3,70] float32[3,70] --against-compiled --target sm_90 \
// RUN:   | FileCheck %s --check-prefix SAME
// RUN: %{softmax} | FileCheck %s --check-prefix NO-TARGET
// NO-TARGET: error: --against-compiled needs --target
// NO-TARGET: exit 2
// RUN: %{softmax} --target sm_90 --against %s | FileCheck %s --check-prefix BOTH
// BOTH: error: give either --against or --against-compiled, not both
// RUN: %{softmax} --target host | FileCheck %s --check-prefix CPU
// CPU: --target takes a GPU, such as sm_90 or gfx942, not 'host'

// The compiler uses a false `nsw` flag, so the final code stores another value.
// RUN: %launch %t/overflow.ll --grid 1 --block 1 int32=2147483647 --ignore poison --against-compiled \
// RUN:   | FileCheck %s --check-prefix DIFFERENT
// DIFFERENT: error: the values differ in argument 0, at [0]: 0 against 1
// DIFFERENT: exit 1
// RUN: %launch %t/overflow.ll --grid 1 --block 1 int32=5 --against-compiled | FileCheck %s --check-prefix SAME
// RUN: %launch %t/overflow.ll --grid 1 --block 1 int32=5 --target gfx942 | FileCheck %s --check-prefix VENDOR
// VENDOR: error: the code is for nvptx64-nvidia-cuda, but --target is gfx942

// An error of the checker stops the compilation, and the source still runs.
// RUN: %launch %t/divergent.mlir --grid 1 --block 64 --against-compiled --target sm_90 \
// RUN:   | FileCheck %s --check-prefix CHECKER
// CHECKER: [divergent-collective]
// CHECKER: [partial-collective]
// CHECKER: exit 1

// A program launches the compiled kernels, whose names collide before they are merged.
// RUN: %launch %t/program.mlir int32[64] 3 --against-compiled --target sm_80 | FileCheck %s --check-prefix WAVE32
// RUN: %launch %t/program.mlir int32[64] 3 --against-compiled --target gfx942 | FileCheck %s --check-prefix WAVE64
// RUN: %launch %t/program.mlir int32[64] 3 --target gfx942 | FileCheck %s --check-prefix WAVE64
// WAVE32: array: {{(96 )+}}96;
// WAVE32-NEXT: exit 0
// WAVE64: array: {{(192 )+}}192;
// WAVE64-NEXT: exit 0

// With --grid, the host function of a gpu.launch supplies the compiled kernel's arguments.
// RUN: %launch %t/launch.mlir --grid 2 int32[4] 4 --against-compiled --target sm_90 | FileCheck %s --check-prefix LAUNCH
// LAUNCH: array: 7 7 0 0;
// LAUNCH-NEXT: exit 0

// A PTX parameter has no type, so a number is converted to the type that it has in the source.
// RUN: sed s/TYPE/f32/g %t/fill.mlir > %t/f32.mlir && sed s/TYPE/bf16/g %t/fill.mlir > %t/bf16.mlir
// RUN: %launch %t/f32.mlir --grid 1 --block 1 float32[1] 3 --against-compiled --target sm_90 | FileCheck %s --check-prefix SAME
// RUN: %launch %t/bf16.mlir --grid 1 --block 1 uint16[1] 0.1 --against-compiled --target sm_90 | FileCheck %s --check-prefix SAME
// An integer keeps its bits, although the PTX uses it only as a float.
// RUN: %launch %t/bits.ll --grid 1 --block 1 float32[1] 0x40000000 --against-compiled --target sm_90 | FileCheck %s --check-prefix SAME

//--- bits.ll
define ptx_kernel void @k(ptr %output, i32 %bits) {
  %x = bitcast i32 %bits to float
  %square = fmul float %x, %x
  store float %square, ptr %output
  ret void
}

//--- fill.mlir
gpu.module @m {
  gpu.func @k(%out: memref<1xTYPE>, %value: TYPE) kernel {
    %t = gpu.thread_id x
    memref.store %value, %out[%t] : memref<1xTYPE>
    gpu.return
  }
}

//--- divergent.mlir
gpu.module @m {
  gpu.func @k() kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %t step %c1 {
      gpu.barrier
    }
    gpu.barrier
    gpu.return
  }
}

//--- overflow.ll
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %data) "target-cpu"="sm_80" {
  %x = load i32, ptr %data
  %next = add nsw i32 %x, 1
  %is_larger = icmp sgt i32 %next, %x
  %result = zext i1 %is_larger to i32
  store i32 %result, ptr %data
  ret void
}

//--- program.mlir
func.func @main(%out: memref<?xi32>, %scale: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %out, %c0 : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    memref.store %scale, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %x = memref.load %out[%tx] : memref<?xi32>
    %sum = gpu.subgroup_reduce add %x : (i32) -> i32
    memref.store %sum, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  return
}

//--- launch.mlir
func.func @fill(%out: memref<?xi32>, %count: index) {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %count, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %seven, %out[%bx] : memref<?xi32>
    gpu.terminator
  }
  return
}
