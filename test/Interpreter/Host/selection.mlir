// The choice between running a program and launching one kernel.

// RUN: split-file %s %t
// RUN: cd %t

// The host function's arguments alone select the program.
// RUN: %launch launches.mlir int32[2] | FileCheck %s -DVALUES="1 2"
// RUN: %launch launches.mlir --kernel fill int32[2] | FileCheck %s -DVALUES="1 2"
// The name of a launch, or a size, selects that launch.
// RUN: %launch launches.mlir --kernel fill#1 int32[2] | FileCheck %s -DVALUES="1 0"
// RUN: %launch launches.mlir --kernel fill#2 int32[2] | FileCheck %s -DVALUES="0 2"
// RUN: %launch launches.mlir --kernel fill --grid 1 int32[2] | FileCheck %s -DVALUES="1 0"
// So does an argument for a captured value.
// RUN: %launch captures.mlir int32[2] | FileCheck %s -DVALUES="0 3"
// RUN: %launch captures.mlir int32[2] 9 | FileCheck %s -DVALUES="0 9"
// RUN: %launch functions.mlir --kernel second int32[2] | FileCheck %s -DVALUES="6 6"
// RUN: %launch functions.mlir --kernel store --grid 1 --block 1 int32[2] 4 | FileCheck %s -DVALUES="4 0"
// A function without GPU ops needs no grid.
// RUN: %launch plain.mlir --kernel on_host int32[2] | FileCheck %s -DVALUES="5 5"
// CHECK:      array: [[VALUES]];
// CHECK-NEXT: exit 0

// RUN: %launch launches.mlir | FileCheck %s --check-prefix ERROR -DTEXT="the function takes 1 argument, but 0 were given"
// RUN: %launch launches.mlir float32[2] | FileCheck %s --check-prefix ERROR -DTEXT="argument 0 is float32[2], but the function takes"
// RUN: %launch functions.mlir int32[2] | FileCheck %s --check-prefix ERROR -DTEXT="choose one with --kernel: store, other, first, second"
// RUN: %launch plain.mlir --kernel on_device int32[2] | FileCheck %s --check-prefix ERROR -DTEXT="give --grid"
// RUN: %launch unsupported.mlir --kernel binary | FileCheck %s --check-prefix ERROR -DTEXT="a launch of @code::@run, which is in a 'gpu.binary'"
// RUN: %launch unsupported.mlir --kernel unknown | FileCheck %s --check-prefix ERROR -DTEXT="a call of 'mystery'"
// RUN: %launch unsupported.mlir --kernel mapped | FileCheck %s --check-prefix ERROR -DTEXT="the attribute 'mapping = [#gpu.thread<x>]', in 'scf.forall'"
// ERROR: error: {{.*}}[[TEXT]]
// ERROR: exit 2

//--- launches.mlir
func.func @fill(%out: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %one, %out[%c0] : memref<2xi32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %two, %out[%c1] : memref<2xi32>
    gpu.terminator
  }
  return
}

//--- captures.mlir
func.func @main(%out: memref<2xi32>) {
  %c1 = arith.constant 1 : index
  %three = arith.constant 3 : i32
  %cell = memref.alloca() : memref<i32>
  memref.store %three, %cell[] : memref<i32>
  %loaded = memref.load %cell[] : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %loaded, %out[%c1] : memref<2xi32>
    gpu.terminator
  }
  return
}

//--- functions.mlir
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @store(%out: memref<2xi32>, %value: i32) kernel {
      %thread = gpu.thread_id x
      memref.store %value, %out[%thread] : memref<2xi32>
      gpu.return
    }
    gpu.func @other() kernel {
      gpu.return
    }
  }
  func.func @first(%out: memref<2xi32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@other blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
  func.func @second(%out: memref<2xi32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %six = arith.constant 6 : i32
    gpu.launch_func @kernels::@store blocks in (%c1, %c1, %c1) threads in (%c2, %c1, %c1) args(%out : memref<2xi32>, %six : i32)
    return
  }
}

//--- plain.mlir
func.func @on_host(%out: memref<2xi32>) {
  %five = arith.constant 5 : i32
  scf.forall (%i) in (2) {
    memref.store %five, %out[%i] : memref<2xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
func.func @on_device(%out: memref<2xi32>) {
  %five = arith.constant 5 : i32
  %thread = gpu.thread_id x
  memref.store %five, %out[%thread] : memref<2xi32>
  return
}

//--- unsupported.mlir
module attributes {gpu.container_module} {
  gpu.binary @code [#gpu.object<#nvvm.target, "">]
  func.func @binary() {
    %c1 = arith.constant 1 : index
    gpu.launch_func @code::@run blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
  func.func private @mystery()
  func.func @unknown() {
    call @mystery() : () -> ()
    return
  }
  func.func @mapped() {
    %c1 = arith.constant 1 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      scf.forall (%i) in (2) {
      } {mapping = [#gpu.thread<x>]}
      gpu.terminator
    }
    return
  }
}
