// RUN: gpusafe-opt %s --allow-unregistered-dialect --gpusafe-annotate-uniformity | FileCheck %s

!shared = memref<i32, #gpu.address_space<workgroup>>

gpu.module @m {
  // CHECK-LABEL: @never_written
  gpu.func @never_written(%in: memref<?xi32>, %n: index) kernel {
    %tid = gpu.thread_id x
    // CHECK: memref.load {{.*}}["uniform"]
    %0 = memref.load %in[%n] : memref<?xi32>
    // CHECK-NEXT: ["divergent"]
    %1 = memref.load %in[%tid] : memref<?xi32>
    gpu.return
  }

  // CHECK-LABEL: @aliases
  gpu.func @aliases(%in: memref<i32>, %unaliased: memref<i32> {llvm.noalias}, %out: memref<i32>,
                    %table: memref<i32, 4>) kernel {
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %in[] : memref<i32>
    // CHECK-NEXT: ["uniform"]
    %1 = memref.load %unaliased[] : memref<i32>
    // CHECK-NEXT: ["uniform"]
    %2 = memref.load %table[] : memref<i32, 4>
    gpu.barrier
    memref.store %0, %out[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: @private_memory
  gpu.func @private_memory(%n: i32) private(%private: memref<i32, #gpu.address_space<private>>) kernel {
    %slot = memref.alloca() : memref<i32>
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %slot[] : memref<i32>
    // CHECK-NEXT: ["divergent"]
    %1 = memref.load %private[] : memref<i32, #gpu.address_space<private>>
    gpu.return
  }

  // A generic pointer of unknown origin may be private.
  // CHECK-LABEL: @loaded_pointer
  llvm.func @loaded_pointer(%p: !llvm.ptr) attributes {nvvm.kernel} {
    // CHECK: llvm.load {{.*}}["uniform"]
    %q = llvm.load %p : !llvm.ptr -> !llvm.ptr
    // CHECK-NEXT: ["divergent"]
    %0 = llvm.load %q : !llvm.ptr -> i32
    llvm.return
  }

  // CHECK-LABEL: @broadcast
  gpu.func @broadcast(%n: i32, %out: memref<i32>) workgroup(%buffer: !shared) kernel {
    memref.store %n, %buffer[] : !shared
    // CHECK: memref.load {{.*}}["divergent"]
    %early = memref.load %buffer[] : !shared
    gpu.barrier
    // CHECK: memref.load {{.*}}["workgroup"]
    %unclobbered = memref.load %buffer[] : !shared
    memref.store %unclobbered, %out[] : memref<i32>
    gpu.barrier
    // Another thread may already have executed the next store.
    // CHECK: memref.load {{.*}}["divergent"]
    %late = memref.load %buffer[] : !shared
    memref.store %n, %buffer[] : !shared
    gpu.return
  }

  // CHECK-LABEL: @next_iteration
  gpu.func @next_iteration(%n: i32, %count: index) workgroup(%buffer: !shared) kernel {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %count step %c1 {
      memref.store %n, %buffer[] : !shared
      gpu.barrier
      // CHECK: memref.load {{.*}}["divergent"]
      %racy = memref.load %buffer[] : !shared
    }
    scf.for %i = %c1 to %count step %c1 {
      memref.store %n, %buffer[] : !shared
      gpu.barrier
      // CHECK: memref.load {{.*}}["workgroup"]
      %unclobbered = memref.load %buffer[] : !shared
      gpu.barrier
    }
    gpu.return
  }

  // CHECK-LABEL: @written_by_linalg
  gpu.func @written_by_linalg(%buffer: memref<i32>, %n: i32) kernel {
    linalg.fill ins(%n : i32) outs(%buffer : memref<i32>)
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %buffer[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: @written_by_unknown
  gpu.func @written_by_unknown(%buffer: memref<i32>) kernel {
    "other.op"() : () -> ()
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %buffer[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: @written_in_barrier_region
  gpu.func @written_in_barrier_region(%n: i32) workgroup(%buffer: !shared) kernel {
    gpusafe.convergent workgroup all {
      gpu.barrier
      memref.store %n, %buffer[] : !shared
    }
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %buffer[] : !shared
    gpu.return
  }

  // Threads in the other arm execute concurrently.
  // CHECK-LABEL: @other_arm
  gpu.func @other_arm(%n: i32, %u: i1) workgroup(%buffer: !shared) kernel {
    %d = gpusafe.nonuniform %u : i1
    gpu.barrier
    cf.cond_br %d, ^reads, ^writes
  ^reads:
    // CHECK: memref.load {{.*}}["divergent"]
    %0 = memref.load %buffer[] : !shared
    gpu.return
  ^writes:
    memref.store %n, %buffer[] : !shared
    gpu.return
  }
}
