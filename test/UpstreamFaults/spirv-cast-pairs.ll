; The 16-bit `and` takes the 32-bit parameter.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: [[X:%[0-9]+]] = OpFunctionParameter
; CHECK: OpBitwiseAnd %{{[0-9]+}} [[X]]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i16 @compute(i32 %x) {
  %byte = trunc i32 %x to i8
  %result = zext i8 %byte to i16
  ret i16 %result
}
