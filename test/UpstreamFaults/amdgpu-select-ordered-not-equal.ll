; A select returns a NaN in place of the constant that it was compared with.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - select_unless_equal 0x7fc00000 0 | FileCheck %s

; The right result is 0x40600000.
; CHECK: v0=0x7fc00000
define float @select_unless_equal(float %a, float %b) {
  %differs = fcmp one float %a, 3.5
  %r = select i1 %differs, float %b, float 3.5
  ret float %r
}
