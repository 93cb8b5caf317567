// RUN: gpusafe compile %s --target sm_90 | not grep extern
// RUN: gpusafe compile %s --target gfx942 --emit llvm | not grep '@__oc'
// RUN: gpusafe compile %s --target gfx1201 --emit bin -o %t.hsaco

// A mock library shows which functions are linked, and the values of the control constants.
// RUN: rm -rf %t && mkdir -p %t/amdgcn/bitcode
// RUN: llvm-as %S/Inputs/ocml.ll -o %t/amdgcn/bitcode/ocml.bc
// RUN: env ROCM_PATH=%t gpusafe compile %s --target gfx90a --emit llvm \
// RUN:   | FileCheck %s --implicit-check-not=__ocml --implicit-check-not=__oclc
// CHECK: ret float 9.010000e+03

func.func @sine(%x: f32) -> f32 {
  %0 = math.sin %x : f32
  return %0 : f32
}
