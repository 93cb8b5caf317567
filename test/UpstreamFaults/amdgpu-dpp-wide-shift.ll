; A DPP move is merged into a 64-bit shift. The result has no encoding, and no mnemonic.

; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 < %s | FileCheck %s

; CHECK: {{^[[:space:]]+}}_e64_dpp
define i64 @shift_by_neighbor(i32 %a, i64 %b) {
  %neighbor = call i32 @llvm.amdgcn.update.dpp(i32 poison, i32 %a, i32 177, i32 15, i32 15, i1 true)
  %amount = zext i32 %neighbor to i64
  %shifted = shl i64 %b, %amount
  ret i64 %shifted
}
