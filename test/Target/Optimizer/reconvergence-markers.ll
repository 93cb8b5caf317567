; RUN: env GPUSAFE_DEBUG=markers gpusafe compile %s --target sm_90 \
; RUN:   --llvm-passes=gpusafe-remove-redundant-markers 2> %t.log | FileCheck %s --check-prefix=REMOVE
; RUN: FileCheck %s --check-prefix=DEBUG --input-file %t.log
; RUN: gpusafe compile %s --target sm_90 --llvm-passes=gpusafe-hoist-markers-to-callers \
; RUN:   | FileCheck %s --check-prefix=HOIST

; REMOVE-LABEL: @post_dominated(
; REMOVE: inner_join:
; REMOVE-NEXT: br label
; REMOVE: outer_join:
; REMOVE-NEXT: call void @llvm.sideeffect()
; DEBUG: removing a marker in post_dominated
; DEBUG-NEXT: keeping a marker in post_dominated: a collective follows in its block
define ptx_kernel void @post_dominated(i1 %condition) {
  br i1 %condition, label %inner_join, label %outer_join
inner_join:
  call void @llvm.sideeffect() convergent "gpusafe.pin"
  br label %outer_join
outer_join:
  call void @llvm.sideeffect() convergent "gpusafe.pin"
  %mask = call i32 @llvm.nvvm.activemask()
  ret void
}

; REMOVE-LABEL: define void @callee(
; REMOVE-NEXT: call void @llvm.sideeffect()
; DEBUG-NEXT: keeping a marker in callee: a caller may execute a collective after the return
; HOIST-LABEL: define void @callee(
; HOIST-NEXT: ret void
define void @callee() {
  call void @llvm.sideeffect() convergent "gpusafe.pin"
  ret void
}

; HOIST-LABEL: @caller(
; HOIST-NEXT: call void @callee()
; HOIST-NEXT: call void @llvm.sideeffect()
; HOIST-NEXT: llvm.nvvm.activemask
define ptx_kernel void @caller() {
  call void @callee()
  %mask = call i32 @llvm.nvvm.activemask()
  ret void
}
