; v_dot2_f32_f16 flushes a denormal accumulator.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - accumulate_half_products 0 0 1 | FileCheck %s

; The right result is 0x1.
; CHECK: v0=0x00000000
define float @accumulate_half_products(i32 %a, i32 %b, float %c) {
  %u = bitcast i32 %a to <2 x half>
  %v = bitcast i32 %b to <2 x half>
  %u_squared = fmul <2 x half> %u, %u
  %v_squared = fmul <2 x half> %v, %v
  %u0 = extractelement <2 x half> %u_squared, i32 0
  %u1 = extractelement <2 x half> %u_squared, i32 1
  %v0 = extractelement <2 x half> %v_squared, i32 0
  %v1 = extractelement <2 x half> %v_squared, i32 1
  %x0 = fpext half %u0 to float
  %x1 = fpext half %u1 to float
  %y0 = fpext half %v0 to float
  %y1 = fpext half %v1 to float
  %sum = call contract float @llvm.fma(float %x0, float %y0, float %c)
  %r = call contract float @llvm.fma(float %x1, float %y1, float %sum)
  ret float %r
}
