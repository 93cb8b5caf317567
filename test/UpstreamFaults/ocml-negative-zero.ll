; expm1(-0.0) should be -0.0.

; RUN: sh -c 'llvm-link --suppress-warnings --only-needed %s $ROCM_PATH/amdgcn/bitcode/ocml.bc' \
; RUN:   | opt -O2 -S | FileCheck %s

target triple = "amdgcn-amd-amdhsa"

@__oclc_finite_only_opt = addrspace(4) constant i8 0
@__oclc_unsafe_math_opt = addrspace(4) constant i8 0
@__oclc_ISA_version = addrspace(4) constant i32 9402

declare float @__ocml_expm1_f32(float)

; CHECK-LABEL: @compute
; CHECK-NEXT: ret float 0.0
define float @compute() {
  %result = call float @__ocml_expm1_f32(float -0.0)
  ret float %result
}
