// A host program with two launches, and ops of every common dialect in them.

func.func @scale(%x: i32, %n: i32) -> i32 {
  %0 = gpusafe.shli %x, %n : i32, i32
  return %0 : i32
}

func.func @main(%in: memref<?x8xf32>, %out: memref<?xi32>, %n: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %pad = arith.constant 0.0 : f32
  %rows = memref.dim %in, %c0 : memref<?x8xf32>
  %on_host = func.call @scale(%n, %n) : (i32, i32) -> i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %row = affine.apply affine_map<(b, t) -> (b * 64 + t)>(%bx, %tx)
    %tile = vector.transfer_read %in[%row, %c0], %pad : memref<?x8xf32>, vector<2x8xf32>
    %magnitudes = math.absf %tile : vector<2x8xf32>
    %sum = vector.multi_reduction <add>, %magnitudes, %pad [0, 1] : vector<2x8xf32> to f32
    %view = memref.subview %in[%row, 0] [1, 8] [1, 1]
        : memref<?x8xf32> to memref<8xf32, strided<[1], offset: ?>>
    affine.for %i = 0 to 8 {
      affine.store %sum, %view[%i] : memref<8xf32, strided<[1], offset: ?>>
    }
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %rows, %sy = %c1, %sz = %c1) {
    %id = gpu.global_id x
    %old = memref.load %out[%id] : memref<?xi32>
    %new = func.call @scale(%old, %on_host) : (i32, i32) -> i32
    memref.store %new, %out[%id] : memref<?xi32>
    gpu.terminator
  }
  return
}
