// The gpu dialect's matrix ops give NumPy's results for each subgroup size.

// RUN: %python %S/Inputs/check_subgroup_mma.py %s

// DEFINE: %{run} = %launch %s --grid 1 --kernel
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">
!integer_a = !gpu.mma_matrix<8x16xsi8, "AOp">
!integer_b = !gpu.mma_matrix<16x32xui8, "BOp">
!integer_c = !gpu.mma_matrix<8x32xi32, "COp">
gpu.module @kernels {
  // Each subgroup computes 16 rows of max(a * transpose(b) + bias, 1).
  gpu.func @gemm(%a: memref<32x48xf16>, %b: memref<16x48xf16>, %bias: memref<16xf32>,
                 %out: memref<32x16xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c48 = arith.constant 48 : index
    %one = arith.constant 1.0 : f32
    %subgroup = gpu.thread_id y
    %row = arith.muli %subgroup, %c16 : index
    %initial = gpu.subgroup_mma_load_matrix %bias[%c0] {leadDimension = 0 : index} : memref<16xf32> -> !c
    %sum = scf.for %k = %c0 to %c48 step %c16 iter_args(%c = %initial) -> !c {
      %x = gpu.subgroup_mma_load_matrix %a[%row, %k] {leadDimension = 48 : index} : memref<32x48xf16> -> !a
      %y = gpu.subgroup_mma_load_matrix %b[%c0, %k] {leadDimension = 48 : index, transpose} : memref<16x48xf16> -> !b
      %d = gpu.subgroup_mma_compute %x, %y, %c {b_transpose} : !a, !b -> !c
      scf.yield %d : !c
    }
    %ones = gpu.subgroup_mma_constant_matrix %one : !c
    %result = gpu.subgroup_mma_elementwise maxf %sum, %ones : (!c, !c) -> !c
    gpu.subgroup_mma_store_matrix %result, %out[%row, %c0] {leadDimension = 16 : index} : !c, memref<32x16xf32>
    gpu.return
  }

  // Computes transpose(-(a * b + c) / c).
  gpu.func @integers(%a: memref<8x16xi8>, %b: memref<16x32xi8>, %c: memref<8x32xi32>,
                     %out: memref<32x8xi32>) kernel {
    %c0 = arith.constant 0 : index
    %x = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index} : memref<8x16xi8> -> !integer_a
    %y = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {leadDimension = 32 : index} : memref<16x32xi8> -> !integer_b
    %z = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 32 : index} : memref<8x32xi32> -> !integer_c
    %d = gpu.subgroup_mma_compute %x, %y, %z : !integer_a, !integer_b -> !integer_c
    %negated = gpu.subgroup_mma_elementwise negates %d : (!integer_c) -> !integer_c
    %result = gpu.subgroup_mma_elementwise divs %negated, %z : (!integer_c, !integer_c) -> !integer_c
    gpu.subgroup_mma_store_matrix %result, %out[%c0, %c0] {leadDimension = 8 : index, transpose} : !integer_c, memref<32x8xi32>
    gpu.return
  }

  // Squares each element. The memref's elements are vectors, and the stride counts those.
  gpu.func @thread_local(%data: memref<16x4xvector<4xf32>>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %size = gpu.subgroup_size : index
    %count = arith.divui %c256, %size : index
    %input = gpu.subgroup_mma_load_matrix %data[%c0, %c0] {leadDimension = 4 : index} : memref<16x4xvector<4xf32>> -> !c
    %result = scf.for %i = %c0 to %count step %c1 iter_args(%matrix = %input) -> !c {
      %x = gpu.subgroup_mma_extract_thread_local %matrix[%i] : !c -> f32
      %square = arith.mulf %x, %x : f32
      %next = gpu.subgroup_mma_insert_thread_local %square, %matrix[%i] : f32, !c -> !c
      scf.yield %next : !c
    }
    gpu.subgroup_mma_store_matrix %result, %data[%c0, %c0] {leadDimension = 4 : index} : !c, memref<16x4xvector<4xf32>>
    gpu.return
  }

  // The lanes below %limit copy the tile at row %row plus %skew times their index.
  // DEFINE: %{copy} = %{run} copy 'float32[16,16]'
  // RUN: %{copy} 32 0 0 --block 32 | FileCheck %s --check-prefix SILENT
  // RUN: %{copy} 16 0 0 --block 32 | FileCheck %s --check-prefix DIVERGENT
  // RUN: %{copy} 32 0 0 --block 20 | FileCheck %s --check-prefix PARTIAL
  // RUN: %{copy} 32 1 0 --block 32 | FileCheck %s --check-prefix BOUNDS
  // RUN: %{copy} 32 0 1 --block 8 --subgroup-size 8 | FileCheck %s --check-prefix UNIFORM
  // SILENT-NOT: error
  // SILENT: exit 0
  // DIVERGENT: error: only some threads of the subgroup reach 'gpu.subgroup_mma_load_matrix' [partial-collective]
  // PARTIAL: error: 'gpu.subgroup_mma_load_matrix' requires a subgroup of 32 threads, but the last subgroup of the block has 20
  // BOUNDS: error: out-of-bounds read of 64 bytes by 'gpu.subgroup_mma_load_matrix' at offset 1024
  // UNIFORM: error: the address of 'gpu.subgroup_mma_load_matrix' is not uniform: thread 0 has 0x{{.*}}00 and thread 1 has 0x{{.*}}40
  gpu.func @copy(%data: memref<16x16xf32>, %limit: index, %row: index, %skew: index) kernel {
    %c0 = arith.constant 0 : index
    %lane = gpu.lane_id
    %first = affine.apply affine_map<(lane)[row, skew] -> (row + lane * skew)>(%lane)[%row, %skew]
    %is_active = arith.cmpi ult, %lane, %limit : index
    scf.if %is_active {
      %tile = gpu.subgroup_mma_load_matrix %data[%first, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !c
      gpu.subgroup_mma_store_matrix %tile, %data[%c0, %c0] {leadDimension = 16 : index, transpose} : !c, memref<16x16xf32>
    }
    gpu.return
  }

  // The lanes of a subgroup need no barrier after its store, but another subgroup does.
  // RUN: %{run} staged 'float32[64]' --block 32 | FileCheck %s --check-prefix SILENT
  // RUN: %{run} staged 'float32[64]' --block 64 | FileCheck %s --check-prefix RACE
  // RACE: error: 'memref.load' reads {{.*}} [race]
  gpu.func @staged(%out: memref<64xf32>) workgroup(%tile: memref<256xf32, #gpu.address_space<workgroup>>) kernel {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f32
    %thread = gpu.thread_id x
    %subgroup = gpu.subgroup_id : index
    %is_first = arith.cmpi eq, %subgroup, %c0 : index
    scf.if %is_first {
      %ones = gpu.subgroup_mma_constant_matrix %one : !c
      gpu.subgroup_mma_store_matrix %ones, %tile[%c0] {leadDimension = 16 : index} : !c, memref<256xf32, #gpu.address_space<workgroup>>
    }
    %x = memref.load %tile[%thread] : memref<256xf32, #gpu.address_space<workgroup>>
    memref.store %x, %out[%thread] : memref<64xf32>
    gpu.return
  }

  // RUN: %{run} overlap 'float32[256]' --block 32 | FileCheck %s --check-prefix OVERLAP
  // OVERLAP: error: the rows that 'gpu.subgroup_mma_store_matrix' stores overlap: each has 64 bytes, but the stride is 32 bytes
  gpu.func @overlap(%out: memref<256xf32>) kernel {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f32
    %ones = gpu.subgroup_mma_constant_matrix %one : !c
    gpu.subgroup_mma_store_matrix %ones, %out[%c0] {leadDimension = 8 : index} : !c, memref<256xf32>
    gpu.return
  }
}
