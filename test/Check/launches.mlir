// Findings that depend on the declared block, cluster and subgroup sizes.
// RUN: %python %S/Inputs/check_findings.py %s %t

module attributes {gpu.container_module} {
gpu.module @nvidia [#nvvm.target<chip = "sm_90a">] {
  gpu.func @rows_of_warps(%x: i32) kernel attributes {known_block_size = array<i32: 32, 4, 1>} {
    %y = gpu.thread_id y
    affine.for %i = 0 to affine_map<()[s] -> (s)>()[%y] {
      %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32
      gpu.barrier // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @short_rows(%x: i32) kernel attributes {known_block_size = array<i32: 16, 8, 1>} {
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    affine.if affine_set<()[y] : (y - 1 == 0)>()[%ty] {
      %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32 // FINDS: divergent-collective
    }
    %linear = affine.linearize_index [%ty, %tx] by (8, 16) : index
    %warp, %lane = affine.delinearize_index %linear into (4, 32) : index, index
    scf.index_switch %warp
    case 2 {
      %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32
      scf.yield
    }
    default {
      scf.yield
    }
    gpu.return
  }

  gpu.func @bound_is_multiple_of_block(%n: index) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %tid = gpu.thread_id x
    %c256 = arith.constant 256 : index
    %c1000 = arith.constant 1000 : index
    %multiple = arith.muli %n, %c256 : index
    scf.for %i = %tid to %multiple step %c256 {
      gpu.barrier
    }
    scf.for %i = %tid to %c1000 step %c256 {
      gpu.barrier // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @block_of_96() kernel attributes {known_block_size = array<i32: 96, 1, 1>} {
    %tid = gpu.thread_id x
    %c96 = arith.constant 96 : index
    %c384 = arith.constant 384 : index
    %c400 = arith.constant 400 : index
    scf.for %i = %tid to %c384 step %c96 {
      gpu.barrier
    }
    scf.for %i = %tid to %c400 step %c96 {
      gpu.barrier // FINDS: divergent-collective
    }
    %count = arith.constant 96 : i32
    %one = arith.constant 1 : i32
    affine.if affine_set<()[t] : (t - 32 >= 0)>()[%tid] {
      nvvm.barrier id = %one number_of_threads = %count // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @warpgroups() kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %tid = gpu.thread_id x
    affine.if affine_set<()[t] : (t - 128 >= 0)>()[%tid] {
      nvvm.wgmma.fence.aligned
    }
    affine.if affine_set<()[t] : (t - 64 >= 0)>()[%tid] {
      nvvm.wgmma.fence.aligned // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @clusters(%n: index) kernel attributes {known_cluster_size = array<i32: 2, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %block = gpu.block_id x
    %cluster = arith.shrui %block, %c1 : index
    scf.for %i = %cluster to %n step %c1 {
      nvvm.cluster.wait
      gpusafe.convergent grid all { // FINDS: divergent-collective
      }
    }
    scf.for %i = %block to %n step %c1 {
      gpu.barrier
      nvvm.cluster.wait // FINDS: divergent-collective
    }
    scf.for %i = %c0 to %n step %c1 {
      gpusafe.convergent grid all {
      }
    }
    gpu.return
  }

  gpu.func @size_from_launch() kernel {
    %tid = gpu.thread_id x
    affine.if affine_set<()[t] : (63 - t >= 0)>()[%tid] {
      gpu.barrier
    }
    gpu.return
  }
}

gpu.module @amd [#rocdl.target<chip = "gfx942">] {
  gpu.func @waves(%x: i32) kernel {
    %tid = gpu.thread_id x
    affine.if affine_set<()[t] : (t floordiv 64 == 0)>()[%tid] {
      %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32
    }
    %c32 = arith.constant 32 : i32
    affine.if affine_set<()[t] : (t floordiv 32 == 0)>()[%tid] {
      %0:2 = gpu.shuffle xor %x, %x, %c32 : i32
      %1 = gpu.subgroup_reduce add %x uniform : (i32) -> i32 // FINDS: divergent-collective
    }
    gpu.return
  }
}

gpu.module @any {
  gpu.func @unknown_subgroup_size(%x: i32) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    affine.if affine_set<()[t] : (31 - t >= 0)>()[%tid] {
      %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32 // FINDS: unproven
    }
    gpu.return
  }
}

func.func @host(%n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch_func @nvidia::@size_from_launch blocks in (%n, %c1, %c1) threads in (%c64, %c1, %c1)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %always = arith.cmpi ult, %tx, %c64 : index
    scf.if %always {
      gpu.barrier
    }
    %inside = arith.cmpi ult, %tx, %n : index
    scf.if %inside {
      gpu.barrier // FINDS: early-exit
    }
    gpu.terminator
  }
  return
}
}
