// The square of a matrix, in tiles of 16 by 16: `multiply` of kernels.cl, with memrefs.
gpu.module @kernels {
  gpu.func @multiply(%matrix: memref<?x?xf32>, %product: memref<?x?xf32>)
      workgroup(%left: memref<16x16xf32, #gpu.address_space<workgroup>>,
                %right: memref<16x16xf32, #gpu.address_space<workgroup>>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %column = gpu.global_id x
    %row = gpu.global_id y
    %side = memref.dim %matrix, %c0 : memref<?x?xf32>
    %total = scf.for %first = %c0 to %side step %c16 iter_args(%outer = %zero) -> f32 {
      %left_column = arith.addi %first, %x : index
      %right_row = arith.addi %first, %y : index
      %left_element = memref.load %matrix[%row, %left_column] : memref<?x?xf32>
      %right_element = memref.load %matrix[%right_row, %column] : memref<?x?xf32>
      memref.store %left_element, %left[%y, %x] : memref<16x16xf32, #gpu.address_space<workgroup>>
      memref.store %right_element, %right[%y, %x] : memref<16x16xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %partial = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %outer) -> f32 {
        %a = memref.load %left[%y, %k] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %b = memref.load %right[%k, %x] : memref<16x16xf32, #gpu.address_space<workgroup>>
        %term = arith.mulf %a, %b : f32
        %next = arith.addf %sum, %term : f32
        scf.yield %next : f32
      }
      gpu.barrier
      scf.yield %partial : f32
    }
    memref.store %total, %product[%row, %column] : memref<?x?xf32>
    gpu.return
  }
}
