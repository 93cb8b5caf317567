; Alias analysis takes a masked pointer for the original one, and misses a store.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: store_through_masked_pointer u8 [0] -> u8 [2, 2]
define void @store_through_masked_pointer(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %r = getelementptr i8, ptr %p, i64 1
  %offset = load i64, ptr %q
  %base = getelementptr i8, ptr %p, i64 %offset
  %next = getelementptr i8, ptr %base, i64 1
  %aligned = call ptr @llvm.ptrmask(ptr %next, i64 -2)
  store i8 1, ptr %base
  store i8 2, ptr %aligned
  %result = load i8, ptr %base
  store i8 %result, ptr %r
  ret void
}
