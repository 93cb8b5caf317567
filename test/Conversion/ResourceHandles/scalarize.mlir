// RUN: gpusafe-opt %s --gpusafe-scalarize-handles='vendor=amd chip=gfx942' | FileCheck %s
// RUN: gpusafe-opt %s --gpusafe-scalarize-handles='vendor=amd chip=gfx1100' \
// RUN:   | FileCheck %s --check-prefix=WAVE32
// RUN: not gpusafe-opt %s --gpusafe-scalarize-handles 2>&1 | FileCheck %s --check-prefix=VENDOR
// VENDOR: error: 'gpusafe-scalarize-handles' requires vendor=amd or vendor=nvidia, but the vendor is cpu

// The sum comes after the loop, so that no iteration waits for memory.
// CHECK-LABEL: @two_loads
// CHECK: rocdl.ballot %{{.*}} : i64
// WAVE32: rocdl.ballot %{{.*}} : i32
// CHECK: rocdl.readlane
// CHECK: rocdl.raw.ptr.buffer.load
// CHECK-NOT: ^bb
// CHECK: rocdl.raw.ptr.buffer.load
// CHECK-NEXT: llvm.br
// CHECK: llvm.cond_br
// CHECK: llvm.fadd
// CHECK: llvm.fadd
llvm.func @two_loads(%buffer: !llvm.ptr<8>, %i: i32, %j: i32) -> f32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : f32
  %twice = llvm.fadd %a, %a : f32
  %b = rocdl.raw.ptr.buffer.load %buffer, %j, %z, %z : f32
  %sum = llvm.fadd %twice, %b : f32
  llvm.return %sum : f32
}

// CHECK-LABEL: @fat_pointer
// CHECK: rocdl.readlane
// CHECK: llvm.store
// CHECK-NOT: ^bb
// CHECK: llvm.store
llvm.func @fat_pointer(%buffer: !llvm.ptr<8>, %i: i32, %j: i32) {
  %fat = llvm.addrspacecast %buffer : !llvm.ptr<8> to !llvm.ptr<7>
  %p = llvm.getelementptr %fat[%i] : (!llvm.ptr<7>, i32) -> !llvm.ptr<7>, i32
  llvm.store %i, %p : i32, !llvm.ptr<7>
  %q = llvm.getelementptr %fat[%j] : (!llvm.ptr<7>, i32) -> !llvm.ptr<7>, i32
  llvm.store %j, %q : i32, !llvm.ptr<7>
  llvm.return
}

// Outside the entry block, the array would be on a dynamic stack.
// CHECK-LABEL: @alloca_stays_in_entry_block
// CHECK-NOT: llvm.br
// CHECK: llvm.alloca
// CHECK: rocdl.readlane
llvm.func @alloca_stays_in_entry_block(%buffer: !llvm.ptr<8>, %i: i32) -> !llvm.ptr<5> {
  %z = llvm.mlir.constant(0 : i32) : i32
  rocdl.raw.ptr.buffer.store %i, %buffer, %i, %z, %z : i32
  rocdl.raw.ptr.buffer.store %i, %buffer, %z, %z, %z : i32
  %size = llvm.mlir.constant(1024 : i32) : i32
  %array = llvm.alloca %size x i32 : (i32) -> !llvm.ptr<5>
  llvm.return %array : !llvm.ptr<5>
}

// None of the remaining functions gets a waterfall loop.
// CHECK-LABEL: @single
// CHECK-NOT: rocdl.readlane
llvm.func @single(%buffer: !llvm.ptr<8>, %i: i32) -> f32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : f32
  llvm.return %a : f32
}

llvm.func @dependent(%buffer: !llvm.ptr<8>, %i: i32) -> i32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : i32
  %b = rocdl.raw.ptr.buffer.load %buffer, %a, %z, %z : i32
  llvm.return %b : i32
}

llvm.func @store_between(%buffer: !llvm.ptr<8>, %p: !llvm.ptr<1>, %i: i32) -> i32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : i32
  llvm.store %i, %p : i32, !llvm.ptr<1>
  %b = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : i32
  %sum = llvm.add %a, %b : i32
  llvm.return %sum : i32
}

llvm.func @load_between(%buffer: !llvm.ptr<8>, %p: !llvm.ptr<1>, %i: i32, %j: i32) -> i32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  rocdl.raw.ptr.buffer.store %i, %buffer, %i, %z, %z : i32
  %a = llvm.load %p : !llvm.ptr<1> -> i32
  rocdl.raw.ptr.buffer.store %j, %buffer, %j, %z, %z : i32
  llvm.return %a : i32
}

llvm.func @barrier_between(%buffer: !llvm.ptr<8>, %i: i32) -> i32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : i32
  rocdl.barrier
  %b = rocdl.raw.ptr.buffer.load %buffer, %i, %z, %z : i32
  %sum = llvm.add %a, %b : i32
  llvm.return %sum : i32
}

llvm.func @volatile(%buffer: !llvm.ptr<8>) -> i32 {
  %fat = llvm.addrspacecast %buffer : !llvm.ptr<8> to !llvm.ptr<7>
  %a = llvm.load volatile %fat : !llvm.ptr<7> -> i32
  %b = llvm.load volatile %fat : !llvm.ptr<7> -> i32
  %sum = llvm.add %a, %b : i32
  llvm.return %sum : i32
}

// A function that touches no memory may still read the thread's index.
llvm.func @slot(i32) -> i32 attributes {memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>}
// CHECK: @pure_call
// CHECK-NOT: rocdl.read{{(first)?}}lane
llvm.func @pure_call(%table: !llvm.ptr<1>, %n: i32) attributes {rocdl.kernel} {
  %i = llvm.call @slot(%n) : (i32) -> i32
  %entry = llvm.getelementptr %table[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !llvm.ptr<8>
  %buffer = llvm.load %entry : !llvm.ptr<1> -> !llvm.ptr<8>
  %z = llvm.mlir.constant(0 : i32) : i32
  rocdl.raw.ptr.buffer.store %i, %buffer, %i, %z, %z : i32
  llvm.return
}

// CHECK: @two_buffers
// CHECK-NOT: rocdl.readlane
llvm.func @two_buffers(%first: !llvm.ptr<8>, %second: !llvm.ptr<8>, %i: i32) -> i32 {
  %z = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %first, %i, %z, %z : i32
  %b = rocdl.raw.ptr.buffer.load %second, %i, %z, %z : i32
  %sum = llvm.add %a, %b : i32
  llvm.return %sum : i32
}
