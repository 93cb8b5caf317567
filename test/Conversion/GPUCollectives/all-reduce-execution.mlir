// The interpreter runs the lowered code, and reports any race on workgroup memory.
// RUN: %python %S/Inputs/check_all_reduce.py %s %t

gpu.module @m {
  // Adds up, over three iterations, the sum of all threads' values.
  gpu.func @sum(%values: !llvm.ptr) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %zero = arith.constant 0.0 : f32
    %thread = gpu.thread_id x
    %id = arith.index_cast %thread : index to i32
    %address = llvm.getelementptr %values[%id] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %x = llvm.load %address : !llvm.ptr -> f32
    %total = scf.for %trip = %c0 to %c3 step %c1 iter_args(%before = %zero) -> f32 {
      %sum = gpu.all_reduce add %x uniform {} : (f32) -> f32
      %after = arith.addf %before, %sum : f32
      scf.yield %after : f32
    }
    llvm.store %total, %address : f32, !llvm.ptr
    gpu.return
  }

  // The largest value, in a type narrower than a shuffle and by a body of several blocks.
  gpu.func @largest(%values: !llvm.ptr) kernel {
    %thread = gpu.thread_id x
    %id = arith.index_cast %thread : index to i32
    %address = llvm.getelementptr %values[%id] : (!llvm.ptr, i32) -> !llvm.ptr, i16
    %x = llvm.load %address : !llvm.ptr -> i16
    %largest = gpu.all_reduce %x uniform {
    ^bb0(%a: i16, %b: i16):
      %less = arith.cmpi slt, %a, %b : i16
      cf.cond_br %less, ^second, ^first
    ^first:
      gpu.yield %a : i16
    ^second:
      gpu.yield %b : i16
    } : (i16) -> i16
    llvm.store %largest, %address : i16, !llvm.ptr
    gpu.return
  }

  // Each thread with an odd value takes that of the first such thread of its subgroup.
  gpu.func @first_odd(%values: !llvm.ptr) kernel {
    %thread = gpu.thread_id x
    %id = arith.index_cast %thread : index to i32
    %address = llvm.getelementptr %values[%id] : (!llvm.ptr, i32) -> !llvm.ptr, i64
    %x = llvm.load %address : !llvm.ptr -> i64
    %odd = arith.trunci %x : i64 to i1
    scf.if %odd {
      %first = gpu.subgroup_broadcast %x, first_active_lane : i64
      llvm.store %first, %address : i64, !llvm.ptr
    }
    gpu.return
  }
}
