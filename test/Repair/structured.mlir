// Structured kernels with a divergent collective. Inputs/barriers.c describes the directives.
// RUN: %python %S/Inputs/check_kernels.py %t %s mlir

!ints = memref<?xi32>
!shared = memref<64xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // An inactive thread would divide by zero, and read past the end.
  // PRESERVES
  gpu.func @guard(%y: !ints, %x: !ints, %n: index) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %c2 = arith.constant 2 : index
    %other = arith.constant -5 : i32
    %inside = arith.cmpi ult, %i, %n : index
    %r = scf.if %inside -> i32 {
      %v = memref.load %x[%i] : !ints
      memref.store %v, %s[%t] : !shared
      %rest = memref.subview %x[%i] [1] [1] : !ints to memref<1xi32, strided<[1], offset: ?>>
      gpu.barrier
      %left = arith.subi %n, %i : index
      %zero = arith.remui %left, %left : index
      %again = memref.load %rest[%zero] : memref<1xi32, strided<[1], offset: ?>>
      %half = arith.divui %t, %c2 : index
      %w = memref.load %s[%half] : !shared
      %sum = arith.addi %again, %w : i32
      scf.yield %sum : i32
    } else {
      scf.yield %other : i32
    }
    memref.store %r, %y[%i] : !ints
    gpu.return
  }

  // The threads that skip the barrier finish their own region before the others continue.
  // PRESERVES
  gpu.func @elseRegion(%y: !ints, %x: !ints, %n: index) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    %i = gpu.global_id x
    affine.if affine_set<()[i, n] : (n - i - 1 >= 0)>()[%i, %n] {
      %v = affine.load %x[symbol(%i)] : !ints
      affine.store %v, %s[symbol(%t)] : !shared
      gpu.barrier
      %w = affine.load %s[63 - symbol(%t)] : !shared
      affine.store %w, %y[symbol(%i)] : !ints
    } else {
      %other = arith.constant -5 : i32
      affine.store %other, %s[symbol(%t)] : !shared
    }
    gpu.return
  }

  // PRESERVES
  gpu.func @carried(%y: !ints, %x: !ints, %n: index) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %c0 = arith.constant 0 : index
    %c50 = arith.constant 50 : index
    %one = arith.constant 1 : i32
    %r:2 = scf.for %k = %t to %n step %c50 iter_args(%a = %one, %b = %one) -> (i32, i32) {
      %v = memref.load %x[%k] : !ints
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      %first = memref.load %s[%c0] : !shared
      gpu.barrier
      %sum = arith.addi %a, %first : i32
      scf.yield %b, %sum : i32, i32
    }
    %both = arith.muli %r#0, %r#1 : i32
    memref.store %both, %y[%i] : !ints
    gpu.return
  }

  // The loop bounds are near the limits of their type.
  // PRESERVES
  gpu.func @narrowCounter(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %zero = arith.constant 0 : i32
    %step = arith.constant 40 : i8
    %end = arith.constant 80 : i8
    %start = arith.index_cast %i : index to i8
    %r = scf.for %k = %start to %end step %step iter_args(%a = %zero) -> i32 : i8 {
      %wide = arith.extsi %k : i8 to i32
      %all = gpu.all_reduce maxsi %wide uniform {} : (i32) -> i32
      %sum = arith.addi %a, %all : i32
      scf.yield %sum : i32
    }
    memref.store %r, %y[%i] : !ints
    gpu.return
  }

  // PRESERVES
  gpu.func @halving(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %v = memref.load %x[%i] : !ints
      %r:2 = scf.while (%w = %v, %a = %zero) : (i32, i32) -> (i32, i32) {
        %live = gpu.subgroup_reduce add %one uniform : (i32) -> i32
        %sum = arith.addi %a, %live : i32
        %more = arith.cmpi ne, %w, %zero : i32
        scf.condition(%more) %w, %sum : i32, i32
      } do {
      ^body(%w: i32, %a: i32):
        %least = gpu.subgroup_reduce minui %w uniform : (i32) -> i32
        %lanes = gpu.subgroup_reduce xor %w : (i32) -> i32
        %mixed = arith.xori %least, %lanes : i32
        %sum = arith.addi %a, %mixed : i32
        %half = arith.shrui %w, %one : i32
        scf.yield %half, %sum : i32, i32
      }
      memref.store %r#1, %y[%i] : !ints
    }
    gpu.return
  }

  // A sum of -0.0 stays -0.0, and a maximum of negative numbers stays negative.
  // PRESERVES
  gpu.func @floatIdentities(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %zero = arith.constant -0.0 : f32
      %low = arith.constant 0xFF800000 : f32
      %sum = gpu.all_reduce add %zero uniform {} : (f32) -> f32
      %most = gpu.subgroup_reduce maximumf %low uniform : (f32) -> f32
      %product = arith.divf %most, %sum : f32
      %bits = arith.bitcast %product : f32 to i32
      memref.store %bits, %y[%i] : !ints
    }
    gpu.return
  }

  func.func private @twice(%v: i32, %skip: i1) -> i32 {
    cf.cond_br %skip, ^out, ^work
  ^work:
    gpu.barrier
    %w = arith.addi %v, %v : i32
    return %w : i32
  ^out:
    return %v : i32
  }

  // PRESERVES
  gpu.func @switchAndCall(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %c3 = arith.constant 3 : index
    %way = arith.remui %i, %c3 : index
    %v = arith.index_cast %i : index to i32
    %outside = arith.cmpi uge, %i, %n : index
    %r = scf.index_switch %way -> i32
    case 0 {
      %square = arith.muli %v, %v : i32
      scf.yield %square : i32
    }
    case 2 {
      %w = func.call @twice(%v, %outside) : (i32, i1) -> i32
      scf.yield %w : i32
    }
    default {
      scf.yield %v : i32
    }
    memref.store %r, %y[%i] : !ints
    gpu.return
  }

  // The loop would never end in a block that has no active thread.
  // PRESERVES
  gpu.func @neverEntered(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %c1 = arith.constant 1 : index
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %r = scf.while (%k = %c1) : (index) -> index {
        %more = arith.cmpi ne, %k, %n : index
        scf.condition(%more) %k : index
      } do {
      ^body(%k: index):
        gpu.barrier
        %next = arith.addi %k, %c1 : index
        scf.yield %next : index
      }
      %v = arith.index_cast %r : index to i32
      memref.store %v, %y[%i] : !ints
    }
    gpu.return
  }

  // COMPUTES np.concatenate([np.full(len(warp), (warp + 1).min()) for warp in warps])
  gpu.func @butterfly(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c5 = arith.constant 5 : i32
    %c32 = arith.constant 32 : i32
    %inside = arith.cmpi ult, %i, %n : index
    cf.cond_br %inside, ^work, ^out
  ^work:
    %v = memref.load %x[%i] : !ints
    %w = arith.addi %v, %c1 : i32
    %r = scf.for %k = %c0 to %c5 step %c1 iter_args(%a = %w) -> i32 : i32 {
      %bit = arith.shli %c1, %k : i32
      %b, %valid = gpu.shuffle xor %a, %bit, %c32 : i32
      %least = arith.minsi %a, %b : i32
      scf.yield %least : i32
    }
    memref.store %r, %y[%i] : !ints
    gpu.return
  ^out:
    gpu.return
  }

  // The array is shorter than the block, so some inactive threads have no element.
  // COMPUTES [x[:16].sum()]
  gpu.func @shortTree(%y: !ints, %x: !ints, %n: index)
      workgroup(%s: memref<16xi32, #gpu.address_space<workgroup>>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %count = arith.minui %n, %c16 : index
    %inside = arith.cmpi ult, %t, %count : index
    scf.if %inside {
      %v = memref.load %x[%t] : !ints
      memref.store %v, %s[%t] : memref<16xi32, #gpu.address_space<workgroup>>
      scf.for %k = %c0 to %c4 step %c1 {
        gpu.barrier
        %d = arith.shrui %c8, %k : index
        %works = arith.cmpi ult, %t, %d : index
        scf.if %works {
          %u = arith.addi %t, %d : index
          %a = memref.load %s[%t] : memref<16xi32, #gpu.address_space<workgroup>>
          %b = memref.load %s[%u] : memref<16xi32, #gpu.address_space<workgroup>>
          %sum = arith.addi %a, %b : i32
          memref.store %sum, %s[%t] : memref<16xi32, #gpu.address_space<workgroup>>
        }
      }
      %r = memref.load %s[%t] : memref<16xi32, #gpu.address_space<workgroup>>
      memref.store %r, %y[%t] : !ints
    }
    gpu.return
  }

  // PRESERVES
  gpu.func @tiledIndex(%y: !ints, %x: !ints, %n: index) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    %b = gpu.block_id x
    %i = affine.linearize_index [%b, %t] by (3, 64) : index
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %v = memref.load %x[%i] : !ints
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      %at:2 = affine.delinearize_index %t into (8, 8) : index, index
      %w = memref.load %s[%at#0] : !shared
      memref.store %w, %y[%i] : !ints
    }
    gpu.return
  }

  // REJECTS no identity is known that inactive threads could pass to 'gpu.all_reduce'
  gpu.func @unknownOperator(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %v = memref.load %x[%i] : !ints
      %r = gpu.all_reduce %v uniform {
      ^bb(%a: i32, %b: i32):
        %product = arith.muli %a, %b : i32
        %sum = arith.addi %product, %a : i32
        gpu.yield %sum : i32
      } : (i32) -> i32
      memref.store %r, %y[%i] : !ints
    }
    gpu.return
  }

  // REJECTS more than one entry
  gpu.func @irreducible(%y: !ints, %x: !ints, %n: index) kernel {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    cf.cond_br %inside, ^a, ^b
  ^a:
    gpu.barrier
    cf.br ^b
  ^b:
    %v = memref.load %y[%i] : !ints
    %again = arith.trunci %v : i32 to i1
    cf.cond_br %again, ^a, ^out
  ^out:
    gpu.return
  }
}
