; Divisions whose operands are narrower than their type.

; RUN: %python %S/Inputs/compare_values.py %s
; RUN: %python %S/Inputs/compare_values.py %s --pipeline emit-llvm --chips gfx942

define i32 @remainder_24_bits(i32 %a, i32 %b) {
  ; INPUT: 12582914 3
  %x = and i32 %a, 16777215
  %y = and i32 %b, 16777215
  %r = urem i32 %x, %y
  ret i32 %r
}

define i32 @uniform_quotient_24_bits(i32 inreg %a, i32 inreg %b) {
  ; INPUT: 0xc0000200 0x300
  %x = lshr i32 %a, 8
  %y = lshr i32 %b, 8
  %r = udiv i32 %x, %y
  ret i32 %r
}

define i64 @wide_remainder_24_bits(i64 %a, i64 %b) {
  ; INPUT: 12582914 3
  %x = and i64 %a, 16777215
  %y = and i64 %b, 255
  %r = srem i64 %x, %y
  ret i64 %r
}

define i64 @wide_remainder_by_constant(i64 %a) {
  ; INPUT: 12582914
  %x = and i64 %a, 16777215
  %r = urem i64 %x, 3
  ret i64 %r
}

define i32 @remainder_of_i24(i32 %a, i32 %b) {
  ; INPUT: 12582914 3
  %x = trunc i32 %a to i24
  %y = trunc i32 %b to i24
  %r = urem i24 %x, %y
  %wide = zext i24 %r to i32
  ret i32 %wide
}

define i64 @remainder_with_one_narrow_lane(i64 %a, i64 %b) {
  ; INPUT: 0xffffffff00c00002 0x700000003
  %u = bitcast i64 %a to <2 x i32>
  %v = bitcast i64 %b to <2 x i32>
  %x = and <2 x i32> %u, <i32 16777215, i32 -1>
  %y = and <2 x i32> %v, <i32 16777215, i32 -1>
  %r = urem <2 x i32> %x, %y
  %bits = bitcast <2 x i32> %r to i64
  ret i64 %bits
}

define i64 @divide_minimum_word(i32 %a, i32 %b) {
  ; INPUT: 0x80000000 0xffffffff
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = sdiv i64 %x, %y
  ret i64 %r
}

define i64 @remainder_of_minimum_word(i32 %a, i32 %b) {
  ; INPUT: 0x80000000 0xffffffff
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = srem i64 %x, %y
  ret i64 %r
}

define i32 @divide_minimum_half_word(i16 %a, i16 %b) {
  ; INPUT: 0x8000 0xffff
  %x = sext i16 %a to i32
  %y = sext i16 %b to i32
  %r = sdiv i32 %x, %y
  ret i32 %r
}

define i16 @divide_minimum_byte(i8 %a, i8 %b) {
  ; INPUT: 0x80 0xff
  %x = sext i8 %a to i16
  %y = sext i8 %b to i16
  %r = sdiv i16 %x, %y
  ret i16 %r
}

define i64 @divide_minimum_24_bits(i64 %a, i64 %b) {
  ; INPUT: 0x8000000000000000 0xffffffffffffffff
  %x = ashr i64 %a, 40
  %y = ashr i64 %b, 40
  %r = sdiv i64 %x, %y
  ret i64 %r
}

define i32 @divide_sign_extended(i16 %a, i16 %b) {
  ; INPUT: 0xfffe 0xffff
  %x = sext i16 %a to i32
  %y = sext i16 %b to i32
  %r = udiv i32 %x, %y
  ret i32 %r
}

define i64 @divide_twice_extended(i16 %a, i16 %b) {
  ; INPUT: 0xfffe 0xffff
  %u = sext i16 %a to i32
  %v = sext i16 %b to i32
  %x = zext i32 %u to i64
  %y = zext i32 %v to i64
  %r = sdiv i64 %x, %y
  ret i64 %r
}

define i32 @divide_by_constant_for_size(i16 %a) minsize optsize {
  ; INPUT: 0xfff0
  %x = sext i16 %a to i32
  %r = urem i32 %x, -7
  ret i32 %r
}
