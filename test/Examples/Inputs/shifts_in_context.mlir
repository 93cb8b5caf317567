// Guarded shifts among the code that surrounds them in practice. LLVM infers
// many facts about a plain shift, and these are the contexts where an intrinsic
// or inline assembly that replaces it could lose those facts.
//
// A comment that gives values lets the benchmark find out whether stock is wrong.

func.func private @shl(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

func.func private @lshr(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrui %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

func.func private @ashr(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %m = arith.minui %n, %c31 : i32
  %r = arith.shrsi %x, %m : i32
  return %r : i32
}

func.func private @low_mask(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %all = arith.constant -1 : i32
  %big = arith.cmpi uge, %n, %c32 : i32
  %v = arith.shli %c1, %n : i32
  %m = arith.subi %v, %c1 : i32
  %r = arith.select %big, %all, %m : i32
  return %r : i32
}

func.func private @lshr64(%x: i64, %n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %ok = arith.cmpi ult, %n, %c64 : i64
  %v = arith.shrui %x, %n : i64
  %r = arith.select %ok, %v, %c0 : i64
  return %r : i64
}

func.func private @lshr8(%x: i8, %n: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c8 = arith.constant 8 : i8
  %ok = arith.cmpi ult, %n, %c8 : i8
  %v = arith.shrui %x, %n : i8
  %r = arith.select %ok, %v, %c0 : i8
  return %r : i8
}

//===--- Amounts of known range ---===//

func.func @amount_masked(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %m = arith.andi %n, %c31 : i32
  %r = func.call @shl(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_masked_ashr(%x: i32, %n: i32) -> i32 {
  %c15 = arith.constant 15 : i32
  %m = arith.andi %n, %c15 : i32
  %r = func.call @ashr(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_is_remainder(%x: i32, %n: i32) -> i32 {
  %c24 = arith.constant 24 : i32
  %m = arith.remui %n, %c24 : i32
  %r = func.call @lshr(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_is_byte_index(%x: i32, %n: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %c8 = arith.constant 8 : i32
  %c255 = arith.constant 255 : i32
  %byte = arith.andi %n, %c3 : i32
  %m = arith.muli %byte, %c8 : i32
  %v = func.call @lshr(%x, %m) : (i32, i32) -> i32
  %r = arith.andi %v, %c255 : i32
  return %r : i32
}

func.func @amount_is_bit_count(%x: i32, %y: i32) -> i32 {
  %m = math.ctlz %y : i32
  %r = func.call @shl(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_is_one_of_two(%x: i32, %wide: i1) -> i32 {
  %c16 = arith.constant 16 : i32
  %c8 = arith.constant 8 : i32
  %m = arith.select %wide, %c16, %c8 : i32
  %r = func.call @shl(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_always_too_large(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %m = arith.ori %n, %c32 : i32
  %r = func.call @lshr(%x, %m) : (i32, i32) -> i32
  return %r : i32
}

func.func @amount_checked_by_caller(%x: i32, %n: i32, %other: i32) -> i32 {
  %c16 = arith.constant 16 : i32
  %small = arith.cmpi ult, %n, %c16 : i32
  %r = scf.if %small -> i32 {
    %v = func.call @shl(%x, %n) : (i32, i32) -> i32
    scf.yield %v : i32
  } else {
    scf.yield %other : i32
  }
  return %r : i32
}

func.func @wide_amount_masked(%x: i64, %n: i64) -> i64 {
  %c63_i64 = arith.constant 63 : i64
  %m = arith.andi %n, %c63_i64 : i64
  %r = func.call @lshr64(%x, %m) : (i64, i64) -> i64
  return %r : i64
}

func.func @wide_amount_from_byte(%x: i64, %n: i8) -> i64 {
  %m = arith.extui %n : i8 to i64
  %r = func.call @lshr64(%x, %m) : (i64, i64) -> i64
  return %r : i64
}

func.func @wide_amount_from_signed(%x: i64, %n: i32) -> i64 {
  %m = arith.extsi %n : i32 to i64
  %r = func.call @lshr64(%x, %m) : (i64, i64) -> i64
  return %r : i64
}

func.func @wide_amount_from_high_half(%x: i64, %n: i64) -> i64 {
  %c32_i64 = arith.constant 32 : i64
  %m = arith.shrui %n, %c32_i64 : i64
  %r = func.call @lshr64(%x, %m) : (i64, i64) -> i64
  return %r : i64
}

//===--- Constants that appear after inlining or unrolling ---===//

func.func @constant_amount_then_add(%x: i32, %y: i32) -> i32 {
  %c2 = arith.constant 2 : i32
  %v = func.call @shl(%x, %c2) : (i32, i32) -> i32
  %r = arith.addi %v, %y : i32
  return %r : i32
}

func.func @constant_amounts_cancel(%x: i32) -> i32 {
  %c24 = arith.constant 24 : i32
  %v = func.call @shl(%x, %c24) : (i32, i32) -> i32
  %r = func.call @ashr(%v, %c24) : (i32, i32) -> i32
  return %r : i32
}

func.func @constant_field(%x: i32) -> i32 {
  %c5 = arith.constant 5 : i32
  %c6 = arith.constant 6 : i32
  %v = func.call @lshr(%x, %c5) : (i32, i32) -> i32
  %m = func.call @low_mask(%c6) : (i32) -> i32
  %r = arith.andi %v, %m : i32
  return %r : i32
}

func.func @constant_wide_amount(%x: i64) -> i64 {
  %c32_i64 = arith.constant 32 : i64
  %r = func.call @lshr64(%x, %c32_i64) : (i64, i64) -> i64
  return %r : i64
}

func.func @constant_value(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %r = func.call @shl(%c1, %n) : (i32, i32) -> i32
  return %r : i32
}

func.func @constant_value_all_ones(%n: i32) -> i32 {
  %cm1 = arith.constant -1 : i32
  %r = func.call @ashr(%cm1, %n) : (i32, i32) -> i32
  return %r : i32
}

func.func @unrolled_byte_sum(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c40 = arith.constant 40 : i32
  %c8 = arith.constant 8 : i32
  %c255 = arith.constant 255 : i32
  %r = scf.for %n = %c0 to %c40 step %c8 iter_args(%sum = %c0) -> i32 : i32 {
    %v = func.call @lshr(%x, %n) : (i32, i32) -> i32
    %byte = arith.andi %v, %c255 : i32
    %next = arith.addi %sum, %byte : i32
    scf.yield %next : i32
  }
  return %r : i32
}

func.func @unrolled_sign_spread(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %c16 = arith.constant 16 : i32
  %r = scf.for %n = %c0 to %c64 step %c16 iter_args(%acc = %c0) -> i32 : i32 {
    %v = func.call @ashr(%x, %n) : (i32, i32) -> i32
    %next = arith.xori %acc, %v : i32
    scf.yield %next : i32
  }
  return %r : i32
}

//===--- Shared guards and shifts ---===//

func.func @guard_shared_by_four(%a: i32, %b: i32, %c: i32, %d: i32, %n: i32) -> (i32, i32, i32, i32) {
  %w = func.call @shl(%a, %n) : (i32, i32) -> i32
  %x = func.call @shl(%b, %n) : (i32, i32) -> i32
  %y = func.call @shl(%c, %n) : (i32, i32) -> i32
  %z = func.call @shl(%d, %n) : (i32, i32) -> i32
  return %w, %x, %y, %z : i32, i32, i32, i32
}

func.func @guard_shared_then_combined(%a: i32, %b: i32, %n: i32) -> i32 {
  %x = func.call @shl(%a, %n) : (i32, i32) -> i32
  %y = func.call @lshr(%b, %n) : (i32, i32) -> i32
  %r = arith.ori %x, %y : i32
  return %r : i32
}

func.func @same_shift_of_two_values(%a: i32, %b: i32, %n: i32) -> i32 {
  %x = func.call @lshr(%a, %n) : (i32, i32) -> i32
  %y = func.call @lshr(%b, %n) : (i32, i32) -> i32
  %r = arith.xori %x, %y : i32
  return %r : i32
}

func.func @guard_selects_something_else(%x: i32, %n: i32, %a: i32, %b: i32) -> (i32, i32) {
  %c32 = arith.constant 32 : i32
  %v = func.call @shl(%x, %n) : (i32, i32) -> i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %w = arith.select %ok, %a, %b : i32
  return %v, %w : i32, i32
}

func.func @shift_also_used_bare(%x: i32, %n: i32) -> (i32, i32) {
  %guarded = func.call @lshr(%x, %n) : (i32, i32) -> i32
  %bare = arith.shrui %x, %n : i32
  return %guarded, %bare : i32, i32
}

func.func @mask_shared_by_three(%a: i32, %b: i32, %c: i32, %n: i32) -> (i32, i32, i32) {
  %m = func.call @low_mask(%n) : (i32) -> i32
  %x = arith.andi %a, %m : i32
  %y = arith.andi %b, %m : i32
  %z = arith.andi %c, %m : i32
  return %x, %y, %z : i32, i32, i32
}

//===--- Users that LLVM combines with a shift ---===//

func.func @test_bit(%x: i32, %n: i32) -> i1 {
  %c1 = arith.constant 1 : i32
  %c0 = arith.constant 0 : i32
  %bit = func.call @shl(%c1, %n) : (i32, i32) -> i32
  %and = arith.andi %x, %bit : i32
  %r = arith.cmpi ne, %and, %c0 : i32
  return %r : i1
}

func.func @extract_bit(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %v = func.call @lshr(%x, %n) : (i32, i32) -> i32
  %r = arith.andi %v, %c1 : i32
  return %r : i32
}

func.func @clear_bit(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %cm1 = arith.constant -1 : i32
  %bit = func.call @shl(%c1, %n) : (i32, i32) -> i32
  %others = arith.xori %bit, %cm1 : i32
  %r = arith.andi %x, %others : i32
  return %r : i32
}

func.func @extract_field(%x: i32, %offset: i32, %width: i32) -> i32 {
  %v = func.call @lshr(%x, %offset) : (i32, i32) -> i32
  %m = func.call @low_mask(%width) : (i32) -> i32
  %r = arith.andi %v, %m : i32
  return %r : i32
}

func.func @clear_low_bits(%x: i32, %n: i32) -> i32 {
  %cm1 = arith.constant -1 : i32
  %m = func.call @low_mask(%n) : (i32) -> i32
  %high = arith.xori %m, %cm1 : i32
  %r = arith.andi %x, %high : i32
  return %r : i32
}

func.func @right_then_left(%x: i32, %n: i32) -> i32 {
  %v = func.call @lshr(%x, %n) : (i32, i32) -> i32
  %r = func.call @shl(%v, %n) : (i32, i32) -> i32
  return %r : i32
}

func.func @sign_extend_field(%x: i32, %width: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %n = arith.subi %c32, %width : i32
  %v = func.call @shl(%x, %n) : (i32, i32) -> i32
  %r = func.call @ashr(%v, %n) : (i32, i32) -> i32
  return %r : i32
}

func.func @sign_of_ashr(%x: i32, %n: i32) -> i1 {
  %c0 = arith.constant 0 : i32
  %v = func.call @ashr(%x, %n) : (i32, i32) -> i32
  %r = arith.cmpi slt, %v, %c0 : i32
  return %r : i1
}

func.func @ashr_of_nonnegative(%x: i8, %n: i32) -> i32 {
  %c255 = arith.constant 255 : i32
  %wide = arith.extui %x : i8 to i32
  %v = func.call @ashr(%wide, %n) : (i32, i32) -> i32
  %r = arith.andi %v, %c255 : i32
  return %r : i32
}

func.func @known_zero_high_bits(%x: i16, %n: i32) -> i32 {
  %c65535 = arith.constant 65535 : i32
  %wide = arith.extui %x : i16 to i32
  %v = func.call @lshr(%wide, %n) : (i32, i32) -> i32
  %r = arith.andi %v, %c65535 : i32
  return %r : i32
}

func.func @power_of_two_is_zero(%n: i32) -> i1 {
  %c1 = arith.constant 1 : i32
  %c0 = arith.constant 0 : i32
  %v = func.call @shl(%c1, %n) : (i32, i32) -> i32
  %r = arith.cmpi eq, %v, %c0 : i32
  return %r : i1
}

func.func @multiply_by_power_of_two(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %v = func.call @shl(%c1, %n) : (i32, i32) -> i32
  %r = arith.muli %x, %v : i32
  return %r : i32
}

func.func @divide_by_power_of_two(%x: i32, %n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %v = func.call @shl(%c1, %n) : (i32, i32) -> i32
  %r = arith.divui %x, %v : i32
  return %r : i32
}

func.func @shift_then_add(%x: i32, %n: i32, %y: i32) -> i32 {
  %v = func.call @shl(%x, %n) : (i32, i32) -> i32
  %r = arith.addi %v, %y : i32
  return %r : i32
}

func.func @shift_then_widen(%x: i32, %n: i32) -> i64 {
  %v = func.call @shl(%x, %n) : (i32, i32) -> i32
  %r = arith.extui %v : i32 to i64
  return %r : i64
}

func.func @bytes_from_memory(%values: memref<2xi8>) {
  %i0 = arith.constant 0 : index
  %i1 = arith.constant 1 : index
  %x = memref.load %values[%i0] : memref<2xi8>
  %n = memref.load %values[%i1] : memref<2xi8>
  %v = func.call @lshr8(%x, %n) : (i8, i8) -> i8
  memref.store %v, %values[%i0] : memref<2xi8>
  return
}

// x=-1, n=4294967296 gives 0.
func.func @wide_shift_then_narrow(%x: i64, %n: i64) -> i32 {
  %v = func.call @lshr64(%x, %n) : (i64, i64) -> i64
  %r = arith.trunci %v : i64 to i32
  return %r : i32
}

// x=-1, n=4294967296 gives 0.
func.func @wide_extract_bit(%x: i64, %n: i64) -> i64 {
  %c1_i64 = arith.constant 1 : i64
  %v = func.call @lshr64(%x, %n) : (i64, i64) -> i64
  %r = arith.andi %v, %c1_i64 : i64
  return %r : i64
}

//===--- Rotates and funnel shifts ---===//

func.func @rotate_guarded(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %c32 = arith.constant 32 : i32
  %m = arith.andi %n, %c31 : i32
  %rest = arith.subi %c32, %m : i32
  %high = func.call @shl(%x, %m) : (i32, i32) -> i32
  %low = func.call @lshr(%x, %rest) : (i32, i32) -> i32
  %r = arith.ori %high, %low : i32
  return %r : i32
}

func.func @rotate_unless_zero(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %rest = arith.subi %c32, %n : i32
  %high = arith.shli %x, %n : i32
  %low = arith.shrui %x, %rest : i32
  %both = arith.ori %high, %low : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %r = arith.select %none, %x, %both : i32
  return %r : i32
}

func.func @rotate_masked_i64(%x: i64, %n: i64) -> i64 {
  %c63_i64 = arith.constant 63 : i64
  %c0_i64 = arith.constant 0 : i64
  %left = arith.andi %n, %c63_i64 : i64
  %negated = arith.subi %c0_i64, %n : i64
  %right = arith.andi %negated, %c63_i64 : i64
  %high = arith.shli %x, %left : i64
  %low = arith.shrui %x, %right : i64
  %r = arith.ori %high, %low : i64
  return %r : i64
}

func.func @funnel_unless_zero(%a: i32, %b: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %rest = arith.subi %c32, %n : i32
  %high = arith.shli %a, %n : i32
  %low = arith.shrui %b, %rest : i32
  %both = arith.ori %high, %low : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %r = arith.select %none, %a, %both : i32
  return %r : i32
}

func.func @funnel_guard_on_one_half(%a: i32, %b: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %rest = arith.subi %c32, %n : i32
  %high = arith.shli %a, %n : i32
  %shifted = arith.shrui %b, %rest : i32
  %none = arith.cmpi eq, %n, %c0 : i32
  %low = arith.select %none, %c0, %shifted : i32
  %r = arith.ori %high, %low : i32
  return %r : i32
}

func.func @funnel_unless_zero_i64(%a: i64, %b: i64, %n: i64) -> i64 {
  %c64_i64 = arith.constant 64 : i64
  %c0_i64 = arith.constant 0 : i64
  %rest = arith.subi %c64_i64, %n : i64
  %high = arith.shli %a, %n : i64
  %low = arith.shrui %b, %rest : i64
  %both = arith.ori %high, %low : i64
  %none = arith.cmpi eq, %n, %c0_i64 : i64
  %r = arith.select %none, %a, %both : i64
  return %r : i64
}

//===--- Unguarded shifts by 64-bit amounts ---===//

func.func @unguarded_shl(%x: i64, %n: i64) -> i64 {
  %r = arith.shli %x, %n : i64
  return %r : i64
}

func.func @unguarded_ashr_then_narrow(%x: i64, %n: i64) -> i32 {
  %v = arith.shrsi %x, %n : i64
  %r = arith.trunci %v : i64 to i32
  return %r : i32
}

func.func @unguarded_by_index(%x: i32, %n: index) -> i32 {
  %m = arith.index_castui %n : index to i32
  %r = arith.shrui %x, %m : i32
  return %r : i32
}

func.func @unguarded_test_bit(%x: i64, %n: i64) -> i1 {
  %c1_i64 = arith.constant 1 : i64
  %c0_i64 = arith.constant 0 : i64
  %bit = arith.shli %c1_i64, %n : i64
  %and = arith.andi %x, %bit : i64
  %r = arith.cmpi ne, %and, %c0_i64 : i64
  return %r : i1
}

func.func @unguarded_field(%x: i64, %offset: i64, %width: i64) -> i64 {
  %c1_i64 = arith.constant 1 : i64
  %v = arith.shrui %x, %offset : i64
  %limit = arith.shli %c1_i64, %width : i64
  %m = arith.subi %limit, %c1_i64 : i64
  %r = arith.andi %v, %m : i64
  return %r : i64
}

func.func @unguarded_divide_by_power_of_two(%x: i64, %n: i64) -> i64 {
  %c1_i64 = arith.constant 1 : i64
  %v = arith.shli %c1_i64, %n : i64
  %r = arith.divui %x, %v : i64
  return %r : i64
}

func.func @unguarded_remainder_by_power_of_two(%x: i64, %n: i64) -> i64 {
  %c1_i64 = arith.constant 1 : i64
  %v = arith.shli %c1_i64, %n : i64
  %r = arith.remui %x, %v : i64
  return %r : i64
}

func.func @unguarded_under_unrelated_select(%x: i64, %n: i64, %keep: i1) -> i64 {
  %c0_i64 = arith.constant 0 : i64
  %v = arith.shli %x, %n : i64
  %r = arith.select %keep, %v, %c0_i64 : i64
  return %r : i64
}

//===--- Loops ---===//

func.func @loop_invariant_amount(%values: memref<1024xi32>, %n: i32) {
  %i0 = arith.constant 0 : index
  %i1024 = arith.constant 1024 : index
  %i1 = arith.constant 1 : index
  scf.for %i = %i0 to %i1024 step %i1 {
    %x = memref.load %values[%i] : memref<1024xi32>
    %v = func.call @shl(%x, %n) : (i32, i32) -> i32
    memref.store %v, %values[%i] : memref<1024xi32>
  }
  return
}

func.func @loop_varying_amount(%amounts: memref<?xi32>, %size: index, %x: i32) -> i32 {
  %i0 = arith.constant 0 : index
  %i1 = arith.constant 1 : index
  %c0 = arith.constant 0 : i32
  %r = scf.for %i = %i0 to %size step %i1 iter_args(%sum = %c0) -> i32 {
    %n = memref.load %amounts[%i] : memref<?xi32>
    %v = func.call @lshr(%x, %n) : (i32, i32) -> i32
    %next = arith.addi %sum, %v : i32
    scf.yield %next : i32
  }
  return %r : i32
}

func.func @loop_counter_as_amount(%x: i32, %count: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = scf.for %n = %c0 to %count step %c1 iter_args(%acc = %c0) -> i32 : i32 {
    %v = func.call @ashr(%x, %n) : (i32, i32) -> i32
    %next = arith.xori %acc, %v : i32
    scf.yield %next : i32
  }
  return %r : i32
}
