; The x86 back end rounds with an instruction that treats subnormals as zero.

; RUN: llc -mtriple=x86_64 -mcpu=sapphirerapids %s -o - | FileCheck %s
; CHECK: vcvtneps2bf16

define void @truncate_f32_to_bf16(ptr %p) {
  %x = load float, ptr %p
  %result = fptrunc float %x to bfloat
  store bfloat %result, ptr %p
  ret void
}
