; The initializer has a stride of 12 bytes, and the type one of 16.

; RUN: llc -mcpu=sm_90 %s -o - | %evaluate-ptx %s -
; EVAL: read_variable("points")[16] == 5

target triple = "nvptx64-nvidia-cuda"

@points = addrspace(1) global [2 x <3 x i32>] [<3 x i32> <i32 1, i32 2, i32 3>, <3 x i32> <i32 4, i32 5, i32 6>]
