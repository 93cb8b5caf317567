; Metadata and attributes that MLIR's LLVM dialect cannot represent reach the back end.
; RUN: gpusafe compile %s --target gfx942 --emit llvm -O0 2>&1 \
; RUN:   | FileCheck %s --implicit-check-not=warning --implicit-check-not=gpusafe.imported
; RUN: gpusafe compile %s --target gfx942 | FileCheck %s --check-prefix=GCN
; RUN: gpusafe compile %s --target gfx942 --emit mlir | not grep gpusafe

target triple = "amdgcn-amd-amdhsa"

; CHECK: load i32, {{.*}} !range !{{[0-9]+}}, !noundef
; CHECK: asm sideeffect "s_barrier", ""() #[[ASM:[0-9]+]]
; CHECK: atomicrmw fadd {{.*}} !amdgpu.no.fine.grained.memory
; CHECK-DAG: attributes #[[ASM]] = { convergent nounwind }
; CHECK-DAG: "target-cpu"="gfx942"
; GCN: global_atomic_add_f32
define amdgpu_kernel void @kernel(ptr addrspace(1) %p, ptr addrspace(1) %q) #0 {
  %n = load i32, ptr addrspace(1) %p, !range !0, !noundef !1
  call void asm sideeffect "s_barrier", ""() convergent nounwind
  %x = uitofp i32 %n to float
  %old = atomicrmw fadd ptr addrspace(1) %q, float %x syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !1
  ret void
}

attributes #0 = { "target-cpu"="gfx90a" "target-features"="+gfx90a-insts,+wavefrontsize64" }

!0 = !{i32 0, i32 10}
!1 = !{}

define internal void @0() {
  ret void
}

define internal void @1() {
  ret void
}
