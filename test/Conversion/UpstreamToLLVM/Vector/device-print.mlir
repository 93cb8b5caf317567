// In device code vector.print gives the text that it gives on a CPU.

// RUN: gpusafe-opt %s --gpusafe-lower-to-llvm \
// RUN:   | mlir-runner -e main --entry-point-result=void --shared-libs=%runner-utils | FileCheck %s
// RUN: gpusafe run %s --kernel main --grid 1 --block 1 | FileCheck %s
// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: gpusafe run %t.ll --kernel main --grid 1 --block 1 | FileCheck %s

func.func @main() {
  // CHECK: ( ( -1, 2 ), ( 3, -128 ) )
  %bytes = arith.constant dense<[[-1, 2], [3, -128]]> : vector<2x2xi8>
  vector.print %bytes : vector<2x2xi8>
  // CHECK-NEXT: ( 255, 1 )
  %row = arith.constant dense<[-1, 1]> : vector<2xi8>
  %unsigned = vector.bitcast %row : vector<2xi8> to vector<2xui8>
  vector.print %unsigned : vector<2xui8>
  // CHECK-NEXT: 100%: 1, ( 0.5 )
  vector.print str "100%: "
  %true = arith.constant true
  vector.print %true : i1 punctuation <comma>
  %half = arith.constant dense<0.5> : vector<f32>
  vector.print %half : vector<f32>
  // More values than one call of printf takes.
  // CHECK-NEXT: ( 0, 1, {{.*}}, 31, 32, 33 )
  %indices = vector.step : vector<34xindex>
  vector.print %indices : vector<34xindex>
  return
}
