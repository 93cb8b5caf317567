; VectorCombine reads an element of a vector at a wrong address.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: extract_i24 u8 [*range(16), 2] -> u8 [6, 7, 8]
define void @extract_i24(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %vector = load <4 x i24>, ptr %p
  %word = load i32, ptr %q
  %index = and i32 %word, 3
  %element = extractelement <4 x i24> %vector, i32 %index
  store i24 %element, ptr %p
  ret void
}

; MEMORY: extract_by_narrow_index u32 [5, *range(1, 24)] -> u32 [21]
define void @extract_by_narrow_index(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 64
  %vector = load <6 x i32>, ptr %q
  %word = load i3, ptr %p
  %index = and i3 %word, -3
  %element = extractelement <6 x i32> %vector, i3 %index
  store i32 %element, ptr %p
  ret void
}
