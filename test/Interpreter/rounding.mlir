// A comparison tells exact ops, approximate instructions and unspecified rounding apart.

// RUN: split-file %s %t

// An approximate quotient differs from an exact one, although 4 / 2 is exact on the hardware too.
// RUN: sed 's|//EXACT||' %t/divide.mlir > %t/exact.mlir
// RUN: sed 's|//APPROXIMATE||' %t/divide.mlir > %t/approximate.mlir
// RUN: %launch %t/exact.mlir --grid 1 float32=4 --against %t/approximate.mlir | FileCheck %s --check-prefix APPROXIMATE
// APPROXIMATE: error: the values differ in argument 0, at [0]: 2 against 2.0000002
// APPROXIMATE: approximate.mlir:{{.*}} remark: only the second version executes an approximate instruction
// APPROXIMATE: exit 1
// RUN: %launch %t/approximate.mlir --grid 1 float32=4 --against %t/approximate.mlir | FileCheck %s --check-prefix SAME
// RUN: %launch %t/exact.mlir --grid 1 float32=4 --against %t/approximate.mlir --tolerance 1e-6 | FileCheck %s --check-prefix SAME
// SAME-NOT: error
// SAME: exit 0

// A plain run returns the correctly rounded result.
// RUN: %launch %t/approximate.mlir --grid 1 float32=4 | FileCheck %s --check-prefix PLAIN
// PLAIN: array: 2.0;

// The order of a subgroup reduction is unspecified, so a sequential sum is no difference: the
// butterfly gives 1 + 3 * 2^-24 rounded up, and the loop gives 1.
// DEFINE: %{operands} = float32=1,5.9604645e-8,5.9604645e-8,5.9604645e-8 float32[1] --grid 1 --block 4 --subgroup-size 4
// RUN: %launch %t/reduce.mlir %{operands} | FileCheck %s --check-prefix BUTTERFLY
// BUTTERFLY: array: 1.0000001;
// RUN: %launch %t/loop.mlir %{operands} | FileCheck %s --check-prefix SEQUENTIAL
// SEQUENTIAL: array: 1.0;
// RUN: %launch %t/reduce.mlir %{operands} --against %t/loop.mlir | FileCheck %s --check-prefix SAME
// RUN: %launch %t/loop.mlir %{operands} --against %t/reduce.mlir | FileCheck %s --check-prefix SAME

// A reduction that omits an operand is a difference, also where the operand is one ulp of an exact sum.
// RUN: sed 's|constant 4 : index|constant 3 : index|' %t/loop.mlir > %t/short.mlir
// RUN: %launch %t/reduce.mlir float32=8388608,2,4,1 float32[1] --grid 1 --block 4 --subgroup-size 4 --against %t/short.mlir \
// RUN:   | FileCheck %s --check-prefix OMITTED
// OMITTED: at [0]: 8388615 against 8388614

// Atomic additions may be grouped in any way, even if each is exact in the order of the threads.
// A sum that is exact in every order must not change.
// DEFINE: %{launch} = float32[1] --grid 1 --block 4
// RUN: %launch %t/atomic.mlir float32=1e8,-1e8,1,0 %{launch} | FileCheck %s --check-prefix SEQUENTIAL
// RUN: %launch %t/atomic.mlir float32=1e8,-1e8,1,0 %{launch} --against %t/reversed-atomic.mlir | FileCheck %s --check-prefix SAME
// RUN: sed 's|subi %%last, %%t|minui %%two, %%t|' %t/reversed-atomic.mlir > %t/wrong-atomic.mlir
// RUN: %launch %t/atomic.mlir float32=8388608,2,4,3 %{launch} --against %t/wrong-atomic.mlir | FileCheck %s --check-prefix WRONG
// WRONG: at [0]: 8388617 against 8388618

// The order of a loop is specified.
// RUN: sed 's|//REVERSED||; s|%%in\[%%i\]|%%in[%%j]|' %t/loop.mlir > %t/reversed.mlir
// RUN: %launch %t/loop.mlir %{operands} --against %t/reversed.mlir | FileCheck %s --check-prefix ORDER
// ORDER: at [0]: 1 against 1.0000002

