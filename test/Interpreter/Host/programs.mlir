// Host functions that allocate, copy, loop and launch.

// RUN: split-file %s %t
// RUN: cd %t

// RUN: gpusafe run copies.mlir | FileCheck %s --check-prefix COPIES
// COPIES:      rank = 1 offset = 0 sizes = [8] strides = [1] data =
// COPIES-NEXT: [4,  4,  4,  4,  4,  4,  4,  4]

// The grid comes from the argument's size. The results follow the arguments.
// DEFINE: %{check-results} = FileCheck %s --check-prefix RESULTS
// RUN: %launch results.mlir int32[5]=iota 3 | %{check-results}
// RUN: mlir-opt results.mlir --gpu-kernel-outlining -o outlined.mlir
// RUN: %launch outlined.mlir int32[5]=iota 3 | %{check-results}
// RUN: mlir-opt outlined.mlir --convert-gpu-to-nvvm=index-bitwidth=32 | %launch - int32[5]=iota 3 | %{check-results}
// RUN: %launch results.mlir int32[5]=iota 3 --target sm_90 --against-compiled | %{check-results}
// RESULTS:      {{^}}32{{$}}
// RESULTS-NEXT: array: 0 1 2 3 4;
// RESULTS-NEXT: array: 0 8 16 24 32;
// RESULTS-NEXT: array: 32;
// RESULTS-NEXT: exit 0

// Host code that has been lowered calls the runtime's wrappers. The kernel takes a bare pointer.
// RUN: mlir-opt copies.mlir --gpu-kernel-outlining --convert-scf-to-cf --convert-gpu-to-nvvm=use-bare-ptr-memref-call-conv \
// RUN:   --gpu-to-llvm=use-bare-pointers-for-kernels --reconcile-unrealized-casts | gpusafe run - | FileCheck %s --check-prefix COPIES

// Each module has its own globals, which keep their values between launches.
// RUN: gpusafe run globals.mlir | FileCheck %s --check-prefix GLOBALS
// GLOBALS:      first 10
// GLOBALS-NEXT: second 20
// GLOBALS-NEXT: first 11
// GLOBALS-NEXT: {{^}}8{{$}}

// RUN: gpusafe run clusters.mlir | sort | FileCheck %s --check-prefix CLUSTERS
// CLUSTERS:      function: block 0, cluster 0 of size 2, 48 bytes
// CLUSTERS-NEXT: function: block 1, cluster 0 of size 2, 48 bytes
// CLUSTERS-NEXT: function: block 2, cluster 1 of size 2, 48 bytes
// CLUSTERS-NEXT: function: block 3, cluster 1 of size 2, 48 bytes
// CLUSTERS-NEXT: region: block 3, cluster 1 of size 2
// CLUSTERS-NOT:  {{.}}

// RUN: gpusafe run async.mlir | FileCheck %s --check-prefix ASYNC
// ASYNC:      ( 7, 7, 7, 7 )
// ASYNC-NEXT: {{^}}1{{$}}

// RUN: %launch unranked.mlir int32[2,3]=iota | FileCheck %s --check-prefix UNRANKED
// UNRANKED:      {{^}}2{{$}}
// UNRANKED-NEXT: {{^}}3{{$}}
// UNRANKED-NEXT: array: 0 1 2 3 4 5;
// UNRANKED-NEXT: array: 0 3 1 4 2 5;
// UNRANKED-NEXT: exit 0

//--- copies.mlir
func.func private @printMemrefF32(memref<*xf32>)
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %two = arith.constant 2.0 : f32
  %host = memref.alloc() : memref<8xf32>
  %t0 = gpu.wait async
  %device, %t1 = gpu.alloc async [%t0] () : memref<8xf32>
  %t2 = gpu.memset async [%t1] %device, %two : memref<8xf32>, f32
  %t3 = gpu.launch async [%t2] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %x = memref.load %device[%tx] : memref<8xf32>
    %y = arith.mulf %x, %two : f32
    memref.store %y, %device[%tx] : memref<8xf32>
    gpu.terminator
  }
  %t4 = gpu.memcpy async [%t3] %host, %device : memref<8xf32>, memref<8xf32>
  %t5 = gpu.dealloc async [%t4] %device : memref<8xf32>
  gpu.wait [%t5]
  %unranked = memref.cast %host : memref<8xf32> to memref<*xf32>
  call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
  memref.dealloc %host : memref<8xf32>
  return
}

