; A select of two loads becomes a load from a selected address. Unless LLVM has the fix for
; llvm/llvm-project#208611, as Debian's has, a poison condition then selects any address.

; RUN: %check-memory %s --run x86-64:3

; MEMORY: select_field u32 [1, 0, 0, 5, 7] -> u32 [7]
; MEMORY: select_field u32 [-1, -1, 0, 5, 7] -> u32 [9]
define void @select_field(ptr %p) {
  %tag = load i64, ptr %p
  %is_valid = icmp ne i64 %tag, -1
  %first_address = getelementptr inbounds i8, ptr %p, i64 12
  %second_address = getelementptr inbounds i8, ptr %p, i64 16
  %first = load i32, ptr %first_address
  %second = load i32, ptr %second_address
  %is_second = trunc nuw i64 %tag to i1
  %field = select i1 %is_second, i32 %second, i32 %first
  %result = select i1 %is_valid, i32 %field, i32 9
  store i32 %result, ptr %p
  ret void
}
