// AMD's loads to LDS. Two subgroups of 4 lanes each load 4 words, and then read
// those of the other.

// DEFINE: %{run} = %launch %s --grid 1 --block 8 --subgroup-size 4 --kernel
// DEFINE: %{arrays} = int32[8]=iota int32[8]

// RUN: %{run} gather %{arrays} 0 | FileCheck %s --check-prefix GATHER
// GATHER-NOT: error
// GATHER: array: 0 1 2 3 4 5 6 7;
// GATHER-NEXT: array: 0 1 2 3 4 5 6 7;
// GATHER-NEXT: exit 0

// RUN: %{run} gather %{arrays} 1 | FileCheck %s --check-prefix EARLY
// EARLY: error: 'memref.load' reads byte 28 of workgroup buffer 0 before an asynchronous write by 'amdgpu.gather_to_lds' {{.*}} [async-hazard]

// RUN: %{run} own_loads %{arrays} | FileCheck %s --check-prefix OWN
// OWN-NOT: error
// OWN: array: 0 1 2 3 4 5 6 7;
// OWN-NEXT: array: 2 1 0 0 6 5 4 3;
// OWN-NEXT: exit 0

// RUN: %{run} buffer %{arrays} | FileCheck %s --check-prefix BUFFER
// BUFFER-NOT: error
// BUFFER: array: 0 1 2 3 4 5 6 7;
// BUFFER-NEXT: array: 0 0 0 5 4 3 2 1;
// BUFFER-NEXT: exit 0

!tile = memref<8xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  llvm.mlir.global internal @words() {addr_space = 3 : i32} : !llvm.array<9 x i32>

  // The second load may remain incomplete. The fault leaves both.
  gpu.func @gather(%input: memref<8xi32>, %output: memref<8xi32>, %fault: i1)
      workgroup(%tile: !tile, %next: !tile) kernel {
    %c4 = arith.constant 4 : index
    %c7 = arith.constant 7 : index
    %thread = gpu.thread_id x
    %first = arith.andi %thread, %c4 : index
    %reversed = arith.subi %c7, %thread : index
    amdgpu.gather_to_lds %input[%reversed], %tile[%first] : i32, memref<8xi32>, !tile
    amdgpu.gather_to_lds %input[%thread], %next[%first] : i32, memref<8xi32>, !tile
    scf.if %fault {
      amdgpu.memory_counter_wait load(2)
    } else {
      amdgpu.memory_counter_wait load(1)
    }
    rocdl.s.barrier
    %value = memref.load %tile[%reversed] : !tile
    memref.store %value, %output[%thread] : memref<8xi32>
    gpu.return
  }

  // A subgroup needs no wait for its own loads. A byte fills a 32-bit slot.
  gpu.func @own_loads(%input: !llvm.ptr<1>, %output: !llvm.ptr<1>) kernel {
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %c3 = llvm.mlir.constant(3 : i32) : i32
    %c4 = llvm.mlir.constant(4 : i32) : i32
    %thread = rocdl.workitem.id.x : i32
    %first = llvm.and %thread, %c4 : i32
    %previous = llvm.intr.usub.sat(%thread, %c1) : (i32, i32) -> i32
    %words = llvm.mlir.addressof @words : !llvm.ptr<3>
    %source = llvm.getelementptr %input[%previous] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    %base = llvm.getelementptr %words[%first] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    rocdl.global.load.lds %source, %base, 1, 0, 0
    %partner = llvm.xor %thread, %c3 : i32
    %slot = llvm.getelementptr %words[%partner] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %value = llvm.load %slot : !llvm.ptr<3> -> i32
    %result = llvm.getelementptr %output[%thread] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %result : i32, !llvm.ptr<1>
    gpu.return
  }

  // The buffer has 6 words, and the immediate offset applies to both addresses.
  gpu.func @buffer(%input: !llvm.ptr, %output: !llvm.ptr) kernel {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c4 = llvm.mlir.constant(4 : i32) : i32
    %c8 = llvm.mlir.constant(8 : i32) : i32
    %stride = llvm.mlir.constant(0 : i16) : i16
    %size = llvm.mlir.constant(24 : i64) : i64
    %flags = llvm.mlir.constant(0x27000 : i32) : i32
    %resource = rocdl.make.buffer.rsrc %input, %stride, %size, %flags : !llvm.ptr to !llvm.ptr<8>
    %thread = rocdl.workitem.id.x : i32
    %first = llvm.and %thread, %c4 : i32
    %offset = llvm.mul %thread, %c4 : i32
    %words = llvm.mlir.addressof @words : !llvm.ptr<3>
    %base = llvm.getelementptr %words[%first] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    rocdl.raw.ptr.buffer.load.lds %resource, %base, %c4, %offset, %c0, %c4, %c0
    rocdl.s.waitcnt 0x3f70
    rocdl.s.barrier
    %reversed = llvm.sub %c8, %thread : i32
    %slot = llvm.getelementptr %words[%reversed] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %value = llvm.load %slot : !llvm.ptr<3> -> i32
    %result = llvm.getelementptr %output[%thread] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %value, %result : i32, !llvm.ptr
    gpu.return
  }
}
