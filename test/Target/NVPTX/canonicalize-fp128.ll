; `llvm.canonicalize` on a vector of fp128 is a located error.

; RUN: not gpusafe compile %s --target sm_80 2>&1 | FileCheck %s

define <2 x fp128> @canonicalize_pair(<2 x fp128> %pair) {
  ; CHECK: :[[@LINE+1]]:3: error: 'llvm.canonicalize.v2f128' on a float of 128 bits
  %result = call <2 x fp128> @llvm.canonicalize.v2f128(<2 x fp128> %pair)
  ret <2 x fp128> %result
}
