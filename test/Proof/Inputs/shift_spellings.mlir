// Must fold: x=1, n=31 gives -2147483648 and n=32 gives 0.
func.func @at_most_31(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ule, %n, %c31 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=-1, n=32 gives 0.
func.func @inverted_guard(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %big = arith.cmpi ugt, %n, %c31 : i32
  %ok = arith.xori %big, %true : i1
  %v = arith.shrui %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=1, n=-1 gives 0.
func.func @logical_and_of_signed_tests(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %false = arith.constant false
  %pos = arith.cmpi sge, %n, %c0 : i32
  %small = arith.cmpi slt, %n, %c32 : i32
  %ok = arith.select %pos, %small, %false : i1
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=-1, n=-1 gives 0.
func.func @logical_or_of_signed_tests(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %true = arith.constant true
  %neg = arith.cmpi slt, %n, %c0 : i32
  %big = arith.cmpi sgt, %n, %c31 : i32
  %out = arith.select %neg, %true, %big : i1
  %v = arith.shrui %x, %n : i32
  %r = arith.select %out, %c0, %v : i32
  return %r : i32
}

// Must fold: x=1, n=-1 gives 0 and n=32 gives 0.
func.func @one_select_for_each_test(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %neg = arith.cmpi slt, %n, %c0 : i32
  %big = arith.cmpi sgt, %n, %c31 : i32
  %v = arith.shli %x, %n : i32
  %w = arith.select %big, %c0, %v : i32
  %r = arith.select %neg, %c0, %w : i32
  return %r : i32
}

// Must fold: x=1, n=-1 gives 0 and n=3 gives 8.
func.func @short_circuit(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %neg = arith.cmpi slt, %n, %c0 : i32
  cf.cond_br %neg, ^join(%c0 : i32), ^second
^second:
  %big = arith.cmpi sge, %n, %c32 : i32
  cf.cond_br %big, ^join(%c0 : i32), ^shift
^shift:
  %v = arith.shli %x, %n : i32
  cf.br ^join(%v : i32)
^join(%r: i32):
  return %r : i32
}

// Must fold: x=-1, n=32 gives 0.
func.func @triangle(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  cf.cond_br %ok, ^shift, ^join(%c0 : i32)
^shift:
  %v = arith.shrui %x, %n : i32
  cf.br ^join(%v : i32)
^join(%r: i32):
  return %r : i32
}

// Must fold both results: x=1, y=-1, n=31 gives (-2147483648, 1) and n=32 gives (0, 0).
func.func @two_shifts_in_one_if(%x: i32, %y: i32, %n: i32) -> (i32, i32) {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %r, %s = scf.if %ok -> (i32, i32) {
    %v = arith.shli %x, %n : i32
    %w = arith.shrui %y, %n : i32
    scf.yield %v, %w : i32, i32
  } else {
    scf.yield %c0, %c0 : i32, i32
  }
  return %r, %s : i32, i32
}

// Must fold: x=1, n=64 gives 0.
func.func @high_bits_clear(%x: i32, %n: i32) -> i32 {
  %cm32 = arith.constant -32 : i32
  %c0 = arith.constant 0 : i32
  %high = arith.andi %n, %cm32 : i32
  %ok = arith.cmpi eq, %high, %c0 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=1, n=64 gives 0.
func.func @high_bits_shifted_down(%x: i32, %n: i32) -> i32 {
  %c5 = arith.constant 5 : i32
  %c0 = arith.constant 0 : i32
  %high = arith.shrui %n, %c5 : i32
  %big = arith.cmpi ne, %high, %c0 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %big, %c0, %v : i32
  return %r : i32
}

// Must fold, as a strict refinement: 32 is poison here; x=1, n=33 gives 0.
func.func @guard_too_loose(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ule, %n, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must not fold: the mask defines 32; x=1, n=32 gives 1.
func.func @guard_too_loose_and_masked(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ule, %n, %c32 : i32
  %m = arith.andi %n, %c31 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=1, n=0 gives 0 and n=32 gives -2147483648.
func.func @guard_on_n_minus_one(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.subi %n, %c1 : i32
  %ok = arith.cmpi ult, %m, %c32 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: the guard speaks of n and the amount is n - 1; x=1, n=0 gives 0 and n=33 gives 0.
func.func @amount_is_n_minus_one(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %c1 = arith.constant 1 : i32
  %some = arith.cmpi ne, %n, %c0 : i32
  %small = arith.cmpi ule, %n, %c32 : i32
  %ok = arith.andi %some, %small : i1
  %m = arith.subi %n, %c1 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must not fold: x=1, n=0 gives 0 and n=1 gives 2.
func.func @guard_shifted_by_one(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.subi %n, %c1 : i32
  %ok = arith.cmpi ult, %m, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must not fold on n - 1 alone: x=1, n=32 gives 0.
func.func @amount_shifted_by_one(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c1 = arith.constant 1 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %m = arith.subi %n, %c1 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=1, n=0 gives 0 and n=32 gives 1.
func.func @complement_amount_shl(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %some = arith.cmpi ne, %n, %c0 : i32
  %m = arith.subi %c32, %n : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %some, %v, %c0 : i32
  return %r : i32
}

// Must fold: a guard on the difference defines every n; x=-1, n=33 gives 0.
func.func @guard_on_complement(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.subi %c32, %n : i32
  %ok = arith.cmpi ult, %m, %c32 : i32
  %v = arith.shrui %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=-1, n=0 gives 0 and n=64 gives -1.
func.func @complement_amount_i64(%x: i64, %n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %none = arith.cmpi eq, %n, %c0 : i64
  %m = arith.subi %c64, %n : i64
  %v = arith.shrui %x, %m : i64
  %r = arith.select %none, %c0, %v : i64
  return %r : i64
}

// Must fold, and the difference must still wrap for its other user: x=-1, n=0 gives (0, 32).
func.func @complement_used_twice(%x: i32, %n: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %m = arith.subi %c32, %n : i32
  %v = arith.shrui %x, %m : i32
  %r = arith.select %none, %c0, %v : i32
  return %r, %m : i32, i32
}

// Must not fold: x=-1, n=0 gives 0 and n=1 gives 3.
func.func @complement_of_31(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %m = arith.subi %c31, %n : i32
  %v = arith.shrui %x, %m : i32
  %r = arith.select %none, %c0, %v : i32
  return %r : i32
}

// Must not fold without the mask: x=-1, n=33 gives 1.
func.func @complement_masked(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %d = arith.subi %c32, %n : i32
  %m = arith.andi %d, %c31 : i32
  %v = arith.shrui %x, %m : i32
  %r = arith.select %none, %c0, %v : i32
  return %r : i32
}

// Must fold: x=1, y=-1, n=0 gives 1 and n=4 gives 31.
func.func @funnel(%x: i32, %y: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %m = arith.subi %c32, %n : i32
  %v = arith.shrui %y, %m : i32
  %low = arith.select %none, %c0, %v : i32
  %high = arith.shli %x, %n : i32
  %r = arith.ori %high, %low : i32
  return %r : i32
}

// Must fold and drop nuw: x=1, n=32 gives 0.
func.func @no_unsigned_wrap(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %x, %n overflow<nuw> : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold and drop exact: x=-8, n=32 gives -1.
func.func @exact_ashr(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrsi %x, %n exact : i32
  %fill = arith.shrsi %x, %c31 : i32
  %r = arith.select %ok, %v, %fill : i32
  return %r : i32
}

// Must fold: x=-8, n=32 gives -1.
func.func @fill_by_sign_extension(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrsi %x, %n : i32
  %neg = arith.cmpi slt, %x, %c0 : i32
  %fill = arith.extsi %neg : i1 to i32
  %r = arith.select %ok, %v, %fill : i32
  return %r : i32
}

// Must not fold: the fill comes from another value; x=-8, y=1, n=32 gives 0.
func.func @fill_of_other_value(%x: i32, %y: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrsi %x, %n : i32
  %fill = arith.shrsi %y, %c31 : i32
  %r = arith.select %ok, %v, %fill : i32
  return %r : i32
}

// Must not fold: x=1073741824, n=32 gives 1.
func.func @fill_shifted_by_30(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c30 = arith.constant 30 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrsi %x, %n : i32
  %fill = arith.shrsi %x, %c30 : i32
  %r = arith.select %ok, %v, %fill : i32
  return %r : i32
}

// Must fold: x=-8, n=-1 gives -1.
func.func @ashr_amount_selected(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %m = arith.select %ok, %n, %c31 : i32
  %r = arith.shrsi %x, %m : i32
  return %r : i32
}

// Must fold with the 64-bit amount: x=-8, n=4294967296 gives -1.
func.func @ashr_wide_umin(%x: i32, %n: i64) -> i32 {
  %c31 = arith.constant 31 : i64
  %low = arith.minui %n, %c31 : i64
  %m = arith.trunci %low : i64 to i32
  %r = arith.shrsi %x, %m : i32
  return %r : i32
}

// Must not fold: x=1073741824, n=31 gives 1.
func.func @ashr_umin_30(%x: i32, %n: i32) -> i32 {
  %c30 = arith.constant 30 : i32
  %m = arith.minui %n, %c30 : i32
  %r = arith.shrsi %x, %m : i32
  return %r : i32
}

// Must fold: x=1, n=32 gives 0.
func.func @limited_then_guarded(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %m = arith.minui %n, %c31 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: the value is cleared, not the result; x=1, n=33 gives 0.
func.func @value_cleared(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %y = arith.select %ok, %x, %c0 : i32
  %m = arith.andi %n, %c31 : i32
  %r = arith.shli %y, %m : i32
  return %r : i32
}

// Must fold: n=32 gives -1 and n=4 gives 15.
func.func @mask_by_inversion(%n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %cm1 = arith.constant -1 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %cm1, %n : i32
  %m = arith.xori %v, %cm1 : i32
  %r = arith.select %ok, %m, %cm1 : i32
  return %r : i32
}

// Must fold: n=64 gives -1 and n=4294967296 gives -1.
func.func @mask_by_addition_i64(%n: i64) -> i64 {
  %c64 = arith.constant 64 : i64
  %c1 = arith.constant 1 : i64
  %cm1 = arith.constant -1 : i64
  %ok = arith.cmpi ult, %n, %c64 : i64
  %v = arith.shli %c1, %n : i64
  %m = arith.addi %v, %cm1 : i64
  %r = arith.select %ok, %m, %cm1 : i64
  return %r : i64
}

// Must fold, and the subtraction must lose nuw: n=32 gives -1.
func.func @mask_no_unsigned_wrap(%n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c1 = arith.constant 1 : i32
  %cm1 = arith.constant -1 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %c1, %n overflow<nuw> : i32
  %m = arith.subi %v, %c1 overflow<nuw> : i32
  %r = arith.select %ok, %m, %cm1 : i32
  return %r : i32
}

// Must fold: n=0 gives 0 and n=32 gives -1.
func.func @mask_from_the_top(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %cm1 = arith.constant -1 : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %m = arith.subi %c32, %n : i32
  %v = arith.shrui %cm1, %m : i32
  %r = arith.select %none, %c0, %v : i32
  return %r : i32
}

// Must fold: x=-1, n=32 gives 0 and n=4 gives -16.
func.func @clear_low_bits(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %cm1 = arith.constant -1 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %cm1, %n : i32
  %k = arith.andi %x, %v : i32
  %r = arith.select %ok, %k, %c0 : i32
  return %r : i32
}

// Must not fold unless x is frozen: x=2147483647, n=32 gives 0, not poison.
func.func @clear_low_bits_of_poison(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %cm1 = arith.constant -1 : i32
  %c0 = arith.constant 0 : i32
  %y = arith.addi %x, %c1 overflow<nsw> : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %cm1, %n : i32
  %k = arith.andi %y, %v : i32
  %r = arith.select %ok, %k, %c0 : i32
  return %r : i32
}

// Must not fold: n=32 gives 0.
func.func @mask_with_zero_fallback(%n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c1 = arith.constant 1 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %c1, %n : i32
  %m = arith.subi %v, %c1 : i32
  %r = arith.select %ok, %m, %c0 : i32
  return %r : i32
}

// Must fold per lane: x=[1,2], n=32 gives [0,0] and n=1 gives [2,4].
func.func @broadcast_amount_scalar_guard(%x: vector<2xi32>, %n: i32) -> vector<2xi32> {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant dense<0> : vector<2xi32>
  %ok = arith.cmpi ult, %n, %c32 : i32
  %m = vector.broadcast %n : i32 to vector<2xi32>
  %v = arith.shli %x, %m : vector<2xi32>
  %r = arith.select %ok, %v, %c0 : vector<2xi32>
  return %r : vector<2xi32>
}

// Must fold per lane: x=[1,2], n=32 gives [0,0].
func.func @broadcast_amount_vector_guard(%x: vector<2xi32>, %n: i32) -> vector<2xi32> {
  %c32 = arith.constant dense<32> : vector<2xi32>
  %c0 = arith.constant dense<0> : vector<2xi32>
  %m = vector.broadcast %n : i32 to vector<2xi32>
  %ok = arith.cmpi ult, %m, %c32 : vector<2xi32>
  %v = arith.shli %x, %m : vector<2xi32>
  %r = arith.select %ok, %v, %c0 : vector<2xi1>, vector<2xi32>
  return %r : vector<2xi32>
}

// Must not fold: one lane has a tighter bound; x=[1,1], n=[16,16] gives [65536,0].
func.func @bounds_differ_by_lane(%x: vector<2xi32>, %n: vector<2xi32>) -> vector<2xi32> {
  %c0 = arith.constant dense<0> : vector<2xi32>
  %bound = arith.constant dense<[32, 16]> : vector<2xi32>
  %ok = arith.cmpi ult, %n, %bound : vector<2xi32>
  %v = arith.shli %x, %n : vector<2xi32>
  %r = arith.select %ok, %v, %c0 : vector<2xi1>, vector<2xi32>
  return %r : vector<2xi32>
}

// Must fold: x=1, n=24 gives 0.
func.func @odd_width(%x: i24, %n: i24) -> i24 {
  %c24 = arith.constant 24 : i24
  %c0 = arith.constant 0 : i24
  %ok = arith.cmpi ult, %n, %c24 : i24
  %v = arith.shli %x, %n : i24
  %r = arith.select %ok, %v, %c0 : i24
  return %r : i24
}

// Must not fold: 23 is no mask of the amounts below 24; x=1, n=8 gives 1.
func.func @odd_width_masked(%x: i24, %n: i24) -> i24 {
  %c24 = arith.constant 24 : i24
  %c23 = arith.constant 23 : i24
  %c0 = arith.constant 0 : i24
  %ok = arith.cmpi ult, %n, %c24 : i24
  %m = arith.andi %n, %c23 : i24
  %v = arith.shli %x, %m : i24
  %r = arith.select %ok, %v, %c0 : i24
  return %r : i24
}

// Must fold: the guard is on the narrow amount; x=1, n=-1 gives 0.
func.func @narrow_amount(%x: i32, %n: i8) -> i32 {
  %c32 = arith.constant 32 : i8
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i8
  %m = arith.extui %n : i8 to i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must fold: x=1, n=-1 gives 0.
func.func @sign_extended_amount(%x: i64, %n: i32) -> i64 {
  %c64 = arith.constant 64 : i32
  %c0 = arith.constant 0 : i64
  %ok = arith.cmpi ult, %n, %c64 : i32
  %m = arith.extsi %n : i32 to i64
  %v = arith.shli %x, %m : i64
  %r = arith.select %ok, %v, %c0 : i64
  return %r : i64
}

// Must not fold for one width of index only: x=1, n=40 gives 1099511627776 when index is 64 bits.
func.func @index_value_guard_64(%x: index, %n: index) -> index {
  %c64 = arith.constant 64 : index
  %c0 = arith.constant 0 : index
  %ok = arith.cmpi ult, %n, %c64 : index
  %v = arith.shli %x, %n : index
  %r = arith.select %ok, %v, %c0 : index
  return %r : index
}

// Must not fold for one width of index only: x=1, n=40 gives 0.
func.func @index_value_guard_32(%x: index, %n: index) -> index {
  %c32 = arith.constant 32 : index
  %c0 = arith.constant 0 : index
  %ok = arith.cmpi ult, %n, %c32 : index
  %v = arith.shli %x, %n : index
  %r = arith.select %ok, %v, %c0 : index
  return %r : index
}

// Must not fold on n alone: x=1, n=1, live=0 gives 0.
func.func @guard_with_another_condition(%x: i32, %n: i32, %live: i1) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %small = arith.cmpi ult, %n, %c32 : i32
  %ok = arith.andi %small, %live : i1
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// Must not fold: a false condition hides a poison amount; x=1, n=2147483647, live=0 gives 0.
func.func @only_another_condition(%x: i32, %n: i32, %live: i1) -> i32 {
  %c1 = arith.constant 1 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.addi %n, %c1 overflow<nsw> : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %live, %v, %c0 : i32
  return %r : i32
}

// Must fold, to a narrow shift: x=-1, n=8 gives 0 and n=7 gives 1.
func.func @promoted_lshr_u8(%x: i8, %n: i8) -> i8 {
  %width = arith.constant 8 : i8
  %c0 = arith.constant 0 : i8
  %ok = arith.cmpi ult, %n, %width : i8
  %wide = arith.extui %x : i8 to i32
  %amount = arith.extui %n : i8 to i32
  %v = arith.shrui %wide, %amount : i32
  %low = arith.trunci %v : i32 to i8
  %r = arith.select %ok, %low, %c0 : i8
  return %r : i8
}

// Must fold, to a narrow shift: x=1, n=16 gives 0.
func.func @promoted_shl_i16(%x: i16, %n: i16) -> i16 {
  %width = arith.constant 16 : i16
  %c0 = arith.constant 0 : i16
  %ok = arith.cmpi ult, %n, %width : i16
  %wide = arith.extsi %x : i16 to i32
  %amount = arith.extui %n : i16 to i32
  %v = arith.shli %wide, %amount : i32
  %low = arith.trunci %v : i32 to i16
  %r = arith.select %ok, %low, %c0 : i16
  return %r : i16
}

// Must not fold: the sign fill comes back in; x=-1, n=4 gives -1.
func.func @promoted_lshr_of_signed(%x: i8, %n: i8) -> i8 {
  %width = arith.constant 8 : i8
  %c0 = arith.constant 0 : i8
  %ok = arith.cmpi ult, %n, %width : i8
  %wide = arith.extsi %x : i8 to i32
  %amount = arith.extui %n : i8 to i32
  %v = arith.shrui %wide, %amount : i32
  %low = arith.trunci %v : i32 to i8
  %r = arith.select %ok, %low, %c0 : i8
  return %r : i8
}
