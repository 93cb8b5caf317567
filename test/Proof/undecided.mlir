// What the prover cannot decide is never a proof.

// RUN: %python %S/check_pairs.py --timeout 0.2 %s | FileCheck %s

func.func @identity(%x: i32) -> i32 {
  return %x : i32
}

// CHECK: @identity.unknown_op: undecided: unknown op math.ctpop
func.func @identity.unknown_op(%x: i32) -> i32 {
  %unused = math.ctpop %x : i32
  return %x : i32
}

// CHECK: @identity.unknown_intrinsic: undecided: unknown op llvm.nvvm.bmsk.wrap
func.func @identity.unknown_intrinsic(%x: i32) -> i32 {
  %unused = llvm.call_intrinsic "llvm.nvvm.bmsk.wrap"(%x, %x) : (i32, i32) -> i32
  return %x : i32
}

// CHECK: @identity.unknown_assembly: undecided: unknown PTX brev.b32
func.func @identity.unknown_assembly(%x: i32) -> i32 {
  %unused = llvm.inline_asm "brev.b32 $0, $1;", "=r,r" %x : (i32) -> i32
  return %x : i32
}

// CHECK: @identity.unknown_attribute: undecided: unknown attribute saturating on arith.addi
func.func @identity.unknown_attribute(%x: i32) -> i32 {
  %unused = arith.addi %x, %x {saturating} : i32
  return %x : i32
}

// CHECK: @identity.loop: undecided: a loop
func.func @identity.loop(%x: i32) -> i32 {
  cf.br ^again
^again:
  %done = arith.cmpi eq, %x, %x : i32
  cf.cond_br %done, ^exit, ^again
^exit:
  return %x : i32
}

func.func @sum(%a: f32, %b: f32) -> f32 {
  %r = arith.addf %a, %b : f32
  return %r : f32
}

// CHECK: @sum.reassociable: undecided: the flag reassoc is in the result but not in the source
func.func @sum.reassociable(%a: f32, %b: f32) -> f32 {
  %r = arith.addf %a, %b fastmath<reassoc> : f32
  return %r : f32
}

// Telling these two apart means factoring the product of two 62-bit primes.
func.func @is_factoring(%a: i64, %b: i64) -> i1 {
  %false = arith.constant false
  return %false : i1
}

// CHECK: @is_factoring.hard: undecided: z3 gave up
func.func @is_factoring.hard(%a: i64, %b: i64) -> i1 {
  %n = arith.constant 13393029711260153558707971201898845091 : i128
  %c = llvm.freeze %a : i64
  %d = llvm.freeze %b : i64
  %x = arith.extui %c : i64 to i128
  %y = arith.extui %d : i64 to i128
  %p = arith.muli %x, %y : i128
  %same = arith.cmpi eq, %p, %n : i128
  return %same : i1
}
