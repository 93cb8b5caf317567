gpu.module @kernels {
llvm.mlir.global internal @shared45377() {addr_space = 3 : i32} : !llvm.array<256 x i32>
func.func private @callee45377_2(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: !llvm.ptr<5>) -> i32 attributes {no_inline} {
  %c3_i32 = arith.constant 3 : i32
  %c1_i32 = arith.constant 1 : i32
  %c0_i32 = arith.constant 0 : i32
  %thread_id_x = gpu.thread_id  x
  %0 = arith.index_cast %thread_id_x : index to i32
  %c7_i32 = arith.constant 7 : i32
  %block_dim_x = gpu.block_dim  x
  %1 = arith.index_cast %block_dim_x : index to i32
  %block_id_x = gpu.block_id  x
  %2 = arith.index_cast %block_id_x : index to i32
  %3 = arith.muli %2, %1 : i32
  %4 = arith.addi %3, %0 : i32
  %c16_i32 = arith.constant 16 : i32
  %5 = arith.muli %4, %c16_i32 : i32
  %6 = llvm.getelementptr %arg0[%5] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c33_i32 = arith.constant 33 : i32
  %c2_i32 = arith.constant 2 : i32
  %7 = arith.andi %0, %c7_i32 : i32
  %8 = arith.cmpi ne, %7, %c3_i32 : i32
  cf.cond_br %8, ^bb1, ^bb6
^bb1:  // pred: ^bb0
  %9 = arith.addi %7, %7 : i32
  %10 = arith.andi %9, %c7_i32 : i32
  %11 = arith.cmpi ult, %7, %c1_i32 : i32
  cf.cond_br %11, ^bb2, ^bb3
^bb2:  // pred: ^bb1
  return %c0_i32 : i32
^bb3:  // pred: ^bb1
  cf.cond_br %8, ^bb4, ^bb5
^bb4:  // pred: ^bb3
  %12 = arith.andi %10, %c1_i32 : i32
  %13 = arith.cmpi eq, %12, %c1_i32 : i32
  %14 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" %7 : (i32) -> i32
  %15 = llvm.getelementptr %6[%c0_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %16 = llvm.load %15 : !llvm.ptr<1> -> i32
  %17 = arith.muli %16, %c33_i32 : i32
  %18 = arith.addi %17, %14 : i32
  llvm.store volatile %18, %15 : i32, !llvm.ptr<1>
  return %c2_i32 : i32
^bb5:  // pred: ^bb3
  cf.br ^bb6
^bb6:  // 2 preds: ^bb0, ^bb5
  return %7 : i32
}
func.func private @callee45377_1(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: !llvm.ptr<5>) -> i32 {
  %block_dim_x = gpu.block_dim  x
  %0 = arith.index_cast %block_dim_x : index to i32
  %block_id_x = gpu.block_id  x
  %1 = arith.index_cast %block_id_x : index to i32
  %2 = arith.muli %1, %0 : i32
  %thread_id_x = gpu.thread_id  x
  %3 = arith.index_cast %thread_id_x : index to i32
  %4 = arith.addi %2, %3 : i32
  %5 = llvm.getelementptr %arg1[%4] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %6 = llvm.load %5 : !llvm.ptr<1> -> i32
  %c3_i32 = arith.constant 3 : i32
  %c16_i32 = arith.constant 16 : i32
  %7 = arith.muli %4, %c16_i32 : i32
  %8 = llvm.getelementptr %arg0[%7] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c1_i32 = arith.constant 1 : i32
  %c33_i32 = arith.constant 33 : i32
  %9 = arith.cmpi eq, %6, %c3_i32 : i32
  %10 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" %arg3 : (i32) -> i32
  %11 = llvm.getelementptr %8[%c1_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %12 = llvm.load %11 : !llvm.ptr<1> -> i32
  %13 = arith.muli %12, %c33_i32 : i32
  %14 = arith.addi %13, %10 : i32
  llvm.store volatile %14, %11 : i32, !llvm.ptr<1>
  return %6 : i32
}
gpu.func @kernel45377(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32) kernel {
  %thread_id_x = gpu.thread_id  x
  %0 = arith.index_cast %thread_id_x : index to i32
  %c7_i32 = arith.constant 7 : i32
  %c3_i32 = arith.constant 3 : i32
  %c1_i32 = arith.constant 1 : i32
  %c0_i32 = arith.constant 0 : i32
  %block_dim_x = gpu.block_dim  x
  %1 = arith.index_cast %block_dim_x : index to i32
  %block_id_x = gpu.block_id  x
  %2 = arith.index_cast %block_id_x : index to i32
  %3 = arith.muli %2, %1 : i32
  %4 = arith.addi %3, %0 : i32
  %c16_i32 = arith.constant 16 : i32
  %5 = arith.muli %4, %c16_i32 : i32
  %6 = llvm.getelementptr %arg0[%5] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c2_i32 = arith.constant 2 : i32
  %c33_i32 = arith.constant 33 : i32
  %c4_i32 = arith.constant 4 : i32
  %c5_i32 = arith.constant 5 : i32
  %true = arith.constant true
  %c2147483587_i64 = arith.constant 2147483587 : i64
  %c6_i32 = arith.constant 6 : i32
  %7 = arith.andi %0, %c7_i32 : i32
  %8 = arith.andi %7, %c3_i32 : i32
  cf.br ^bb1
^bb1:  // 2 preds: ^bb0, ^bb16
  %9 = gpu.subgroup_broadcast %8,  first_active_lane : i32
  %10 = arith.cmpi eq, %9, %8 : i32
  cf.cond_br %10, ^bb2, ^bb16
^bb2:  // pred: ^bb1
  %11 = arith.andi %7, %c3_i32 : i32
  %12 = arith.andi %arg4, %c3_i32 : i32
  %13 = arith.cmpi eq, %12, %c1_i32 : i32
  cf.cond_br %13, ^bb3, ^bb4
^bb3:  // pred: ^bb2
  cf.br ^bb7(%c0_i32 : i32)
^bb4:  // pred: ^bb2
  cf.br ^bb5(%c0_i32 : i32)
^bb5(%14: i32):  // 2 preds: ^bb4, ^bb12
  %15 = llvm.getelementptr %6[%c2_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %16 = llvm.load %15 : !llvm.ptr<1> -> i32
  %17 = arith.muli %16, %c33_i32 : i32
  %18 = arith.addi %17, %7 : i32
  llvm.store %18, %15 : i32, !llvm.ptr<1>
  %19 = arith.andi %arg4, %c3_i32 : i32
  %20 = arith.cmpi eq, %19, %c1_i32 : i32
  %21 = llvm.inline_asm has_side_effects "s_mov_b64 $0, exec", "=s"  : () -> i64
  %22 = arith.trunci %21 : i64 to i32
  %23 = llvm.getelementptr %6[%c3_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %24 = llvm.load %23 : !llvm.ptr<1> -> i32
  %25 = arith.muli %24, %c33_i32 : i32
  %26 = arith.addi %25, %22 : i32
  llvm.store volatile %26, %23 : i32, !llvm.ptr<1>
  %27 = llvm.getelementptr %6[%c4_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %28 = llvm.load %27 : !llvm.ptr<1> -> i32
  %29 = arith.muli %28, %c33_i32 : i32
  %30 = arith.addi %29, %arg4 : i32
  llvm.store %30, %27 : i32, !llvm.ptr<1>
  cf.br ^bb6
^bb6:  // pred: ^bb5
  cf.br ^bb7(%14 : i32)
^bb7(%31: i32):  // 2 preds: ^bb3, ^bb6
  %32 = arith.addi %31, %c1_i32 : i32
  %33 = llvm.getelementptr %6[%c5_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %34 = llvm.load %33 : !llvm.ptr<1> -> i32
  %35 = arith.muli %34, %c33_i32 : i32
  %36 = arith.addi %35, %32 : i32
  llvm.store %36, %33 : i32, !llvm.ptr<1>
  %37 = arith.andi %32, %c3_i32 : i32
  %38 = arith.cmpi sge, %37, %c1_i32 : i32
  cf.cond_br %38, ^bb8, ^bb9
^bb8:  // pred: ^bb7
  gpu.return
^bb9:  // pred: ^bb7
  %39 = arith.andi %32, %c1_i32 : i32
  %40 = arith.cmpi uge, %39, %c1_i32 : i32
  cf.cond_br %40, ^bb10, ^bb11
^bb10:  // pred: ^bb9
  cf.br ^bb12
^bb11:  // pred: ^bb9
  cf.br ^bb12
^bb12:  // 2 preds: ^bb10, ^bb11
  %41 = arith.cmpi ule, %32, %11 : i32
  cf.cond_br %41, ^bb5(%32 : i32), ^bb13
^bb13:  // pred: ^bb12
  cf.br ^bb14
^bb14:  // pred: ^bb13
  %42 = arith.andi %0, %c7_i32 : i32
  %43 = arith.andi %42, %c1_i32 : i32
  %44 = arith.cmpi uge, %43, %c1_i32 : i32
  %45 = rocdl.ballot %true : i64
  %46 = arith.remui %45, %c2147483587_i64 : i64
  %47 = arith.trunci %46 : i64 to i32
  %48 = llvm.getelementptr %6[%c6_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %49 = llvm.load %48 : !llvm.ptr<1> -> i32
  %50 = arith.muli %49, %c33_i32 : i32
  %51 = arith.addi %50, %47 : i32
  llvm.store volatile %51, %48 : i32, !llvm.ptr<1>
  cf.br ^bb15
^bb15:  // pred: ^bb14
  cf.br ^bb16
^bb16:  // 2 preds: ^bb1, ^bb15
  %52 = arith.xori %10, %true : i1
  cf.cond_br %52, ^bb1, ^bb17
^bb17:  // pred: ^bb16
  %53 = arith.cmpi ne, %7, %c2_i32 : i32
  %54 = gpu.subgroup_broadcast %7,  first_active_lane : i32
  %55 = llvm.getelementptr %6[%c7_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store volatile %54, %55 : i32, !llvm.ptr<1>
  gpu.return
}
}
// gfx942: --grid 2 --block 128,1,1 --subgroup-size 64 out in 0 0 0
// gfx942: --grid 1 --block 192,1,1 --subgroup-size 64 out in 1 1 2
// gfx942: --grid 1 --block 128,1,1 --subgroup-size 64 out in 0 5 2
// seed: 45377
// in: 6 6 6 2 4 1 2 6 1 5 5 6 4 6 7 3 6 0 1 5 7 0 2 4 6 1 3 1 0 7 6 3 0 0 5 4 3 7 7 4 2 2 2 7 2 0 2 4 1 1 4 2 4 6 3 5 0 2 1 2 7 4 5 1 3 0 0 2 4 1 1 2 1 7 0 6 7 3 4 0 6 1 2 3 0 2 0 3 4 1 3 1 5 4 6 0 5 7 1 1 1 7 0 3 7 4 5 1 0 7 6 0 5 6 3 2 4 3 2 5 7 4 3 2 6 7 3 2 2 1 4 5 7 4 0 0 1 2 7 7 0 1 6 2 0 5 4 3 4 1 5 4 3 5 1 6 4 5 4 2 6 1 5 4 1 6 5 7 4 7 1 5 6 2 6 6 0 4 5 7 6 2 4 2 2 3 5 0 4 4 3 2 7 0 0 1 4 3 0 2 3 7 7 4 1 6 5 5 6 3 2 3 2 2 7 2 2 4 0 2 7 4 2 7 0 5 4 6 1 3 4 2 5 3 2 0 5 4 0 0 5 1 3 7 7 2 5 2 1 4 3 5 4 4 2 5
// in: 4 3 2 4 4 0 6 1 3 6 0 6 7 0 5 7 5 5 3 1 5 4 5 7 5 5 4 0 7 0 3 5 6 4 3 6 6 0 5 7 3 2 0 5 0 0 5 5 6 0 3 4 2 6 2 1 1 6 5 7 2 1 6 0 3 5 1 3 7 4 4 5 0 4 1 0 5 7 6 0 4 5 1 6 4 5 6 4 6 5 5 5 5 0 5 4 2 7 5 1 5 4 5 6 5 5 1 2 3 0 7 7 0 6 6 0 3 4 1 1 3 1 3 1 6 4 0 7 4 0 5 1 3 5 2 7 6 4 4 1 7 5 1 4 6 2 2 3 6 2 5 2 7 2 4 2 7 3 4 5 0 2 6 6 7 7 2 1 0 0 6 2 5 1 6 4 3 1 0 0 2 3 7 3 1 2 7 1 6 3 3 7
// in: 6 3 3 5 5 0 6 2 1 2 0 5 0 7 2 4 6 6 4 6 0 0 2 5 7 1 4 1 2 7 6 3 3 7 4 4 6 6 2 6 0 7 3 0 4 2 2 0 2 1 2 4 4 5 1 4 5 6 4 6 1 0 5 4 1 2 6 2 6 2 4 0 6 1 3 5 6 7 1 4 6 2 0 5 6 1 4 3 6 7 7 4 5 0 1 5 2 2 5 7 3 0 3 2 4 7 5 2 6 2 6 1 5 0 0 2 0 6 2 0 3 7 0 5 1 7 1 6
