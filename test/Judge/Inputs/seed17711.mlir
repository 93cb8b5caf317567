gpu.module @kernels {
llvm.mlir.global internal @shared17711() {addr_space = 3 : i32} : !llvm.array<256 x i32>
gpu.func @kernel17711(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32) kernel {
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
  %c1_i32 = arith.constant 1 : i32
  %c0_i32 = arith.constant 0 : i32
  %c7_i32 = arith.constant 7 : i32
  %c16_i32 = arith.constant 16 : i32
  %7 = arith.muli %4, %c16_i32 : i32
  %8 = llvm.getelementptr %arg0[%7] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c33_i32 = arith.constant 33 : i32
  %c32_i32 = arith.constant 32 : i32
  %c2_i32 = arith.constant 2 : i32
  %true = arith.constant true
  %9 = arith.andi %6, %c3_i32 : i32
  cf.br ^bb1
^bb1:  // 2 preds: ^bb0, ^bb16
  %10 = gpu.subgroup_broadcast %9,  first_active_lane : i32
  %11 = arith.cmpi eq, %10, %9 : i32
  cf.cond_br %11, ^bb2, ^bb16
^bb2:  // pred: ^bb1
  cf.br ^bb3(%c0_i32 : i32)
^bb3(%12: i32):  // 2 preds: ^bb2, ^bb12
  %13 = arith.cmpi sge, %12, %c1_i32 : i32
  cf.cond_br %13, ^bb4, ^bb5
^bb4:  // pred: ^bb3
  %14 = arith.addi %arg3, %arg2 : i32
  %15 = arith.andi %14, %c7_i32 : i32
  gpu.return
^bb5:  // pred: ^bb3
  %16 = arith.andi %3, %c7_i32 : i32
  %17 = arith.cmpi sge, %16, %c1_i32 : i32
  %18 = rocdl.ballot %17 : i32
  %19 = llvm.getelementptr %8[%c0_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %20 = llvm.load %19 : !llvm.ptr<1> -> i32
  %21 = arith.muli %20, %c33_i32 : i32
  %22 = arith.addi %21, %18 : i32
  llvm.store volatile %22, %19 : i32, !llvm.ptr<1>
  cf.cond_br %17, ^bb6, ^bb7
^bb6:  // pred: ^bb5
  cf.br ^bb8
^bb7:  // pred: ^bb5
  cf.br ^bb8
^bb8:  // 2 preds: ^bb6, ^bb7
  %23 = arith.andi %4, %c32_i32 : i32
  %24 = arith.cmpi sge, %23, %c1_i32 : i32
  %25 = arith.cmpi ult, %12, %c1_i32 : i32
  %26 = arith.andi %25, %24 : i1
  cf.cond_br %26, ^bb9(%12, %24 : i32, i1), ^bb13
^bb9(%27: i32, %28: i1):  // pred: ^bb8
  %29 = arith.andi %6, %c1_i32 : i32
  %30 = arith.cmpi eq, %29, %c1_i32 : i32
  cf.cond_br %30, ^bb10, ^bb11
^bb10:  // pred: ^bb9
  cf.br ^bb12
^bb11:  // pred: ^bb9
  %31 = rocdl.readfirstlane %arg3 : i32
  %32 = llvm.getelementptr %8[%c1_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %33 = llvm.load %32 : !llvm.ptr<1> -> i32
  %34 = arith.muli %33, %c33_i32 : i32
  %35 = arith.addi %34, %31 : i32
  llvm.store %35, %32 : i32, !llvm.ptr<1>
  cf.br ^bb12
^bb12:  // 2 preds: ^bb10, ^bb11
  %36 = arith.addi %27, %c1_i32 : i32
  cf.br ^bb3(%36 : i32)
^bb13:  // pred: ^bb8
  cf.br ^bb14
^bb14:  // pred: ^bb13
  %37 = llvm.getelementptr %8[%c2_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %38 = llvm.load %37 : !llvm.ptr<1> -> i32
  %39 = arith.muli %38, %c33_i32 : i32
  %40 = arith.addi %39, %arg4 : i32
  llvm.store %40, %37 : i32, !llvm.ptr<1>
  cf.br ^bb15
^bb15:  // pred: ^bb14
  cf.br ^bb16
^bb16:  // 2 preds: ^bb1, ^bb15
  %41 = arith.xori %11, %true : i1
  cf.cond_br %41, ^bb1, ^bb17
^bb17:  // pred: ^bb16
  %42 = arith.cmpi uge, %6, %c2_i32 : i32
  %43 = rocdl.ballot %true : i32
  %44 = llvm.getelementptr %8[%c3_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store %43, %44 : i32, !llvm.ptr<1>
  gpu.return
}
}
// gfx1100: --grid 2 --block 64,1,1 --subgroup-size 32 out in 1 2 2
// gfx1100: --grid 1 --block 64,1,1 --subgroup-size 32 out in 6 2 0
// gfx1100: --grid 1 --block 96,1,1 --subgroup-size 32 out in 3 1 1
// seed: 17711
// in: 6 3 3 7 0 5 7 7 4 4 7 4 6 5 3 2 1 1 6 3 5 7 0 1 4 1 6 2 0 0 2 0 3 2 1 4 0 7 5 4 6 0 4 4 0 3 4 0 1 5 1 1 4 5 7 4 3 3 7 1 2 3 3 5 0 3 1 4 3 4 0 4 6 5 2 1 2 3 4 3 7 5 1 3 0 1 5 3 4 4 4 2 4 0 7 2 2 2 1 3 3 7 5 3 4 4 4 7 2 4 5 7 1 1 3 2 4 7 7 4 3 5 4 4 4 6 1 3
// in: 2 5 5 3 0 4 3 7 3 0 7 2 5 4 2 0 0 4 5 2 1 4 6 7 0 6 3 2 0 0 5 4 6 5 6 5 0 7 6 6 5 3 0 2 5 1 3 3 2 6 5 4 6 2 5 0 2 3 1 0 5 6 1 2
// in: 3 2 3 4 1 3 7 6 1 3 7 2 3 3 3 7 2 4 6 6 0 4 2 7 7 2 6 6 6 4 5 4 2 6 1 1 0 6 1 6 7 0 6 4 2 5 5 2 0 0 4 1 0 6 4 4 4 1 7 7 0 5 4 2 3 2 3 3 6 6 2 5 1 0 2 5 1 4 0 7 4 5 3 2 3 1 5 4 2 0 5 6 5 3 6 5
