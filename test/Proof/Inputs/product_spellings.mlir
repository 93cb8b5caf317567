// Must fold: a=0.0, b=inf gives +0.0.
func.func @logical_or(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.select %az, %true, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=inf, b=-0.0 gives +0.0.
func.func @logical_and(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %false = arith.constant false
  %an = arith.cmpf une, %a, %zero : f32
  %bn = arith.cmpf une, %b, %zero : f32
  %both = arith.select %an, %bn, %false : i1
  %p = arith.mulf %b, %a : f32
  %r = arith.select %both, %p, %zero : f32
  return %r : f32
}

// Must fold: a=-0.0, b=NaN gives +0.0.
func.func @inverted_guard(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %none = arith.xori %any, %true : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %none, %p, %zero : f32
  return %r : f32
}

// Must fold: a=0.0, b=inf gives +0.0 and a=2.0, b=3.0 gives 6.0.
func.func @short_circuit(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  cf.cond_br %az, ^join(%zero : f32), ^second
^second:
  %bz = arith.cmpf oeq, %b, %zero : f32
  cf.cond_br %bz, ^join(%zero : f32), ^multiply
^multiply:
  %p = arith.mulf %a, %b : f32
  cf.br ^join(%p : f32)
^join(%r: f32):
  return %r : f32
}

// Must fold: both tests jump to one block; a=inf, b=0.0 gives +0.0.
func.func @short_circuit_shared_arm(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  cf.cond_br %az, ^clear, ^second
^second:
  %bz = arith.cmpf oeq, %b, %zero : f32
  cf.cond_br %bz, ^clear, ^multiply
^clear:
  cf.br ^join(%zero : f32)
^multiply:
  %p = arith.mulf %a, %b : f32
  cf.br ^join(%p : f32)
^join(%r: f32):
  return %r : f32
}

// Must fold: the condition itself comes from a branch; a=inf, b=0.0 gives +0.0.
func.func @short_circuit_condition(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %az = arith.cmpf oeq, %a, %zero : f32
  %any = scf.if %az -> (i1) {
    scf.yield %true : i1
  } else {
    %bz = arith.cmpf oeq, %b, %zero : f32
    scf.yield %bz : i1
  }
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=inf, b=0.0 gives +0.0.
func.func @nested_ifs(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %r = scf.if %az -> (f32) {
    scf.yield %zero : f32
  } else {
    %bz = arith.cmpf oeq, %b, %zero : f32
    %q = scf.if %bz -> (f32) {
      scf.yield %zero : f32
    } else {
      %p = arith.mulf %a, %b : f32
      scf.yield %p : f32
    }
    scf.yield %q : f32
  }
  return %r : f32
}

// Must fold: the sign ops are on the tests; a=-0.0, b=inf gives +0.0.
func.func @tests_of_abs_and_negation(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %aa = math.absf %a : f32
  %nb = arith.negf %b : f32
  %az = arith.cmpf oeq, %aa, %zero : f32
  %bz = arith.cmpf oeq, %nb, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: different sign ops on each side; a=2.0, b=-3.0, c=-1.0 gives 6.0.
func.func @sign_ops_on_both_sides(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %aa = math.absf %a : f32
  %az = arith.cmpf oeq, %aa, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %na = arith.negf %a : f32
  %k = math.copysign %b, %c : f32
  %p = arith.mulf %na, %k : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=-0.0, b=inf gives +0.0.
func.func @abs_at_most_zero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %aa = math.absf %a : f32
  %ab = math.absf %b : f32
  %az = arith.cmpf ole, %aa, %zero : f32
  %bz = arith.cmpf ole, %ab, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: a=-1.0, b=1.0 gives +0.0.
func.func @at_most_zero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf ole, %a, %zero : f32
  %bz = arith.cmpf ole, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: a=1.0e-40, b=1.0 gives +0.0.
func.func @test_against_a_denormal(%a: f32, %b: f32) -> f32 {
  %tiny = arith.constant 1.0e-40 : f32
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %tiny : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: a=0.0, b=-0.0 gives -0.0.
func.func @exclusive_or(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.xori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold on a and b alone: a=1.0, b=1.0, c=0.0 gives +0.0.
func.func @third_test(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %cz = arith.cmpf oeq, %c, %zero : f32
  %more = arith.ori %any, %cz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %more, %zero, %p : f32
  return %r : f32
}

// Must not fold unless c is frozen: a=0.0, b=1.0, c=NaN gives +0.0, not poison.
func.func @poison_sign_source_of_square(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %s = arith.negf %c fastmath<nnan> : f32
  %k = math.copysign %a, %s : f32
  %p = arith.mulf %k, %a : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must not fold to a plain product: a=0.0 gives +0.0.
func.func @negated_square(%a: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %na = arith.negf %a : f32
  %p = arith.mulf %na, %a : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must not fold while ninf stays on the negation: a=inf, b=0.0 gives +0.0.
func.func @no_infinities_on_negation(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %na = arith.negf %a fastmath<ninf> : f32
  %p = arith.mulf %na, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold, given nnan on the compares: a=0.0, b=inf gives +0.0.
func.func @unordered_equal_nnan(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf ueq, %a, %zero fastmath<nnan> : f32
  %bz = arith.cmpf ueq, %b, %zero fastmath<nnan> : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: only one compare has nnan; a=1.0, b=NaN gives +0.0.
func.func @unordered_equal_half_nnan(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf ueq, %a, %zero fastmath<nnan> : f32
  %bz = arith.cmpf ueq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold, and nsz must not reach the guarded zero: a=-0.0, b=1.0 gives +0.0.
func.func @nsz_on_product(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<nsz> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// May fold, if both users still agree on the sign of a product that underflows.
func.func @nsz_product_used_twice(%a: f32, %b: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<nsz> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r, %p : f32, f32
}

// Must fold: a=0.0, b=inf gives +0.0.
func.func @fast_product(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<fast> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold, and nnan must not see the cleared factor: a=0.0, b=NaN gives +0.0.
func.func @cross_select_nnan_nsz(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %p = arith.mulf %l, %m fastmath<nnan,nsz> : f32
  %r = arith.addf %p, %zero : f32
  return %r : f32
}

// Must fold, and ninf must not see the cleared factors: a=0.0, b=inf gives +0.0.
func.func @both_cleared_ninf(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %l = arith.select %any, %zero, %a : f32
  %m = arith.select %any, %zero, %b : f32
  %r = arith.mulf %l, %m fastmath<ninf> : f32
  return %r : f32
}

// Must not fold: adding -0.0 repairs nothing; a=-0.0, b=1.0 gives -0.0.
func.func @cross_select_plus_negzero(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %negzero = arith.constant -0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %p = arith.mulf %l, %m : f32
  %r = arith.addf %p, %negzero : f32
  return %r : f32
}

// Must not fold for the user that sees the sign: a=-0.0, b=1.0 gives (+0.0, -0.0).
func.func @cross_select_with_two_users(%a: f32, %b: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %p = arith.mulf %l, %m : f32
  %r = arith.addf %p, %zero : f32
  return %r, %p : f32, f32
}

// Must not fold: only one factor is cleared; a=0.0, b=inf gives NaN.
func.func @one_factor_cleared(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %l = arith.select %any, %zero, %a : f32
  %r = arith.mulf %l, %b fastmath<nsz> : f32
  return %r : f32
}

// Must fold: a=0.0, b=inf, c=-0.0 gives +0.0.
func.func @guarded_fma(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = math.fma %a, %b, %c : f32
  %s = arith.addf %c, %zero : f32
  %r = arith.select %any, %s, %p : f32
  return %r : f32
}

// Must not fold while the guard hides no sign: a=0.0, b=1.0, c=-0.0 gives -0.0.
func.func @select_addend_nsz_on_fma(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = math.fma %a, %b, %c fastmath<nsz> : f32
  %r = arith.select %any, %c, %p : f32
  return %r : f32
}

// Must fold, and may fuse: a=0.0, b=inf, c=-0.0 gives +0.0.
func.func @contracted_add(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.addf %c, %q fastmath<contract> : f32
  return %r : f32
}

// Must fold, and may fuse: a=0.0, b=inf, c=-0.0 gives -0.0.
func.func @contracted_subtraction_of_product(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.subf %c, %q fastmath<contract> : f32
  return %r : f32
}

// Must fold, and may fuse: a=0.0, b=inf, c=0.0 gives +0.0.
func.func @contracted_subtraction_from_product(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.subf %q, %c fastmath<contract> : f32
  return %r : f32
}

// Must fold, and nnan on the add must not see the factors: a=0.0, b=NaN, c=1.0 gives 1.0.
func.func @contracted_add_nnan(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.addf %q, %c fastmath<nnan,ninf,contract> : f32
  return %r : f32
}

// Must fold and round twice: a=4097.0, b=4097.0, c=-16785408.0 gives +0.0.
func.func @contract_on_product_only(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.addf %q, %c : f32
  return %r : f32
}

// Must fold and round twice: a=4097.0, b=4097.0, c=-16785408.0 gives +0.0.
func.func @contract_on_add_only(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %q = arith.select %any, %zero, %p : f32
  %r = arith.addf %q, %c fastmath<contract> : f32
  return %r : f32
}

// Must fold and round once: a=4097.0, b=4097.0, c=-16785408.0 gives 1.0.
func.func @fma_with_contract(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %l = arith.select %any, %zero, %a : f32
  %m = arith.select %any, %zero, %b : f32
  %r = math.fma %l, %m, %c fastmath<contract> : f32
  return %r : f32
}

// Must fold: a=0.0 gives +0.0 and a=-1.0 gives -inf.
func.func @infinite_constant(%a: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %inf = arith.constant 0x7F800000 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %p = arith.mulf %a, %inf : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must not fold: a=inf gives NaN and a=-1.0 gives -0.0.
func.func @zero_constant(%a: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %p = arith.mulf %a, %zero : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must fold: a=0.0 gives +0.0 and a=-1.0 gives -1.0e-40.
func.func @denormal_constant(%a: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %tiny = arith.constant 1.0e-40 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %p = arith.mulf %a, %tiny : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must not fold: the constant is flushed; a=inf gives NaN.
func.func @denormal_constant_flushed(%a: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,preserve-sign"} {
  %zero = arith.constant 0.0 : f32
  %tiny = arith.constant 1.0e-40 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %p = arith.mulf %a, %tiny : f32
  %r = arith.select %az, %zero, %p : f32
  return %r : f32
}

// Must not fold: one lane's constant is a zero; a=[1.0,inf] gives [2.0,NaN].
func.func @zero_constant_in_one_lane(%a: vector<2xf32>) -> vector<2xf32> {
  %zero = arith.constant dense<0.0> : vector<2xf32>
  %k = arith.constant dense<[2.0, 0.0]> : vector<2xf32>
  %az = arith.cmpf oeq, %a, %zero : vector<2xf32>
  %p = arith.mulf %a, %k : vector<2xf32>
  %r = arith.select %az, %zero, %p : vector<2xi1>, vector<2xf32>
  return %r : vector<2xf32>
}

// Must fold: a=0.0, b=inf gives +0.0.
func.func @brain_float(%a: bf16, %b: bf16) -> bf16 {
  %zero = arith.constant 0.0 : bf16
  %az = arith.cmpf oeq, %a, %zero : bf16
  %bz = arith.cmpf oeq, %b, %zero : bf16
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : bf16
  %r = arith.select %any, %zero, %p : bf16
  return %r : bf16
}

// May fold, since widening makes no new zero: a=0.0, b=inf gives +0.0.
func.func @guard_before_widening(%a: f16, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f16
  %zero_f32 = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f16
  %bz = arith.cmpf oeq, %b, %zero_f32 : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.extf %a : f16 to f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero_f32, %p : f32
  return %r : f32
}

// Must not fold: a bf16 denormal is an f32 denormal, which is flushed; a=1.0e-39, b=inf gives NaN.
func.func @guard_before_widening_flushed(%a: bf16, %b: f32) -> f32 attributes {denormal_fp_math_f32 = "preserve-sign,preserve-sign"} {
  %zero = arith.constant 0.0 : bf16
  %zero_f32 = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : bf16
  %bz = arith.cmpf oeq, %b, %zero_f32 : f32
  %any = arith.ori %az, %bz : i1
  %k = arith.extf %a : bf16 to f32
  %p = arith.mulf %k, %b : f32
  %r = arith.select %any, %zero_f32, %p : f32
  return %r : f32
}

// Must fold: a=1.0e-40, b=inf gives +0.0.
func.func @all_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,preserve-sign"} {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=0.0, b=inf gives +0.0.
func.func @dynamic_mode(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "dynamic,dynamic"} {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=1.0e-40, b=inf gives -inf.
func.func @subtract_from_negzero(%a: f32, %b: f32) -> f32 {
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

// Must fold: a=1.0e-40, b=inf gives +0.0.
func.func @subtract_from_negzero_all_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,preserve-sign"} {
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

// Must not fold: the subtraction may flush a denormal that the test let through.
func.func @subtract_from_negzero_f32_outputs_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,ieee", denormal_fp_math_f32 = "preserve-sign,ieee"} {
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

// Must not fold: the mode for f32 says nothing of f64.
func.func @subtract_from_negzero_f64_outputs_flushed(%a: f64, %b: f64) -> f64 attributes {denormal_fp_math = "positive-zero,ieee", denormal_fp_math_f32 = "ieee,ieee"} {
  %zero = arith.constant 0.0 : f64
  %negzero = arith.constant -0.0 : f64
  %az = arith.cmpf oeq, %a, %zero : f64
  %bz = arith.cmpf oeq, %b, %zero : f64
  %any = arith.ori %az, %bz : i1
  %k = arith.subf %negzero, %a : f64
  %p = arith.mulf %k, %b : f64
  %r = arith.select %any, %zero, %p : f64
  return %r : f64
}

// Must not fold: the test sees the flushed difference, and the product does not.
func.func @test_of_difference_outputs_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,ieee"} {
  %negzero = arith.constant -0.0 : f32
  %zero = arith.constant 0.0 : f32
  %k = arith.subf %negzero, %a : f32
  %az = arith.cmpf oeq, %k, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: the minimum may flush a denormal that the product keeps.
func.func @min_abs_outputs_flushed(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "preserve-sign,ieee"} {
  %zero = arith.constant 0.0 : f32
  %aa = math.absf %a : f32
  %ab = math.absf %b : f32
  %low = arith.minimumf %aa, %ab fastmath<nnan> : f32
  %any = arith.cmpf oeq, %low, %zero : f32
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must fold: a=-0.0, b=inf gives +0.0.
func.func @bit_test(%a: f32, %b: f32) -> f32 {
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

// Must not fold: the test misses -0.0; a=-0.0, b=inf gives NaN.
func.func @bit_test_with_sign(%a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %ai = arith.bitcast %a : f32 to i32
  %az = arith.cmpi eq, %ai, %c0 : i32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

// Must not fold: inputs may be flushed.
func.func @bit_test_dynamic_mode(%a: f32, %b: f32) -> f32 attributes {denormal_fp_math = "ieee,dynamic"} {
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

// Must not fold: a flushed product is +0.0 and its negation -0.0; a=2.0, b=3.0 gives -6.0.
func.func @negated_with_positive_flush(%a: f32, %b: f32) -> f32
    attributes {denormal_fp_math = "positive-zero,ieee"} {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %k = arith.negf %p : f32
  %r = arith.select %any, %zero, %k : f32
  return %r : f32
}