// A library function may be off by a few ulps, but only in the outputs that depend on it.
// RUN: sed 's|math.exp %%x|arith.constant 2.7182822|' %t/exp.mlir > %t/near.mlir
// RUN: sed 's|math.exp %%x|arith.constant 2.7183|' %t/exp.mlir > %t/far.mlir
// RUN: sed 's|constant 3.0|constant 3.0000002|' %t/exp.mlir > %t/other.mlir
// RUN: %launch %t/exp.mlir --grid 1 float32=1,0 --against %t/near.mlir | FileCheck %s --check-prefix SAME
// RUN: %launch %t/exp.mlir --grid 1 float32=1,0 --against %t/far.mlir | FileCheck %s --check-prefix FAR
// FAR: at [0]: 2.7182817 against 2.7183
// RUN: %launch %t/exp.mlir --grid 1 float32=1,0 --against %t/other.mlir | FileCheck %s --check-prefix OTHER
// OTHER: at [1]: 3 against 3.0000002

// A fused multiply-add may replace two ops only if they have the flag `contract`.
// RUN: sed 's|arith.addf %%square, %%c|math.fma %%x, %%x, %%c|' %t/multiply.mlir > %t/fused.mlir
// RUN: sed 's|: f32 //FLAG|fastmath<contract> : f32|' %t/multiply.mlir > %t/contract.mlir
// RUN: %launch %t/multiply.mlir --grid 1 float32=1.0001 --against %t/fused.mlir | FileCheck %s --check-prefix FUSED
// FUSED: error: the values differ
// RUN: %launch %t/contract.mlir --grid 1 float32=1.0001 --against %t/fused.mlir | FileCheck %s --check-prefix SAME

//--- divide.mlir
func.func @k(%data: memref<1xf32>) attributes {gpu.known_block_size = array<i32: 1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %x = memref.load %data[%c0] : memref<1xf32>
  //EXACT %y = arith.divf %x, %two : f32
  //APPROXIMATE %y = llvm.inline_asm "div.approx.f32 $0, $1, $2;", "=f,f,f" %x, %two : (f32, f32) -> f32
  memref.store %y, %data[%c0] : memref<1xf32>
  return
}

//--- reduce.mlir
func.func @k(%in: memref<4xf32>, %out: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %x = memref.load %in[%t] : memref<4xf32>
  %sum = gpu.subgroup_reduce add %x : (f32) -> f32
  memref.store %sum, %out[%c0] : memref<1xf32>
  return
}

//--- loop.mlir
func.func @k(%in: memref<4xf32>, %out: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 3 : index
  %end = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %i = %c0 to %end step %c1 iter_args(%partial = %zero) -> f32 {
    //REVERSED %j = arith.subi %last, %i : index
    %x = memref.load %in[%i] : memref<4xf32>
    %next = arith.addf %partial, %x : f32
    scf.yield %next : f32
  }
  memref.store %sum, %out[%c0] : memref<1xf32>
  return
}

//--- atomic.mlir
func.func @k(%in: memref<4xf32>, %out: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %t = gpu.thread_id x
  %x = memref.load %in[%t] : memref<4xf32>
  %old = memref.atomic_rmw addf %x, %out[%c0] {gpusafe.reassociate} : (f32, memref<1xf32>) -> f32
  return
}

//--- reversed-atomic.mlir
func.func @k(%in: memref<4xf32>, %out: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2 : index
  %last = arith.constant 3 : index
  %t = gpu.thread_id x
  %i = arith.subi %last, %t : index
  %x = memref.load %in[%i] : memref<4xf32>
  %old = memref.atomic_rmw addf %x, %out[%c0] : (f32, memref<1xf32>) -> f32
  return
}

//--- exp.mlir
func.func @k(%data: memref<2xf32>) attributes {gpu.known_block_size = array<i32: 1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3.0 : f32
  %x = memref.load %data[%c0] : memref<2xf32>
  %y = math.exp %x : f32
  memref.store %y, %data[%c0] : memref<2xf32>
  memref.store %three, %data[%c1] : memref<2xf32>
  return
}

//--- multiply.mlir
func.func @k(%data: memref<1xf32>) attributes {gpu.known_block_size = array<i32: 1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c = arith.constant -1.0 : f32
  %x = memref.load %data[%c0] : memref<1xf32>
  %square = arith.mulf %x, %x : f32 //FLAG
  %y = arith.addf %square, %c : f32 //FLAG
  memref.store %y, %data[%c0] : memref<1xf32>
  return
}
