// --manifest describes each kernel, and the options of the pipelines change that description.

// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{compile} = gpusafe compile --target sm_90 --manifest %t/manifest.json -o %t/code.ptx
// DEFINE: %{print} = %python %t/print.py %t/manifest.json

// RUN: %{compile} %t/kernels.mlir && %{print} | FileCheck %s
// CHECK:      k block_size=[64, 2, 1] max_threads=128 workgroup_bytes=72 dynamic_workgroup_memory=False
// CHECK-NEXT: name=rows written=True kind=memref element_type=f16 element_bytes=2 shape=[4, 8] strides=[8, 1] offset=0 identity_layout=True convention=descriptor index_bytes=8
// CHECK-NEXT: name=count kind=scalar type=index bytes=8
// CHECK-NEXT: name=address kind=pointer
// CHECK-NEXT: name=pair kind=opaque type=vector<2xf32> bytes=8
// CHECK-NEXT: [[SECOND:k.+]] block_size=None max_threads=1024 workgroup_bytes=0 dynamic_workgroup_memory=True
// CHECK-NEXT: name=flag kind=scalar type=i1 bytes=1

// Every name is an entry of the code, although both modules call their kernel `k`.
// RUN: %{compile} %t/kernels.mlir && %python %t/check_entries.py %t/manifest.json %t/code.ptx
// RUN: %{compile} %t/launches.mlir && %python %t/check_entries.py %t/manifest.json %t/code.ptx
// RUN: FileCheck %s --check-prefix VARIANTS < %t/manifest.json
// VARIANTS-COUNT-2: "variants":[{"name"

// RUN: %{compile} %t/kernels.mlir --kernel-bare-ptr-calling-convention --index-bitwidth 32 --block-size 96
// RUN: %{print} > %t/printed && cat %t/printed %t/code.ptx | FileCheck %s --check-prefix BARE
// BARE: k block_size=[64, 2, 1]
// BARE-NEXT: convention=bare index_bytes=4
// BARE-NEXT: name=count kind=scalar type=index bytes=4
// BARE: block_size=[96, 1, 1]
// BARE: .entry k(
// BARE-NEXT: .u64
// BARE-NEXT: .u32 k_param_1

// RUN: %{compile} %t/cuda.ll --block-size 32 --block-size second=8,4 && %{print} | FileCheck %s --check-prefix SIZES
// SIZES: first block_size=[32, 1, 1]
// SIZES: name=arg0 kind=opaque type=!llvm.array<3 x i32> bytes=12
// SIZES: second block_size=[8, 4, 1]

// A store in a callee counts.
// RUN: %{compile} %t/callee.mlir && %{print} | FileCheck %s --check-prefix WRITTEN
// WRITTEN: name=x written=False
// WRITTEN: name=out written=True

// RUN: gpusafe compile %t/launches.mlir --target gfx1100 --features +wavefrontsize64 | FileCheck %s --check-prefix WAVE
// WAVE: .wavefront_size: 64

// DEFINE: %{reject} = not gpusafe compile %t/kernels.mlir
// RUN: %{reject} --target sm_90 --block-size k=32 2>&1 | FileCheck %s --check-prefix CONFLICT
// CONFLICT: kernels.mlir:{{.*}} error: --block-size gives 'k' the size 32, 1, 1, which contradicts
// RUN: %{reject} --target sm_90 --block-size other=32 2>&1 | FileCheck %s --check-prefix UNKNOWN
// UNKNOWN: --block-size names the unknown kernel 'other'
// RUN: %{reject} --target sm_90 --block-size k=2000 2>&1 | FileCheck %s --check-prefix LARGE
// LARGE: --block-size takes [KERNEL=]X,Y,Z, with 1 to 1024 threads in all, not 'k=2000'
// RUN: %{reject} --target host --manifest %t/cpu.json 2>&1 | FileCheck %s --check-prefix CPU
// CPU: a manifest needs an sm_* or gfx* target
// RUN: %{reject} --target sm_90 --manifest %t/same -o %t/same 2>&1 | FileCheck %s --check-prefix SAME
// SAME: --manifest and -o name the same output
// RUN: %{reject} --target sm_90 --manifest %t/unused.json -o %t/missing/code.ptx
// RUN: test ! -e %t/unused.json

//--- print.py
import json
import sys

with open(sys.argv[1]) as file:
    manifest = json.load(file)
for kernel in manifest["kernels"]:
    keys = ["block_size", "max_threads", "workgroup_bytes", "dynamic_workgroup_memory"]
    print(kernel["name"], *(f"{key}={kernel[key]}" for key in keys))
    for parameter in kernel["parameters"]:
        print(*(f"{key}={value}" for key, value in parameter.items()))

//--- check_entries.py
import json
import re
import sys
from pathlib import Path

kernels = json.loads(Path(sys.argv[1]).read_text())["kernels"]
names = [entry["name"] for kernel in kernels for entry in [kernel, *kernel["variants"]]]
entries = re.findall(r"\.entry (\w+)", Path(sys.argv[2]).read_text())
assert len(kernels) == 2 and sorted(names) == sorted(entries), (names, entries)

//--- kernels.mlir
gpu.module @first {
  memref.global "private" @table : memref<2xf32, #gpu.address_space<workgroup>> = uninitialized
  func.func private @get_table() -> memref<2xf32, #gpu.address_space<workgroup>> {
    %table = memref.get_global @table : memref<2xf32, #gpu.address_space<workgroup>>
    return %table : memref<2xf32, #gpu.address_space<workgroup>>
  }
  gpu.func @k(%rows: memref<4x8xf16>, %count: index, %address: !llvm.ptr, %pair: vector<2xf32>)
      workgroup(%tile: memref<32xf16, #gpu.address_space<workgroup>>) kernel attributes {known_block_size = array<i32: 64, 2, 1>} {
    %table = func.call @get_table() : () -> memref<2xf32, #gpu.address_space<workgroup>>
    %value = memref.load %tile[%count] : memref<32xf16, #gpu.address_space<workgroup>>
    memref.store %value, %rows[%count, %count] : memref<4x8xf16>
    gpu.return
  }
}
gpu.module @second {
  gpu.func @k(%flag: i1) kernel {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.return
  }
}

//--- launches.mlir
func.func @main(%x: memref<?xf32>, %count: index, %value: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %count, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %value, %x[%bx] : memref<?xf32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %count, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %square = arith.mulf %value, %value : f32
    memref.store %square, %x[%bx] : memref<?xf32>
    gpu.terminator
  }
  return
}

//--- cuda.ll
define ptx_kernel void @first(ptr byval([3 x i32]) %sizes) {
  ret void
}
define ptx_kernel void @second() {
  ret void
}

//--- callee.mlir
gpu.module @m {
  func.func private @copy(%from: memref<f32>, %to: memref<f32>) {
    %value = memref.load %from[] : memref<f32>
    memref.store %value, %to[] : memref<f32>
    return
  }
  gpu.func @k(%x: memref<f32>, %out: memref<f32>) kernel {
    func.call @copy(%x, %out) : (memref<f32>, memref<f32>) -> ()
    gpu.return
  }
}
