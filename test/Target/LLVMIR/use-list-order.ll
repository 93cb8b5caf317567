; The back end emits the same code as llc for the same IR. With the use-list order that the
; optimiser leaves, it would structurize these loops differently.
; RUN: gpusafe compile %s --target gfx942 | grep -E '^\s(s|v)_' > %t.actual
; RUN: gpusafe compile %s --target gfx942 --emit llvm | llc -O3 -mcpu=gfx942 --relocation-model=pic \
; RUN:   | grep -E '^\s(s|v)_' | diff %t.actual -

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b0
b0:
  %x0 = load volatile i32, ptr addrspace(1) %p
  %c0 = icmp ult i32 %x0, %n
  br i1 %c0, label %b1, label %b4
b1:
  %x1 = load volatile i32, ptr addrspace(1) %p
  %c1 = icmp ult i32 %x1, %t
  br i1 %c1, label %b2, label %b3
b2:
  %x2 = load volatile i32, ptr addrspace(1) %p
  %c2 = icmp ult i32 %x2, %t
  br i1 %c2, label %b3, label %b0
b3:
  %x3 = load volatile i32, ptr addrspace(1) %p
  %c3 = icmp ult i32 %x3, %n
  br i1 %c3, label %b4, label %b0
b4:
  ret void
}
