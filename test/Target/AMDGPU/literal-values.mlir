// MLIR that LLVM 22 miscompiles, with literal expected values.

// RUN: gpusafe compile %s --target gfx950 -o %t.O3.s
// RUN: gpusafe compile %s --target gfx942 -O0 -o %t.O0.s

// amdgpu_24_bit_remainder
// RUN: %evaluate-gcn %t.O3.s get_remainder 12582914 3 | grep 'v0=0x00000002'
func.func @get_remainder(%dividend: i32, %divisor: i32) -> i32 {
  %mask = arith.constant 0xffffff : i32
  %low_dividend = arith.andi %dividend, %mask : i32
  %low_divisor = arith.andi %divisor, %mask : i32
  %result = arith.remui %low_dividend, %low_divisor : i32
  return %result : i32
}

// amdgpu_bitop3_truth_table
// RUN: %evaluate-gcn %t.O3.s combine_bits 0xaa 0xf0 0xcc | grep 'v0=0x00000076'
func.func @combine_bits(%a: i32, %b: i32, %c: i32) -> i32 {
  %union = arith.ori %a, %b : i32
  %only_b = arith.xori %union, %a : i32
  %masked = arith.andi %only_b, %c : i32
  %toggled = arith.xori %masked, %union : i32
  %result = arith.xori %toggled, %c : i32
  return %result : i32
}

// amdgpu_dot4_matches_and
// RUN: %evaluate-gcn %t.O3.s add_masked_product 2 3 | grep 'v0=0x0000000c'
func.func @add_masked_product(%left: i8, %right: i8) -> i32 {
  %mask = arith.constant 15 : i32
  %wide_left = arith.extui %left : i8 to i32
  %wide_right = arith.extui %right : i8 to i32
  %product = arith.muli %wide_left, %wide_right : i32
  %low_bits = arith.andi %product, %mask : i32
  %result = arith.addi %low_bits, %product : i32
  return %result : i32
}

// amdgpu_i64_division_of_int_min
// RUN: %evaluate-gcn %t.O3.s divide_signed_words 0x80000000 0xffffffff --result-count 2 | grep 'v0=0x80000000 v1=0x00000000'
func.func @divide_signed_words(%dividend: i32, %divisor: i32) -> i64 {
  %wide_dividend = arith.extsi %dividend : i32 to i64
  %wide_divisor = arith.extsi %divisor : i32 to i64
  %result = arith.divsi %wide_dividend, %wide_divisor : i64
  return %result : i64
}

// amdgpu_sdwa_sign_extension
// RUN: %evaluate-gcn %t.O3.s add_high_byte 0x8000 0 | grep 'v0=0x0000ff80'
func.func @add_high_byte(%input: i16, %addend: i32) -> i32 {
  %amount = arith.constant 8 : i16
  %high_byte = arith.shrsi %input, %amount : i16
  %wide = arith.extui %high_byte : i16 to i32
  %result = arith.addi %wide, %addend : i32
  return %result : i32
}

// amdgpu_select_ordered_not_equal_nan
// RUN: %evaluate-gcn %t.O3.s select_unless_equal 0x7fc00000 0 | grep 'v0=0x40600000'
func.func @select_unless_equal(%input: f32, %alternative: f32) -> f32 {
  %constant = arith.constant 3.5 : f32
  %is_different = arith.cmpf one, %input, %constant : f32
  %result = arith.select %is_different, %alternative, %constant : f32
  return %result : f32
}

// amdgpu_unsigned_division_of_sign_extended
// RUN: %evaluate-gcn %t.O0.s divide_unsigned_words 0xfffffffe 0xffffffff | grep 'v0=0x00000000'
func.func @divide_unsigned_words(%dividend: i16, %divisor: i16) -> i32 {
  %wide_dividend = arith.extsi %dividend : i16 to i32
  %wide_divisor = arith.extsi %divisor : i16 to i32
  %result = arith.divui %wide_dividend, %wide_divisor : i32
  return %result : i32
}

// amdgpu_zero_minus_becomes_negation
// RUN: %evaluate-gcn %t.O3.s scale_difference 0 0x3f800000 | grep 'v0=0x00000000'
func.func @scale_difference(%input: f32, %factor: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %difference = arith.subf %zero, %input : f32
  %result = arith.mulf %difference, %factor : f32
  return %result : f32
}
