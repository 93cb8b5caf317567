!workgroup = memref<2048xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @vector_load(%input: memref<?xf32>, %index: index) kernel {
    %vector = vector.load %input[%index] {alignment = 16} : memref<?xf32>, vector<4xf32>
    gpu.return
  }
  gpu.func @masked_store(%output: memref<?xf32>, %index: index) kernel {
    %mask = arith.constant dense<[false, true]> : vector<2xi1>
    %ones = arith.constant dense<1.0> : vector<2xf32>
    vector.maskedstore %output[%index], %mask, %ones {alignment = 8}
        : memref<?xf32>, vector<2xi1>, vector<2xf32>
    gpu.return
  }
  gpu.func @memref_load(%input: memref<?xf32>, %index: index) kernel {
    %value = memref.load %input[%index] {alignment = 8} : memref<?xf32>
    gpu.return
  }
  gpu.func @viewed_atomic(%bytes: memref<?xi8>, %offset: index) kernel {
    %one = arith.constant 1 : i32
    %view = memref.view %bytes[%offset][] : memref<?xi8> to memref<i32>
    %old = memref.atomic_rmw addi %one, %view[] : (i32, memref<i32>) -> i32
    gpu.return
  }

  gpu.func @strided_load(%input: memref<?xf32>, %stride: index) kernel {
    %thread = gpu.thread_id x
    %index = arith.muli %thread, %stride : index
    %value = memref.load %input[%index] : memref<?xf32>
    gpu.return
  }
  gpu.func @strided_vector_load(%input: memref<?xf32>, %stride: index) kernel {
    %thread = gpu.thread_id x
    %index = arith.muli %thread, %stride : index
    %vector = vector.load %input[%index] : memref<?xf32>, vector<4xf32>
    gpu.return
  }
  gpu.func @strided_store(%stride: index) workgroup(%slots: !workgroup) kernel {
    %zero = arith.constant 0.0 : f32
    %thread = gpu.thread_id x
    %index = arith.muli %thread, %stride : index
    memref.store %zero, %slots[%index] : !workgroup
    gpu.return
  }
  gpu.func @workgroup_atomic(%stride: index) workgroup(%slots: !workgroup) kernel {
    %one = arith.constant 1.0 : f32
    %thread = gpu.thread_id x
    %index = arith.muli %thread, %stride : index
    memref.store %one, %slots[%index] : !workgroup
    %old = memref.atomic_rmw addf %one, %slots[%index] : (f32, !workgroup) -> f32
    gpu.return
  }
  gpu.func @strided_vector_store(%stride: index) workgroup(%slots: !workgroup) kernel {
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %thread = gpu.thread_id x
    %index = arith.muli %thread, %stride : index
    vector.store %zeros, %slots[%index] : !workgroup, vector<4xf32>
    gpu.return
  }
}
