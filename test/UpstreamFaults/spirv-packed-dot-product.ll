; The instruction lacks PackedVectorFormat4x8Bit.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: OpSDot {{%[0-9]+ %[0-9]+ %[0-9]+$}}

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(i32 %a, i32 %b) {
  %result = call i32 @llvm.spv.dot4add.i8packed(i32 0, i32 %a, i32 %b)
  ret i32 %result
}
