; Allocas stay distinct, and a kernel's byval parameter is writable.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

; Builds a list of the numbers below %count, and returns the one before the last.
; EVAL: get_previous_number(3) == 1
define i64 @get_previous_number(i64 %count) {
entry:
  br label %loop
loop:
  %previous = phi ptr [null, %entry], [%node, %loop]
  %index = phi i64 [0, %entry], [%next, %loop]
  %node = alloca i64
  store volatile i64 %index, ptr %node
  %next = add i64 %index, 1
  %is_done = icmp eq i64 %next, %count
  br i1 %is_done, label %exit, label %loop
exit:
  %result = load volatile i64, ptr %previous
  ret i64 %result
}

; EVAL: output = array("i", [0]); launch("update_parameter", pack(32, 1, 2), output, 1)
; EVAL: output[0] == 7
define ptx_kernel void @update_parameter(ptr byval([2 x i32]) align 4 %pair, ptr %output, i32 %index) {
  %address = getelementptr i32, ptr %pair, i32 %index
  %previous = atomicrmw add ptr %address, i32 5 monotonic
  %result = load i32, ptr %address
  store i32 %result, ptr %output
  ret void
}

; EVAL: output = array("i", [0]); launch("sum_parameter", pack(32, 1, 2, 3), output, 3)
; EVAL: output[0] == 6
define ptx_kernel void @sum_parameter(ptr byval([3 x i32]) align 4 %numbers, ptr %output, i64 %count) {
entry:
  %end = getelementptr i32, ptr %numbers, i64 %count
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%total, %loop]
  %address = getelementptr i32, ptr %numbers, i64 %index
  %number = load i32, ptr %address
  %total = add i32 %sum, %number
  %next = add i64 %index, 1
  %following = getelementptr i32, ptr %numbers, i64 %next
  %is_done = icmp eq ptr %following, %end
  br i1 %is_done, label %exit, label %loop
exit:
  store i32 %total, ptr %output
  ret void
}

@word = addrspace(3) global i32 undef

; EVAL: output = array("i", [0]); launch("replace_pointer", 0, output, 1, 1)
; EVAL: output[0] == 9
define ptx_kernel void @replace_pointer(ptr byval([2 x ptr]) align 8 %pointers, ptr %output, i64 %i, i64 %j) {
  store i32 9, ptr addrspace(3) @word
  %written = getelementptr ptr, ptr %pointers, i64 %i
  store ptr addrspacecast (ptr addrspace(3) @word to ptr), ptr %written
  %read = getelementptr ptr, ptr %pointers, i64 %j
  %pointer = load ptr, ptr %read
  %result = load i32, ptr %pointer
  store i32 %result, ptr %output
  ret void
}

; EVAL: store_locally(7, 2) == 14
; EVAL: not has_generic_local_access("store_locally")
define i32 @store_locally(i32 %x, i32 %count) {
  %fixed = alloca i32, addrspace(5)
  %dynamic = alloca i32, i32 %count, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %fixed)
  store volatile i32 %x, ptr addrspace(5) %fixed
  store volatile i32 %x, ptr addrspace(5) %dynamic
  %first = load volatile i32, ptr addrspace(5) %fixed
  %second = load volatile i32, ptr addrspace(5) %dynamic
  %result = add i32 %first, %second
  ret i32 %result
}
