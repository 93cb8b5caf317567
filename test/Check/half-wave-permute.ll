; In a wave of 64 on gfx10 and gfx11, each half reads its own lane 0.

; DEFINE: %{expect_error} = FileCheck %s --implicit-check-not=error:
; RUN: sed s/CHIP/gfx1030/ %s > %t.ll && not gpusafe check %t.ll 2>&1 | %{expect_error}
; RUN: sed s/CHIP/gfx1100/ %s > %t.ll && not gpusafe check %t.ll 2>&1 | %{expect_error}
; RUN: not gpusafe run %t.ll --kernel first_lane --grid 1 2>&1 | FileCheck %s --check-prefix=EXECUTED
; RUN: gpusafe run %t.ll --kernel same_half --grid 1
; RUN: sed s/CHIP/gfx942/ %s > %t.ll && gpusafe check %t.ll
; RUN: sed s/CHIP/gfx1201/ %s > %t.ll && gpusafe check %t.ll
; RUN: gpusafe run %t.ll --kernel first_lane --grid 1

; The chip may come from the command line.
; RUN: sed 's/"target-cpu"="CHIP"//' %s > %t.ll && gpusafe check %t.ll --target gfx1201
; RUN: not gpusafe check %t.ll --target gfx1100 2>&1 | %{expect_error}

; CHECK: :[[#@LINE+11]]:3: error: {{.*}}[divergent-collective]
; EXECUTED: [partial-collective]

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @first_lane() #0 !reqd_work_group_size !0 {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 %x)
  %condition = icmp eq i32 %first, 0
  br i1 %condition, label %wait, label %end
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %end
end:
  ret void
}

; An address that stays in its half reads the same lane on every chip.
define amdgpu_kernel void @same_half() #0 !reqd_work_group_size !0 {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %x, 1
  %address = shl i32 %other, 2
  %read = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x)
  %condition = icmp eq i32 %read, %other
  br i1 %condition, label %wait, label %end
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %end
end:
  ret void
}

attributes #0 = { "target-cpu"="CHIP" "target-features"="+wavefrontsize64" }
!0 = !{i32 64, i32 1, i32 1}
