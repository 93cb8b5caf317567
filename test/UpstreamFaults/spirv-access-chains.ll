; The index %i is dropped, so element 0 is loaded.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: Op{{.*}}AccessChain %{{[0-9]+}} %{{[0-9]+$}}

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define i32 @compute(ptr addrspace(10) %base, i32 %i) {
  %pointer = getelementptr i32, ptr addrspace(10) %base, i32 %i
  %result = load i32, ptr addrspace(10) %pointer
  ret i32 %result
}
