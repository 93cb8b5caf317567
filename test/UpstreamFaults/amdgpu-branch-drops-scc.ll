; No instruction sets SCC for a select whose condition a branch tests too.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - compare_floats_and_branch 0xb3d6bf95 0x80000000 2 --inreg | FileCheck %s

; The right result is 0x2.
; CHECK: v0=0x0000004d
define i32 @compare_floats_and_branch(float inreg %a, float inreg %b, i32 inreg %c) {
entry:
  %less = fcmp olt float %a, %b
  %selected = select i1 %less, i32 %c, i32 77
  br i1 %less, label %exit, label %then
then:
  %product = mul i32 %selected, %c
  call void @llvm.sideeffect()
  br label %exit
exit:
  %r = phi i32 [%product, %then], [%selected, %entry]
  ret i32 %r
}
