; InstCombine gives (-1) * (-1) * (-1) the value 1.

; RUN: %check-memory %s --stock opt --run x86-64:3

; MEMORY: multiply_three_masks u32 [1, 2, 3] -> u32 [-1]
; MEMORY: multiply_three_masks u32 [1, 0, 3] -> u32 [0]
define void @multiply_three_masks(ptr %p) {
  %x = load <3 x i32>, ptr %p
  %mask = icmp ne <3 x i32> %x, zeroinitializer
  %signs = sext <3 x i1> %mask to <3 x i32>
  %product = call i32 @llvm.vector.reduce.mul(<3 x i32> %signs)
  store i32 %product, ptr %p
  ret void
}
