; VectorCombine takes a tree of shuffles for a reduction, although it mixes a sum and a minimum.

; RUN: %check-memory %s --stock opt --run x86-64-v2:3

; MEMORY: take_minimum_of_sums u16 [1, 2, 3, 4, 50, 40, 30, 20] -> u16 [24]
define void @take_minimum_of_sums(ptr %p) {
  %x = load <8 x i16>, ptr %p
  %high4 = shufflevector <8 x i16> %x, <8 x i16> poison, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison>
  %sums = add <8 x i16> %x, %high4
  %high2 = shufflevector <8 x i16> %sums, <8 x i16> poison, <8 x i32> <i32 2, i32 3, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %least2 = call <8 x i16> @llvm.umin(<8 x i16> %sums, <8 x i16> %high2)
  %high1 = shufflevector <8 x i16> %least2, <8 x i16> poison, <8 x i32> <i32 1, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %least1 = call <8 x i16> @llvm.umin(<8 x i16> %least2, <8 x i16> %high1)
  %result = extractelement <8 x i16> %least1, i64 0
  store i16 %result, ptr %p
  ret void
}
