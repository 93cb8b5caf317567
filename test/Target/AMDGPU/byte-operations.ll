; Expressions that the back end selects as SDWA, v_perm, v_dot4, v_bitop3 or v_ashr_pk.

; RUN: %python %S/Inputs/compare_values.py %s
; RUN: %python %S/Inputs/compare_values.py %s --pipeline emit-llvm --chips gfx950

define i32 @add_high_byte(i16 %a, i32 %b) {
  ; INPUT: 0x8000 0
  %high = ashr i16 %a, 8
  %wide = zext i16 %high to i32
  %r = add i32 %wide, %b
  ret i32 %r
}

define i32 @add_extended_byte_lane(i16 %a, i32 %b) {
  %bytes = bitcast i16 %a to <2 x i8>
  %high = extractelement <2 x i8> %bytes, i32 1
  %signed = sext i8 %high to i16
  %wide = zext i16 %signed to i32
  %r = add i32 %wide, %b
  ret i32 %r
}

define i32 @add_byte_of_signed_word(i32 %a, i32 %b, i32 %c) {
  ; INPUT: 0x00800000 0 0
  %high = ashr i32 %a, 16
  %byte = and i32 %high, 255
  %x = sub i32 %byte, %b
  %y = sub i32 %high, %c
  %r = mul i32 %x, %y
  ret i32 %r
}

define i32 @merge_over_sign_bytes(i32 %a, i32 %b) {
  ; INPUT: 0x80000000 0
  %high = ashr i32 %a, 24
  %shifted = shl i32 %b, 8
  %r = or i32 %high, %shifted
  ret i32 %r
}

define i32 @select_sign_byte(i32 %a, i32 %b) {
  ; INPUT: 0x80000000 0
  %high = ashr i32 %a, 16
  %x = and i32 %high, 16711935
  %y = and i32 %b, -16711936
  %z = lshr i32 %y, 8
  %w = shl i32 %z, 8
  %r = or i32 %x, %w
  ret i32 %r
}

define i32 @funnel_shift_sign_bytes(i32 %a, i32 %b) {
  %high = ashr i32 %a, 16
  %masked = and i32 %high, -256
  %r = call i32 @llvm.fshr(i32 %b, i32 %masked, i32 8)
  ret i32 %r
}

define i32 @add_masked_product(i8 %a, i8 %b) {
  ; INPUT: 2 3
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %product = mul i32 %x, %y
  %low = and i32 %product, 15
  %r = add i32 %low, %product
  ret i32 %r
}

define i32 @add_shifted_product(i8 %a, i8 %b, i8 %c, i8 %d) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %z = zext i8 %c to i32
  %w = zext i8 %d to i32
  %first = mul i32 %x, %y
  %second = mul i32 %z, %w
  %shifted = lshr i32 %first, 3
  %r = add i32 %shifted, %second
  ret i32 %r
}

define i32 @add_products_of_12_bits(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) {
  %x = and i32 %a, 4095
  %y = and i32 %b, 4095
  %z = and i32 %c, 4095
  %w = and i32 %d, 4095
  %first = mul i32 %x, %y
  %second = mul i32 %z, %w
  %sum = add i32 %first, %e
  %r = add i32 %sum, %second
  ret i32 %r
}

define i64 @add_products_to_wide_sum(i32 inreg %a, i32 inreg %b, i64 inreg %c) {
  %u = zext i32 %a to i64
  %v = zext i32 %b to i64
  %x = and i64 %u, 255
  %y = and i64 %v, 255
  %z = lshr i64 %u, 24
  %w = lshr i64 %v, 24
  %first = mul i64 %x, %y
  %second = mul i64 %z, %w
  %sum = add i64 %first, %c
  %r = add i64 %sum, %second
  ret i64 %r
}

; A true dot product keeps its instruction.
; RUN: gpusafe compile %s --target gfx942 | FileCheck %s
; CHECK-LABEL: {{^}}add_byte_products:
; CHECK:       v_dot4_u32_u8
define i32 @add_byte_products(i32 %a, i32 %b, i32 %c) {
  %x = and i32 %a, 255
  %y = and i32 %b, 255
  %z = lshr i32 %a, 24
  %w = lshr i32 %b, 24
  %first = mul i32 %x, %y
  %second = mul i32 %z, %w
  %sum = add i32 %first, %c
  %r = add i32 %sum, %second
  ret i32 %r
}

