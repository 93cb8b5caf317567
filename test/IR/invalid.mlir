// RUN: gpusafe-opt %s --split-input-file --verify-diagnostics

func.func @scalar_amount(%x: vector<4xi32>, %n: i32) {
  // expected-error @+1 {{expects the value and the amount to have the same shape, but got 'vector<4xi32>' and 'i32'}}
  %0 = gpusafe.shli %x, %n : vector<4xi32>, i32
  return
}

// -----

func.func @other_shape(%x: vector<4xi32>, %n: vector<2xi32>) {
  // expected-error @+1 {{must have the same shape}}
  %0 = gpusafe.shrui %x, %n : vector<4xi32>, vector<2xi32>
  return
}

// -----

func.func @zero_width(%x: i32, %n: i0) {
  // expected-error @+1 {{expects operands of at least one bit, but got 'i32' and 'i0'}}
  %0 = gpusafe.shrsi %x, %n : i32, i0
  return
}

// -----

func.func @integer_product(%x: i32) {
  // expected-error @+1 {{must be floating-point-like}}
  %0 = gpusafe.mul_legacy %x, %x : i32
  return
}

// -----

func.func @missing_mask() {
  // expected-error @+1 {{with participation 'mask' needs an operand}}
  gpusafe.convergent subgroup mask {}
  return
}

// -----

func.func @unexpected_operand(%n: i32) {
  // expected-error @+1 {{with participation 'all' takes no operand}}
  gpusafe.convergent workgroup all(%n : i32) {}
  return
}

// -----

func.func @mask_of_a_workgroup(%m: i32) {
  // expected-error @+1 {{with participation 'mask' expects the scope 'subgroup', but got 'workgroup'}}
  gpusafe.convergent workgroup mask(%m : i32) {}
  return
}

// -----

func.func @wide_count(%n: i64) {
  // expected-error @+1 {{expects a thread count of type 'i32', but got 'i64'}}
  gpusafe.convergent workgroup count(%n : i64) {}
  return
}

// -----

func.func @wrong_yield(%n: i64) {
  // expected-error @+1 {{'i64' should match}}
  %0 = gpusafe.convergent subgroup active -> i32 {
    // expected-note @+1 {{region branch point}}
    gpusafe.yield %n : i64
  }
  return
}

// -----

func.func @missing_yield() {
  // expected-note @+2 {{region branch point}}
  // expected-error @+1 {{has 0 operands}}
  %0 = gpusafe.convergent subgroup active -> i32 {}
  return
}

// -----

func.func @unknown_scope(%n: i32) {
  // expected-error @+1 {{expected one of [subgroup, warpgroup, workgroup, cluster, grid]}}
  %0 = gpusafe.assume_uniform warp %n : i32
  return
}

// -----

// expected-error @+1 {{"gpusafe.collective" must be a #gpusafe.scope, but got "workgroup"}}
func.func private @string_scope() attributes {gpusafe.collective = "workgroup"}

// -----

// expected-error @+1 {{"gpusafe.uniformity" must be a #gpusafe.uniformity, but got unit}}
func.func private @unit_uniformity() attributes {gpusafe.uniformity}

// -----

// expected-error @+1 {{"gpusafe.participation" must be a #gpusafe.participation, but got "all"}}
func.func private @string_participation() attributes {gpusafe.participation = "all"}

// -----

// expected-error @+1 {{"gpusafe.participation" requires the attribute "gpusafe.collective"}}
func.func private @participation_without_scope() attributes {
  gpusafe.participation = #gpusafe.participation<all>}
