// The amdgpu and ROCDL ops. amd-matrices.test checks each fragment layout.

// DEFINE: %{run} = %launch %s --grid 1 --kernel
// DEFINE: %{check} = FileCheck %s --implicit-check-not error --check-prefix

gpu.module @kernels {
  // A[i][k] = i + 16 (k / 4) and B = 1, so D[i][j] = 16 i + 384. Lane 17 holds rows 4 to 7.
  // RUN: %{run} mfma --block 64 | %{check} MFMA
  // MFMA: 448 496 448 496
  // RUN: %{run} mfma --block 48 | FileCheck %s --check-prefix PARTIAL
  // PARTIAL: error: {{.*}}'amdgpu.mfma'
  // RUN: %{run} mfma --block 64 --subgroup-size 32 | FileCheck %s --check-prefix WAVE
  // WAVE: error: 'rocdl.mfma.f32.16x16x16f16' requires subgroups of 64 lanes, not 32
  gpu.func @mfma() kernel {
    %lane = rocdl.workitem.id.x : i32
    %value = arith.uitofp %lane : i32 to f16
    %a = vector.broadcast %value : f16 to vector<4xf16>
    %b = arith.constant dense<1.0> : vector<4xf16>
    %c = arith.constant dense<0.0> : vector<4xf32>
    %zero = arith.constant 0 : i32
    %d = amdgpu.mfma 16x16x16 %a * %b + %c blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
    %e = rocdl.mfma.f32.16x16x16f16 %a, %b, %c, %zero, %zero, %zero
        : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    %ends = vector.shuffle %d, %e [0, 3, 4, 7] : vector<4xf32>, vector<4xf32>
    func.call @print_in_lane_17(%ends) : (vector<4xf32>) -> ()
    gpu.return
  }

  // A[i][k] = 240 + i as a byte, and B = 1. Lane 17 holds the odd rows.
  // RUN: %{run} wmma --block 32 15 | %{check} WMMA
  // WMMA: 3856 4080 -240 -16
  // RUN: %{run} wmma --block 32 31 | FileCheck %s --check-prefix REPEAT
  // REPEAT: error: lanes 0 and 16 differ in operand A of 'amdgpu.wmma', which each group of 16 lanes must repeat [not-uniform]
  gpu.func @wmma(%mask: i8) kernel {
    %lane = rocdl.workitem.id.x : i32
    %byte = arith.trunci %lane : i32 to i8
    %row = arith.andi %byte, %mask : i8
    %base = arith.constant 240 : i8
    %value = arith.addi %row, %base : i8
    %a = vector.broadcast %value : i8 to vector<16xi8>
    %b = arith.constant dense<1> : vector<16xi8>
    %c = arith.constant dense<0> : vector<8xi32>
    %d = amdgpu.wmma 16x16x16 %a * %b + %c {unsignedA} : vector<16xi8>, vector<16xi8>, vector<8xi32>
    %words_a = vector.bitcast %a : vector<16xi8> to vector<4xi32>
    %words_b = vector.bitcast %b : vector<16xi8> to vector<4xi32>
    %e = rocdl.wmma.i32.16x16x16.iu8 %words_a, %words_b, %c {signA = true}
        : (vector<4xi32>, vector<4xi32>, vector<8xi32>) -> vector<8xi32>
    %ends = vector.shuffle %d, %e [0, 7, 8, 15] : vector<8xi32>, vector<8xi32>
    %floats = arith.sitofp %ends : vector<4xi32> to vector<4xf32>
    func.call @print_in_lane_17(%floats) : (vector<4xf32>) -> ()
    gpu.return
  }

  // Lanes 16 to 31 load the elements 64 to 127 as four rows, and lane 17 receives column 1.
  // RUN: %{run} transpose --block 64 float16[256]=iota | %{check} TRANSPOSE
  // TRANSPOSE: 65 81 97 113
  gpu.func @transpose(%in: memref<256xf16>) workgroup(%tile: memref<256xf16, 3>) kernel {
    %lane = gpu.thread_id x
    %c4 = arith.constant 4 : index
    %index = arith.muli %lane, %c4 : index
    %row = vector.load %in[%index] : memref<256xf16>, vector<4xf16>
    vector.store %row, %tile[%index] : memref<256xf16, 3>, vector<4xf16>
    amdgpu.lds_barrier
    %column = amdgpu.transpose_load %tile[%index] : memref<256xf16, 3> -> vector<4xf16>
    %floats = arith.extf %column : vector<4xf16> to vector<4xf32>
    func.call @print_in_lane_17(%floats) : (vector<4xf32>) -> ()
    gpu.return
  }

  // The byte 0x40 is 1 in gfx942's format and 2 in gfx950's.
  // RUN: %{run} convert --block 18 --target gfx942 | %{check} CONVERT -DBYTE=1
  // RUN: %{run} convert --block 18 --target gfx950 | %{check} CONVERT -DBYTE=2
  // CONVERT: [[BYTE]] 3.25 3.25 12
  // RUN: %{run} convert --block 18 | FileCheck %s --check-prefix CHIP
  // CHIP: error: the interpreter does not support 'rocdl.cvt.f32.fp8' without a chip
  gpu.func @convert() kernel {
    %word = arith.constant 0x400000 : i32
    %x = arith.constant 3.3 : f32
    %y = arith.constant 13.0 : f32
    %scale = arith.constant 5.0 : f32
    %a = rocdl.cvt.f32.fp8 %word[2] : f32
    %packed = rocdl.cvt.pk.fp8.f32 %y, %x -> %word[true] : i32
    %b = rocdl.cvt.f32.fp8 %packed[3] : f32
    %bytes = amdgpu.packed_trunc_2xfp8 %x, %y into undef[word 1] : f32 to vector<4xf8E4M3FNUZ>
    %c = amdgpu.ext_packed_fp8 %bytes[2] : vector<4xf8E4M3FNUZ> to f32
    %pair = vector.from_elements %x, %y : vector<2xf32>
    %nibbles = amdgpu.packed_scaled_trunc %pair into undef[3], %scale : vector<2xf32> to vector<8xf4E2M1FN>
    %extended = amdgpu.scaled_ext_packed %nibbles[3], %scale : vector<8xf4E2M1FN> to vector<2xf32>
    %d = vector.extract %extended[1] : f32 from vector<2xf32>
    %results = vector.from_elements %a, %b, %c, %d : vector<4xf32>
    func.call @print_in_lane_17(%results) : (vector<4xf32>) -> ()
    gpu.return
  }

  // Past its valid bytes, a buffer reads as zero and ignores stores.
  // RUN: %{run} fat_buffer --block 1 int32=1,2,3,4,5,6 int32[4] 16 | %{check} FAT
  // FAT:      array: 1 2 3 4 5 6;
  // FAT-NEXT: array: 3 4 0 0;
  gpu.func @fat_buffer(%in: memref<6xi32>, %out: memref<4xi32>, %size: i64) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c9 = arith.constant 9 : index
    %buffer = amdgpu.fat_raw_buffer_cast %in validBytes(%size)
        : memref<6xi32> to memref<6xi32, #amdgpu.address_space<fat_raw_buffer>>
    %values = vector.load %buffer[%c2] : memref<6xi32, #amdgpu.address_space<fat_raw_buffer>>, vector<4xi32>
    vector.store %values, %buffer[%c9] : memref<6xi32, #amdgpu.address_space<fat_raw_buffer>>, vector<4xi32>
    vector.store %values, %out[%c0] : memref<4xi32>, vector<4xi32>
    gpu.return
  }

  // A barrier orders the accesses to workgroup memory only after a wait for them.
  // RUN: %{run} counters --block 128 int32[1] true | %{check} WAITED
  // WAITED: array: 127;
  // RUN: %{run} counters --block 128 int32[1] false | FileCheck %s --check-prefix UNORDERED
  // UNORDERED: [race]
  gpu.func @counters(%out: memref<1xi32>, %waits: i1) workgroup(%tile: memref<128xi32, 3>) kernel {
    %thread = gpu.thread_id x
    %value = arith.index_cast %thread : index to i32
    memref.store %value, %tile[%thread] : memref<128xi32, 3>
    scf.if %waits {
      rocdl.s.waitcnt 0xc07f
    } else {
      amdgpu.memory_counter_wait load(0) ds(1)
    }
    rocdl.s.barrier
    amdgpu.memory_counter_wait ds(0)
    %c0 = arith.constant 0 : index
    %c127 = arith.constant 127 : index
    %last = memref.load %tile[%c127] : memref<128xi32, 3>
    %old = memref.atomic_rmw maxs %last, %out[%c0] : (i32, memref<1xi32>) -> i32
    gpu.return
  }

  // The dot products are -1 * 2 + 3 * 4 + 10 and 255 * 2 + 3 * 4 + 10.
  // RUN: %{run} dots --block 64 | %{check} DOTS
  // DOTS: 20 532 49 1
  gpu.func @dots() kernel {
    %a = arith.constant 0x03ff : i32
    %b = arith.constant 0x0402 : i32
    %c = arith.constant 10 : i32
    %false = arith.constant false
    %signed = llvm.call_intrinsic "llvm.amdgcn.sdot4"(%a, %b, %c, %false) : (i32, i32, i32, i1) -> i32
    %unsigned = llvm.call_intrinsic "llvm.amdgcn.udot4"(%a, %b, %c, %false) : (i32, i32, i32, i1) -> i32
    %lane = rocdl.workitem.id.x : i32
    %other_half = amdgpu.permlane_swap %lane 32 : i32
    %other_row = amdgpu.permlane_swap %lane 16 : i32
    %results = vector.from_elements %signed, %unsigned, %other_half, %other_row : vector<4xi32>
    %floats = arith.sitofp %results : vector<4xi32> to vector<4xf32>
    func.call @print_in_lane_17(%floats) : (vector<4xf32>) -> ()
    gpu.return
  }

  func.func private @print_in_lane_17(%values: vector<4xf32>) {
    %thread = gpu.thread_id x
    %c17 = arith.constant 17 : index
    %is_printer = arith.cmpi eq, %thread, %c17 : index
    scf.if %is_printer {
      %v:4 = vector.to_elements %values : vector<4xf32>
      gpu.printf "%g %g %g %g\n", %v#0, %v#1, %v#2, %v#3 : f32, f32, f32, f32
    }
    return
  }
}
