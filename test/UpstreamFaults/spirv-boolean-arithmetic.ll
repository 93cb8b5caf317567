; True is converted as 1, and not as -1.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: [[ONE:%[0-9]+]] = OpConstant %{{[0-9]+}} 1{{$}}
; CHECK: OpSelect {{%[0-9]+ %[0-9]+}} [[ONE]]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define float @compute(i1 %x) {
  %result = sitofp i1 %x to float
  ret float %result
}
