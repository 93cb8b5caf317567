// Vector, memref and loop ops that are lowered before a GPU pipeline sees them.

// RUN: %launch %s --grid 1 --block 1 float32[2,3]=iota 2 | FileCheck %s --match-full-lines
func.func @vectors(%in: memref<2x3xf32>, %two: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant -1.0 : f32
  %a = vector.transfer_read %in[%c0, %c0], %pad : memref<2x3xf32>, vector<2x3xf32>
  // CHECK: ( ( 0, 3, -1 ), ( 1, 4, -1 ), ( 2, 5, -1 ) )
  %turned = vector.transfer_read %in[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x3xf32>, vector<3x3xf32>
  vector.print %turned : vector<3x3xf32>

  // CHECK-NEXT: ( ( 6, 15 ), ( 15, 51 ) )
  %ones = arith.constant dense<1.0> : vector<2x2xf32>
  %gram = vector.contract {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]} %a, %a, %ones : vector<2x3xf32>, vector<2x3xf32> into vector<2x2xf32>
  vector.print %gram : vector<2x2xf32>

  // CHECK-NEXT: ( 2, 11 )
  %start = vector.broadcast %pad : f32 to vector<2xf32>
  %sums = vector.multi_reduction <add>, %a, %start [1] : vector<2x3xf32> to vector<2xf32>
  vector.print %sums : vector<2xf32>
  // CHECK-NEXT: ( ( 5, 23 ), ( 23, 122 ) )
  %outer = vector.outerproduct %sums, %sums, %ones : vector<2xf32>, vector<2xf32>
  vector.print %outer : vector<2x2xf32>

  // CHECK-NEXT: ( ( 4, 5, 2 ), ( 3, 4, 5 ) )
  %corner = vector.extract_strided_slice %a {offsets = [1, 1], sizes = [1, 2], strides = [1, 1]} : vector<2x3xf32> to vector<1x2xf32>
  %moved = vector.insert_strided_slice %corner, %a {offsets = [0, 0], strides = [1, 1]} : vector<1x2xf32> into vector<2x3xf32>
  vector.print %moved : vector<2x3xf32>

  // CHECK-NEXT: 7
  // CHECK-NEXT: ( 3, 4, -1 )
  %mask = vector.create_mask %two : vector<3xi1>
  %row = vector.extract %a[%c1] : vector<3xf32> from vector<2x3xf32>
  %sum = vector.mask %mask { vector.reduction <add>, %row : vector<3xf32> into f32 } : vector<3xi1> -> f32
  vector.print %sum : f32
  %read = vector.mask %mask { vector.transfer_read %in[%c1, %c0], %pad : memref<2x3xf32>, vector<3xf32> } : vector<3xi1> -> vector<3xf32>
  vector.print %read : vector<3xf32>

  // CHECK-NEXT: ( 513, -253 )
  %bytes = arith.constant dense<[1, 2, 3, -1]> : vector<4xi8>
  %halves = vector.bitcast %bytes : vector<4xi8> to vector<2xi16>
  vector.print %halves : vector<2xi16>

  // CHECK-NEXT: 3
  %copy = memref.alloc() : memref<3x2xf32>
  %view = memref.transpose %in (i, j) -> (j, i) : memref<2x3xf32> to memref<3x2xf32, strided<[1, 3]>>
  memref.copy %view, %copy : memref<3x2xf32, strided<[1, 3]>> to memref<3x2xf32>
  %element = memref.load %copy[%c0, %c1] : memref<3x2xf32>
  vector.print %element : f32
  
  // CHECK-NEXT: 7
  // CHECK-NEXT: ( ( -1, 1, -1 ), ( -1, -1, 5 ) )
  %total = scf.parallel (%i, %j) = (%c0, %c0) to (%two, %two) step (%c1, %c1) init (%pad) -> f32 {
    %x = memref.load %in[%i, %j] : memref<2x3xf32>
    scf.reduce(%x : f32) {
    ^bb0(%left: f32, %right: f32):
      %both = arith.addf %left, %right : f32
      scf.reduce.return %both : f32
    }
  }
  vector.print %total : f32
  scf.forall (%j) = (0) to (3) step (2) {
    memref.store %pad, %in[%c0, %j] : memref<2x3xf32>
  }
  affine.parallel (%j) = (0) to (symbol(%two)) {
    affine.store %pad, %in[1, %j] : memref<2x3xf32>
  }
  %changed = vector.load %in[%c0, %c0] : memref<2x3xf32>, vector<2x3xf32>
  vector.print %changed : vector<2x3xf32>

  // CHECK-NEXT: ( 1, 1, 0, 0 )
  %five = arith.constant 5 : i32
  %seven = arith.constant 7 : i32
  %lanes = llvm.intr.get.active.lane.mask %five, %seven : i32, i32 to vector<4xi1>
  vector.print %lanes : vector<4xi1>
  // CHECK: exit 0
  return
}
