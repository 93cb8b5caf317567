// A bindless gather for AMD: each thread samples the image that its material
// names, with a bilinear filter. The images differ in size, and a texel past the
// end of one reads as zero.
//
// No index is marked nonuniform. Stock LLVM wraps each of the four loads in a
// waterfall loop; GpuSafe emits one loop for all four.
//
//   gpusafe compile examples/bindless_gather.mlir --target gfx942

!image = memref<?x?xf32>

gpu.module @kernels {
  func.func private @mix(%a: f32, %b: f32, %weight: f32) -> f32 {
    %step = arith.subf %b, %a : f32
    %mixed = math.fma %step, %weight, %a : f32
    return %mixed : f32
  }

  // Splits a coordinate into its texel, the next one, and the latter's weight.
  func.func private @split(%coordinate: f32) -> (i32, i32, f32) {
    %one = arith.constant 1 : i32
    %whole = math.floor %coordinate : f32
    %weight = arith.subf %coordinate, %whole : f32
    %low = arith.fptosi %whole : f32 to i32
    %high = arith.addi %low, %one : i32
    return %low, %high, %weight : i32, i32, f32
  }

  gpu.func @bindless_gather(%images: memref<?x!image>, %materials: memref<?xi32>,
                            %points: memref<?x2xf32>, %samples: memref<?xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %i = gpu.global_id x
    %count = memref.dim %samples, %c0 : memref<?xf32>
    %inside = arith.cmpi ult, %i, %count : index
    scf.if %inside {
      %material = memref.load %materials[%i] : memref<?xi32>
      %slot = arith.index_cast %material : i32 to index
      %image = memref.load %images[%slot] : memref<?x!image>
      %x = memref.load %points[%i, %c0] : memref<?x2xf32>
      %y = memref.load %points[%i, %c1] : memref<?x2xf32>
      %left, %right, %across = func.call @split(%x) : (f32) -> (i32, i32, f32)
      %top, %bottom, %down = func.call @split(%y) : (f32) -> (i32, i32, f32)

      %a = amdgpu.raw_buffer_load %image[%top, %left] : !image, i32, i32 -> f32
      %b = amdgpu.raw_buffer_load %image[%top, %right] : !image, i32, i32 -> f32
      %upper = func.call @mix(%a, %b, %across) : (f32, f32, f32) -> f32
      %c = amdgpu.raw_buffer_load %image[%bottom, %left] : !image, i32, i32 -> f32
      %d = amdgpu.raw_buffer_load %image[%bottom, %right] : !image, i32, i32 -> f32
      %lower = func.call @mix(%c, %d, %across) : (f32, f32, f32) -> f32
      %sample = func.call @mix(%upper, %lower, %down) : (f32, f32, f32) -> f32
      memref.store %sample, %samples[%i] : memref<?xf32>
    }
    gpu.return
  }
}
