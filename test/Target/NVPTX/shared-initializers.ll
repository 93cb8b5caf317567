; A kernel applies the initializers of the shared memory that it can reach.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

@table = internal addrspace(3) global [5 x i16] [i16 10, i16 20, i16 30, i16 40, i16 50]
@counts = internal addrspace(3) global [5 x i32] zeroinitializer

define internal i32 @increment_count(i32 %index) noinline {
  %address = getelementptr i32, ptr addrspace(3) @counts, i32 %index
  %previous = atomicrmw add ptr addrspace(3) %address, i32 1 monotonic
  ret i32 %previous
}

; EVAL: output = array("i", [0]); launch("look_up", output, 4, block="1,2")
; EVAL: output[0] == 50 + 51
define ptx_kernel void @look_up(ptr %output, i32 %index) {
  %address = getelementptr i16, ptr addrspace(3) @table, i32 %index
  %entry = load volatile i16, ptr addrspace(3) %address
  %extended = zext i16 %entry to i32
  %count = call i32 @increment_count(i32 %index)
  %sum = add i32 %extended, %count
  %previous = atomicrmw add ptr %output, i32 %sum monotonic
  ret void
}
