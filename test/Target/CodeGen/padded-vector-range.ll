; The integer load that replaces a packed vector load must not keep its `!range`.

; RUN: gpusafe compile %s --target sm_80 --emit llvm | FileCheck %s --implicit-check-not='!range'

; CHECK: load i16
define <3 x i32> @load_lanes(ptr %source) {
  %lanes = load <3 x i4>, ptr %source, !range !0
  %extended = zext <3 x i4> %lanes to <3 x i32>
  ret <3 x i32> %extended
}

!0 = !{i4 0, i4 3}