//--- results.mlir
func.func @double(%values: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %values, %c0 : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %size, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %values[%bx] : memref<?xi32>
    %y = arith.addi %x, %x : i32
    memref.store %y, %values[%bx] : memref<?xi32>
    gpu.terminator
  }
  return
}
func.func @repeat(%input: memref<?xi32>, %count: index) -> (memref<?xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %size = memref.dim %input, %c0 : memref<?xi32>
  %output = memref.alloc(%size) : memref<?xi32>
  memref.copy %input, %output : memref<?xi32> to memref<?xi32>
  scf.for %i = %c0 to %count step %c1 {
    func.call @double(%output) : (memref<?xi32>) -> ()
  }
  // An empty grid launches nothing.
  %empty = memref.alloc(%c0) : memref<?xi32>
  call @double(%empty) : (memref<?xi32>) -> ()
  %last = memref.load %output[%c4] : memref<?xi32>
  return %output, %last : memref<?xi32>, i32
}

//--- globals.mlir
module attributes {gpu.container_module} {
  memref.global "private" @shared_with_host : memref<i32> = dense<7>
  gpu.module @first {
    memref.global "private" @count : memref<i32> = dense<10>
    gpu.func @increment() kernel {
      %one = arith.constant 1 : i32
      %count = memref.get_global @count : memref<i32>
      %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
      gpu.printf "first %d\n", %old : i32
      gpu.return
    }
  }
  gpu.module @second {
    memref.global "private" @count : memref<i32> = dense<20>
    gpu.func @increment() kernel {
      %one = arith.constant 1 : i32
      %count = memref.get_global @count : memref<i32>
      %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
      gpu.printf "second %d\n", %old : i32
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    gpu.launch_func @first::@increment blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    gpu.launch_func @second::@increment blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    gpu.launch_func @first::@increment blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    %global = memref.get_global @shared_with_host : memref<i32>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %one = arith.constant 1 : i32
      %old = memref.atomic_rmw addi %one, %global[] : (i32, memref<i32>) -> i32
      gpu.terminator
    }
    %value = memref.load %global[] : memref<i32>
    vector.print %value : i32
    return
  }
}

//--- clusters.mlir
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @describe() kernel {
      %c0 = arith.constant 0 : index
      %block = gpu.block_id x
      %cluster = gpu.cluster_id x
      %size = gpu.cluster_dim_blocks x
      %memory = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %bytes = memref.dim %memory, %c0 : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.printf "function: block %ld, cluster %ld of size %ld, %ld bytes\n", %block, %cluster, %size, %bytes : index, index, index, index
      gpu.return
    }
  }
  func.func @main() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %bytes = arith.constant 48 : i32
    gpu.launch_func @kernels::@describe clusters in (%c2, %c1, %c1) blocks in (%c4, %c1, %c1)
        threads in (%c1, %c1, %c1) dynamic_shared_memory_size %bytes
    gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c2, %ny = %c1, %nz = %c1)
        blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %is_last = arith.cmpi eq, %bx, %c3 : index
      scf.if %is_last {
        gpu.printf "region: block %ld, cluster %ld of size %ld\n", %bx, %cx, %nx : index, index, index
      }
      gpu.terminator
    }
    return
  }
}

//--- async.mlir
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %allocated, %future = async.execute -> !async.value<memref<4xi32>> {
    %buffer = gpu.alloc () : memref<4xi32>
    async.yield %buffer : memref<4xi32>
  }
  %filled = async.execute [%allocated] (%future as %buffer : !async.value<memref<4xi32>>) {
    %seven = arith.constant 7 : i32
    gpu.memset %buffer, %seven : memref<4xi32>, i32
    async.yield
  }
  %group = async.create_group %c2 : !async.group
  %first = async.add_to_group %allocated, %group : !async.token
  %second = async.add_to_group %filled, %group : !async.token
  async.await_all %group
  %buffer = async.await %future : !async.value<memref<4xi32>>
  %values = vector.load %buffer[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %values : vector<4xi32>
  vector.print %second : index
  return
}

//--- unranked.mlir
func.func @transpose(%input: memref<*xi32>) -> memref<*xi32> {
  %c1 = arith.constant 1 : index
  %rank = memref.rank %input : memref<*xi32>
  %columns = memref.dim %input, %c1 : memref<*xi32>
  vector.print %rank : index
  vector.print %columns : index
  %matrix = memref.cast %input : memref<*xi32> to memref<2x3xi32>
  %view = memref.transpose %matrix (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
  %source = memref.cast %view : memref<3x2xi32, strided<[1, 3]>> to memref<*xi32>
  %output = memref.alloc() : memref<3x2xi32>
  %target = memref.cast %output : memref<3x2xi32> to memref<*xi32>
  memref.copy %source, %target : memref<*xi32> to memref<*xi32>
  return %target : memref<*xi32>
}
