// RUN: gpusafe-opt %s --gpusafe-annotate-uniformity | FileCheck %s

gpu.module @m {
  // CHECK-LABEL: @levels
  gpu.func @levels(%n: index) kernel {
    %tid = gpu.thread_id x
    %warp = gpu.subgroup_id : index
    %block = gpu.block_id x
    %cluster = gpu.cluster_id x
    // CHECK: arith.addi {{.*}}["cluster"]
    %0 = arith.addi %n, %cluster : index
    // CHECK-NEXT: ["workgroup"]
    %1 = arith.addi %0, %block : index
    // CHECK-NEXT: ["subgroup"]
    %2 = arith.addi %1, %warp : index
    // CHECK-NEXT: ["divergent"]
    %3 = arith.addi %2, %tid : index
    // CHECK-NEXT: ["workgroup"]
    %4 = gpusafe.assume_uniform workgroup %3 : index
    // CHECK-NEXT: ["divergent"]
    %5 = gpusafe.nonuniform %n : index
    // CHECK: } {collective = "subgroup active", control = "uniform", uniformity = ["workgroup"]}
    %6 = gpusafe.convergent subgroup active -> index {
      gpusafe.yield %block : index
    }
    // The op distributes the vector of lane 0 over all lanes.
    // CHECK: } {collective = "subgroup all", control = "divergent", uniformity = ["divergent"]}
    %7 = gpu.warp_execute_on_lane_0(%n)[32] -> vector<1xindex> {
      %steps = vector.step : vector<32xindex>
      gpu.yield %steps : vector<32xindex>
    }
    gpu.return
  }

  // CHECK-LABEL: @branches
  gpu.func @branches(%flag: i1) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tid = gpu.thread_id x
    %first = arith.cmpi eq, %tid, %c0 : index
    // A result that is sync dependent on a divergent branch is divergent, even between constants.
    // CHECK: } {control = "divergent", uniformity = ["divergent"]}
    %0 = scf.if %first -> index {
      scf.yield %c0 : index
    } else {
      scf.yield %c1 : index
    }
    // The outer result is not sync dependent on a branch nested in an arm.
    // CHECK: } {control = "uniform", uniformity = ["uniform"]}
    %1 = scf.if %flag -> index {
      scf.if %first {
      }
      scf.yield %c0 : index
    } else {
      scf.yield %c1 : index
    }
    // CHECK: scf.index_switch {{.*}}{control = "divergent", uniformity = ["divergent"]}
    %2 = scf.index_switch %tid -> index
    case 0 {
      scf.yield %c0 : index
    }
    default {
      scf.yield %c1 : index
    }
    gpu.return
  }

  // CHECK-LABEL: @loops
  gpu.func @loops(%n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tid = gpu.thread_id x
    // The count is uniform inside the loop and temporally divergent after it.
    // CHECK: scf.yield {block_arguments = ["uniform", "uniform"]}
    // CHECK-NEXT: } {control = "divergent", uniformity = ["divergent"]}
    %0 = scf.for %i = %c0 to %tid step %c1 iter_args(%sum = %c0) -> index {
      %next = arith.addi %sum, %i : index
      scf.yield %next : index
    }
    // Divergence propagates from one loop-carried value to the next.
    // CHECK: scf.yield {block_arguments = ["uniform", "divergent", "divergent", "uniform"]}
    // CHECK-NEXT: } {control = "uniform", uniformity = ["divergent", "divergent", "uniform"]}
    %1:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0, %b = %c0, %c = %c0) -> (index, index, index) {
      scf.yield %b, %tid, %i : index, index, index
    }
    // CHECK: scf.condition{{.*}}block_arguments = ["uniform"]
    // CHECK: {control = "divergent", uniformity = ["divergent"]}
    %2 = scf.while (%i = %c0) : (index) -> index {
      %more = arith.cmpi ult, %i, %tid : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%i: index):
      %next = arith.addi %i, %c1 : index
      scf.yield %next : index
    }
    // CHECK: affine.for
    // CHECK-NEXT: arith.addi {{.*}}["divergent"]
    affine.for %i = %tid to 64 {
      %twice = arith.addi %i, %i : index
    }
    gpu.return
  }

  // CHECK-LABEL: @twice
  // CHECK: arith.addi {{.*}}["divergent"]
  func.func private @twice(%x: index) -> index {
    %0 = arith.addi %x, %x : index
    return %0 : index
  }

  // CHECK-LABEL: @count_down
  // CHECK: arith.subi {{.*}}["workgroup"]
  func.func private @count_down(%x: index) -> index {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %done = arith.cmpi eq, %x, %c0 : index
    %0 = scf.if %done -> index {
      scf.yield %c0 : index
    } else {
      %less = arith.subi %x, %c1 : index
      %1 = func.call @count_down(%less) : (index) -> index
      scf.yield %1 : index
    }
    return %0 : index
  }

  // A public function has unknown callers.
  // CHECK-LABEL: @exported
  // CHECK: block_arguments = ["divergent"]
  func.func @exported(%x: index) -> index {
    %tid = gpu.thread_id x
    return %tid : index
  }

  // CHECK-LABEL: @calls
  gpu.func @calls(%n: index) kernel {
    %tid = gpu.thread_id x
    %block = gpu.block_id x
    // CHECK: call @twice{{.*}}["uniform"]
    %0 = func.call @twice(%n) : (index) -> index
    // CHECK-NEXT: ["divergent"]
    %1 = func.call @twice(%tid) : (index) -> index
    // CHECK-NEXT: ["workgroup"]
    %2 = func.call @count_down(%block) : (index) -> index
    // CHECK-NEXT: ["divergent"]
    %3 = func.call @exported(%n) : (index) -> index
    gpu.return
  }
}

// CHECK-LABEL: @host
func.func @host(%n: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    // CHECK: arith.addi {{.*}}["uniform"]
    %0 = arith.addi %n, %sx : index
    // CHECK-NEXT: ["workgroup"]
    %1 = arith.addi %n, %bx : index
    // CHECK-NEXT: ["divergent"]
    %2 = arith.addi %n, %tx : index
    gpu.terminator
  }
  return
}
