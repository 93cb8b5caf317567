// Zero-guarded products among the code that surrounds them in practice. Stock
// shares the compares of a factor that is used again, folds away those of a
// constant, and moves signs into its neighbours; a fold must not cost more.

func.func private @mul(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

func.func private @mul_contract(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

func.func private @mul_fast(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero fastmath<fast> : f32
  %bz = arith.cmpf oeq, %b, %zero fastmath<fast> : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b fastmath<fast> : f32
  %r = arith.select %any, %zero, %p : f32
  return %r : f32
}

func.func private @mul4(%a: vector<4xf32>, %b: vector<4xf32>) -> vector<4xf32> {
  %zero = arith.constant dense<0.0> : vector<4xf32>
  %az = arith.cmpf oeq, %a, %zero : vector<4xf32>
  %bz = arith.cmpf oeq, %b, %zero : vector<4xf32>
  %any = arith.ori %az, %bz : vector<4xi1>
  %p = arith.mulf %a, %b : vector<4xf32>
  %r = arith.select %any, %zero, %p : vector<4xi1>, vector<4xf32>
  return %r : vector<4xf32>
}

func.func private @mul_nsz(%a: f32, %b: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %r = arith.mulf %l, %m fastmath<nsz> : f32
  return %r : f32
}

func.func private @mad_nsz(%a: f32, %b: f32, %c: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %zero : f32
  %bz = arith.cmpf oeq, %b, %zero : f32
  %l = arith.select %bz, %zero, %a : f32
  %m = arith.select %az, %zero, %b : f32
  %r = math.fma %l, %m, %c fastmath<nsz> : f32
  return %r : f32
}

//===--- Constants that appear after inlining or unrolling ---===//

func.func @times_zero(%a: f32) -> f32 {
  %f0 = arith.constant 0.0 : f32
  %r = func.call @mul(%a, %f0) : (f32, f32) -> f32
  return %r : f32
}

func.func @times_one(%a: f32) -> f32 {
  %f1 = arith.constant 1.0 : f32
  %r = func.call @mul(%a, %f1) : (f32, f32) -> f32
  return %r : f32
}

func.func @times_three(%a: f32) -> f32 {
  %f3 = arith.constant 3.0 : f32
  %r = func.call @mul(%a, %f3) : (f32, f32) -> f32
  return %r : f32
}

func.func @times_one_nsz(%a: f32) -> f32 {
  %f1 = arith.constant 1.0 : f32
  %r = func.call @mul_nsz(%a, %f1) : (f32, f32) -> f32
  return %r : f32
}

func.func @times_three_nsz(%a: f32) -> f32 {
  %f3 = arith.constant 3.0 : f32
  %r = func.call @mul_nsz(%a, %f3) : (f32, f32) -> f32
  return %r : f32
}

func.func @times_half_plus_nsz(%a: f32, %c: f32) -> f32 {
  %f0p5 = arith.constant 0.5 : f32
  %r = func.call @mad_nsz(%a, %f0p5, %c) : (f32, f32, f32) -> f32
  return %r : f32
}

func.func @two_constants() -> f32 {
  %f3 = arith.constant 3.0 : f32
  %f5 = arith.constant 5.0 : f32
  %r = func.call @mul(%f3, %f5) : (f32, f32) -> f32
  return %r : f32
}

func.func @same_factor_twice(%a: f32) -> f32 {
  %r = func.call @mul(%a, %a) : (f32, f32) -> f32
  return %r : f32
}

func.func @same_factor_twice_plus(%a: f32, %c: f32) -> f32 {
  %p = func.call @mul_contract(%a, %a) : (f32, f32) -> f32
  %r = arith.addf %p, %c fastmath<contract> : f32
  return %r : f32
}

func.func @unrolled_power(%a: f32) -> f32 {
  %i0 = arith.constant 0 : index
  %i4 = arith.constant 4 : index
  %i1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %r = scf.for %i = %i0 to %i4 step %i1 iter_args(%power = %f1) -> f32 {
    %next = func.call @mul(%power, %a) : (f32, f32) -> f32
    scf.yield %next : f32
  }
  return %r : f32
}

func.func @unrolled_weights(%a: f32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c1 = arith.constant 1 : i32
  %f0 = arith.constant 0.0 : f32
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %f0) -> f32 : i32 {
    %weight = arith.sitofp %i : i32 to f32
    %next = func.call @mad_nsz(%a, %weight, %sum) : (f32, f32, f32) -> f32
    scf.yield %next : f32
  }
  return %r : f32
}

//===--- Factors that LLVM knows something about ---===//

func.func @factor_is_flag(%a: f32, %on: i1) -> f32 {
  %b = arith.uitofp %on : i1 to f32
  %r = func.call @mul(%a, %b) : (f32, f32) -> f32
  return %r : f32
}

func.func @factor_is_sign(%a: f32, %negate: i1) -> f32 {
  %fm1 = arith.constant -1.0 : f32
  %f1 = arith.constant 1.0 : f32
  %b = arith.select %negate, %fm1, %f1 : f32
  %r = func.call @mul(%a, %b) : (f32, f32) -> f32
  return %r : f32
}

func.func @factor_is_at_least_one(%a: f32, %b: f32) -> f32 {
  %f1 = arith.constant 1.0 : f32
  %clamped = arith.maxnumf %b, %f1 : f32
  %r = func.call @mul(%a, %clamped) : (f32, f32) -> f32
  return %r : f32
}

func.func @factors_are_bytes(%i: i8, %j: i8) -> f32 {
  %a = arith.uitofp %i : i8 to f32
  %b = arith.uitofp %j : i8 to f32
  %r = func.call @mul(%a, %b) : (f32, f32) -> f32
  return %r : f32
}

func.func @factors_are_halves(%g: f16, %h: f16) -> f32 {
  %a = arith.extf %g : f16 to f32
  %b = arith.extf %h : f16 to f32
  %r = func.call @mul(%a, %b) : (f32, f32) -> f32
  return %r : f32
}

func.func @factors_negated(%a: f32, %b: f32) -> f32 {
  %x = arith.negf %a : f32
  %y = math.absf %b : f32
  %r = func.call @mul(%x, %y) : (f32, f32) -> f32
  return %r : f32
}

//===--- Shared factors, guards and products ---===//

func.func @one_factor_shared(%s: f32, %x: f32, %y: f32, %z: f32) -> (f32, f32, f32) {
  %u = func.call @mul(%s, %x) : (f32, f32) -> f32
  %v = func.call @mul(%s, %y) : (f32, f32) -> f32
  %w = func.call @mul(%s, %z) : (f32, f32) -> f32
  return %u, %v, %w : f32, f32, f32
}

func.func @outer_product(%a: f32, %b: f32, %x: f32, %y: f32) -> (f32, f32, f32, f32) {
  %ax = func.call @mul(%a, %x) : (f32, f32) -> f32
  %ay = func.call @mul(%a, %y) : (f32, f32) -> f32
  %bx = func.call @mul(%b, %x) : (f32, f32) -> f32
  %by = func.call @mul(%b, %y) : (f32, f32) -> f32
  return %ax, %ay, %bx, %by : f32, f32, f32, f32
}

func.func @both_orders(%a: f32, %b: f32) -> f32 {
  %p = func.call @mul(%a, %b) : (f32, f32) -> f32
  %q = func.call @mul(%b, %a) : (f32, f32) -> f32
  %r = arith.addf %p, %q : f32
  return %r : f32
}

func.func @guard_selects_something_else(%a: f32, %b: f32, %x: f32, %y: f32) -> (f32, f32) {
  %f0 = arith.constant 0.0 : f32
  %az = arith.cmpf oeq, %a, %f0 : f32
  %bz = arith.cmpf oeq, %b, %f0 : f32
  %any = arith.ori %az, %bz : i1
  %p = arith.mulf %a, %b : f32
  %guarded = arith.select %any, %f0, %p : f32
  %other = arith.select %any, %x, %y : f32
  return %guarded, %other : f32, f32
}

func.func @product_in_two_sums(%a: f32, %b: f32, %c: f32, %d: f32) -> (f32, f32) {
  %p = func.call @mul_contract(%a, %b) : (f32, f32) -> f32
  %x = arith.addf %p, %c fastmath<contract> : f32
  %y = arith.subf %d, %p fastmath<contract> : f32
  return %x, %y : f32, f32
}

func.func @chain_of_products(%a: f32, %b: f32, %c: f32) -> f32 {
  %p = func.call @mul(%a, %b) : (f32, f32) -> f32
  %r = func.call @mul(%p, %c) : (f32, f32) -> f32
  return %r : f32
}

func.func @cross_product_lane(%a: f32, %b: f32, %c: f32, %d: f32) -> f32 {
  %p = func.call @mul_contract(%a, %b) : (f32, f32) -> f32
  %q = func.call @mul_contract(%c, %d) : (f32, f32) -> f32
  %r = arith.subf %p, %q fastmath<contract> : f32
  return %r : f32
}

func.func @matrix_times_vector(%matrix: memref<4xvector<4xf32>>, %v: vector<4xf32>) -> vector<4xf32> {
  %i0 = arith.constant 0 : index
  %i4 = arith.constant 4 : index
  %i1 = arith.constant 1 : index
  %zero = arith.constant dense<0.0> : vector<4xf32>
  %r = scf.for %i = %i0 to %i4 step %i1 iter_args(%sum = %zero) -> vector<4xf32> {
    %column = memref.load %matrix[%i] : memref<4xvector<4xf32>>
    %lane = vector.extract %v[%i] : f32 from vector<4xf32>
    %splat = vector.broadcast %lane : f32 to vector<4xf32>
    %p = func.call @mul4(%column, %splat) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    %next = arith.addf %sum, %p : vector<4xf32>
    scf.yield %next : vector<4xf32>
  }
  return %r : vector<4xf32>
}

func.func @matrix_times_vector_by_rows(%matrix: memref<3x3xf32>, %x: f32, %y: f32, %z: f32, %out: memref<3xf32>) {
  %i0 = arith.constant 0 : index
  %i3 = arith.constant 3 : index
  %i1 = arith.constant 1 : index
  %i2 = arith.constant 2 : index
  scf.for %i = %i0 to %i3 step %i1 {
    %a = memref.load %matrix[%i, %i0] : memref<3x3xf32>
    %b = memref.load %matrix[%i, %i1] : memref<3x3xf32>
    %c = memref.load %matrix[%i, %i2] : memref<3x3xf32>
    %p = func.call @mul_nsz(%a, %x) : (f32, f32) -> f32
    %q = func.call @mad_nsz(%b, %y, %p) : (f32, f32, f32) -> f32
    %sum = func.call @mad_nsz(%c, %z, %q) : (f32, f32, f32) -> f32
    memref.store %sum, %out[%i] : memref<3xf32>
  }
  return
}

func.func @one_lane_used(%a: vector<4xf32>, %b: vector<4xf32>) -> f32 {
  %p = func.call @mul4(%a, %b) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32>
  %r = vector.extract %p[2] : f32 from vector<4xf32>
  return %r : f32
}

//===--- Users and fast-math flags ---===//

func.func @compared_with_zero(%a: f32, %b: f32) -> i1 {
  %f0 = arith.constant 0.0 : f32
  %p = func.call @mul(%a, %b) : (f32, f32) -> f32
  %r = arith.cmpf ogt, %p, %f0 : f32
  return %r : i1
}

func.func @converted_to_integer(%a: f32, %b: f32) -> i32 {
  %p = func.call @mul(%a, %b) : (f32, f32) -> f32
  %r = arith.fptosi %p : f32 to i32
  return %r : i32
}

func.func @saturated(%a: f32, %b: f32) -> f32 {
  %f0 = arith.constant 0.0 : f32
  %f1 = arith.constant 1.0 : f32
  %p = func.call @mul(%a, %b) : (f32, f32) -> f32
  %low = arith.maxnumf %p, %f0 : f32
  %r = arith.minnumf %low, %f1 : f32
  return %r : f32
}

func.func @fast(%a: f32, %b: f32) -> f32 {
  %r = func.call @mul_fast(%a, %b) : (f32, f32) -> f32
  return %r : f32
}

func.func @fast_then_add(%a: f32, %b: f32, %c: f32) -> f32 {
  %p = func.call @mul_fast(%a, %b) : (f32, f32) -> f32
  %r = arith.addf %p, %c fastmath<fast> : f32
  return %r : f32
}

func.func @fast_constants_combine(%a: f32) -> f32 {
  %f3 = arith.constant 3.0 : f32
  %f5 = arith.constant 5.0 : f32
  %p = func.call @mul_fast(%a, %f3) : (f32, f32) -> f32
  %r = arith.mulf %p, %f5 fastmath<fast> : f32
  return %r : f32
}

func.func @negated_nsz(%a: f32, %b: f32) -> f32 {
  %p = func.call @mul_nsz(%a, %b) : (f32, f32) -> f32
  %r = arith.negf %p fastmath<nsz> : f32
  return %r : f32
}

//===--- Loops ---===//

func.func @loop_invariant_factor(%values: memref<1024xf32>, %s: f32) {
  %i0 = arith.constant 0 : index
  %i1024 = arith.constant 1024 : index
  %i1 = arith.constant 1 : index
  scf.for %i = %i0 to %i1024 step %i1 {
    %x = memref.load %values[%i] : memref<1024xf32>
    %p = func.call @mul(%x, %s) : (f32, f32) -> f32
    memref.store %p, %values[%i] : memref<1024xf32>
  }
  return
}

func.func @loop_dot_product(%xs: memref<?xf32>, %ys: memref<?xf32>, %size: index) -> f32 {
  %i0 = arith.constant 0 : index
  %i1 = arith.constant 1 : index
  %f0 = arith.constant 0.0 : f32
  %r = scf.for %i = %i0 to %size step %i1 iter_args(%sum = %f0) -> f32 {
    %x = memref.load %xs[%i] : memref<?xf32>
    %y = memref.load %ys[%i] : memref<?xf32>
    %p = func.call @mul_contract(%x, %y) : (f32, f32) -> f32
    %next = arith.addf %sum, %p fastmath<contract> : f32
    scf.yield %next : f32
  }
  return %r : f32
}
