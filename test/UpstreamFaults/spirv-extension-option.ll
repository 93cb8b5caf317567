; Without the option --spirv-ext, the attribute is an error.
; RUN: not --crash llc -O0 %s -o - 2>&1 | FileCheck %s
; CHECK: Unable to meet SPIR-V requirements

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" "enable-maximal-reconvergence"="true" {
  ret void
}
