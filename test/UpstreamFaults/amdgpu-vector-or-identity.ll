; An `or` that swaps two lanes is dropped.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s \
; RUN:   | %evaluate-gcn - swap_lanes_by_or 0x1000000 0 --result-count 2 | FileCheck %s

; The right result is 0x100000000000000.
; CHECK: v0=0x01000000 v1=0x00000000
define i64 @swap_lanes_by_or(i64 %a) {
  %v = bitcast i64 %a to <2 x i32>
  %first = extractelement <2 x i32> %v, i32 0
  %second = extractelement <2 x i32> %v, i32 1
  %low = insertelement <2 x i32> zeroinitializer, i32 %second, i32 0
  %high = insertelement <2 x i32> zeroinitializer, i32 %first, i32 1
  %swapped = or <2 x i32> %low, %high
  %r = bitcast <2 x i32> %swapped to i64
  ret i64 %r
}
