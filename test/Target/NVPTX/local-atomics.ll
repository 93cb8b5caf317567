; An atomic on a thread's own memory is a plain update, also through a parameter.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

define i32 @exchange_and_add(ptr %word) noinline {
  %pair = cmpxchg ptr %word, i32 1, i32 2 monotonic monotonic
  %previous = atomicrmw add ptr %word, i32 5 monotonic
  %result = load i32, ptr %word
  ret i32 %result
}

; EVAL: update_alloca() == 7
; EVAL: count_atomics("update_alloca") == 0
; EVAL: exchange_and_add(array("i", [1])) == 7
define i32 @update_alloca() {
  %word = alloca i32
  store i32 1, ptr %word
  %result = call i32 @exchange_and_add(ptr %word)
  ret i32 %result
}
