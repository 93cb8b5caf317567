// Valid kernels that together use each asynchronous op of the nvgpu and nvvm
// dialects. check_spellings.py has their expected results.

!shared = !llvm.ptr<3>
!group = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!tile = memref<2x32xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>

gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 128}
  llvm.mlir.global internal @words() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @mbarrier() {addr_space = 3 : i32, alignment = 8 : i64} : i64

  // Thread t copies t elements of row t, and reads row 1 - t.
  gpu.func @nvgpu_copy(%input: memref<2x4xf32>, %output: memref<2x4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %thread = gpu.thread_id x
    %tile = memref.get_global @tile : !tile
    %mbarriers = nvgpu.mbarrier.create -> !group
    nvgpu.mbarrier.init %mbarriers[%thread], %c2 : !group
    gpu.barrier
    %copy = nvgpu.device_async_copy %input[%thread, %c0], %tile[%thread, %c0], 4, %thread : memref<2x4xf32> to !tile
    %first = nvgpu.device_async_create_group %copy
    %second = nvgpu.device_async_create_group
    nvgpu.device_async_wait %first {numGroups = 1 : i32}
    %token = nvgpu.mbarrier.arrive %mbarriers[%c1] : !group -> !nvgpu.mbarrier.token
    cf.br ^wait
  ^wait:
    %isComplete = nvgpu.mbarrier.test.wait %mbarriers[%c1], %token : !group, !nvgpu.mbarrier.token
    cf.cond_br %isComplete, ^read, ^wait
  ^read:
    %other = arith.subi %c1, %thread : index
    %row = vector.load %tile[%other, %c0] : !tile, vector<4xf32>
    vector.store %row, %output[%thread, %c0] : memref<2x4xf32>, vector<4xf32>
    gpu.return
  }

  // Thread 0 copies the box at (1, 4) of one tensor to (0, 0) of another.
  gpu.func @nvgpu_tensor(%source: !llvm.ptr, %target: !llvm.ptr) kernel {
    %from = builtin.unrealized_conversion_cast %source : !llvm.ptr to !map
    %to = builtin.unrealized_conversion_cast %target : !llvm.ptr to !map
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c256 = arith.constant 256 : index
    %false = arith.constant false
    %thread = gpu.thread_id x
    %isFirst = arith.cmpi eq, %thread, %c0 : index
    %tile = memref.get_global @tile : !tile
    %mbarriers = nvgpu.mbarrier.create -> !group
    nvgpu.mbarrier.init %mbarriers[%c1], %c1, predicate = %isFirst : !group
    gpu.barrier
    nvgpu.tma.prefetch.descriptor %from : !map
    nvgpu.tma.fence.descriptor %from : !map
    nvgpu.mbarrier.arrive.expect_tx %mbarriers[%c1], %c256, predicate = %isFirst : !group
    nvgpu.tma.async.load %from[%c4, %c1], %mbarriers[%c1] to %tile, predicate = %isFirst : !map, !group -> !tile
    nvgpu.mbarrier.try_wait.parity %mbarriers[%c1], %false, %c256 : !group
    nvgpu.tma.async.store %tile to %to[%c0, %c0], predicate = %isFirst : !tile -> !map
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0 {read}
    gpu.return
  }

  // The output is 3 words of the input, a zero, and the input's first 4 words.
  // Then the even half-words of the next 4 become zero.
  gpu.func @nvvm_copy(%input: !llvm.ptr<1>, %output: !llvm.ptr<1>) kernel {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %c4 = llvm.mlir.constant(4 : i32) : i32
    %c12 = llvm.mlir.constant(12 : i32) : i32
    %c16 = llvm.mlir.constant(16 : i32) : i32
    %c32 = llvm.mlir.constant(32 : i32) : i32
    %size = llvm.mlir.constant(16 : i64) : i64
    %mask = llvm.mlir.constant(0x3333 : i16) : i16
    %words = llvm.mlir.addressof @words : !shared
    %second = llvm.getelementptr %words[4] : (!shared) -> !shared, i32
    %third = llvm.getelementptr %words[8] : (!shared) -> !shared, i32
    %mbarrier = llvm.mlir.addressof @mbarrier : !shared
    nvvm.mbarrier.init %mbarrier, %c4 : !shared, i32
    nvvm.fence.mbarrier.init
    nvvm.cp.async.shared.global %words, %input, 16, cache = cg, %c12 : !shared, !llvm.ptr<1>, i32
    nvvm.cp.async.mbarrier.arrive %mbarrier {noinc = true} : !shared
    nvvm.cp.async.bulk.prefetch %input, %c16 : !llvm.ptr<1>
    %destination = llvm.addrspacecast %second : !shared to !llvm.ptr<7>
    nvvm.cp.async.bulk.shared.cluster.global %destination, %input, %mbarrier, %c16 : !llvm.ptr<7>, !llvm.ptr<1>
    nvvm.mbarrier.expect_tx %mbarrier, %c16 : !shared, i32
    nvvm.mbarrier.complete_tx %mbarrier, %c4 : !shared, i32
    %state = nvvm.mbarrier.arrive.nocomplete %mbarrier, %c1 : !shared, i32 -> i64
    %dropped = nvvm.mbarrier.arrive_drop %mbarrier : !shared -> i64
    %last = nvvm.mbarrier.arrive.expect_tx %mbarrier, %c4 : !shared, i32 -> i64
    llvm.br ^wait
  ^wait:
    %isComplete = nvvm.mbarrier.try_wait %mbarrier, %state : !shared, i64 -> i1
    llvm.cond_br %isComplete, ^store, ^wait
  ^store:
    nvvm.mbarrier.inval %mbarrier : !shared
    nvvm.st.bulk %third, size = %size : !shared
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    %rest = llvm.getelementptr %output[8] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
    nvvm.cp.async.bulk.global.shared.cta %output, %words, %c32 : !llvm.ptr<1>, !shared
    nvvm.cp.async.bulk.global.shared.cta %rest, %third, %c16 byte_mask = %mask : !llvm.ptr<1>, !shared
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    gpu.return
  }

  // Rows 3, 0, 2 and 0 of one tensor are added to the first 4 rows of another.
  gpu.func @nvvm_tensor(%source: !llvm.ptr, %target: !llvm.ptr) kernel {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %c2 = llvm.mlir.constant(2 : i32) : i32
    %c3 = llvm.mlir.constant(3 : i32) : i32
    %c64 = llvm.mlir.constant(64 : i32) : i32
    %mask = llvm.mlir.constant(1 : i16) : i16
    %words = llvm.mlir.addressof @words : !shared
    %destination = llvm.addrspacecast %words : !shared to !llvm.ptr<7>
    %mbarrier = llvm.mlir.addressof @mbarrier : !shared
    nvvm.mbarrier.init %mbarrier, %c1 : !shared, i32
    %state = nvvm.mbarrier.arrive.expect_tx %mbarrier, %c64 : !shared, i32 -> i64
    nvvm.cp.async.bulk.tensor.prefetch %source, box[%c0, %c0] : !llvm.ptr
    nvvm.cp.async.bulk.tensor.shared.cluster.global %destination, %source, %mbarrier, box[%c0, %c3, %c0, %c2, %c0] multicast_mask = %mask {mode = #nvvm.tma_load_mode<tile_gather4>} : !llvm.ptr<7>, !llvm.ptr
    llvm.br ^wait
  ^wait:
    %isComplete = nvvm.mbarrier.test.wait %mbarrier, %c0 : !shared, i32 -> i1
    llvm.cond_br %isComplete, ^store, ^wait
  ^store:
    nvvm.cp.async.bulk.tensor.reduce %target, %words, box[%c0, %c0] {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !shared
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    gpu.return
  }
}
