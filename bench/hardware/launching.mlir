// Kernels whose results show how gpusafe.runtime passed each kind of argument.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    // out = a + b
    gpu.func @add(%a: memref<?xf32>, %b: memref<?xf32>, %out: memref<?xf32>) kernel
        attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c0 = arith.constant 0 : index
      %index = gpu.global_id x
      %count = memref.dim %out, %c0 : memref<?xf32>
      %in_bounds = arith.cmpi ult, %index, %count : index
      scf.if %in_bounds {
        %lhs = memref.load %a[%index] : memref<?xf32>
        %rhs = memref.load %b[%index] : memref<?xf32>
        %sum = arith.addf %lhs, %rhs : f32
        memref.store %sum, %out[%index] : memref<?xf32>
      }
      gpu.return
    }

    // out = x, with one block for each row and one thread for each column
    gpu.func @gather(%x: memref<?x?xbf16, strided<[?, ?], offset: ?>>, %out: memref<?x?xbf16>) kernel {
      %row = gpu.block_id x
      %column = gpu.thread_id x
      %element = memref.load %x[%row, %column] : memref<?x?xbf16, strided<[?, ?], offset: ?>>
      memref.store %element, %out[%row, %column] : memref<?x?xbf16>
      gpu.return
    }

    // out = the scalars, converted to f64
    gpu.func @widen(%flag: i1, %byte: i8, %half: f16, %long: i64, %brain: bf16, %short: i16,
                    %single: f32, %size: index, %word: i32, %double: f64, %out: memref<10xf64>) kernel
        attributes {known_block_size = array<i32: 1, 1, 1>} {
      %0 = arith.uitofp %flag : i1 to f64
      %1 = arith.sitofp %byte : i8 to f64
      %2 = arith.extf %half : f16 to f64
      %3 = arith.sitofp %long : i64 to f64
      %4 = arith.extf %brain : bf16 to f64
      %5 = arith.sitofp %short : i16 to f64
      %6 = arith.extf %single : f32 to f64
      %integer_size = arith.index_cast %size : index to i64
      %7 = arith.sitofp %integer_size : i64 to f64
      %8 = arith.sitofp %word : i32 to f64
      affine.store %0, %out[0] : memref<10xf64>
      affine.store %1, %out[1] : memref<10xf64>
      affine.store %2, %out[2] : memref<10xf64>
      affine.store %3, %out[3] : memref<10xf64>
      affine.store %4, %out[4] : memref<10xf64>
      affine.store %5, %out[5] : memref<10xf64>
      affine.store %6, %out[6] : memref<10xf64>
      affine.store %7, %out[7] : memref<10xf64>
      affine.store %8, %out[8] : memref<10xf64>
      affine.store %double, %out[9] : memref<10xf64>
      gpu.return
    }

    // out = x reversed, through 4 bytes of dynamic workgroup memory for each element
    gpu.func @reverse(%x: memref<?xf32>, %out: memref<?xf32>) kernel
        attributes {known_block_size = array<i32: 256, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c256 = arith.constant 256 : index
      %thread = gpu.thread_id x
      %count = memref.dim %x, %c0 : memref<?xf32>
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %staging = memref.view %bytes[%c0][%count]
          : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xf32, #gpu.address_space<workgroup>>
      scf.for %index = %thread to %count step %c256 {
        %element = memref.load %x[%index] : memref<?xf32>
        memref.store %element, %staging[%index] : memref<?xf32, #gpu.address_space<workgroup>>
      }
      gpu.barrier
      scf.for %index = %thread to %count step %c256 {
        %mirror = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%index)[%count]
        %element = memref.load %staging[%mirror] : memref<?xf32, #gpu.address_space<workgroup>>
        memref.store %element, %out[%index] : memref<?xf32>
      }
      gpu.return
    }
  }
}
