// The reasons to reject a kernel that structured.mlir and Inputs/ do not cover. Each module must be
// unchanged.
// RUN: grep -v expected- %s | gpusafe-opt --split-input-file -o %t.before
// RUN: gpusafe-opt %s --split-input-file --gpusafe-repair --verify-diagnostics -o %t.after
// RUN: diff %t.before %t.after

!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @device_function {
  func.func @sum(%s: !shared, %n: index, %v: i32, %y: memref<i32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{the function is not a kernel, so its caller may have initialized the buffer}}
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      %a = memref.load %s[%c0] : !shared
      %b = memref.load %s[%c1] : !shared
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %y[] : memref<i32>
    }
    return
  }
}

// -----

!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @loaded_index {
  gpu.func @k(%x: memref<?xindex>, %n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      %start = memref.load %x[%c0] : memref<?xindex>
      %index = arith.addi %start, %t : index
      // expected-remark@+1 {{the address or the condition of this 'memref.store' cannot be computed outside the divergent branch}}
      memref.store %v, %s[%index] : !shared
      gpu.barrier
      %a = memref.load %s[%c0] : !shared
      %b = memref.load %s[%c1] : !shared
      %sum = arith.addi %a, %b : i32
      memref.store %sum, %y[] : memref<i32>
    }
    gpu.return
  }
}

// -----

!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @read_after_loop {
  gpu.func @k(%n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    scf.for %i = %t to %n step %c64 {
      // expected-remark@+1 {{the buffer is read in a later iteration or after the loop}}
      memref.store %v, %s[%t] : !shared
      gpu.barrier
    }
    %a = memref.load %s[%c0] : !shared
    %b = memref.load %s[%c1] : !shared
    %sum = arith.addi %a, %b : i32
    memref.store %sum, %y[] : memref<i32>
    gpu.return
  }
}

// -----

!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @rotating_guard {
  gpu.func @k(%n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    scf.for %iteration = %c0 to %n step %c1 {
      %is_active = arith.cmpi ne, %t, %iteration : index
      scf.if %is_active {
        // expected-remark@+1 {{a value from an earlier iteration may be intended to remain}}
        memref.store %v, %s[%t] : !shared
        gpu.barrier
        %a = memref.load %s[%c0] : !shared
        %b = memref.load %s[%c1] : !shared
        %sum = arith.addi %a, %b : i32
        memref.store %sum, %y[] : memref<i32>
        gpu.barrier
      }
    }
    gpu.return
  }
}

// -----

gpu.module @unknown_size {
  llvm.func @k(%s: !llvm.ptr<3>, %n: i32, %y: !llvm.ptr) attributes {nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %inside = llvm.icmp "ult" %t, %n : i32
    llvm.cond_br %inside, ^work, ^out
  ^work:
    %element = llvm.getelementptr %s[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    // expected-remark@+1 {{this 'llvm.store' cannot be bounds-checked}}
    llvm.store %t, %element : i32, !llvm.ptr<3>
    nvvm.barrier0
    %second = llvm.getelementptr %s[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
    %a = llvm.load %s : !llvm.ptr<3> -> i32
    %b = llvm.load %second : !llvm.ptr<3> -> i32
    %sum = llvm.add %a, %b : i32
    llvm.store %sum, %y : i32, !llvm.ptr
    llvm.br ^out
  ^out:
    llvm.return
  }
}

// -----

gpu.module @escape {
  gpu.func @k(%n: index, %y: memref<index>)
      workgroup(%s: memref<64xi32, #gpu.address_space<workgroup>>) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    // expected-remark@+1 {{the address of a workgroup buffer escapes through this 'memref.extract_aligned_pointer_as_index'}}
    %address = memref.extract_aligned_pointer_as_index %s : memref<64xi32, #gpu.address_space<workgroup>> -> index
    memref.store %address, %y[] : memref<index>
    scf.if %inside {
      gpu.barrier
    }
    gpu.return
  }
}

// -----

gpu.module @alternative_barriers {
  gpu.func @k(%n: index, %v: i32, %y: memref<i32>) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    %outside = arith.cmpi uge, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{threads that skip this 'gpu.barrier' execute another collective}}
      gpu.barrier
      %sum = gpu.subgroup_reduce add %v uniform : (i32) -> i32
      memref.store %sum, %y[] : memref<i32>
    }
    scf.if %outside {
      // expected-note@+1 {{the other threads execute this 'gpu.barrier'}}
      gpu.barrier
    }
    gpu.return
  }
}

// -----

gpu.module @counted {
  gpu.func @k(%n: index) kernel {
    %one = arith.constant 1 : i32
    %count = arith.constant 64 : i32
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{'nvvm.barrier' has an explicit thread count}}
      nvvm.barrier id = %one number_of_threads = %count
    }
    gpu.return
  }
}

// -----

gpu.module @loaded_operand {
  gpu.func @k(%n: index, %x: memref<i32>) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      %number = memref.load %x[] : memref<i32>
      // expected-remark@+1 {{operand #0 of 'nvvm.barrier' cannot be computed in inactive threads}}
      nvvm.barrier id = %number
    }
    gpu.return
  }
}

// -----

gpu.module @region {
  gpu.func @k(%n: index) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{cannot predicate 'memref.alloca_scope'}}
      memref.alloca_scope {
        gpu.barrier
      }
    }
    gpu.return
  }
}

