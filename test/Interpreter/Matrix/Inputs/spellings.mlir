!tile = memref<16x16xf16, 3>
!lhs = memref<128x64xf16, 3>
!rhs = memref<64x128xf16, 3>
!lhs_map = !nvgpu.tensormap.descriptor<tensor = !lhs, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!rhs_map = !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!accumulator = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>
!a = !gpu.mma_matrix<32x16xf16, "AOp">
!b = !gpu.mma_matrix<16x8xf16, "BOp">
!c = !gpu.mma_matrix<32x8xf16, "COp">
gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 16}
  memref.global "private" @lhs : !lhs {alignment = 1024}
  memref.global "private" @rhs : !rhs {alignment = 1024}

  gpu.func @wmma(%a: memref<32x16xf16>, %b: memref<8x16xf16>, %c: memref<32x8xf16>) kernel {
    %c0 = arith.constant 0 : index
    %x = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index} : memref<32x16xf16> -> !a
    %y = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<8x16xf16> -> !b
    %z = gpu.subgroup_mma_load_matrix %c[%c0, %c0] {leadDimension = 8 : index} : memref<32x8xf16> -> !c
    %d = gpu.subgroup_mma_compute %x, %y, %z {b_transpose} : !a, !b -> !c
    gpu.subgroup_mma_store_matrix %d, %c[%c0, %c0] {leadDimension = 8 : index} : !c, memref<32x8xf16>
    gpu.return
  }

  // Multiplies the 16x16 matrix %in by its own first 8 columns.
  gpu.func @ldmatrix(%in: memref<16x16xf16>, %out: memref<32xvector<2x2xf32>>) kernel {
    %lane = gpu.thread_id x
    %row = affine.apply affine_map<(lane) -> (lane mod 16)>(%lane)
    %column = affine.apply affine_map<(lane) -> (lane floordiv 16 * 8)>(%lane)
    %tile = memref.get_global @tile : !tile
    %part = vector.load %in[%row, %column] : memref<16x16xf16>, vector<8xf16>
    vector.store %part, %tile[%row, %column] : !tile, vector<8xf16>
    gpu.barrier
    %a = nvgpu.ldmatrix %tile[%row, %column] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16>
    %b = nvgpu.ldmatrix %tile[%row, %column] {numTiles = 2 : i32, transpose = true} : !tile -> vector<2x2xf16>
    %zero = arith.constant dense<0.0> : vector<2x2xf32>
    %d = nvgpu.mma.sync(%a, %b, %zero) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    memref.store %d, %out[%lane] : memref<32xvector<2x2xf32>>
    gpu.return
  }

  // Transposes an 8x8 matrix.
  gpu.func @stmatrix(%data: memref<32xi32>) kernel {
    %lane = gpu.thread_id x
    %tile = memref.get_global @tile : !tile
    %base = memref.extract_aligned_pointer_as_index %tile : !tile -> index
    %offset = affine.apply affine_map<(lane)[base] -> (base + lane * 16)>(%lane)[%base]
    %address = arith.index_cast %offset : index to i64
    %row = llvm.inttoptr %address : i64 to !llvm.ptr<3>
    %in = memref.load %data[%lane] : memref<32xi32>
    nvvm.stmatrix %row, %in {layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : !llvm.ptr<3>, i32
    %out = nvvm.ldmatrix %row {num = 1 : i32, layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!llvm.ptr<3>) -> i32
    memref.store %out, %data[%lane] : memref<32xi32>
    gpu.return
  }

  gpu.func @integers(%a: memref<32xvector<4x4xi8>>, %b: memref<32xvector<2x4xi8>>,
                     %c: memref<32xvector<2x2xi32>>) kernel {
    %lane = gpu.thread_id x
    %x = memref.load %a[%lane] : memref<32xvector<4x4xi8>>
    %y = memref.load %b[%lane] : memref<32xvector<2x4xi8>>
    %z = memref.load %c[%lane] : memref<32xvector<2x2xi32>>
    %d = nvgpu.mma.sync(%x, %y, %z) {mmaShape = [16, 8, 32]} : (vector<4x4xi8>, vector<2x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
    memref.store %d, %c[%lane] : memref<32xvector<2x2xi32>>
    gpu.return
  }

  // Adds the sparse product twice: with the op of nvgpu, and with that of nvvm.
  gpu.func @sparse(%a: memref<32xvector<2x2xf16>>, %b: memref<32xvector<2x2xf16>>,
                   %metadata: memref<32xi32>, %c: memref<32xvector<2x2xf16>>) kernel {
    %lane = gpu.thread_id x
    %x = memref.load %a[%lane] : memref<32xvector<2x2xf16>>
    %y = memref.load %b[%lane] : memref<32xvector<2x2xf16>>
    %z = memref.load %c[%lane] : memref<32xvector<2x2xf16>>
    %word = memref.load %metadata[%lane] : memref<32xi32>
    %halves = llvm.bitcast %word : i32 to vector<2xi16>
    %d = nvgpu.mma.sp.sync(%x, %y, %z) metadata(%halves) {mmaShape = [16, 8, 16], sparsitySelector = 1 : i32} : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %x0 = vector.extract %x[0] : vector<2xf16> from vector<2x2xf16>
    %x1 = vector.extract %x[1] : vector<2xf16> from vector<2x2xf16>
    %y0 = vector.extract %y[0] : vector<2xf16> from vector<2x2xf16>
    %y1 = vector.extract %y[1] : vector<2xf16> from vector<2x2xf16>
    %d0 = vector.extract %d[0] : vector<2xf16> from vector<2x2xf16>
    %d1 = vector.extract %d[1] : vector<2xf16> from vector<2x2xf16>
    %selector = arith.constant 1 : i32
    %e = nvvm.mma.sp.sync A[%x0, %x1] B[%y0, %y1] C[%d0, %d1] sparseMetadata[%word] selector[%selector] {orderedMetadata, shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (vector<2xf16>, vector<2xf16>, vector<2xf16>) -> !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    %e0 = llvm.extractvalue %e[0] : !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    %e1 = llvm.extractvalue %e[1] : !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    %partial = vector.insert %e0, %z[0] : vector<2xf16> into vector<2x2xf16>
    %result = vector.insert %e1, %partial[1] : vector<2xf16> into vector<2x2xf16>
    memref.store %result, %c[%lane] : memref<32xvector<2x2xf16>>
    gpu.return
  }

  // %a and %b hold the swizzled bytes that tensor copies would write.
  gpu.func @warpgroup(%a: memref<128x64xf16>, %b: memref<64x128xf16>, %out: memref<128x128xf32>) kernel {
    %c0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %row = affine.apply affine_map<(thread) -> (thread floordiv 2)>(%thread)
    %column = affine.apply affine_map<(thread) -> (thread mod 2 * 64)>(%thread)
    %lhs = memref.get_global @lhs : !lhs
    %rhs = memref.get_global @rhs : !rhs
    %x = vector.load %a[%thread, %c0] : memref<128x64xf16>, vector<64xf16>
    %y = vector.load %b[%row, %column] : memref<64x128xf16>, vector<64xf16>
    vector.store %x, %lhs[%thread, %c0] : !lhs, vector<64xf16>
    vector.store %y, %rhs[%row, %column] : !rhs, vector<64xf16>
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    gpu.barrier
    %null = llvm.mlir.zero : !llvm.ptr
    %lhs_map = builtin.unrealized_conversion_cast %null : !llvm.ptr to !lhs_map
    %rhs_map = builtin.unrealized_conversion_cast %null : !llvm.ptr to !rhs_map
    %p = nvgpu.warpgroup.generate.descriptor %lhs, %lhs_map : !lhs, !lhs_map -> !nvgpu.warpgroup.descriptor<tensor = !lhs>
    %q = nvgpu.warpgroup.generate.descriptor %rhs, %rhs_map : !rhs, !rhs_map -> !nvgpu.warpgroup.descriptor<tensor = !rhs>
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !accumulator
    %d = nvgpu.warpgroup.mma %p, %q, %zero {transposeB} : <tensor = !lhs>, <tensor = !rhs>, !accumulator -> !accumulator
    nvvm.wgmma.wait.group.sync.aligned 0
    nvgpu.warpgroup.mma.store %d, %out : !accumulator to memref<128x128xf32>
    gpu.return
  }
}
