"""Sources that several tests share."""

SHIFT = """\
gpu.module @kernels {
  gpu.func @shift(%data: memref<?xi64>, %n: i64) kernel {
    %t = gpu.thread_id x
    %x = memref.load %data[%t] : memref<?xi64>
    %zero = arith.constant 0 : i64
    %width = arith.constant 64 : i64
    %fits = arith.cmpi ult, %n, %width : i64
    %shifted = arith.shli %x, %n : i64
    %y = arith.select %fits, %shifted, %zero : i64
    gpu.barrier
    memref.store %y, %data[%t] : memref<?xi64>
    gpu.return
  }
}
"""

# The branch is on line 5 and the barrier on line 6.
DIVERGENT = """\
gpu.module @kernels {
  gpu.func @half() kernel {
    %t = gpu.thread_id x
    %odd = arith.index_cast %t : index to i1
    scf.if %odd {
      gpu.barrier
    }
    gpu.return
  }
}
"""

# Correct for blocks of at most 64 threads.
BOUNDED = DIVERGENT.replace(
    "%odd = arith.index_cast %t : index to i1",
    "%n = arith.constant 64 : index %odd = arith.cmpi ult, %t, %n : index",
)