// -----

gpu.module @cluster {
  gpu.func @k(%n: index) kernel {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    // expected-remark@+1 {{cannot compute a common trip count for this 'scf.for' at cluster scope}}
    scf.for %i = %t to %n step %c1 {
      nvvm.cluster.arrive {aligned}
      nvvm.cluster.wait {aligned}
    }
    gpu.return
  }
}

// -----

gpu.module @recursive {
  func.func private @down(%depth: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %more = arith.cmpi ne, %depth, %c0 : index
    scf.if %more {
      gpu.barrier
      %rest = arith.subi %depth, %c1 : index
      // expected-remark@+1 {{is recursive}}
      func.call @down(%rest) : (index) -> ()
    }
    return
  }
  gpu.func @k() kernel {
    %t = gpu.thread_id x
    func.call @down(%t) : (index) -> ()
    gpu.return
  }
}

// -----

gpu.module @weak {
  llvm.func weak @wait() {
    nvvm.barrier0
    llvm.return
  }
  llvm.func @k(%n: i32) attributes {nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %inside = llvm.icmp "ult" %t, %n : i32
    llvm.cond_br %inside, ^work, ^out
  ^work:
    nvvm.barrier0
    // expected-remark@+1 {{may be replaced}}
    llvm.call @wait() : () -> ()
    llvm.br ^out
  ^out:
    llvm.return
  }
}

// -----

gpu.module @exit {
  gpu.func @k(%n: index) kernel {
    %t = gpu.thread_id x
    %outside = arith.cmpi uge, %t, %n : index
    // expected-note@+1 {{threads diverge here}}
    scf.if %outside {
      nvvm.exit
    }
    // expected-remark@+1 {{threads skip this 'gpu.barrier' through control flow that cannot be predicated}}
    gpu.barrier
    gpu.return
  }
}

// -----

gpu.module @assembly {
  gpu.func @k(%n: index) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{no identity is known that inactive threads could pass to 'llvm.inline_asm'}}
      llvm.inline_asm has_side_effects "bar.sync 0; st.shared.u32 [0], 1;", "" : () -> ()
    }
    gpu.return
  }
}

// -----

gpu.module @spirv {
  gpu.func @k(%n: index) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-remark@+1 {{cannot predicate the SPIR-V op 'spirv.ControlBarrier'}}
      spirv.ControlBarrier <Workgroup>, <Workgroup>, <WorkgroupMemory>
    }
    gpu.return
  }
}

// -----

// No identity cancels an element of a sum of products, or of a hash.
!shared = memref<64xi32, #gpu.address_space<workgroup>>
gpu.module @not_reductions {
  gpu.func @products(%n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-note@+1 {{inactive threads skip this 'memref.store'}}
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      %total = scf.for %k = %c0 to %c63 step %c1 iter_args(%sum = %v) -> i32 {
        %next = arith.addi %k, %c1 : index
        // expected-remark@+1 {{is not part of a reduction}}
        %a = memref.load %s[%k] : !shared
        %b = memref.load %s[%next] : !shared
        %product = arith.muli %a, %b : i32
        %next_sum = arith.addi %sum, %product : i32
        scf.yield %next_sum : i32
      }
      memref.store %total, %y[] : memref<i32>
    }
    gpu.return
  }
  gpu.func @hash(%n: index, %v: i32, %y: memref<i32>) workgroup(%s: !shared) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %prime = arith.constant 31 : i32
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      // expected-note@+1 {{inactive threads skip this 'memref.store'}}
      memref.store %v, %s[%t] : !shared
      gpu.barrier
      %total = scf.for %k = %c0 to %c64 step %c1 iter_args(%hash = %v) -> i32 {
        // expected-remark@+1 {{is not part of a reduction}}
        %a = memref.load %s[%k] : !shared
        %mixed = arith.xori %hash, %a : i32
        %next_hash = arith.muli %mixed, %prime : i32
        scf.yield %next_hash : i32
      }
      memref.store %total, %y[] : memref<i32>
    }
    gpu.return
  }
  // Offsets of 1, 2 and 3 count some lanes twice.
  gpu.func @window(%n: index, %x: memref<64xi32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %one = arith.constant 1 : i32
    %four = arith.constant 4 : i32
    %width = arith.constant 32 : i32
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    // expected-note@+1 {{lanes become inactive at this 'scf.if'}}
    scf.if %inside {
      %v = memref.load %x[%t] : memref<64xi32>
      %total = scf.for %offset = %one to %four step %one iter_args(%sum = %v) -> i32 : i32 {
        // expected-remark@+1 {{is not part of a reduction}}
        %other, %valid = gpu.shuffle down %sum, %offset, %width : i32
        %next_sum = arith.addi %sum, %other : i32
        scf.yield %next_sum : i32
      }
      memref.store %total, %x[%t] : memref<64xi32>
    }
    gpu.return
  }
}

// -----

// The bound also allows a block of 32x8, and a row of 16 threads is not a whole subgroup.
gpu.module @bounded_block {
  // expected-remark@+1 {{maxntid suggests a block width of 16, which is not a multiple of the subgroup size 32}}
  gpu.func @k(%n: index) kernel attributes {nvvm.maxntid = array<i32: 16, 16, 1>} {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      gpu.barrier
    }
    gpu.return
  }
}
