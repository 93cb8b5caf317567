// RUN: split-file %s %t
// RUN: gpusafe compile %t/nvidia.mlir --target sm_90a | FileCheck %s --check-prefix=PTX
// RUN: gpusafe compile %t/nvidia.mlir --target sm_90a --emit bin -o %t.cubin
// RUN: gpusafe compile %t/nvidia.mlir --target sm_90a --ptx-version 8.0 | FileCheck %s --check-prefix=PTX80
// RUN: gpusafe compile %t/amd.mlir --target gfx942 | FileCheck %s --check-prefix=GCN
// RUN: gpusafe compile %t/wave64.mlir --target gfx1100 | FileCheck %s --check-prefix=WAVE64
// RUN: gpusafe-opt %t/runtime.mlir --gpusafe-lower-to-nvvm | FileCheck %s --check-prefix=RUNTIME
// RUN: gpusafe-opt %t/cpu.mlir --gpusafe-lower-to-llvm | mlir-runner -e main | FileCheck %s --check-prefix=CPU

// RUN: not gpusafe compile %t/nvidia.mlir --target gfx942 2>&1 | FileCheck %s --check-prefix=NEEDS-NVIDIA
// RUN: not gpusafe compile %t/amd.mlir --target sm_90 2>&1 | FileCheck %s --check-prefix=NEEDS-AMD
// NEEDS-NVIDIA: nvidia.mlir:{{[0-9]+}}:{{[0-9]+}}: error: '{{nvgpu|nvvm}}.{{.*}}' needs an NVIDIA GPU, but the target is gfx942
// NEEDS-AMD: amd.mlir:{{[0-9]+}}:{{[0-9]+}}: error: 'amdgpu.{{.*}}' needs an AMD GPU, but the target is sm_90

//--- nvidia.mlir
// PTX: .version 8.8
// PTX80: .version 8.0
// PTX: ldmatrix.sync
// PTX: mma.sync.aligned.m16n8k16
// PTX: wgmma.fence.sync.aligned
gpu.module @m {
  gpu.func @tile(%b: vector<2x2xf16>, %out: memref<vector<2x2xf32>>)
      workgroup(%shared: memref<16x16xf16, 3>) kernel {
    %lane = gpu.lane_id
    %c = arith.constant dense<0.0> : vector<2x2xf32>
    %a = nvgpu.ldmatrix %shared[%lane, %lane] {transpose = false, numTiles = 4 : i32}
        : memref<16x16xf16, 3> -> vector<4x2xf16>
    %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]}
        : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    memref.store %d, %out[] : memref<vector<2x2xf32>>
    nvvm.wgmma.fence.aligned
    gpu.return
  }
}

//--- amd.mlir
// GCN: buffer_load_dword
// GCN: v_mfma_f32_16x16x4_f32
gpu.module @m {
  gpu.func @tile(%in: memref<?xf32>, %i: i32, %out: memref<vector<4xf32>>) kernel {
    %c = arith.constant dense<0.0> : vector<4xf32>
    %a = amdgpu.raw_buffer_load {boundsCheck = true} %in[%i] : memref<?xf32>, i32 -> f32
    %d = amdgpu.mfma 16x16x4 %a * %a + %c blgp = none : f32, f32, vector<4xf32>
    memref.store %d, %out[] : memref<vector<4xf32>>
    gpu.return
  }
}

//--- wave64.mlir
// The module's own target attribute requests wave64.
// WAVE64: .wavefront_size: 64
gpu.module @m [#rocdl.target<chip = "gfx1100", features = "+wavefrontsize64">] {
  gpu.func @empty() kernel {
    gpu.return
  }
}

//--- runtime.mlir
// Code that calls the GPU runtime is host code, even without a kernel.
// RUNTIME: llvm.call @mgpuStreamCreate
func.func @main() {
  %token = gpu.wait async
  gpu.wait [%token]
  return
}

//--- cpu.mlir
// erf(0) + 2^3, from libm and from an outlined power.
// CPU: 8.000000e+00
func.func @compute(%x: f32, %base: i32, %power: i32) -> f32 {
  %0 = math.erf %x : f32
  %1 = math.ipowi %base, %power : i32
  %2 = arith.sitofp %1 : i32 to f32
  %3 = arith.addf %0, %2 : f32
  return %3 : f32
}

func.func @main() -> f32 {
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %0 = func.call @compute(%zero, %two, %three) : (f32, i32, i32) -> f32
  return %0 : f32
}
