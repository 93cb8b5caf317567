@__oclc_ISA_version = external addrspace(4) constant i32

define float @__ocml_sin_f32(float %x) {
  %version = load i32, ptr addrspace(4) @__oclc_ISA_version
  %r = uitofp i32 %version to float
  ret float %r
}

define float @__ocml_unused_f32(float %x) {
  ret float %x
}
