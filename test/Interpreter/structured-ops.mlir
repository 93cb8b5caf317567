// Ops that upstream's vectorization and distribution produce, and the lowering of memref parameters.

// RUN: split-file %s %t
// RUN: cd %t

// RUN: %launch ops.mlir --kernel masked_broadcast --grid 1 --block 1 float32[4]=iota float32[2,4] 3 | FileCheck %s --check-prefix MASKED
// MASKED: array: 0.0 1.0 2.0 -1.0 0.0 1.0 2.0 -1.0;

// RUN: %launch ops.mlir --kernel distribute --grid 1 --block 4 int32[4,2] | FileCheck %s --check-prefix DISTRIBUTED
// DISTRIBUTED:      ( ( 0, 0, 1, 1 ), ( 2, 2, 3, 3 ) )
// DISTRIBUTED-NEXT: array: 24 24 23 23 22 22 21 21;
// DISTRIBUTED-NEXT: exit 0

// RUN: %launch ops.mlir --kernel wide --grid 1 --block 1 int64[2,2] 0x30000000000000005 | FileCheck %s --check-prefix WIDE
// WIDE: array: 5 3 5 3;

// The columns are (0, 2) and (1, 3), and 1 / (1 + e^2) is 0.1192.
// RUN: %launch ops.mlir --kernel softmax float32[2,2]=iota float32[2,2] | FileCheck %s --check-prefix SOFTMAX
// SOFTMAX: array: 0.1192{{[0-9]*}} 0.1192{{[0-9]*}} 0.8807{{[0-9]*}} 0.8807{{[0-9]*}};

// A zero-dimensional array that follows another array is a memref, not a number.
// RUN: mlir-opt rank-zero.mlir --convert-gpu-to-nvvm | %launch - --grid 1 --block 1 int32[4]=iota int32[] 5 | FileCheck %s --check-prefix RANK-ZERO
// RANK-ZERO: array: 8;

// RUN: %launch ops.mlir --kernel wide_sum --grid 1 --block 1 1 | FileCheck %s --check-prefix REFUSED
// REFUSED: error: the interpreter does not support the type 'vector<2xi128>', in 'vector.reduction'

//--- ops.mlir
func.func @masked_broadcast(%in: memref<?xf32>, %out: memref<2x4xf32>, %count: index) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -1.0 : f32
  %mask = vector.create_mask %count : vector<4xi1>
  %rows = vector.transfer_read %in[%c0], %padding, %mask {in_bounds = [true, true], permutation_map = affine_map<(i) -> (0, i)>} : memref<?xf32>, vector<2x4xf32>
  vector.transfer_write %rows, %out[%c0, %c0] : vector<2x4xf32>, memref<2x4xf32>
  return
}

func.func @distribute(%out: memref<4x2xi32>) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %lane = gpu.lane_id
  %id = arith.index_cast %lane : index to i32
  %tile = vector.broadcast %id : i32 to vector<1x2xi32>
  %part, %sum = gpu.warp_execute_on_lane_0(%lane)[4] args(%tile : vector<1x2xi32>) -> (vector<2xi32>, i32) {
  ^bb0(%whole: vector<2x4xi32>):
    vector.print %whole : vector<2x4xi32>
    %flat = vector.shape_cast %whole : vector<2x4xi32> to vector<8xi32>
    %total = vector.reduction <add>, %flat : vector<8xi32> into i32
    %totals = vector.broadcast %total : i32 to vector<8xi32>
    %rest = arith.subi %totals, %flat : vector<8xi32>
    gpu.yield %rest, %total : vector<8xi32>, i32
  }
  %sums = vector.broadcast %sum : i32 to vector<2xi32>
  %result = arith.addi %part, %sums : vector<2xi32>
  vector.store %result, %out[%lane, %c0] : memref<4x2xi32>, vector<2xi32>
  return
}

func.func @softmax(%in: memref<?x?xf32>, %out: memref<?x?xf32>) {
  linalg.softmax dimension(0) ins(%in : memref<?x?xf32>) outs(%out : memref<?x?xf32>)
  return
}

func.func @wide(%out: memref<2xi128>, %value: i128) attributes {gpu.kernel} {
  %c0 = arith.constant 0 : index
  %pair = vector.broadcast %value : i128 to vector<2xi128>
  vector.store %pair, %out[%c0] : memref<2xi128>, vector<2xi128>
  return
}

func.func @wide_sum(%value: i128) attributes {gpu.kernel} {
  %pair = vector.broadcast %value : i128 to vector<2xi128>
  %sum = vector.reduction <add>, %pair : vector<2xi128> into i128
  return
}

//--- rank-zero.mlir
gpu.module @kernels {
  gpu.func @add(%in: memref<4xi32>, %out: memref<i32>, %addend: i32) kernel {
    %c3 = arith.constant 3 : index
    %value = memref.load %in[%c3] : memref<4xi32>
    %sum = arith.addi %value, %addend : i32
    memref.store %sum, %out[] : memref<i32>
    gpu.return
  }
}
