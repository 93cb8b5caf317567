; The parameter has one byte, and is read at offset 7.

; RUN: llc -mcpu=sm_90 %s -o - | %evaluate-ptx %s -
; EVAL: "[out-of-bounds]" in get_error(get_last_lane, 0x80)

target triple = "nvptx64-nvidia-cuda"

define zeroext i1 @get_last_lane(<8 x i1> %mask) {
  %result = extractelement <8 x i1> %mask, i32 7
  ret i1 %result
}
