// A Direct3D 9 vertex shader, as a translation layer emits it: four-bone
// skinning, then one point light with diffuse and specular terms.
//
//   gpusafe compile examples/d3d9_lighting.mlir --target gfx1100
//
// In Direct3D 9, 0 * anything = 0, even infinity or NaN, and shaders rely on
// it. Here an unused bone has weight 0 and may hold garbage, a zero normal
// normalises to 0 * infinity, and pow(0, 0) is exp(0 * -infinity). So every
// product goes through @mul. AMD GPUs have one instruction for that, which
// stock LLVM 22 never selects.
//
// Constant registers:
//   c0-c3  rows of the view-projection matrix
//   c4     light position            c7  ambient colour
//   c5     eye position              c8  diffuse colour
//   c6     attenuation (1, d, d^2)   c9  specular colour, with the power in w
//   c16-   bone matrices, three rows each

!vec4 = vector<4xf32>
#bone_row = affine_map<(bone, row) -> (16 + 3 * bone + row)>

gpu.module @vertex_shader {
  // Direct3D lets a product fuse with the sum that follows it.
  func.func private @mul(%a: !vec4, %b: !vec4) -> !vec4 {
    %zero = arith.constant dense<0.0> : !vec4
    %a_zero = arith.cmpf oeq, %a, %zero : !vec4
    %b_zero = arith.cmpf oeq, %b, %zero : !vec4
    %any_zero = arith.ori %a_zero, %b_zero : vector<4xi1>
    %product = arith.mulf %a, %b fastmath<contract> : !vec4
    %result = arith.select %any_zero, %zero, %product : vector<4xi1>, !vec4
    return %result : !vec4
  }

  func.func private @scale(%a: !vec4, %factor: f32) -> !vec4 {
    %b = vector.broadcast %factor : f32 to !vec4
    %result = func.call @mul(%a, %b) : (!vec4, !vec4) -> !vec4
    return %result : !vec4
  }

  // a * factor + c
  func.func private @mad(%a: !vec4, %factor: f32, %c: !vec4) -> !vec4 {
    %product = func.call @scale(%a, %factor) : (!vec4, f32) -> !vec4
    %result = arith.addf %product, %c fastmath<contract> : !vec4
    return %result : !vec4
  }

  func.func private @dp3(%a: !vec4, %b: !vec4) -> f32 {
    %products = func.call @mul(%a, %b) : (!vec4, !vec4) -> !vec4
    %p:4 = vector.to_elements %products : !vec4
    %xy = arith.addf %p#0, %p#1 fastmath<contract> : f32
    %xyz = arith.addf %xy, %p#2 fastmath<contract> : f32
    return %xyz : f32
  }

  func.func private @dp4(%a: !vec4, %b: !vec4) -> f32 {
    %products = func.call @mul(%a, %b) : (!vec4, !vec4) -> !vec4
    %p:4 = vector.to_elements %products : !vec4
    %xy = arith.addf %p#0, %p#1 fastmath<contract> : f32
    %xyz = arith.addf %xy, %p#2 fastmath<contract> : f32
    %xyzw = arith.addf %xyz, %p#3 fastmath<contract> : f32
    return %xyzw : f32
  }

  func.func private @nrm(%a: !vec4) -> !vec4 {
    %one = arith.constant 1.0 : f32
    %squared = func.call @dp3(%a, %a) : (!vec4, !vec4) -> f32
    %length = math.sqrt %squared : f32
    %inverse = arith.divf %one, %length : f32
    %result = func.call @scale(%a, %inverse) : (!vec4, f32) -> !vec4
    return %result : !vec4
  }

  func.func private @pow(%base: f32, %power: f32) -> f32 {
    %log = math.log %base : f32
    %logs = vector.broadcast %log : f32 to !vec4
    %products = func.call @scale(%logs, %power) : (!vec4, f32) -> !vec4
    %exponent = vector.extract %products[0] : f32 from !vec4
    %result = math.exp %exponent : f32
    return %result : f32
  }

  // Row `row` of the weighted sum of a vertex's four bone matrices.
  func.func private @blend_row(%constants: memref<256x!vec4>, %bones: vector<4xi8>,
                               %weights: !vec4, %row: index) -> !vec4 {
    %indices = arith.index_castui %bones : vector<4xi8> to vector<4xindex>
    %bone:4 = vector.to_elements %indices : vector<4xindex>
    %w:4 = vector.to_elements %weights : !vec4
    %at0 = affine.apply #bone_row(%bone#0, %row)
    %at1 = affine.apply #bone_row(%bone#1, %row)
    %at2 = affine.apply #bone_row(%bone#2, %row)
    %at3 = affine.apply #bone_row(%bone#3, %row)
    %row0 = memref.load %constants[%at0] : memref<256x!vec4>
    %row1 = memref.load %constants[%at1] : memref<256x!vec4>
    %row2 = memref.load %constants[%at2] : memref<256x!vec4>
    %row3 = memref.load %constants[%at3] : memref<256x!vec4>
    %sum0 = func.call @scale(%row0, %w#0) : (!vec4, f32) -> !vec4
    %sum1 = func.call @mad(%row1, %w#1, %sum0) : (!vec4, f32, !vec4) -> !vec4
    %sum2 = func.call @mad(%row2, %w#2, %sum1) : (!vec4, f32, !vec4) -> !vec4
    %sum3 = func.call @mad(%row3, %w#3, %sum2) : (!vec4, f32, !vec4) -> !vec4
    return %sum3 : !vec4
  }

  func.func private @project(%constants: memref<256x!vec4>, %position: !vec4) -> !vec4 {
    %row_x = affine.load %constants[0] : memref<256x!vec4>
    %row_y = affine.load %constants[1] : memref<256x!vec4>
    %row_z = affine.load %constants[2] : memref<256x!vec4>
    %row_w = affine.load %constants[3] : memref<256x!vec4>
    %x = func.call @dp4(%position, %row_x) : (!vec4, !vec4) -> f32
    %y = func.call @dp4(%position, %row_y) : (!vec4, !vec4) -> f32
    %z = func.call @dp4(%position, %row_z) : (!vec4, !vec4) -> f32
    %w = func.call @dp4(%position, %row_w) : (!vec4, !vec4) -> f32
    %clip = vector.from_elements %x, %y, %z, %w : !vec4
    return %clip : !vec4
  }

  // Blinn-Phong: ambient + (diffuse * N.L + specular * (N.H)^power) / falloff.
  func.func private @shade(%constants: memref<256x!vec4>, %position: !vec4,
                           %normal: !vec4) -> !vec4 {
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %light = affine.load %constants[4] : memref<256x!vec4>
    %eye = affine.load %constants[5] : memref<256x!vec4>
    %attenuation = affine.load %constants[6] : memref<256x!vec4>
    %ambient = affine.load %constants[7] : memref<256x!vec4>
    %diffuse = affine.load %constants[8] : memref<256x!vec4>
    %specular = affine.load %constants[9] : memref<256x!vec4>

    %to_light = arith.subf %light, %position : !vec4
    %to_eye = arith.subf %eye, %position : !vec4
    %n = func.call @nrm(%normal) : (!vec4) -> !vec4
    %l = func.call @nrm(%to_light) : (!vec4) -> !vec4
    %v = func.call @nrm(%to_eye) : (!vec4) -> !vec4
    %halfway = arith.addf %l, %v : !vec4
    %h = func.call @nrm(%halfway) : (!vec4) -> !vec4

    %n_dot_l = func.call @dp3(%n, %l) : (!vec4, !vec4) -> f32
    %n_dot_h = func.call @dp3(%n, %h) : (!vec4, !vec4) -> f32
    %lambert = arith.maxnumf %n_dot_l, %zero : f32
    %alignment = arith.maxnumf %n_dot_h, %zero : f32
    %power = vector.extract %specular[3] : f32 from !vec4
    %shine = func.call @pow(%alignment, %power) : (f32, f32) -> f32
    %facing = arith.cmpf ogt, %n_dot_l, %zero : f32
    %highlight = arith.select %facing, %shine, %zero : f32

    %squared = func.call @dp3(%to_light, %to_light) : (!vec4, !vec4) -> f32
    %distance = math.sqrt %squared : f32
    %terms = vector.from_elements %one, %distance, %squared, %zero : !vec4
    %falloff = func.call @dp3(%attenuation, %terms) : (!vec4, !vec4) -> f32
    %intensity = arith.divf %one, %falloff : f32

    %matte = func.call @scale(%diffuse, %lambert) : (!vec4, f32) -> !vec4
    %lit = func.call @mad(%specular, %highlight, %matte) : (!vec4, f32, !vec4) -> !vec4
    %rgb = func.call @mad(%lit, %intensity, %ambient) : (!vec4, f32, !vec4) -> !vec4
    %alpha = vector.extract %diffuse[3] : f32 from !vec4
    %colour = vector.insert %alpha, %rgb[3] : f32 into !vec4
    return %colour : !vec4
  }

  gpu.func @d3d9_lighting(%constants: memref<256x!vec4>,
                          %positions: memref<?x!vec4>, %normals: memref<?x!vec4>,
                          %bones: memref<?xvector<4xi8>>, %weights: memref<?x!vec4>,
                          %clip_positions: memref<?x!vec4>, %colours: memref<?x!vec4>)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %block = gpu.block_id x
    %thread = gpu.thread_id x
    %vertex = affine.apply affine_map<(b, t) -> (64 * b + t)>(%block, %thread)
    %vertices = memref.dim %positions, %c0 : memref<?x!vec4>
    %in_bounds = arith.cmpi ult, %vertex, %vertices : index
    scf.if %in_bounds {
      %position = memref.load %positions[%vertex] : memref<?x!vec4>
      %normal = memref.load %normals[%vertex] : memref<?x!vec4>
      %indices = memref.load %bones[%vertex] : memref<?xvector<4xi8>>
      %blend = memref.load %weights[%vertex] : memref<?x!vec4>
      %m0 = func.call @blend_row(%constants, %indices, %blend, %c0)
          : (memref<256x!vec4>, vector<4xi8>, !vec4, index) -> !vec4
      %m1 = func.call @blend_row(%constants, %indices, %blend, %c1)
          : (memref<256x!vec4>, vector<4xi8>, !vec4, index) -> !vec4
      %m2 = func.call @blend_row(%constants, %indices, %blend, %c2)
          : (memref<256x!vec4>, vector<4xi8>, !vec4, index) -> !vec4

      %px = func.call @dp4(%position, %m0) : (!vec4, !vec4) -> f32
      %py = func.call @dp4(%position, %m1) : (!vec4, !vec4) -> f32
      %pz = func.call @dp4(%position, %m2) : (!vec4, !vec4) -> f32
      %world_position = vector.from_elements %px, %py, %pz, %one : !vec4
      %nx = func.call @dp3(%normal, %m0) : (!vec4, !vec4) -> f32
      %ny = func.call @dp3(%normal, %m1) : (!vec4, !vec4) -> f32
      %nz = func.call @dp3(%normal, %m2) : (!vec4, !vec4) -> f32
      %world_normal = vector.from_elements %nx, %ny, %nz, %zero : !vec4

      %clip = func.call @project(%constants, %world_position)
          : (memref<256x!vec4>, !vec4) -> !vec4
      %colour = func.call @shade(%constants, %world_position, %world_normal)
          : (memref<256x!vec4>, !vec4, !vec4) -> !vec4
      memref.store %clip, %clip_positions[%vertex] : memref<?x!vec4>
      memref.store %colour, %colours[%vertex] : memref<?x!vec4>
    }
    gpu.return
  }
}
