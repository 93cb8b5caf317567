; StructurizeCFG hoists the extraction of the second element, and the threads that reach it from
; the last test get the first element. The side effects keep the optimiser from making selects.

; RUN: %check-memory %s --stock opt --run gfx942:3

; MEMORY: choose_element u32 [11, 13, 17, 19, 0b000] -> u32 [11]
; MEMORY: choose_element u32 [11, 13, 17, 19, 0b001] -> u32 [13]
; MEMORY: choose_element u32 [11, 13, 17, 19, 0b010] -> u32 [11]
; MEMORY: choose_element u32 [11, 13, 17, 19, 0b110] -> u32 [13]
define void @choose_element(ptr %p) {
entry:
  %q = getelementptr i8, ptr %p, i64 16
  %vector = load volatile <4 x i32>, ptr %p
  %flags = load i32, ptr %q
  %bit0 = trunc i32 %flags to i1
  br i1 %bit0, label %take_second, label %test_bit1
test_bit1:
  call void @llvm.sideeffect()
  %first = extractelement <4 x i32> %vector, i64 0
  %shifted1 = lshr i32 %flags, 1
  %bit1 = trunc i32 %shifted1 to i1
  br i1 %bit1, label %test_bit2, label %exit
test_bit2:
  call void @llvm.sideeffect()
  %shifted2 = lshr i32 %flags, 2
  %bit2 = trunc i32 %shifted2 to i1
  br i1 %bit2, label %take_second, label %exit
take_second:
  call void @llvm.sideeffect()
  %second = extractelement <4 x i32> %vector, i64 1
  br label %exit
exit:
  %result = phi i32 [ %first, %test_bit1 ], [ %first, %test_bit2 ], [ %second, %take_second ]
  store i32 %result, ptr %p
  ret void
}
