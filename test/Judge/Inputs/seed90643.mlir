gpu.module @kernels {
llvm.mlir.global internal @shared90643() {addr_space = 3 : i32} : !llvm.array<256 x i32>
func.func private @callee90643_2(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: !llvm.ptr<5>) -> i32 {
  %thread_id_x = gpu.thread_id  x
  %0 = arith.index_cast %thread_id_x : index to i32
  %c32_i32 = arith.constant 32 : i32
  %c1_i32 = arith.constant 1 : i32
  %false = arith.constant false
  %c7_i32 = arith.constant 7 : i32
  %c3_i32 = arith.constant 3 : i32
  %block_id_x = gpu.block_id  x
  %1 = arith.index_cast %block_id_x : index to i32
  %c2_i32 = arith.constant 2 : i32
  %2 = arith.cmpi ugt, %c32_i32, %0 : i32
  cf.cond_br %2, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  cf.br ^bb5(%c1_i32, %false : i32, i1)
^bb2:  // pred: ^bb0
  %3 = arith.andi %0, %c32_i32 : i32
  %4 = arith.subi %3, %3 : i32
  %5 = arith.andi %4, %c7_i32 : i32
  %6 = arith.andi %arg2, %c7_i32 : i32
  %7 = arith.addi %6, %0 overflow<nsw> : i32
  %8 = arith.addi %c3_i32, %0 overflow<nsw> : i32
  %9 = arith.cmpi slt, %7, %8 : i32
  cf.cond_br %9, ^bb3, ^bb4
^bb3:  // pred: ^bb2
  %10 = arith.divui %0, %c32_i32 : i32
  %11 = arith.subi %10, %1 : i32
  %12 = arith.andi %11, %c7_i32 : i32
  return %c2_i32 : i32
^bb4:  // pred: ^bb2
  %13 = arith.cmpi uge, %5, %c1_i32 : i32
  cf.br ^bb5(%c2_i32, %13 : i32, i1)
^bb5(%14: i32, %15: i1):  // 2 preds: ^bb1, ^bb4
  cf.br ^bb6
^bb6:  // pred: ^bb5
  return %14 : i32
}
func.func private @callee90643_1(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: !llvm.ptr<5>) -> i32 {
  %thread_id_x = gpu.thread_id  x
  %0 = arith.index_cast %thread_id_x : index to i32
  %c99_i32 = arith.constant 99 : i32
  %c7_i32 = arith.constant 7 : i32
  %c3_i32 = arith.constant 3 : i32
  %c64_i32 = arith.constant 64 : i32
  %block_id_x = gpu.block_id  x
  %1 = arith.index_cast %block_id_x : index to i32
  %2 = arith.muli %1, %c64_i32 : i32
  %3 = arith.addi %2, %0 : i32
  %c16_i32 = arith.constant 16 : i32
  %4 = arith.muli %3, %c16_i32 : i32
  %5 = llvm.getelementptr %arg0[%4] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c0_i32 = arith.constant 0 : i32
  %c33_i32 = arith.constant 33 : i32
  %c2_i32 = arith.constant 2 : i32
  %c32_i32 = arith.constant 32 : i32
  %6 = llvm.getelementptr %arg1[%0] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %7 = llvm.load %6 : !llvm.ptr<1> -> i32
  %8 = arith.cmpi ugt, %7, %c99_i32 : i32
  cf.cond_br %8, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  llvm.intr.trap
  llvm.unreachable
^bb2:  // pred: ^bb0
  %9 = arith.andi %0, %c7_i32 : i32
  %10 = arith.cmpi ne, %9, %c3_i32 : i32
  %11 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" %arg4 : (i32) -> i32
  %12 = llvm.getelementptr %5[%c0_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %13 = llvm.load %12 : !llvm.ptr<1> -> i32
  %14 = arith.muli %13, %c33_i32 : i32
  %15 = arith.addi %14, %11 : i32
  llvm.store volatile %15, %12 : i32, !llvm.ptr<1>
  %16 = arith.shli %0, %c2_i32 : i32
  %17 = arith.xori %0, %arg4 : i32
  %18 = arith.divui %17, %c32_i32 : i32
  return %18 : i32
}
gpu.func @kernel90643(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: i32, %arg3: i32, %arg4: i32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
  %c1_i32 = arith.constant 1 : i32
  %c64_i32 = arith.constant 64 : i32
  %block_id_x = gpu.block_id  x
  %0 = arith.index_cast %block_id_x : index to i32
  %1 = arith.muli %0, %c64_i32 : i32
  %thread_id_x = gpu.thread_id  x
  %2 = arith.index_cast %thread_id_x : index to i32
  %3 = arith.addi %1, %2 : i32
  %4 = llvm.getelementptr %arg1[%3] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %5 = llvm.load %4 : !llvm.ptr<1> -> i32
  %c3_i32 = arith.constant 3 : i32
  %c2_i32 = arith.constant 2 : i32
  %true = arith.constant true
  %c16_i32 = arith.constant 16 : i32
  %6 = arith.muli %3, %c16_i32 : i32
  %7 = llvm.getelementptr %arg0[%6] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %c33_i32 = arith.constant 33 : i32
  %c7_i32 = arith.constant 7 : i32
  %8 = llvm.alloca %c1_i32 x i32 : (i32) -> !llvm.ptr<5>
  llvm.store %arg3, %8 : i32, !llvm.ptr<5>
  %c4_i32 = arith.constant 4 : i32
  %c5_i32 = arith.constant 5 : i32
  %9 = arith.cmpi uge, %arg4, %c1_i32 : i32
  cf.cond_br %9, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  gpu.barrier
  cf.br ^bb2
^bb2:  // 2 preds: ^bb0, ^bb1
  %10 = arith.andi %5, %c3_i32 : i32
  cf.br ^bb3
^bb3:  // 2 preds: ^bb2, ^bb10
  %11 = llvm.inline_asm "v_readfirstlane_b32 $0, $1", "=s,v" %10 : (i32) -> i32
  %12 = arith.cmpi eq, %11, %10 : i32
  cf.cond_br %12, ^bb4, ^bb10
^bb4:  // pred: ^bb3
  %13 = arith.cmpi eq, %arg4, %c2_i32 : i32
  cf.cond_br %13, ^bb5, ^bb8
^bb5:  // pred: ^bb4
  %14 = rocdl.ballot %true : i32
  %15 = llvm.getelementptr %7[%c1_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %16 = llvm.load %15 : !llvm.ptr<1> -> i32
  %17 = arith.muli %16, %c33_i32 : i32
  %18 = arith.addi %17, %14 : i32
  llvm.store %18, %15 : i32, !llvm.ptr<1>
  %19 = arith.andi %2, %c7_i32 : i32
  %20 = llvm.load %8 : !llvm.ptr<5> -> i32
  %21 = arith.cmpi uge, %20, %c4_i32 : i32
  %22 = rocdl.readfirstlane %19 : i32
  %23 = llvm.getelementptr %7[%c2_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %24 = llvm.load %23 : !llvm.ptr<1> -> i32
  %25 = arith.muli %24, %c33_i32 : i32
  %26 = arith.addi %25, %22 : i32
  llvm.store %26, %23 : i32, !llvm.ptr<1>
  cf.cond_br %9, ^bb6, ^bb7
^bb6:  // pred: ^bb5
  %27 = arith.subi %arg4, %arg3 : i32
  %28 = arith.andi %27, %c7_i32 : i32
  gpu.return
^bb7:  // pred: ^bb5
  cf.br ^bb8
^bb8:  // 2 preds: ^bb4, ^bb7
  cf.br ^bb9
^bb9:  // pred: ^bb8
  cf.br ^bb10
^bb10:  // 2 preds: ^bb3, ^bb9
  %29 = arith.xori %12, %true : i1
  cf.cond_br %29, ^bb3, ^bb11
^bb11:  // pred: ^bb10
  %30 = arith.andi %2, %c7_i32 : i32
  %31 = arith.cmpi uge, %30, %c5_i32 : i32
  %32 = rocdl.ballot %true : i32
  %33 = llvm.getelementptr %7[%c3_i32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  llvm.store %32, %33 : i32, !llvm.ptr<1>
  gpu.return
}
}
// gfx1100: --grid 2 --block 64,1,1 --subgroup-size 32 out in 3 2 1
// gfx1100: --grid 1 --block 64,1,1 --subgroup-size 32 out in 1 1 2
// gfx1100: --grid 1 --block 64,1,1 --subgroup-size 32 out in 2 0 0
// seed: 90643
// in: 0 2 5 1 4 6 6 0 6 5 5 6 3 0 4 0 5 7 6 6 5 7 3 2 4 2 1 7 6 2 3 2 2 1 1 5 4 0 6 4 3 2 1 5 3 5 5 4 4 2 0 3 6 4 1 0 2 7 4 7 4 6 6 0 0 0 6 1 3 4 2 7 6 0 7 3 3 7 0 7 3 3 4 7 1 5 4 1 5 0 4 5 0 1 6 3 0 0 7 0 4 3 3 3 7 6 4 1 7 2 2 5 1 6 2 0 5 4 7 2 1 4 7 2 0 0 3 7
// in: 7 7 3 5 7 2 0 4 2 7 5 7 5 3 5 3 7 3 7 4 7 2 0 1 2 7 0 2 4 5 5 7 5 6 3 6 1 7 6 2 1 3 7 7 2 0 1 0 1 4 6 6 0 7 7 6 7 0 2 1 3 0 0 3
// in: 3 3 0 7 1 1 1 4 6 5 1 3 4 3 3 7 0 6 2 5 3 2 7 5 3 7 7 4 5 5 3 6 4 7 1 7 0 7 4 4 3 5 5 2 7 0 0 5 3 3 2 0 3 3 6 6 7 3 1 5 2 0 2 5
