; A load moves past the store of an inserted element, which overwrites it.

; RUN: %check-memory %s --stock llc --run x86-64:3

; MEMORY: divide_by_replaced_element u32 [1, 2, 0, 0, 1] -> u32 [1, 6, 0, 0, 300]
define void @divide_by_replaced_element(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %r = getelementptr i8, ptr %p, i64 24
  %index = load i32, ptr %q
  %offset = load i64, ptr %r
  %alias = getelementptr i8, ptr %p, i64 %offset
  %old = load <2 x i32>, ptr %alias, align 8
  %divisor = extractelement <2 x i32> %old, i32 1
  %vector = load <2 x i32>, ptr %p, align 8
  %updated = insertelement <2 x i32> %vector, i32 6, i32 %index
  store <2 x i32> %updated, ptr %p, align 8
  %quotient = udiv i32 600, %divisor
  store i32 %quotient, ptr %q
  ret void
}
