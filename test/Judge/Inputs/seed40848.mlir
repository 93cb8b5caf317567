gpu.module @kernels {
llvm.mlir.global internal @shared40848() {addr_space = 3 : i32} : !llvm.array<256 x i32>
gpu.func @kernel40848(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32) kernel attributes {known_block_size = array<i32: 48, 2, 1>} {
  %thread_id_y = gpu.thread_id  y
  %0 = arith.index_cast %thread_id_y : index to i32
  %c48_i32 = arith.constant 48 : i32
  %1 = arith.muli %0, %c48_i32 : i32
  %thread_id_x = gpu.thread_id  x
  %2 = arith.index_cast %thread_id_x : index to i32
  %3 = arith.addi %1, %2 : i32
  %c3_i32 = arith.constant 3 : i32
  %c0_i32 = arith.constant 0 : i32
  %c31_i32 = arith.constant 31 : i32
  %c-1_i32 = arith.constant -1 : i32
  %c6_i32 = arith.constant 6 : i32
  %c1_i32 = arith.constant 1 : i32
  %c2_i32 = arith.constant 2 : i32
  %c96_i32 = arith.constant 96 : i32
  %block_id_x = gpu.block_id  x
  %4 = arith.index_cast %block_id_x : index to i32
  %5 = arith.muli %4, %c96_i32 : i32
  %6 = arith.addi %5, %3 : i32
  %c16_i32 = arith.constant 16 : i32
  %7 = arith.muli %6, %c16_i32 : i32
  %8 = llvm.getelementptr %arg0[%7] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c33_i32 = arith.constant 33 : i32
  %c5_i32 = arith.constant 5 : i32
  %c7_i32 = arith.constant 7 : i32
  %9 = gpu.lane_id
  %10 = arith.index_cast %9 : index to i32
  %c8_i32 = arith.constant 8 : i32
  %c255_i32 = arith.constant 255 : i32
  %c4_i32 = arith.constant 4 : i32
  %11 = arith.andi %0, %c3_i32 : i32
  cf.br ^bb1(%c0_i32 : i32)
^bb1(%12: i32):  // 2 preds: ^bb0, ^bb8
  %13 = arith.cmpi sgt, %3, %c31_i32 : i32
  cf.cond_br %13, ^bb2, ^bb3
^bb2:  // pred: ^bb1
  cf.br ^bb10
^bb3:  // pred: ^bb1
  cf.br ^bb4
^bb4:  // pred: ^bb3
  %14 = nvvm.shfl.sync  idx %c-1_i32, %arg4, %c6_i32, %c31_i32 : i32 -> i32
  %15 = arith.cmpi ne, %14, %c1_i32 : i32
  %16 = arith.cmpi ult, %12, %11 : i32
  %17 = arith.andi %16, %15 : i1
  cf.cond_br %17, ^bb5(%12, %15 : i32, i1), ^bb9
^bb5(%18: i32, %19: i1):  // pred: ^bb4
  %20 = arith.cmpi ult, %arg3, %c2_i32 : i32
  cf.cond_br %20, ^bb6, ^bb7
^bb6:  // pred: ^bb5
  gpu.return
^bb7:  // pred: ^bb5
  %21 = llvm.getelementptr %8[%c0_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %22 = llvm.load %21 : !llvm.ptr<1> -> i32
  %23 = arith.muli %22, %c33_i32 : i32
  %24 = arith.addi %23, %0 : i32
  llvm.store %24, %21 : i32, !llvm.ptr<1>
  cf.br ^bb8
^bb8:  // pred: ^bb7
  %25 = arith.addi %18, %c1_i32 : i32
  cf.br ^bb1(%25 : i32)
^bb9:  // pred: ^bb4
  cf.br ^bb10
^bb10:  // 2 preds: ^bb2, ^bb9
  %26 = arith.cmpi uge, %c0_i32, %c5_i32 : i32
  %27 = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  %28 = nvvm.vote.sync  ballot %27, %26 -> i32
  cf.cond_br %26, ^bb11, ^bb12
^bb11:  // pred: ^bb10
  %29 = llvm.getelementptr %8[%c1_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store volatile %28, %29 : i32, !llvm.ptr<1>
  cf.br ^bb12
^bb12:  // 2 preds: ^bb10, ^bb11
  %30 = arith.andi %3, %c7_i32 : i32
  %31 = arith.cmpi sge, %30, %c5_i32 : i32
  %32 = llvm.call_intrinsic "llvm.nvvm.activemask"() : () -> i32
  %33 = llvm.getelementptr %8[%c2_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store %32, %33 : i32, !llvm.ptr<1>
  gpu.barrier
  %34 = arith.andi %arg4, %c1_i32 : i32
  %35 = arith.cmpi ult, %34, %c1_i32 : i32
  cf.cond_br %35, ^bb13, ^bb14
^bb13:  // pred: ^bb12
  %36 = llvm.getelementptr %8[%c3_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store volatile %arg3, %36 : i32, !llvm.ptr<1>
  cf.br ^bb14
^bb14:  // 2 preds: ^bb12, ^bb13
  %37 = arith.cmpi ult, %2, %c8_i32 : i32
  cf.cond_br %37, ^bb15, ^bb18
^bb15:  // pred: ^bb14
  cf.cond_br %35, ^bb16, ^bb17
^bb16:  // pred: ^bb15
  %38 = nvvm.shfl.sync  idx %c255_i32, %c0_i32, %c0_i32, %c31_i32 : i32 -> i32
  %39 = llvm.getelementptr %8[%c4_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store %38, %39 : i32, !llvm.ptr<1>
  cf.br ^bb17
^bb17:  // 2 preds: ^bb15, ^bb16
  cf.br ^bb18
^bb18:  // 2 preds: ^bb14, ^bb17
  gpu.return
}
}
// sm_90: --grid 2 --block 48,2,1 --subgroup-size 32 out in 0 2 1
// sm_90: --grid 1 --block 48,2,1 --subgroup-size 32 out in 0 2 1
// sm_90: --grid 1 --block 48,2,1 --subgroup-size 32 out in 1 0 2
// seed: 40848
// in: 7 4 4 5 4 7 3 0 3 0 6 5 0 6 7 2 2 6 4 2 3 0 5 7 7 2 4 1 0 1 4 2 3 6 7 7 4 6 7 3 4 5 1 4 5 1 2 6 3 6 5 1 5 4 5 0 2 3 0 6 7 0 7 7 0 3 0 7 0 6 5 0 2 0 5 3 0 0 5 7 2 7 7 3 7 0 5 3 2 6 3 6 4 0 4 5 4 3 5 2 1 1 5 7 3 1 7 4 7 7 0 1 7 7 7 4 1 1 1 6 0 0 5 2 6 2 5 2 4 0 6 2 5 5 2 6 1 5 1 5 5 4 2 1 2 0 1 0 5 2 2 4 2 6 0 2 6 3 1 6 7 7 4 6 2 0 7 1 1 5 1 1 2 5 3 4 0 7 1 4 2 7 1 6 4 1 2 0 1 3 6 3
// in: 1 5 2 2 6 6 0 7 1 2 5 0 6 3 7 1 4 5 1 4 7 3 5 1 2 3 5 6 3 1 3 2 5 6 6 0 3 6 5 1 2 5 5 7 4 7 7 5 4 1 4 1 6 7 7 1 3 5 6 7 7 2 6 1 6 1 6 3 6 4 0 1 2 0 3 4 0 3 0 2 6 0 7 5 4 0 3 3 1 4 4 3 4 6 2 2
// in: 3 7 3 0 1 6 3 3 7 5 1 2 7 5 6 2 4 6 6 3 1 1 2 4 5 2 7 7 3 0 3 3 1 5 3 7 4 0 1 4 4 0 3 5 2 7 3 1 1 1 4 5 5 3 6 3 3 6 5 7 6 5 4 3 6 0 4 7 5 5 2 1 0 2 6 3 2 1 5 0 0 5 7 5 0 7 6 3 0 6 7 3 0 4 7 7
