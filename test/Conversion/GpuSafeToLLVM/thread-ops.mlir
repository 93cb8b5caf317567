// RUN: gpusafe-opt %s --convert-gpusafe-to-llvm | FileCheck %s --implicit-check-not=gpusafe
// RUN: gpusafe-opt %s --convert-gpusafe-to-nvvm | FileCheck %s --implicit-check-not=gpusafe
// RUN: gpusafe-opt %s --convert-gpusafe-to-rocdl | FileCheck %s --implicit-check-not=gpusafe
// RUN: gpusafe compile %s --target sm_90 --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s --check-prefix=PTX
// RUN: gpusafe compile %s --target gfx942 --emit bin -o %t
// RUN: gpusafe compile %s --target x86-64 --emit bin -o %t

llvm.func @exchange(i32) -> i32

// CHECK: func.func @all_ops({{.*}} attributes {convergent}
// CHECK-NEXT: llvm.call @llvm.sideeffect() {convergent, pin = distinct[0]<>}
// CHECK-NEXT: %[[R:.*]] = llvm.call @exchange(%arg0) {convergent}
// CHECK-NEXT: llvm.call @llvm.sideeffect() {anchor = distinct[1]<>, convergent}
// CHECK-NEXT: return %[[R]]

// LLVM: define i32 @all_ops({{.*}} #[[FUNCTION:[0-9]+]]
// LLVM: call void @llvm.sideeffect() #[[MARKER:[0-9]+]]
// LLVM-DAG: attributes #[[FUNCTION]] = { convergent
// LLVM-DAG: attributes #[[MARKER]] = { convergent

// PTX-NOT: sideeffect
// PTX: call.uni {{.*}}exchange
func.func @all_ops(%x: i32, %mask: i32) -> i32 {
  %0 = gpusafe.nonuniform %x : i32
  %1 = gpusafe.assume_uniform subgroup %0 : i32
  gpusafe.reconverge
  %2 = gpusafe.convergent subgroup mask(%mask : i32) -> i32 {
    %3 = llvm.call @exchange(%1) : (i32) -> i32
    gpusafe.yield %3 : i32
  }
  return %2 : i32
}
