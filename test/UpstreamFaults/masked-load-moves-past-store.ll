; InstCombine moves a masked load to the select that uses it, past a store.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: exchange_masked u32 [1, 2, 3, 4, 1, 0, 1, 0] -> u32 [9, 9, 9, 9, 1, 7, 3, 7]
define void @exchange_masked(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %r = getelementptr i8, ptr %p, i64 32
  %flags = load <4 x i32>, ptr %q
  %mask = icmp ne <4 x i32> %flags, zeroinitializer
  %cells = load i64, ptr %r
  %address = getelementptr i32, ptr %p, i64 %cells
  %old = call <4 x i32> @llvm.masked.load(ptr align 4 %address, <4 x i1> %mask, <4 x i32> poison)
  store <4 x i32> splat (i32 9), ptr %address, align 4
  %result = select <4 x i1> %mask, <4 x i32> %old, <4 x i32> splat (i32 7)
  store <4 x i32> %result, ptr %q
  ret void
}
