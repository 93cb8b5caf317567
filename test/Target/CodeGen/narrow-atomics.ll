; A retry of a narrow atomic update uses the value that its compare-and-swap returned.

; RUN: gpusafe compile %s --target sm_75 -O0 -o %t.O0.ptx
; RUN: gpusafe compile %s --target sm_90 -o %t.O3.ptx
; RUN: %launch %t.O0.ptx --grid 1 --block 4 uint16[1] | FileCheck %s
; RUN: %launch %t.O3.ptx --grid 1 --block 4 uint16[1] | FileCheck %s
; CHECK: array: 10;
; CHECK-NEXT: exit 0

target triple = "nvptx64-nvidia-cuda"

@halves = addrspace(3) global [8 x i16] undef, align 4

; Thread t offers 10 + t, so the minimum is 10.
define ptx_kernel void @find_minimum(ptr addrspace(1) %output) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = and i32 %thread, -4
  %address = getelementptr i16, ptr addrspace(3) @halves, i32 %index
  store i32 100, ptr addrspace(3) @halves
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %narrow = trunc i32 %thread to i16
  %value = add i16 %narrow, 10
  atomicrmw umin ptr addrspace(3) %address, i16 %value monotonic, align 2
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %minimum = load i16, ptr addrspace(3) @halves
  store i16 %minimum, ptr addrspace(1) %output
  ret void
}
