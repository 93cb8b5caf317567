// RUN: env GPUSAFE_DEBUG=resources GPUSAFE_STATISTICS=1 gpusafe-opt %s \
// RUN:   --gpusafe-scalarize-handles='vendor=amd chip=gfx942' -o %t 2>&1 | FileCheck %s

// CHECK:      [resources] scalarization plan: divergent-accesses=3 uniform-components=0
// CHECK-NEXT: [resources] 'rocdl.raw.ptr.buffer.load' {{.*}}: group of 2 (minimum 2), ended by a data or memory dependence
// CHECK-NEXT: [resources] 'rocdl.raw.ptr.buffer.load' {{.*}}: group of 1 (minimum 2), ended by llvm.return
// CHECK-DAG:  1 {{.*}}Number of shared waterfall loops
// CHECK-DAG:  2 {{.*}}Number of accesses in shared waterfall loops
llvm.func @dependent_third_load(%buffer: !llvm.ptr<8>, %i: i32, %j: i32) -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %a = rocdl.raw.ptr.buffer.load %buffer, %i, %zero, %zero : i32
  %b = rocdl.raw.ptr.buffer.load %buffer, %j, %zero, %zero : i32
  %c = rocdl.raw.ptr.buffer.load %buffer, %a, %b, %zero : i32
  llvm.return %c : i32
}
