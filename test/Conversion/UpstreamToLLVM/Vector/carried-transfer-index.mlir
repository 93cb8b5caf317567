// An index in `iter_args` may be negative, although the induction variable of its loop is not.

// RUN: rm -rf %t && mkdir %t
// RUN: %python -c "import numpy as np; np.save('%t/x.npy', np.arange(1, 9, dtype=np.int32))"
// RUN: gpusafe run %s --target sm_90 --grid 1 --block 1 --against-compiled %t/x.npy %t/x.npy -2

gpu.module @kernels {
  gpu.func @read(%x: memref<?xi32>, %out: memref<?xi32>, %start: index) kernel {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %padding = arith.constant -1 : i32
    %end = scf.for %i = %c0 to %c8 step %c4 iter_args(%index = %start) -> index {
      %values = vector.transfer_read %x[%index], %padding : memref<?xi32>, vector<4xi32>
      vector.store %values, %out[%i] : memref<?xi32>, vector<4xi32>
      %next = arith.addi %index, %c4 : index
      scf.yield %next : index
    }
    gpu.return
  }
}
