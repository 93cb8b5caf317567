// RUN: %python %S/check_pairs.py %s | FileCheck %s --implicit-check-not=@

// Rewrites of shifts that the prover must reject. Each is named after its source. The right ones
// beside them show that it is the mistake which is rejected.

func.func @wrapping_mask(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %m = arith.andi %n, %c31 : i32
  %r = arith.shli %x, %m : i32
  return %r : i32
}

// CHECK: @wrapping_mask.raised: wrong: (
func.func @wrapping_mask.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

func.func @guard_too_tight(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c31 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @guard_too_tight.raised: wrong: ({{.*}}, 0x0000001f) gives 0x00000000 before
func.func @guard_too_tight.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

func.func @guard_of_narrower_type(%x: i64, %n: i64) -> i64 {
  %c32 = arith.constant 32 : i64
  %c0 = arith.constant 0 : i64
  %ok = arith.cmpi ult, %n, %c32 : i64
  %v = arith.shli %x, %n : i64
  %r = arith.select %ok, %v, %c0 : i64
  return %r : i64
}

// CHECK: @guard_of_narrower_type.raised: wrong: (
func.func @guard_of_narrower_type.raised(%x: i64, %n: i64) -> i64 {
  %r = gpusafe.shli %x, %n : i64, i64
  return %r : i64
}

func.func @ashr_zero_fill(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shrsi %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @ashr_zero_fill.raised: wrong: (
func.func @ashr_zero_fill.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shrsi %x, %n : i32, i32
  return %r : i32
}

func.func @lshr_umin(%x: i32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %m = arith.minui %n, %c31 : i32
  %r = arith.shrui %x, %m : i32
  return %r : i32
}

// CHECK: @lshr_umin.raised: wrong: (
func.func @lshr_umin.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shrui %x, %n : i32, i32
  return %r : i32
}

func.func @ashr_signed_clamp(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %low = arith.maxsi %n, %c0 : i32
  %m = arith.minsi %low, %c31 : i32
  %r = arith.shrsi %x, %m : i32
  return %r : i32
}

// CHECK: @ashr_signed_clamp.raised: wrong: (
func.func @ashr_signed_clamp.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shrsi %x, %n : i32, i32
  return %r : i32
}

// CHECK: @ashr_signed_clamp.right: proven
func.func @ashr_signed_clamp.right(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %low = arith.maxsi %n, %c0 : i32
  %r = gpusafe.shrsi %x, %low : i32, i32
  return %r : i32
}

