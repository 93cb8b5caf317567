; Each flag yields poison exactly if its condition is violated. scalars.test cannot check this,
; because LLVM's constant folder ignores the flags.

; DEFINE: %{run} = %launch %s --grid 1 --block 1 int8[1] --kernel
; RUN: %{run} satisfied 64 | FileCheck %s --check-prefix SATISFIED
; SATISFIED-NOT: error
; SATISFIED: exit 0
; RUN: %{run} violated 64 | grep -c 'error: poison reaches a store' | FileCheck %s
; CHECK: {{^}}12{{$}}

define ptx_kernel void @satisfied(ptr %out, i8 %x) {
  %a = add nsw i8 %x, 63
  %b = add nuw i8 %x, 191
  %c = mul nsw i8 %x, -2
  %d = sub nuw i8 %x, 64
  %e = shl nuw i8 %x, 1
  %f = lshr exact i8 %x, 6
  %g = or disjoint i8 %x, 63
  %h = sdiv exact i8 %x, -32
  %v0 = xor i8 %a, %b
  %v1 = xor i8 %c, %d
  %v2 = xor i8 %e, %f
  %v3 = xor i8 %g, %h
  store i8 %v0, ptr %out
  store i8 %v1, ptr %out
  store i8 %v2, ptr %out
  store i8 %v3, ptr %out
  %poison = add nsw i8 %x, 64
  %frozen = freeze i8 %poison
  store i8 %frozen, ptr %out
  ret void
}

define ptx_kernel void @violated(ptr %out, i8 %x) {
  %a = add nsw i8 %x, 64
  store i8 %a, ptr %out
  %b = add nuw i8 %x, 192
  store i8 %b, ptr %out
  %c = mul nsw i8 %x, 2
  store i8 %c, ptr %out
  %d = sub nuw i8 %x, 65
  store i8 %d, ptr %out
  %e = shl nsw i8 %x, 1
  store i8 %e, ptr %out
  %f = lshr exact i8 %x, 7
  store i8 %f, ptr %out
  %g = or disjoint i8 %x, 65
  store i8 %g, ptr %out
  %h = sdiv exact i8 %x, 3
  store i8 %h, ptr %out
  %i = trunc nuw i8 %x to i6
  store i6 %i, ptr %out
  %negative = trunc i8 %x to i7
  %j = zext nneg i7 %negative to i8
  store i8 %j, ptr %out
  %real = sitofp i8 %x to float
  %infinite = fdiv ninf float %real, 0.0
  %k = fcmp oeq float %infinite, 0.0
  store i1 %k, ptr %out
  ; Poison propagates through private memory.
  %slot = alloca i8
  store i8 %a, ptr %slot
  %l = load i8, ptr %slot
  store i8 %l, ptr %out
  ret void
}
