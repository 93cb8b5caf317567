// A broadcast that every lane reaches waits for all of them on NVIDIA, also after a loop that they
// leave at different times. One in a divergent branch is among the active lanes.

// RUN: %python -c "import numpy as np; np.save('%t.npy', np.arange(40, dtype=np.int32))"
// RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
// RUN: gpusafe run %t.ll --kernel broadcast_activemask --grid 1 --block 40 %t.npy --save %t.out
// RUN: %python -c "import numpy as np; assert list(np.load('%t.out/arg0.npy')) == [6] * 32 + [36] * 8"
// RUN: gpusafe compile %s --target sm_90 | FileCheck %s

gpu.module @device {
  func.func private @read_lane_5(%value: i32) -> i32 {
    %lane = arith.constant 5 : i32
    %result = gpu.subgroup_broadcast %value, specific_lane %lane : i32
    return %result : i32
  }

  // CHECK-LABEL: .entry broadcast_activemask
  // CHECK-NOT: activemask.b32
  // CHECK: shfl.sync.idx.b32 {{.*}}, 5, 31, -1;
  gpu.func @broadcast_activemask(%values: memref<40xi32>) kernel {
    %one = arith.constant 1 : i32
    %six = arith.constant 6 : i32
    %thread = gpu.thread_id x
    %start = memref.load %values[%thread] : memref<40xi32>
    %multiple = scf.while (%value = %start) : (i32) -> i32 {
      %remainder = arith.remui %value, %six : i32
      %continues = arith.cmpi ugt, %remainder, %one : i32
      %rounded = arith.subi %value, %remainder : i32
      %next = arith.select %continues, %value, %rounded : i32
      scf.condition(%continues) %next : i32
    } do {
    ^body(%value: i32):
      %next = arith.addi %value, %one : i32
      scf.yield %next : i32
    }
    %result = func.call @read_lane_5(%multiple) : (i32) -> i32
    memref.store %result, %values[%thread] : memref<40xi32>
    gpu.return
  }

  // CHECK-LABEL: .entry broadcast_in_branch
  // CHECK: activemask.b32
  gpu.func @broadcast_in_branch(%values: memref<40xi32>, %count: index) kernel {
    %thread = gpu.thread_id x
    %is_active = arith.cmpi ult, %thread, %count : index
    scf.if %is_active {
      %value = memref.load %values[%thread] : memref<40xi32>
      %first = gpu.subgroup_broadcast %value, first_active_lane : i32
      memref.store %first, %values[%thread] : memref<40xi32>
    }
    gpu.return
  }
}