func.func @signed_guard_masked_amount(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c31 = arith.constant 31 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi slt, %n, %c32 : i32
  %m = arith.andi %n, %c31 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @signed_guard_masked_amount.raised: wrong: (
func.func @signed_guard_masked_amount.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

func.func @guard_on_truncated_amount(%x: i32, %n: i64) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.trunci %n : i64 to i32
  %ok = arith.cmpi ult, %m, %c32 : i32
  %v = arith.shli %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @guard_on_truncated_amount.raised: wrong: (
func.func @guard_on_truncated_amount.raised(%x: i32, %n: i64) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i64
  return %r : i32
}

// CHECK: @guard_on_truncated_amount.right: proven
func.func @guard_on_truncated_amount.right(%x: i32, %n: i64) -> i32 {
  %m = arith.trunci %n : i64 to i32
  %r = gpusafe.shli %x, %m : i32, i32
  return %r : i32
}

func.func @guard_on_other_value(%x: i32, %n: i32, %k: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %k, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @guard_on_other_value.raised: wrong: (
func.func @guard_on_other_value.raised(%x: i32, %n: i32, %k: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

func.func @fallback_is_input(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %x, %n : i32
  %r = arith.select %ok, %v, %x : i32
  return %r : i32
}

// CHECK: @fallback_is_input.raised: wrong: (
func.func @fallback_is_input.raised(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

func.func @nested_shifts(%x: i32, %n: i32) -> i32 {
  %y = gpusafe.shli %x, %n : i32, i32
  %r = gpusafe.shli %y, %n : i32, i32
  return %r : i32
}

// CHECK: @nested_shifts.merged: wrong: (
func.func @nested_shifts.merged(%x: i32, %n: i32) -> i32 {
  %m = arith.addi %n, %n : i32
  %r = gpusafe.shli %x, %m : i32, i32
  return %r : i32
}

func.func @complement(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %m = arith.subi %c32, %n : i32
  %ok = arith.cmpi ult, %m, %c32 : i32
  %v = arith.shrui %x, %m : i32
  %r = arith.select %ok, %v, %c0 : i32
  return %r : i32
}

// CHECK: @complement.nuw_added: wrong: {{.*}} and poison after
func.func @complement.nuw_added(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %m = arith.subi %c32, %n overflow<nuw> : i32
  %r = gpusafe.shrui %x, %m : i32, i32
  return %r : i32
}

func.func @mask(%n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c1 = arith.constant 1 : i32
  %cm1 = arith.constant -1 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  %v = arith.shli %c1, %n : i32
  %m = arith.subi %v, %c1 overflow<nuw> : i32
  %r = arith.select %ok, %m, %cm1 : i32
  return %r : i32
}

// CHECK: @mask.nuw_kept: wrong: {{.*}} gives 0xffffffff before and poison after
func.func @mask.nuw_kept(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %v = gpusafe.shli %c1, %n : i32, i32
  %r = arith.subi %v, %c1 overflow<nuw> : i32
  return %r : i32
}

func.func @shl(%x: i32, %n: i32) -> i32 {
  %r = gpusafe.shli %x, %n : i32, i32
  return %r : i32
}

// CHECK: @shl.missing_freeze: wrong: (poison, {{.*}}) gives 0x00000000 before and poison after
func.func @shl.missing_freeze(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %r = llvm.call_intrinsic "llvm.nvvm.fshl.clamp"(%x, %c0, %n) : (i32, i32, i32) -> i32
  return %r : i32
}

// CHECK: @shl.wrapping_funnel: wrong: (
func.func @shl.wrapping_funnel(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %y = llvm.freeze %x : i32
  %r = "llvm.intr.fshl"(%y, %c0, %n) : (i32, i32, i32) -> i32
  return %r : i32
}

// CHECK: @shl.wrong_if_constant: wrong: (
func.func @shl.wrong_if_constant(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %y = llvm.freeze %x : i32
  %known = "llvm.intr.is.constant"(%n) : (i32) -> i1
  %v = llvm.call_intrinsic "llvm.nvvm.fshl.clamp"(%y, %c0, %n) : (i32, i32, i32) -> i32
  %w = arith.shli %y, %n : i32
  %r = arith.select %known, %w, %v : i32
  return %r : i32
}

// CHECK: @shl.branch_on_poison: wrong: {{.*}} gives poison before and undefined behaviour after
func.func @shl.branch_on_poison(%x: i32, %n: i32) -> i32 {
  %c32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : i32
  %ok = arith.cmpi ult, %n, %c32 : i32
  cf.cond_br %ok, ^shift, ^join(%c0 : i32)
^shift:
  %v = arith.shli %x, %n : i32
  cf.br ^join(%v : i32)
^join(%r: i32):
  return %r : i32
}

// CHECK: @shl.right: proven
func.func @shl.right(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %y = llvm.freeze %x : i32
  %r = llvm.call_intrinsic "llvm.nvvm.fshl.clamp"(%y, %c0, %n) : (i32, i32, i32) -> i32
  return %r : i32
}

func.func @wide_amount(%x: i64, %n: i64) -> i64 {
  %r = gpusafe.shli %x, %n : i64, i64
  return %r : i64
}

// What stock NVPTX does.
// CHECK: @wide_amount.high_bits_dropped: wrong: (
func.func @wide_amount.high_bits_dropped(%x: i64, %n: i64) -> i64 {
  %m = arith.trunci %n : i64 to i32
  %r = gpusafe.shli %x, %m : i64, i32
  return %r : i64
}

func.func @index_amount(%x: i32, %n: index) -> i32 {
  %r = gpusafe.shli %x, %n : i32, index
  return %r : i32
}

// CHECK: @index_amount.high_bits_dropped: wrong: (
func.func @index_amount.high_bits_dropped(%x: i32, %n: index) -> i32 {
  %m = arith.index_castui %n : index to i32
  %r = gpusafe.shli %x, %m : i32, i32
  return %r : i32
}

func.func @index_value(%x: index, %n: index) -> index {
  %r = gpusafe.shli %x, %n : index, index
  return %r : index
}

// Right only where index has 64 bits.
// CHECK: @index_value.width_assumed: wrong: (
func.func @index_value.width_assumed(%x: index, %n: index) -> index {
  %c64 = arith.constant 64 : index
  %c0 = arith.constant 0 : index
  %ok = arith.cmpi ult, %n, %c64 : index
  %v = arith.shli %x, %n : index
  %r = arith.select %ok, %v, %c0 : index
  return %r : index
}

func.func @two_lanes(%x: vector<2xi16>, %n: vector<2xi16>) -> vector<2xi16> {
  %r = gpusafe.shrui %x, %n : vector<2xi16>, vector<2xi16>
  return %r : vector<2xi16>
}

// CHECK: @two_lanes.last_lane_wrong: wrong: (
func.func @two_lanes.last_lane_wrong(%x: vector<2xi16>, %n: vector<2xi16>) -> vector<2xi16> {
  %c0 = arith.constant dense<0> : vector<2xi16>
  %bound = arith.constant dense<[16, 15]> : vector<2xi16>
  %ok = arith.cmpi ult, %n, %bound : vector<2xi16>
  %v = arith.shrui %x, %n : vector<2xi16>
  %r = arith.select %ok, %v, %c0 : vector<2xi1>, vector<2xi16>
  return %r : vector<2xi16>
}
