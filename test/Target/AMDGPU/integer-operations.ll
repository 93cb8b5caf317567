; Carries, 24-bit products, bit counts, funnel shifts and bit fields.

; RUN: %python %S/Inputs/compare_values.py %s
; RUN: %python %S/Inputs/compare_values.py %s --pipeline emit-llvm --chips gfx942

define i32 @carry_after_product(i64 %a, i64 %b, i32 %c) {
  %product = mul i64 %a, %b
  %addend = zext i32 %c to i64
  %sum = add i64 %product, %addend
  %carry = icmp ult i64 %sum, %product
  %r = zext i1 %carry to i32
  ret i32 %r
}

define i64 @carry_after_high_sum(i32 %a, i32 %b, i32 %c, i32 %d) {
  ; INPUT: 0xffffffff 1 0 0
  %high = add i32 %a, %b
  %partial = insertelement <2 x i32> poison, i32 %c, i32 0
  %words = insertelement <2 x i32> %partial, i32 %high, i32 1
  %x = bitcast <2 x i32> %words to i64
  %y = zext i32 %d to i64
  %sum = add i64 %x, %y
  %carry = icmp ult i64 %sum, %x
  %r = select i1 %carry, i64 7, i64 %sum
  ret i64 %r
}

define i32 @carry_of_carry(i32 %a, i32 %b, i32 %c, i32 %d) {
  ; INPUT: 0xffffffff 1 0 0
  %low = call {i32, i1} @llvm.uadd.with.overflow(i32 %c, i32 %d)
  %low_carry = extractvalue {i32, i1} %low, 1
  %increment = zext i1 %low_carry to i32
  %sum = add i32 %a, %b
  %high = call {i32, i1} @llvm.uadd.with.overflow(i32 %sum, i32 %increment)
  %value = extractvalue {i32, i1} %high, 0
  %carry = extractvalue {i32, i1} %high, 1
  %r = select i1 %carry, i32 7, i32 %value
  ret i32 %r
}

define i64 @borrow_after_high_difference(i32 %a, i32 %b, i32 %c, i32 %d) {
  ; INPUT: 0 1 0 0
  %high = sub i32 %a, %b
  %partial = insertelement <2 x i32> poison, i32 %c, i32 0
  %words = insertelement <2 x i32> %partial, i32 %high, i32 1
  %x = bitcast <2 x i32> %words to i64
  %y = zext i32 %d to i64
  %r = call i64 @llvm.usub.sat(i64 %x, i64 %y)
  ret i64 %r
}

define i64 @add_product_of_24_bits(i32 %a, i32 %b, i64 %c) {
  ; INPUT: 0x1000002 3 0
  %u = and i32 %a, 16777215
  %v = and i32 %b, 16777215
  %x = zext i32 %u to i64
  %y = zext i32 %v to i64
  %product = mul i64 %x, %y
  %r = add i64 %product, %c
  ret i64 %r
}

define i64 @add_multiple_of_24_bits(i64 %a, i64 %c) {
  %x = and i64 %a, 16777215
  %product = mul i64 %x, 12345
  %r = add i64 %product, %c
  ret i64 %r
}

define i32 @product_of_24_bits_overflows(i64 %a, i64 %b) {
  ; INPUT: 0x7000000000000000 0x7000000000000000
  %x = ashr i64 %a, 40
  %y = ashr i64 %b, 40
  %product = call {i64, i1} @llvm.smul.with.overflow(i64 %x, i64 %y)
  %overflow = extractvalue {i64, i1} %product, 1
  %r = zext i1 %overflow to i32
  ret i32 %r
}

define i64 @high_product_of_24_bits(i32 %a, i32 %b) {
  %u = ashr i32 %a, 8
  %v = ashr i32 %b, 8
  %x = sext i32 %u to i128
  %y = sext i32 %v to i128
  %product = mul i128 %x, %y
  %high = lshr i128 %product, 64
  %r = trunc i128 %high to i64
  ret i64 %r
}

define i16 @find_high_bit_of_half_word(i16 %a) {
  ; INPUT: 1
  %count = call i16 @llvm.ctlz(i16 %a, i1 false)
  %is_zero = icmp eq i16 %a, 0
  %r = select i1 %is_zero, i16 -1, i16 %count
  ret i16 %r
}

define i8 @find_high_bit_of_byte(i8 %a) {
  %count = call i8 @llvm.ctlz(i8 %a, i1 false)
  %is_nonzero = icmp ne i8 %a, 0
  %r = select i1 %is_nonzero, i8 %count, i8 -1
  ret i8 %r
}

define i32 @uniform_funnel_shift_left(i32 inreg %a, i32 inreg %b) {
  ; INPUT: 0x12345678 0x9abcdef0
  %r = call i32 @llvm.fshl(i32 %a, i32 %b, i32 5)
  ret i32 %r
}

define i32 @uniform_funnel_shift_by_negative(i32 inreg %a, i32 inreg %b) {
  %r = call i32 @llvm.fshr(i32 %a, i32 %b, i32 -3)
  ret i32 %r
}

define i64 @uniform_wide_funnel_shift(i64 inreg %a, i64 inreg %b) {
  %r = call i64 @llvm.fshl(i64 %a, i64 %b, i64 5)
  ret i64 %r
}

define i32 @extract_field_of_negative(i8 %a) {
  ; INPUT: 0x80
  %x = sext i8 %a to i32
  %r = call i32 @llvm.amdgcn.ubfe(i32 %x, i32 0, i32 16)
  ret i32 %r
}

define i32 @extract_field_with_large_width(i32 %a, i32 %b) {
  ; INPUT: 0x70 0
  %x = call i32 @llvm.amdgcn.sbfe(i32 %a, i32 %b, i32 40)
  %r = call i32 @llvm.amdgcn.sbfe(i32 %x, i32 0, i32 4)
  ret i32 %r
}

define i64 @set_high_word(i64 %a, i32 %b) {
  ; INPUT: 0 0
  %v = bitcast i64 %a to <2 x i32>
  %merged = or <2 x i32> %v, <i32 5, i32 -1>
  %bits = bitcast <2 x i32> %merged to i64
  %r = lshr i64 %bits, 24
  ret i64 %r
}

define i64 @merge_with_negative_value(i64 %a, i32 %b) {
  ; INPUT: 0 0
  %low = zext i32 %b to i64
  %negative = or i64 %low, -4294967296
  %product = mul i64 %a, %negative
  %merged = or i64 %product, %negative
  %r = add i64 %merged, %negative
  ret i64 %r
}
