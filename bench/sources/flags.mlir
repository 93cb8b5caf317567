// Kernels that carry a flag from one branch to the next, as structured control flow must for a
// `break`, an early `return` or an option that is tested twice.

gpu.module @flags {
  // Linear probing that stops at the key or at an empty slot, then acts on which it was.
  gpu.func @hash_probe(%table: memref<4096xi32>, %keys: memref<?xi32>, %hits: memref<4096xi32>,
                       %misses: memref<?xi32>) kernel {
    %true = arith.constant true
    %false = arith.constant false
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %c1 = arith.constant 1 : index
    %last = arith.constant 4095 : index
    %id = gpu.global_id x
    %key = memref.load %keys[%id] : memref<?xi32>
    %hash = arith.index_castui %key : i32 to index
    %where, %found = scf.while (%probe = %hash) : (index) -> (index, i1) {
      %slot = arith.andi %probe, %last : index
      %held = memref.load %table[%slot] : memref<4096xi32>
      %match = arith.cmpi eq, %held, %key : i32
      %go_on, %hit = scf.if %match -> (i1, i1) {
        %old = memref.atomic_rmw addi %one, %hits[%slot] : (i32, memref<4096xi32>) -> i32
        scf.yield %false, %true : i1, i1
      } else {
        %taken = arith.cmpi ne, %held, %zero : i32
        scf.yield %taken, %false : i1, i1
      }
      scf.condition(%go_on) %slot, %hit : index, i1
    } do {
    ^bb0(%slot: index, %hit: i1):
      %next = arith.addi %slot, %c1 : index
      scf.yield %next : index
    }
    scf.if %found {
      memref.store %zero, %keys[%id] : memref<?xi32>
    } else {
      %free = arith.index_cast %where : index to i32
      memref.store %free, %misses[%id] : memref<?xi32>
    }
    gpu.return
  }

  // Three rejection tests, each an early return in the source language.
  gpu.func @cull(%depth: memref<?xf32>, %alpha: memref<?xf32>, %colour: memref<?xf32>,
                 %size: index, %far: f32, %cutoff: f32) kernel {
    %false = arith.constant false
    %none = arith.constant 0.0 : f32
    %id = gpu.global_id x
    %inside = arith.cmpi ult, %id, %size : index
    %near, %z = scf.if %inside -> (i1, f32) {
      %z = memref.load %depth[%id] : memref<?xf32>
      %near = arith.cmpf olt, %z, %far : f32
      scf.yield %near, %z : i1, f32
    } else {
      scf.yield %false, %none : i1, f32
    }
    %opaque, %a = scf.if %near -> (i1, f32) {
      %a = memref.load %alpha[%id] : memref<?xf32>
      %opaque = arith.cmpf ogt, %a, %cutoff : f32
      scf.yield %opaque, %a : i1, f32
    } else {
      scf.yield %false, %none : i1, f32
    }
    scf.if %opaque {
      %shade = arith.mulf %a, %z : f32
      memref.store %shade, %colour[%id] : memref<?xf32>
    }
    gpu.return
  }

  // A loop that every thread leaves together, when the residual is small or the steps run out.
  gpu.func @iterate(%x: memref<?xf32>, %residuals: memref<64xf32>, %log: memref<64xindex>,
                    %tolerance: f32, %steps: index, %checks: i1) kernel {
    %true = arith.constant true
    %false = arith.constant false
    %half = arith.constant 0.5 : f32
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %id = gpu.global_id x
    %taken = scf.while (%step = %c0) : (index) -> index {
      %more = arith.cmpi ult, %step, %steps : index
      %go_on = scf.if %more -> i1 {
        %old = memref.load %x[%id] : memref<?xf32>
        %new = arith.mulf %old, %half : f32
        memref.store %new, %x[%id] : memref<?xf32>
        gpu.barrier
        %large = scf.if %checks -> i1 {
          %residual = memref.load %residuals[%step] : memref<64xf32>
          %large = arith.cmpf ogt, %residual, %tolerance : f32
          scf.yield %large : i1
        } else {
          scf.yield %true : i1
        }
        scf.yield %large : i1
      } else {
        scf.yield %false : i1
      }
      scf.condition(%go_on) %step : index
    } do {
    ^bb0(%step: index):
      %next = arith.addi %step, %c1 : index
      scf.yield %next : index
    }
    memref.store %taken, %log[%c0] : memref<64xindex>
    gpu.return
  }

  // An epilogue whose options are each tested where they load and again where they store.
  gpu.func @epilogue(%values: memref<?xf32>, %bias: memref<?xf32>, %residual: memref<?xf32>,
                     %saved: memref<?xf32>, %has_bias: i1, %has_residual: i1) kernel {
    %zero = arith.constant 0.0 : f32
    %id = gpu.global_id x
    %value = memref.load %values[%id] : memref<?xf32>
    %biased = scf.if %has_bias -> f32 {
      %b = memref.load %bias[%id] : memref<?xf32>
      %sum = arith.addf %value, %b : f32
      scf.yield %sum : f32
    } else {
      scf.yield %value : f32
    }
    %active = arith.maxnumf %biased, %zero : f32
    scf.if %has_bias {
      memref.store %active, %saved[%id] : memref<?xf32>
    }
    %result = scf.if %has_residual -> f32 {
      %r = memref.load %residual[%id] : memref<?xf32>
      %sum = arith.addf %active, %r : f32
      scf.yield %sum : f32
    } else {
      scf.yield %active : f32
    }
    memref.store %result, %values[%id] : memref<?xf32>
    scf.if %has_residual {
      memref.store %result, %residual[%id] : memref<?xf32>
    }
    gpu.return
  }

  // One mode picks the input and, by a test that follows from the first, the scaling. A shuffle
  // comes after both.
  gpu.func @dequantise(%bytes: memref<?xi8>, %floats: memref<?xf32>, %scales: memref<?xf32>,
                       %mode: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %id = gpu.global_id x
    %plain = arith.cmpi eq, %mode, %zero : i32
    %value = scf.if %plain -> f32 {
      %float = memref.load %floats[%id] : memref<?xf32>
      scf.yield %float : f32
    } else {
      %byte = memref.load %bytes[%id] : memref<?xi8>
      %float = arith.sitofp %byte : i8 to f32
      scf.yield %float : f32
    }
    %has_scale = arith.cmpi ugt, %mode, %one : i32
    %scaled = scf.if %has_scale -> f32 {
      %scale = memref.load %scales[%id] : memref<?xf32>
      %product = arith.mulf %value, %scale : f32
      scf.yield %product : f32
    } else {
      scf.yield %value : f32
    }
    %other, %valid = gpu.shuffle xor %scaled, %one, %width : f32
    %pair = arith.addf %scaled, %other : f32
    memref.store %pair, %floats[%id] : memref<?xf32>
    gpu.return
  }

  // A bounds flag that guards the load, a second load and the store, around a barrier.
  gpu.func @guarded_tile(%input: memref<?xf32>, %weights: memref<?xf32>, %size: index)
      workgroup(%tile: memref<256xf32, #gpu.address_space<workgroup>>) kernel {
    %zero = arith.constant 0.0 : f32
    %c1 = arith.constant 1 : index
    %thread = gpu.thread_id x
    %id = gpu.global_id x
    %inside = arith.cmpi ult, %id, %size : index
    %value = scf.if %inside -> f32 {
      %loaded = memref.load %input[%id] : memref<?xf32>
      scf.yield %loaded : f32
    } else {
      scf.yield %zero : f32
    }
    memref.store %value, %tile[%thread] : memref<256xf32, #gpu.address_space<workgroup>>
    %weight = scf.if %inside -> f32 {
      %loaded = memref.load %weights[%id] : memref<?xf32>
      scf.yield %loaded : f32
    } else {
      scf.yield %zero : f32
    }
    gpu.barrier
    scf.if %inside {
      %partner = arith.xori %thread, %c1 : index
      %other = memref.load %tile[%partner] : memref<256xf32, #gpu.address_space<workgroup>>
      %product = arith.mulf %other, %weight : f32
      memref.store %product, %input[%id] : memref<?xf32>
    }
    gpu.return
  }
}
