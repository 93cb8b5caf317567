// RUN: %python %S/check_pairs.py %s | FileCheck %s --implicit-check-not=@

// Rewrites of products that the prover must reject. Each is named after its source. The right ones
// beside them show that it is the mistake which is rejected.

func.func @one_sided(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %p = arith.mulf %a, %b : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// CHECK: @one_sided.raised: wrong: (
func.func @one_sided.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @nan_to_zero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %p = arith.mulf %a, %b : f32
  %bad = arith.cmpf uno, %p, %p : f32
  %r = arith.select %bad, %zero, %p : f32
  return %r : f32
}

// CHECK: @nan_to_zero.raised: wrong: (
func.func @nan_to_zero.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @nan_to_zero_unless_input_nan(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %p = arith.mulf %a, %b : f32
  %bad = arith.cmpf uno, %p, %p : f32
  %clean = arith.cmpf ord, %a, %b : f32
  %fix = arith.andi %bad, %clean : i1
  %r = arith.select %fix, %zero, %p : f32
  return %r : f32
}

// CHECK: @nan_to_zero_unless_input_nan.raised: wrong: (
func.func @nan_to_zero_unless_input_nan.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @both_zero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %both = arith.andi %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %both, %zero, %p : f32
  return %r : f32
}

// CHECK: @both_zero.raised: wrong: (
func.func @both_zero.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @min_without_abs(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %low = arith.minnumf %a, %b : f32
  %any = arith.cmpf oeq, %low, %zero : f32
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @min_without_abs.raised: wrong: (
func.func @min_without_abs.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @min_abs_minimum(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %aa = math.absf %a : f32
  %ab = math.absf %b : f32
  %low = arith.minimumf %aa, %ab : f32
  %any = arith.cmpf oeq, %low, %zero : f32
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @min_abs_minimum.raised: wrong: (
func.func @min_abs_minimum.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @product_is_zero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %p = arith.mulf %a, %b : f32
  %any = arith.cmpf oeq, %p, %zero : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @product_is_zero.raised: wrong: (
func.func @product_is_zero.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @own_zero_selected(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %az, %zero, %a : f32
  %m = arith.select %bz, %zero, %b : f32
  %r = arith.mulf %l, %m : f32
  return %r : f32
}

// CHECK: @own_zero_selected.raised: wrong: (
func.func @own_zero_selected.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @guard_on_sign_source(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %cz = arith.cmpf oeq, %c, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %cz, %bz : i1
  %k = math.copysign %a, %c : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @guard_on_sign_source.raised: wrong: (
func.func @guard_on_sign_source.raised(%a: f32, %b: f32, %c: f32) -> f32 {
  %k = math.copysign %a, %c : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

// Where only a is zero, the guard hides the poison of a factor that the op needs to be a zero.
func.func @poison_sign_source(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %s = arith.negf %c fastmath<nnan> : f32
  %k = math.copysign %a, %s : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @poison_sign_source.missing_freeze: wrong: {{.*}} gives 0x00000000 before and poison after
func.func @poison_sign_source.missing_freeze(%a: f32, %b: f32, %c: f32) -> f32 {
  %s = arith.negf %c fastmath<nnan> : f32
  %k = math.copysign %a, %s : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

// CHECK: @poison_sign_source.right: proven
func.func @poison_sign_source.right(%a: f32, %b: f32, %c: f32) -> f32 {
  %s = arith.negf %c fastmath<nnan> : f32
  %t = llvm.freeze %s : f32
  %k = math.copysign %a, %t : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @poison_abs_operand(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %k = math.absf %a fastmath<nnan> : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @poison_abs_operand.lowered_without_freeze: wrong: {{.*}} gives 0x00000000 before and poison after
func.func @poison_abs_operand.lowered_without_freeze(%a: f32, %b: f32) -> f32 {
  %k = math.absf %a fastmath<nnan> : f32
  %r = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%k, %b) : (f32, f32) -> f32
  return %r : f32
}

// CHECK: @poison_abs_operand.right: proven
func.func @poison_abs_operand.right(%a: f32, %b: f32) -> f32 {
  %k = math.absf %a fastmath<nnan> : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @guard_before_narrowing(%a: f64, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f64
  %zero_f32 = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f64
  %bz = arith.cmpf oeq, %b, %zero_f32 : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.truncf %a : f64 to f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero_f32, %p : f32
  return %r : f32
}

// CHECK: @guard_before_narrowing.raised: wrong: (
func.func @guard_before_narrowing.raised(%a: f64, %b: f32) -> f32 {
  %k = arith.truncf %a : f64 to f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @unordered_equal(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf ueq, %a, %zero : f32
  %bz = arith.cmpf ueq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @unordered_equal.raised: wrong: (
func.func @unordered_equal.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @negative_zero_result(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %negzero = arith.constant -0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %negzero, %p : f32
  return %r : f32
}

// CHECK: @negative_zero_result.raised: wrong: {{.*}} gives 0x80000000 before and 0x00000000 after
func.func @negative_zero_result.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @cross_select(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %r = arith.mulf %l, %m : f32
  return %r : f32
}

// CHECK: @cross_select.raised: wrong: {{.*}} gives 0x80000000 before and 0x00000000 after
func.func @cross_select.raised(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @cross_select_nsz(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %r = arith.mulf %l, %m fastmath<nsz> : f32
  return %r : f32
}

// CHECK: @cross_select_nsz.right: proven
func.func @cross_select_nsz.right(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b fastmath<nsz> : f32
  return %r : f32
}

func.func @select_addend(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = math.fma %a, %b, %c : f32
  %r = arith.select %any, %c, %p : f32
  return %r : f32
}

// CHECK: @select_addend.raised: wrong: {{.*}} gives 0x80000000 before and 0x00000000 after
func.func @select_addend.raised(%a: f32, %b: f32, %c: f32) -> f32 {
  %r = gpusafe.fma_legacy %a, %b, %c : f32
  return %r : f32
}

func.func @flags_on_product(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<nnan,ninf,nsz> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @flags_on_product.nnan_kept: wrong: {{.*}} gives 0x00000000 before and poison after
func.func @flags_on_product.nnan_kept(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b fastmath<nnan> : f32
  return %r : f32
}

// CHECK: @flags_on_product.ninf_kept: wrong: {{.*}} gives 0x00000000 before and poison after
func.func @flags_on_product.ninf_kept(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b fastmath<ninf> : f32
  return %r : f32
}

// CHECK: @flags_on_product.nsz_kept: wrong: {{.*}} gives 0x00000000 before and 0x80000000 after
func.func @flags_on_product.nsz_kept(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b fastmath<nsz> : f32
  return %r : f32
}

// CHECK: @flags_on_product.right: proven
func.func @flags_on_product.right(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @outputs_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,ieee"} {
  %zero = arith.constant 0.0 : f32
  %negzero = arith.constant -0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.subf %negzero, %a : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @outputs_flushed.raised: wrong: (
func.func @outputs_flushed.raised(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,ieee"} {
  %negzero = arith.constant -0.0 : f32
  %k = arith.subf %negzero, %a : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @all_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,preserve-sign"} {
  %zero = arith.constant 0.0 : f32
  %negzero = arith.constant -0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.subf %negzero, %a : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @all_flushed.right: proven
func.func @all_flushed.right(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,preserve-sign"} {
  %negzero = arith.constant -0.0 : f32
  %k = arith.subf %negzero, %a : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @dynamic_mode(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,ieee", denormal_fp_math_f32 = "dynamic,dynamic"} {
  %zero = arith.constant 0.0 : f32
  %negzero = arith.constant -0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.subf %negzero, %a : f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @dynamic_mode.raised: wrong: (
func.func @dynamic_mode.raised(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,ieee", denormal_fp_math_f32 = "dynamic,dynamic"} {
  %negzero = arith.constant -0.0 : f32
  %k = arith.subf %negzero, %a : f32
  %r = gpusafe.mul_legacy %k, %b : f32
  return %r : f32
}

func.func @bit_test(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,preserve-sign"} {
  %c2147483647 = arith.constant 2147483647 : i32
  %c0 = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %ai = arith.bitcast %a : f32 to i32
  %am = arith.andi %ai, %c2147483647 : i32
  %az = arith.cmpi eq, %am, %c0 : i32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @bit_test.raised: wrong: (
func.func @bit_test.raised(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,preserve-sign"} {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

func.func @product_then_add(%a: f16, %b: f16, %c: f16) -> f16 {
  %p = gpusafe.mul_legacy %a, %b : f16
  %r = arith.addf %p, %c fastmath<contract> : f16
  return %r : f16
}

// CHECK: @product_then_add.fused: wrong: (
func.func @product_then_add.fused(%a: f16, %b: f16, %c: f16) -> f16 {
  %r = gpusafe.fma_legacy %a, %b, %c : f16
  return %r : f16
}

// CHECK: @product_then_add.contract_added: wrong: (
func.func @product_then_add.contract_added(%a: f16, %b: f16, %c: f16) -> f16 {
  %p = gpusafe.mul_legacy %a, %b fastmath<contract> : f16
  %r = arith.addf %p, %c fastmath<contract> : f16
  return %r : f16
}

func.func @contracted_add(%a: f16, %b: f16, %c: f16) -> f16 {
  %p = gpusafe.mul_legacy %a, %b fastmath<contract> : f16
  %r = arith.addf %p, %c fastmath<contract> : f16
  return %r : f16
}

// CHECK: @contracted_add.right: proven
func.func @contracted_add.right(%a: f16, %b: f16, %c: f16) -> f16 {
  %r = gpusafe.fma_legacy %a, %b, %c fastmath<contract> : f16
  return %r : f16
}

func.func @fused(%a: f16, %b: f16, %c: f16) -> f16 {
  %r = gpusafe.fma_legacy %a, %b, %c : f16
  return %r : f16
}

// CHECK: @fused.split: wrong: (
func.func @fused.split(%a: f16, %b: f16, %c: f16) -> f16 {
  %p = gpusafe.mul_legacy %a, %b : f16
  %r = arith.addf %p, %c : f16
  return %r : f16
}

// A product that underflows to -0.0 is repaired by an add, but not by a fused one.
func.func @plus_zero(%a: f16, %b: f16) -> f16 {
  %zero = arith.constant 0.0 : f16
  %p = gpusafe.mul_legacy %a, %b : f16
  %r = arith.addf %p, %zero : f16
  return %r : f16
}

// CHECK: @plus_zero.fused: wrong: {{.*}} gives 0x0000 before and 0x8000 after
func.func @plus_zero.fused(%a: f16, %b: f16) -> f16 {
  %zero = arith.constant 0.0 : f16
  %r = gpusafe.fma_legacy %a, %b, %zero : f16
  return %r : f16
}

func.func @legacy(%a: f32, %b: f32) -> f32 {
  %r = gpusafe.mul_legacy %a, %b : f32
  return %r : f32
}

// CHECK: @legacy.plain_product: wrong: (
func.func @legacy.plain_product(%a: f32, %b: f32) -> f32 {
  %x = llvm.freeze %a : f32
  %y = llvm.freeze %b : f32
  %r = arith.mulf %x, %y : f32
  return %r : f32
}

// CHECK: @legacy.missing_freeze: wrong: {{.*}} gives 0x00000000 before and poison after
func.func @legacy.missing_freeze(%a: f32, %b: f32) -> f32 {
  %x = llvm.freeze %a : f32
  %r = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%x, %b) : (f32, f32) -> f32
  return %r : f32
}

// A signalling NaN may win against the zero.
// CHECK: @legacy.minnum: wrong: (
func.func @legacy.minnum(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %x = llvm.freeze %a : f32
  %y = llvm.freeze %b : f32
  %ax = math.absf %x : f32
  %ay = math.absf %y : f32
  %low = "llvm.intr.minnum"(%ax, %ay) : (f32, f32) -> f32
  %any = arith.cmpf oeq, %low, %zero : f32
  %p = arith.mulf %x, %y : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// CHECK: @legacy.right: proven
func.func @legacy.right(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %x = llvm.freeze %a : f32
  %y = llvm.freeze %b : f32
  %r = llvm.call_intrinsic "llvm.amdgcn.fma.legacy"(%x, %y, %zero) : (f32, f32, f32) -> f32
  return %r : f32
}

func.func @constant_factor(%a: f32) -> f32 {
  %negtwo = arith.constant -2.0 : f32
  %r = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%a, %negtwo) : (f32, f32) -> f32
  return %r : f32
}

// What stock InstCombine does.
// CHECK: @constant_factor.plain_product: wrong: (0x00000000) gives 0x00000000 before and 0x80000000 after
func.func @constant_factor.plain_product(%a: f32) -> f32 {
  %negtwo = arith.constant -2.0 : f32
  %r = arith.mulf %a, %negtwo : f32
  return %r : f32
}

func.func @negated_result(%a: f32, %b: f32) -> f32 {
  %p = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%a, %b) : (f32, f32) -> f32
  %r = arith.negf %p : f32
  return %r : f32
}

// What stock llc does.
// CHECK: @negated_result.negation_moved: wrong: {{.*}} gives 0x80000000 before and 0x00000000 after
func.func @negated_result.negation_moved(%a: f32, %b: f32) -> f32 {
  %k = arith.negf %b : f32
  %r = llvm.call_intrinsic "llvm.amdgcn.fmul.legacy"(%a, %k) : (f32, f32) -> f32
  return %r : f32
}

func.func @double(%a: f64, %b: f64) -> f64 {
  %r = gpusafe.mul_legacy %a, %b : f64
  return %r : f64
}

// CHECK: @double.computed_in_f32: wrong: (
func.func @double.computed_in_f32(%a: f64, %b: f64) -> f64 {
  %x = arith.truncf %a : f64 to f32
  %y = arith.truncf %b : f64 to f32
  %p = gpusafe.mul_legacy %x, %y : f32
  %r = arith.extf %p : f32 to f64
  return %r : f64
}

// Each lane alone could be explained by some sign, but no one sign explains both.
func.func @one_choice(%a: f32) -> (f32, f32) {
  %p = arith.negf %a fastmath<nsz> : f32
  return %p, %p : f32, f32
}

// CHECK: @one_choice.made_twice: wrong: (
func.func @one_choice.made_twice(%a: f32) -> (f32, f32) {
  %p = arith.negf %a fastmath<nsz> : f32
  %q = arith.negf %a fastmath<nsz> : f32
  return %p, %q : f32, f32
}
