// RUN: gpusafe-opt %s --gpusafe-fold --remarks-filter=gpusafe-fold -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=PASSED,MISSED --implicit-check-not=remark:
// RUN: gpusafe-opt %s --gpusafe-fold -o /dev/null 2>&1 | count 0
// RUN: gpusafe compile %s --target x86-64 --remarks -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CPU

// The inner select does not fold alone, but does with the outer one, so there is one remark.
func.func @nested(%x: i32, %n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %low = arith.andi %n, %c31 : i32
  %shifted = arith.shli %x, %low : i32
  %big = arith.cmpi sgt, %n, %c31 : i32
  %negative = arith.cmpi slt, %n, %c0 : i32
  %inner = arith.select %big, %c0, %shifted : i32
  // PASSED: remarks.mlir:[[@LINE+1]]:8: remark: [Passed] clamped-shift {{.*}}Function=nested{{.*}}folded to gpusafe.shli
  %r = arith.select %negative, %c0, %inner : i32
  return %r : i32
}

func.func @product(%a: f32, %b: f32, %c: f32) -> (f32, f32) {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  // PASSED: remarks.mlir:[[@LINE+2]]:8: remark: [Passed] legacy-product {{.*}}folded to gpusafe.mul_legacy
  // CPU: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}'gpusafe.mul_legacy' would replace 5 ops, but is profitable on x86-64 only from 6
  %r = arith.select %any, %zero, %p : f32
  // PASSED: remarks.mlir:[[@LINE+1]]:8: remark: [Passed] contraction {{.*}}folded to gpusafe.fma_legacy
  %s = arith.addf %r, %c fastmath<contract> : f32
  return %s, %c : f32, f32
}

func.func @misses(%x: i32, %n: i32, %k: i32, %a: f32, %b: f32, %in: memref<i32>)
    -> (i32, i32, i32, f32, f32, f32) {
  %c0 = arith.constant 0 : i32
  %c31 = arith.constant 31 : i32
  %shifted = arith.shli %x, %n : i32
  %tight = arith.cmpi ult, %n, %c31 : i32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}a different result when the amount is 31
  %0 = arith.select %tight, %shifted, %c0 : i32
  %other = arith.cmpi ule, %k, %c31 : i32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}not a range test of the shift amount
  %1 = arith.select %other, %shifted, %c0 : i32
  %ok = arith.cmpi ule, %n, %c31 : i32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}'gpusafe.shli' needs the result of 'memref.load', which cannot be hoisted
  %2 = scf.if %ok -> i32 {
    %loaded = memref.load %in[] : memref<i32>
    %v = arith.shli %loaded, %n : i32
    scf.yield %v : i32
  } else {
    scf.yield %c0 : i32
  }

  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %p = arith.mulf %a, %b : f32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}a different result when the factors are +inf and +0.0
  %3 = arith.select %az, %zero, %p : f32
  %left = arith.select %bz, %zero, %a : f32
  %right = arith.select %az, %zero, %b : f32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}a zero of the opposite sign{{.*}}needs 'nsz'
  %4 = arith.mulf %left, %right : f32
  %legacy = gpusafe.mul_legacy %a, %b : f32
  // MISSED: remarks.mlir:[[@LINE+1]]:8: remark: [Missed] {{.*}}fusing 'gpusafe.mul_legacy' with 'arith.addf' needs 'contract' on both
  %5 = arith.addf %legacy, %a fastmath<contract> : f32
  return %0, %1, %2, %3, %4, %5 : i32, i32, i32, f32, f32, f32
}
