; Parameters and results have the layout of their types in memory.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

; EVAL: invert_mask(0b10100000110) == 0b01011111001
define <11 x i1> @invert_mask(<11 x i1> %mask) noinline {
  %result = xor <11 x i1> %mask, splat (i1 true)
  ret <11 x i1> %result
}

; EVAL: call_indirectly("invert_mask", 5) == 0x7FA
define i32 @call_indirectly(ptr %callee, i11 %bits) {
  %mask = bitcast i11 %bits to <11 x i1>
  %inverted = call <11 x i1> %callee(<11 x i1> %mask)
  %packed = bitcast <11 x i1> %inverted to i11
  %result = zext i11 %packed to i32
  ret i32 %result
}

; EVAL: reverse_lanes(pack(24, 1, 2, 3)) == pack(24, 3, 2, 1)
define <3 x i24> @reverse_lanes(<3 x i24> %lanes) {
  %result = shufflevector <3 x i24> %lanes, <3 x i24> poison, <3 x i32> <i32 2, i32 1, i32 0>
  ret <3 x i24> %result
}

; EVAL: swap_members(pack(8, 1, 2, 0x43)) == pack(8, 2, 1, 0x43)
define {i4, i4, <2 x i4>} @swap_members({i4, i4, <2 x i4>} %members) {
  %first = extractvalue {i4, i4, <2 x i4>} %members, 0
  %second = extractvalue {i4, i4, <2 x i4>} %members, 1
  %partial = insertvalue {i4, i4, <2 x i4>} %members, i4 %second, 0
  %result = insertvalue {i4, i4, <2 x i4>} %partial, i4 %first, 1
  ret {i4, i4, <2 x i4>} %result
}

; EVAL: increment_i96(2**64 - 1) == 2**64
define i96 @increment_i96(i96 %x) {
  %result = add i96 %x, 1
  ret i96 %result
}

; EVAL: output = array("i", [0]); launch("add_odd_widths", output, -3, 0x80)
; EVAL: output[0] == 125
define ptx_kernel void @add_odd_widths(ptr %output, i24 %number, <8 x i1> %mask) {
  %first = sext i24 %number to i32
  %bits = bitcast <8 x i1> %mask to i8
  %second = zext i8 %bits to i32
  %sum = add i32 %first, %second
  store i32 %sum, ptr %output
  ret void
}

; A union of this type and an i64.
%padded = type {i8, i32}

define i64 @read_union(ptr byval(%padded) align 8 %value) noinline optnone {
  %result = load i64, ptr %value
  ret i64 %result
}

; EVAL: pass_union(array("Q", [0x0807060504030201])) == 0x0807060504030201
define i64 @pass_union(ptr %value) {
  %result = call i64 @read_union(ptr byval(%padded) align 8 %value)
  ret i64 %result
}

; EVAL: skip_empty(0, 3) == 3
define i32 @skip_empty({} %empty, i32 %x) {
  ret i32 %x
}
