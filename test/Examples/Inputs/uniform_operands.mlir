// Kernel arguments are the same in every lane, so a GPU can compute on them in
// its scalar unit. A sequence that needs vector registers gives that up.

gpu.module @kernels {
  func.func private @shl(%x: i32, %n: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c32 = arith.constant 32 : i32
    %ok = arith.cmpi ult, %n, %c32 : i32
    %v = arith.shli %x, %n : i32
    %r = arith.select %ok, %v, %c0 : i32
    return %r : i32
  }

  func.func private @lshr(%x: i32, %n: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c32 = arith.constant 32 : i32
    %ok = arith.cmpi ult, %n, %c32 : i32
    %v = arith.shrui %x, %n : i32
    %r = arith.select %ok, %v, %c0 : i32
    return %r : i32
  }

  func.func private @ashr(%x: i32, %n: i32) -> i32 {
    %c31 = arith.constant 31 : i32
    %m = arith.minui %n, %c31 : i32
    %r = arith.shrsi %x, %m : i32
    return %r : i32
  }

  func.func private @low_mask(%n: i32) -> i32 {
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    %all = arith.constant -1 : i32
    %big = arith.cmpi uge, %n, %c32 : i32
    %v = arith.shli %c1, %n : i32
    %m = arith.subi %v, %c1 : i32
    %r = arith.select %big, %all, %m : i32
    return %r : i32
  }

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

  gpu.func @uniform_shl(%out: memref<64xi32>, %x: i32, %n: i32) kernel {
    %thread = gpu.thread_id x
    %r = func.call @shl(%x, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_lshr(%out: memref<64xi32>, %x: i32, %n: i32) kernel {
    %thread = gpu.thread_id x
    %r = func.call @lshr(%x, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_ashr(%out: memref<64xi32>, %x: i32, %n: i32) kernel {
    %thread = gpu.thread_id x
    %r = func.call @ashr(%x, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_amount(%out: memref<64xi32>, %n: i32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xi32>
    %r = func.call @shl(%x, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_amount_ashr(%out: memref<64xi32>, %n: i32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xi32>
    %r = func.call @ashr(%x, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_value(%out: memref<64xi32>, %bits: i32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xi32>
    %r = func.call @lshr(%bits, %x) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_mask(%out: memref<64xi32>, %n: i32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xi32>
    %m = func.call @low_mask(%n) : (i32) -> i32
    %r = arith.andi %x, %m : i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @thread_as_amount(%out: memref<64xi32>, %bits: i32) kernel {
    %thread = gpu.thread_id x
    %n = arith.index_castui %thread : index to i32
    %r = func.call @lshr(%bits, %n) : (i32, i32) -> i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @lane_as_amount(%out: memref<64xi32>, %bits: i32) kernel {
    %c32 = arith.constant 32 : i32
    %thread = gpu.thread_id x
    %id = arith.index_castui %thread : index to i32
    %lane = arith.remui %id, %c32 : i32
    %m = func.call @low_mask(%lane) : (i32) -> i32
    %r = arith.andi %bits, %m : i32
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_shift_as_index(%out: memref<64xi32>, %table: memref<?xi32>, %n: i32) kernel {
    %c1 = arith.constant 1 : i32
    %thread = gpu.thread_id x
    %offset = func.call @shl(%c1, %n) : (i32, i32) -> i32
    %i = arith.index_castui %offset : i32 to index
    %r = memref.load %table[%i] : memref<?xi32>
    memref.store %r, %out[%thread] : memref<64xi32>
    gpu.return
  }

  gpu.func @uniform_product(%out: memref<64xf32>, %a: f32, %b: f32) kernel {
    %thread = gpu.thread_id x
    %r = func.call @mul(%a, %b) : (f32, f32) -> f32
    memref.store %r, %out[%thread] : memref<64xf32>
    gpu.return
  }

  gpu.func @uniform_factor(%out: memref<64xf32>, %s: f32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xf32>
    %r = func.call @mul(%x, %s) : (f32, f32) -> f32
    memref.store %r, %out[%thread] : memref<64xf32>
    gpu.return
  }

  gpu.func @uniform_factor_and_addend(%out: memref<64xf32>, %s: f32, %c: f32) kernel {
    %thread = gpu.thread_id x
    %x = memref.load %out[%thread] : memref<64xf32>
    %p = func.call @mul_contract(%x, %s) : (f32, f32) -> f32
    %r = arith.addf %p, %c fastmath<contract> : f32
    memref.store %r, %out[%thread] : memref<64xf32>
    gpu.return
  }

  gpu.func @uniform_product_steers_branch(%out: memref<64xf32>, %a: f32, %b: f32) kernel {
    %f0 = arith.constant 0.0 : f32
    %i0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %p = func.call @mul(%a, %b) : (f32, f32) -> f32
    %positive = arith.cmpf ogt, %p, %f0 : f32
    %r = scf.if %positive -> f32 {
      %x = memref.load %out[%i0] : memref<64xf32>
      scf.yield %x : f32
    } else {
      scf.yield %a : f32
    }
    memref.store %r, %out[%thread] : memref<64xf32>
    gpu.return
  }
}
