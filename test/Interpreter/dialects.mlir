// The upstream dialects, against literal values and against what MLIR lowers them to.

// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.nvidia.ll
// RUN: gpusafe compile %s --target gfx942 --emit mlir -o %t.amd.mlir
// DEFINE: %{args} =
// DEFINE: %{prefix} =
// DEFINE: %{run} = %launch %s --grid 1 %{args} --against %t.nvidia.ll | FileCheck %s --check-prefixes CHECK,%{prefix} && \
// DEFINE:          %launch %s --grid 1 %{args} --against %t.amd.mlir | FileCheck %s --check-prefixes CHECK,%{prefix}
// CHECK-NOT: error
gpu.module @dialects {
  memref.global "private" constant @primes : memref<2x2xi32> = dense<[[2, 3], [5, 7]]>

  // REDEFINE: %{args} = --kernel views --block 1 int32[4,6]=iota int32[8] 1
  // REDEFINE: %{prefix} = VIEWS
  // RUN: %{run}
  // VIEWS: array: 16 14 10 5 7 6 1 1;
  gpu.func @views(%in: memref<?x6xi32>, %out: memref<8xi32>, %one: index) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %part = memref.subview %in[%one, 2] [2, 2] [1, 2] : memref<?x6xi32> to memref<2x2xi32, strided<[6, 2], offset: ?>>
    %a = memref.load %part[%one, %one] : memref<2x2xi32, strided<[6, 2], offset: ?>>
    affine.store %a, %out[0] : memref<8xi32>
    %flat = memref.collapse_shape %in [[0, 1]] : memref<?x6xi32> into memref<?xi32>
    %b = affine.load %flat[symbol(%one) * 7 + 7] : memref<?xi32>
    affine.store %b, %out[1] : memref<8xi32>
    %rows = memref.dim %in, %c0 : memref<?x6xi32>
    %cube = memref.expand_shape %in [[0], [1, 2]] output_shape [%rows, 2, 3] : memref<?x6xi32> into memref<?x2x3xi32>
    %c = memref.load %cube[%one, %one, %one] : memref<?x2x3xi32>
    affine.store %c, %out[2] : memref<8xi32>
    %table = memref.get_global @primes : memref<2x2xi32>
    %d = memref.load %table[%one, %c0] : memref<2x2xi32>
    affine.store %d, %out[3] : memref<8xi32>
    %sum = affine.for %i = 0 to 5 step 2 iter_args(%s = %one) -> index {
      %next = index.add %s, %i
      affine.yield %next : index
    }
    %e = index.casts %sum : index to i32
    affine.store %e, %out[4] : memref<8xi32>
    %wrapped = affine.apply affine_map<(x) -> ((x - 2) mod 7)>(%one)
    %f = arith.index_cast %wrapped : index to i32
    affine.store %f, %out[5] : memref<8xi32>
    %at:2 = affine.delinearize_index %sum into (2, 6) : index, index
    %g = arith.index_cast %at#0 : index to i32
    affine.store %g, %out[6] : memref<8xi32>
    affine.if affine_set<()[n] : (n - 1 == 0)>()[%one] {
      affine.store %g, %out[7] : memref<8xi32>
    }
    gpu.return
  }

  // REDEFINE: %{args} = --kernel vectors --block 1 int32[6]=iota int32[5,4] 3
  // REDEFINE: %{prefix} = VECTORS
  // RUN: %{run}
  // VECTORS: array: 3 4 5 -1 0 2 1 3 4 3 0 -1 0 1 11 3 3 2 1 0;
  gpu.func @vectors(%in: memref<?xi32>, %out: memref<5x4xi32>, %three: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %pad = arith.constant -1 : i32
    %tail = vector.transfer_read %in[%three], %pad : memref<?xi32>, vector<4xi32>
    vector.store %tail, %out[%c0, %c0] : memref<5x4xi32>, vector<4xi32>
    %head = vector.load %in[%c0] : memref<?xi32>, vector<4xi32>
    %square = vector.shape_cast %head : vector<4xi32> to vector<2x2xi32>
    %turned = vector.transpose %square, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
    %row = vector.shape_cast %turned : vector<2x2xi32> to vector<4xi32>
    vector.store %row, %out[%c1, %c0] : memref<5x4xi32>, vector<4xi32>
    %mixed = vector.shuffle %head, %tail [5, 3, 0, 7] : vector<4xi32>, vector<4xi32>
    vector.store %mixed, %out[%c2, %c0] : memref<5x4xi32>, vector<4xi32>
    %sum = vector.reduction <add>, %tail : vector<4xi32> into i32
    %two = arith.subi %three, %c1 : index
    %put = vector.insert %sum, %head[%two] : i32 into vector<4xi32>
    vector.store %put, %out[%three, %c0] : memref<5x4xi32>, vector<4xi32>
    %mask = vector.create_mask %three : vector<4xi1>
    %backwards = arith.constant dense<[3, 2, 1, 99]> : vector<4xi32>
    %picked = vector.gather %in[%c0][%backwards], %mask, %tail : memref<?xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    vector.maskedstore %out[%c4, %c0], %mask, %picked : memref<5x4xi32>, vector<4xi1>, vector<4xi32>
    gpu.return
  }

  // 2049 is between two f16 values, and 257 between two of bf16. Ties go to even.
  // REDEFINE: %{args} = --kernel floats --block 1 float32[5] 1
  // REDEFINE: %{prefix} = FLOATS
  // RUN: %{run}
  // FLOATS: array: 2048.0 256.0 0.0 8.0 -0.0;
  gpu.func @floats(%out: memref<5xf32>, %one: f32) kernel {
    %h = arith.truncf %one : f32 to f16
    %h2048 = arith.constant 2048.0 : f16
    %hsum = arith.addf %h, %h2048 : f16
    %a = arith.extf %hsum : f16 to f32
    affine.store %a, %out[0] : memref<5xf32>
    %b = arith.truncf %one : f32 to bf16
    %b256 = arith.constant 256.0 : bf16
    %bsum = arith.addf %b, %b256 : bf16
    %c = arith.extf %bsum : bf16 to f32
    affine.store %c, %out[1] : memref<5xf32>
    %zero = arith.subf %one, %one : f32
    %infinity = arith.divf %one, %zero : f32
    %minus = arith.negf %zero : f32
    %legacy = gpusafe.mul_legacy %minus, %infinity : f32
    affine.store %legacy, %out[2] : memref<5xf32>
    %c64 = arith.constant 64.0 : f32
    %square = math.fma %one, %c64, %zero : f32
    %root = math.sqrt %square : f32
    affine.store %root, %out[3] : memref<5xf32>
    %least = arith.minimumf %zero, %minus : f32
    affine.store %least, %out[4] : memref<5xf32>
    gpu.return
  }

  // REDEFINE: %{args} = --kernel atomics --block 40 --shared-bytes 16 int32[3]
  // REDEFINE: %{prefix} = ATOMICS
  // RUN: %{run}
  // ATOMICS: array: 780 39 80;
  gpu.func @atomics(%out: memref<3xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c12 = arith.constant 12 : index
    %zero = arith.constant 0 : i32
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %cell = memref.view %bytes[%c12][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<1xi32, #gpu.address_space<workgroup>>
    memref.store %zero, %cell[%c0] : memref<1xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %old = memref.atomic_rmw addi %n, %cell[%c0] : (i32, memref<1xi32, #gpu.address_space<workgroup>>) -> i32
    gpu.barrier
    %sum = memref.load %cell[%c0] : memref<1xi32, #gpu.address_space<workgroup>>
    memref.store %sum, %out[%c0] : memref<3xi32>
    %most = memref.atomic_rmw maxs %n, %out[%c1] : (i32, memref<3xi32>) -> i32
    %before = memref.generic_atomic_rmw %out[%c2] : memref<3xi32> {
    ^bb0(%current: i32):
      %two = arith.constant 2 : i32
      %next = arith.addi %current, %two : i32
      memref.atomic_yield %next : i32
    }
    gpu.return
  }

  // The last subgroup is partial at each size.
  // REDEFINE: %{args} = --kernel reductions --block 70 int32[70,3]
  // REDEFINE: %{prefix} = REDUCTIONS
  // RUN: %{run}
  // REDUCTIONS: array: 2415 12 0 2415 16 0 {{.*}} 2415 198 64 2415 201 64;
  gpu.func @reductions(%out: memref<70x3xi32>) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    %all = gpu.all_reduce %n uniform {
    ^bb0(%left: i32, %right: i32):
      %both = arith.addi %left, %right : i32
      gpu.yield %both : i32
    } : (i32) -> i32
    affine.store %all, %out[symbol(%t), 0] : memref<70x3xi32>
    %some = gpu.subgroup_reduce add %n cluster(size = 4, stride = 2) : (i32) -> i32
    affine.store %some, %out[symbol(%t), 1] : memref<70x3xi32>
    %first = gpu.subgroup_reduce minui %n : (i32) -> i32
    affine.store %first, %out[symbol(%t), 2] : memref<70x3xi32>
    gpu.return
  }

  // REDEFINE: %{args} = --kernel prints --block 2 -2.5
  // REDEFINE: %{prefix} = PRINTS
  // RUN: %{run}
  // RUN: %launch %t.nvidia.ll --grid 1 %{args} | FileCheck %s --check-prefix PRINTS
  // RUN: %launch %t.amd.mlir --grid 1 %{args} | FileCheck %s --check-prefix PRINTS
  // PRINTS:      thread 00: -2.50, 100%
  // PRINTS-NEXT: thread 01: -2.50, 100%
  gpu.func @prints(%x: f32) kernel {
    %t = gpu.thread_id x
    %n = arith.index_cast %t : index to i32
    gpu.printf "thread %02d: %.2f, 100%%\n", %n, %x : i32, f32
    gpu.return
  }
}
// CHECK: exit 0