define i32 @combine_bits(i32 %a, i32 %b, i32 %c) {
  ; INPUT: 0xaa 0xf0 0xcc
  %union = or i32 %b, %a
  %only_b = xor i32 %union, %a
  %masked = and i32 %only_b, %c
  %toggled = xor i32 %union, %masked
  %r = xor i32 %toggled, %c
  ret i32 %r
}

define i16 @combine_half_words(i16 %a, i16 %b, i16 %c) {
  %union = or i16 %a, %b
  %only_b = xor i16 %union, %a
  %masked = and i16 %only_b, %c
  %toggled = xor i16 %masked, %union
  %r = xor i16 %toggled, %c
  ret i16 %r
}

define i64 @combine_double_words(i64 %a, i64 %b, i64 %c) {
  %union = or i64 %a, %b
  %only_b = xor i64 %union, %a
  %masked = and i64 %only_b, %c
  %toggled = xor i64 %masked, %union
  %r = xor i64 %toggled, %c
  ret i64 %r
}

define i32 @merge_under_mask(i32 %a, i32 %b, i32 %c) {
  %value = xor i32 %a, %b
  %inverse = xor i32 %c, -1
  %x = and i32 %a, %c
  %y = and i32 %value, %inverse
  %merged = or i32 %x, %y
  %r = xor i32 %merged, %b
  ret i32 %r
}

define i32 @pack_saturated_bytes(i32 %a, i32 %b, i32 %c) {
  %amount = and i32 %c, 31
  %x = ashr i32 %a, %amount
  %y = ashr i32 %b, %amount
  %x_low = call i32 @llvm.smax(i32 %x, i32 -128)
  %y_low = call i32 @llvm.smax(i32 %y, i32 -128)
  %x_byte = call i32 @llvm.smin(i32 %x_low, i32 127)
  %y_byte = call i32 @llvm.smin(i32 %y_low, i32 127)
  %low = and i32 %x_byte, 255
  %high = shl i32 %y_byte, 8
  %r = or i32 %high, %low
  ret i32 %r
}

define i64 @swap_lanes_by_or(i64 %a) {
  %v = bitcast i64 %a to <2 x i32>
  %first = extractelement <2 x i32> %v, i32 0
  %second = extractelement <2 x i32> %v, i32 1
  %low = insertelement <2 x i32> zeroinitializer, i32 %second, i32 0
  %high = insertelement <2 x i32> zeroinitializer, i32 %first, i32 1
  %swapped = or <2 x i32> %low, %high
  %r = bitcast <2 x i32> %swapped to i64
  ret i64 %r
}

define i32 @pack_unsigned_saturated_bytes(i32 %a, i32 %b) {
  ; INPUT: 0x12340000 0
  %x = ashr i32 %a, 4
  %y = ashr i32 %b, 4
  %x_low = call i32 @llvm.smax(i32 %x, i32 0)
  %y_low = call i32 @llvm.smax(i32 %y, i32 0)
  %x_byte = call i32 @llvm.smin(i32 %x_low, i32 255)
  %y_byte = call i32 @llvm.smin(i32 %y_low, i32 255)
  %high = shl i32 %y_byte, 8
  %r = or i32 %high, %x_byte
  ret i32 %r
}

define i32 @compare_sign_extended_bits(i32 %a, float %b) {
  ; INPUT: 0xffff0000 0x3f800000
  %high = ashr i32 %a, 16
  %x = bitcast i32 %high to float
  %less = fcmp olt float %x, %b
  %r = zext i1 %less to i32
  ret i32 %r
}

define i64 @scale_middle_word(i64 %a) {
  ; INPUT: 0x3f8000000000
  %shifted = lshr i64 %a, 16
  %word = trunc i64 %shifted to i32
  %x = bitcast i32 %word to float
  %partial = insertelement <2 x float> poison, float %x, i32 0
  %pair = insertelement <2 x float> %partial, float %x, i32 1
  %product = fmul <2 x float> %pair, <float 3.0, float 5.0>
  %r = bitcast <2 x float> %product to i64
  ret i64 %r
}
