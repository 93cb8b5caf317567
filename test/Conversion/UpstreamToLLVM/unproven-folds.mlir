// Each function holds a pattern that one of upstream's folders or canonicalizations gets wrong.
// The unused tensor has no lowering, which makes its function a candidate for simplification.

// DEFINE: %{run} = mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils
// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm | %{run} | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm=opt-level=0 | %{run} | FileCheck %s

// canonicalizer_index_cast_round_trip
func.func @wrap_index(%input: index) {
  %unused = tensor.from_elements %input : tensor<1xindex>
  %narrow = arith.index_castui %input : index to i8
  %wrapped = arith.index_castui %narrow : i8 to index
  %sum = arith.addi %wrapped, %input : index
  // CHECK: {{^}}344{{$}}
  vector.print %sum : index
  return
}

// The tensor folds away, and the casts then meet.
func.func @wrap_boxed_index(%input: index) {
  %c0 = arith.constant 0 : index
  %narrow = arith.index_cast %input : index to i8
  %box = tensor.from_elements %narrow : tensor<1xi8>
  %element = tensor.extract %box[%c0] : tensor<1xi8>
  %wrapped = arith.index_cast %element : i8 to index
  // CHECK-NEXT: {{^}}44{{$}}
  vector.print %wrapped : index
  return
}

// complex_add_of_sub_folded
func.func @subtract_and_add(%small: f32, %large: f32) {
  %left = complex.create %small, %small : complex<f32>
  %right = complex.create %large, %large : complex<f32>
  %difference = complex.sub %left, %right : complex<f32>
  %sum = complex.add %difference, %right : complex<f32>
  %real = complex.re %sum : complex<f32>
  // CHECK-NEXT: {{^}}0{{$}}
  vector.print %real : f32
  return
}

// affine_apply_folds_to_constant_on_host, beside a linalg op
func.func @print_halves() {
  %seven = arith.constant 7 : i32
  %buffer = memref.alloca() : memref<2xi32>
  linalg.fill ins(%seven : i32) outs(%buffer : memref<2xi32>)
  %filled = affine.load %buffer[1] : memref<2xi32>
  // CHECK-NEXT: {{^}}7{{$}}
  vector.print %filled : i32
  affine.for %i = -1 to 4 {
    %half = affine.apply affine_map<(i) -> ((i mod 4) floordiv 2)>(%i)
    // CHECK-NEXT: {{^}}1{{$}}
    // CHECK-NEXT: {{^}}0{{$}}
    // CHECK-NEXT: {{^}}0{{$}}
    // CHECK-NEXT: {{^}}1{{$}}
    // CHECK-NEXT: {{^}}1{{$}}
    vector.print %half : index
  }
  return
}

func.func @main() {
  %input = arith.constant 300 : index
  call @wrap_index(%input) : (index) -> ()
  call @wrap_boxed_index(%input) : (index) -> ()
  %small = arith.constant 1.0 : f32
  %large = arith.constant 1.0e30 : f32
  call @subtract_and_add(%small, %large) : (f32, f32) -> ()
  call @print_halves() : () -> ()
  return
}
