; The slot moves to workgroup memory, and the load reads its first element, whatever `%load_index` is.

; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -passes=amdgpu-promote-alloca,dce -S %s | FileCheck %s
; CHECK:     @read_laundered(
; CHECK-NOT: i32 %load_index{{$}}
; CHECK:     call ptr addrspace(3) @llvm.launder.invariant.group

define amdgpu_kernel void @read_laundered(ptr addrspace(1) %output, i32 %store_index, i32 %load_index) #0 {
  %slot = alloca [4 x i32], addrspace(5)
  %stored = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %store_index
  store i32 5, ptr addrspace(5) %stored
  %loaded = getelementptr inbounds i32, ptr addrspace(5) %slot, i32 %load_index
  %laundered = call ptr addrspace(5) @llvm.launder.invariant.group(ptr addrspace(5) %loaded)
  %value = load i32, ptr addrspace(5) %laundered
  store i32 %value, ptr addrspace(1) %output
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" }
