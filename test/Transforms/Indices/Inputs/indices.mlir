// Each kernel takes (%x: 3x40 integers, %out: 128 integers, %a: index, %b: index).
gpu.module @kernels {
  // The offset of `x[row, column + 1]` with a constant, a division and an affine modulus.
  gpu.func @delinearize(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.global_id x
    %is_inside = arith.cmpi ult, %i, %b : index
    scf.if %is_inside {
      %row = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%i)[%a]
      %column = affine.apply affine_map<(d0)[s0] -> (d0 mod s0 + 1)>(%i)[%a]
      %value = memref.load %x[%row, %column] : memref<?x?xi64>
      memref.store %value, %out[%i] : memref<?xi64>
    }
    gpu.return
  }

  // %a and %b may be negative. Sign extension must keep the unsigned comparison.
  gpu.func @signed(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c7 = arith.constant 7 : index
    %i = gpu.global_id x
    %shifted = arith.addi %i, %a : index
    %is_below = arith.cmpi ult, %shifted, %b : index
    %quotient = arith.floordivsi %shifted, %c7 : index
    %half = arith.shrsi %shifted, %c1 : index
    %clamped = arith.minui %half, %b : index
    %logical = arith.shrui %shifted, %c3 : index
    %selected = arith.select %is_below, %quotient, %clamped : index
    %sum = arith.addi %selected, %logical : index
    %value = arith.index_cast %sum : index to i64
    memref.store %value, %out[%i] : memref<?xi64>
    gpu.return
  }

  // The loop runs from %a to %b, which may be near the limits of an i32, or beyond.
  gpu.func @loop(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c100 = arith.constant 100 : index
    %zero = arith.constant 0 : i64
    %i = gpu.global_id x
    %start = arith.addi %a, %i : index
    %sum = scf.for %j = %start to %b step %c100 iter_args(%partial = %zero) -> i64 {
      %value = arith.index_cast %j : index to i64
      %next = arith.xori %partial, %value : i64
      scf.yield %next : i64
    }
    memref.store %sum, %out[%i] : memref<?xi64>
    gpu.return
  }

  // A value that the loop carries does not have the range of the induction variable.
  gpu.func @carried(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c1 = arith.constant 1 : index
    %far = arith.constant 4294967296 : index
    %i = gpu.global_id x
    %last = scf.for %j = %a to %b step %c1 iter_args(%maximum = %far) -> index {
      %is_larger = arith.cmpi sgt, %j, %maximum : index
      %next = arith.select %is_larger, %j, %maximum : index
      scf.yield %next : index
    }
    %value = arith.index_cast %last : index to i64
    memref.store %value, %out[%i] : memref<?xi64>
    gpu.return
  }

  // The product needs 64 bits in an ordinary launch, so it must add no condition.
  gpu.func @hash(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c2 = arith.constant 2 : index
    %factor = arith.constant 2654435761 : index
    %i = gpu.global_id x
    %product = arith.muli %i, %factor : index
    %mixed = arith.muli %product, %b : index
    %column = arith.remui %mixed, %a : index
    %value = memref.load %x[%c2, %column] : memref<?x?xi64>
    memref.store %value, %out[%i] : memref<?xi64>
    gpu.return
  }

  // A masked access may start before its row, and a gather far from its lanes.
  gpu.func @masked(%x: memref<?x?xi64>, %out: memref<?xi64>, %a: index, %b: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %far = arith.constant 5000000000 : index
    %zeros = arith.constant dense<0> : vector<4xi64>
    %i = gpu.global_id x
    %row = arith.remui %i, %b : index
    %start = arith.subi %i, %c3 : index
    %lanes = vector.step : vector<4xindex>
    %starts = vector.broadcast %start : index to vector<4xindex>
    %columns = arith.addi %starts, %lanes : vector<4xindex>
    %limits = vector.broadcast %a : index to vector<4xindex>
    %mask = arith.cmpi ult, %columns, %limits : vector<4xindex>
    %loaded = vector.maskedload %x[%row, %start], %mask, %zeros
      : memref<?x?xi64>, vector<4xi1>, vector<4xi64> into vector<4xi64>
    %wrapped = arith.remui %columns, %limits : vector<4xindex>
    %distances = vector.broadcast %far : index to vector<4xindex>
    %offsets = arith.subi %wrapped, %distances : vector<4xindex>
    %gathered = vector.gather %x[%row, %far] [%offsets], %mask, %zeros
      : memref<?x?xi64>, vector<4xindex>, vector<4xi1>, vector<4xi64> into vector<4xi64>
    %products = arith.muli %loaded, %gathered : vector<4xi64>
    %value = vector.reduction <add>, %products : vector<4xi64> into i64
    memref.store %value, %out[%i] : memref<?xi64>
    gpu.return
  }
}
