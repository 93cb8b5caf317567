; --print-after-all shows our passes, LLVM's optimiser and the back end, and changes no output.
; RUN: gpusafe compile %s --target gfx942 -o %t.expected
; RUN: gpusafe compile %s --target gfx942 --print-after-all -o %t.actual 2> %t.dump
; RUN: diff %t.expected %t.actual
; RUN: FileCheck %s --check-prefix=PRINT --implicit-check-not=PassManager --input-file %t.dump
; PRINT: ; *** IR Dump After gpusafe-translate-to-llvm-ir on [module] ***
; PRINT: llvm.ldexp.f32.i8
; PRINT: ; *** IR Dump After gpusafe-normalize-ldexp on scale ***
; PRINT: sext i8
; PRINT: ; *** IR Dump After instcombine on scale ***
; PRINT-NOT: gpusafe.value_barrier
; PRINT: ; *** IR Dump After gpusafe-amdgpu-protect-dpp on scale ***
; PRINT: ; *** IR Dump After CodeGen Prepare ***
; PRINT: Machine code for function scale

; --verify-each names the pass after which the IR is invalid, and runs no further pass.
; RUN: not gpusafe compile %s --target gfx942 --verify-each --print-after-all \
; RUN:   --llvm-passes='function(trigger-verifier-error),gpusafe-normalize-ldexp' 2>&1 \
; RUN:   | FileCheck %s --check-prefix=VERIFY --implicit-check-not=gpusafe-normalize-ldexp
; VERIFY: error: invalid LLVM IR after trigger-verifier-error on scale:

; Code without guards and handles does not return to MLIR.
; RUN: env GPUSAFE_DEBUG=codegen,partition,barriers GPUSAFE_STATISTICS=1 \
; RUN:   gpusafe compile %s --target gfx942 -o %t.actual 2>&1 | FileCheck %s --check-prefix=DEBUG
; DEBUG: [partition] not partitioned: {{[0-9]+}} ops are fewer than 2000
; DEBUG: [codegen] running stage gpusafe-prepare
; DEBUG: [codegen] gpusafe-normalize-ldexp rewrote 'call' in scale
; DEBUG: [barriers] hiding operand 0 from InstCombinePass: {{.*}}llvm.ldexp
; DEBUG: [codegen] running stage gpusafe-mlir-round-trip
; DEBUG-NEXT: [codegen] running stage gpusafe-legalize
; DEBUG: 2 {{.*}}gpusafe-normalize-ldexp{{.*}}Number of rewrites

define float @scale(float %x, i8 %first, i8 %second) {
  %partial = call float @llvm.ldexp.f32.i8(float %x, i8 %first)
  %result = call float @llvm.ldexp.f32.i8(float %partial, i8 %second)
  ret float %result
}
