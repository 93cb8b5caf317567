// Collectives under each form of control flow. %d is divergent and %u is uniform.
// RUN: %python %S/Inputs/check_findings.py %s %t --target sm_90

gpu.module @m {
  func.func private @divergent_condition() -> i1 {
    %tid = gpu.thread_id x
    %odd = arith.index_cast %tid : index to i1
    return %odd : i1
  }

  gpu.func @merged_constants(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    %true = arith.constant true
    %false = arith.constant false
    cf.cond_br %u, ^inner, ^join(%false, %false : i1, i1)
  ^inner:
    cf.cond_br %d, ^arm, ^join(%true, %true : i1, i1)
  ^arm:
    cf.br ^join(%true, %false : i1, i1)
  ^join(%uniform: i1, %divergent: i1):
    scf.if %uniform {
      gpu.barrier
    }
    scf.if %divergent {
      gpu.barrier // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @temporal_divergence(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    cf.br ^loop(%u : i1)
  ^loop(%flag: i1):
    %true = arith.constant true
    %next = arith.xori %flag, %true : i1
    %again = arith.andi %d, %flag : i1
    cf.cond_br %again, ^loop(%next : i1), ^after
  ^after:
    gpu.barrier
    scf.if %next {
      gpu.barrier // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @infinite_loop_with_two_latches() kernel {
    %d = func.call @divergent_condition() : () -> i1
    cf.br ^loop
  ^loop:
    gpu.barrier
    cf.cond_br %d, ^loop, ^other
  ^other:
    gpu.barrier // FINDS: divergent-collective
    cf.br ^loop
  }

  gpu.func @irreducible(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    cf.cond_br %d, ^a, ^b
  ^a:
    gpu.barrier // FINDS: divergent-collective
    cf.br ^b
  ^b:
    cf.cond_br %u, ^a, ^end
  ^end:
    gpu.barrier
    gpu.return
  }

  gpu.func @only_traps() kernel {
    %d = func.call @divergent_condition() : () -> i1
    cf.assert %d, "odd"
    cf.cond_br %d, ^fail, ^continue
  ^fail:
    gpu.barrier
    ub.unreachable
  ^continue:
    gpu.barrier
    gpu.return
  }

  // Thread 0 jumps to ^warp, which the other lanes of its warp reach through a second branch.
  gpu.func @threaded_jump(%out: memref<i32>, %x: i32) kernel {
    %tid = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %first = arith.cmpi eq, %tid, %c0 : index
    %low = arith.cmpi ult, %tid, %c32 : index
    cf.cond_br %first, ^leader, ^test
  ^leader:
    memref.store %x, %out[] : memref<i32>
    cf.br ^warp
  ^test:
    cf.cond_br %low, ^warp, ^end
  ^warp:
    %0 = gpu.subgroup_reduce add %x uniform : (i32) -> i32
    cf.br ^end
  ^end:
    gpu.return
  }

  gpu.func @active_participation(%x: i32, %u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    scf.if %d {
      %0 = gpu.subgroup_reduce add %x : (i32) -> i32
    }
    cf.cond_br %d, ^either, ^second
  ^second:
    cf.cond_br %u, ^either, ^loop
  ^either:
    %1 = gpu.subgroup_reduce add %x : (i32) -> i32 // FINDS: unproven
    cf.br ^loop
  ^loop:
    %2 = gpu.subgroup_reduce add %x : (i32) -> i32
    cf.cond_br %d, ^break, ^latch
  ^break:
    %3 = gpu.subgroup_reduce add %x : (i32) -> i32 // FINDS: unproven
    cf.br ^end
  ^latch:
    cf.cond_br %u, ^loop, ^end
  ^end:
    gpu.return
  }

  gpu.func @elements(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    %both = vector.from_elements %d, %u : vector<2xi1>
    %mixed = arith.andi %both, %both : vector<2xi1>
    %0 = vector.extract %mixed[0] : i1 from vector<2xi1>
    %1 = vector.extract %mixed[1] : i1 from vector<2xi1>
    scf.if %0 {
      gpu.barrier // FINDS: divergent-collective
    }
    scf.if %1 {
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @annotations(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    %assumed = gpusafe.assume_uniform workgroup %d : i1
    scf.if %assumed {
      gpu.barrier
    }
    %annotated = gpusafe.nonuniform %u : i1
    scf.if %annotated {
      gpu.barrier // FINDS: divergent-collective
    }
    gpu.return
  }

  gpu.func @private_memory(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    %variable = memref.alloca() : memref<i1>
    %unwritten = memref.alloca() : memref<i1>
    memref.store %u, %variable[] : memref<i1>
    %0 = memref.load %variable[] : memref<i1>
    scf.if %0 {
      gpu.barrier
    }
    scf.if %d {
      %true = arith.constant true
      memref.store %true, %variable[] : memref<i1>
    }
    %1 = memref.load %variable[] : memref<i1>
    scf.if %1 {
      gpu.barrier // FINDS: divergent-collective
    }
    %2 = memref.load %unwritten[] : memref<i1>
    scf.if %2 {
      gpu.barrier // FINDS: unproven
    }
    gpu.return
  }

  func.func private @recurse(%condition: i1, %next: i1) {
    scf.if %condition {
      gpu.barrier // FINDS: divergent-collective
      func.call @recurse(%next, %condition) : (i1, i1) -> ()
    }
    return
  }
  gpu.func @recursion(%u: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    func.call @recurse(%u, %d) : (i1, i1) -> ()
    gpu.return
  }

  func.func @library_function(%argument: i1) {
    scf.if %argument {
      gpu.barrier // FINDS: unproven
    }
    return
  }

  func.func private @address_taken() {
    gpu.barrier
    return
  }
  gpu.func @indirect_call() kernel {
    %d = func.call @divergent_condition() : () -> i1
    %f = func.constant @address_taken : () -> ()
    func.call_indirect %f() : () -> ()
    scf.if %d {
      func.call_indirect %f() : () -> () // FINDS: unproven
    }
    gpu.return
  }

  gpu.func @explicit_wrappers(%x: i1) kernel {
    %d = func.call @divergent_condition() : () -> i1
    %all = arith.constant -1 : i32
    %mask = nvvm.vote.sync ballot %all, %d -> i32
    scf.if %d {
      gpusafe.convergent subgroup mask(%mask : i32) {
      }
    } else {
      gpusafe.convergent subgroup mask(%mask : i32) { // FINDS: divergent-collective
      }
    }
    gpu.return
  }
}
