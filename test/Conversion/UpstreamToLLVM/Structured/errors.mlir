// RUN: gpusafe-opt %s --split-input-file --verify-diagnostics --gpusafe-lower-to-rocdl=chip=gfx942

func.func @carry_buffer(%count: index, %first: memref<4xf32, 3>) -> memref<4xf32, 3> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %count step %c1 iter_args(%previous = %first) -> memref<4xf32, 3> {
    // expected-error @below {{may still be in use when the op is executed again}}
    %next = memref.alloc() : memref<4xf32, 3>
    memref.copy %previous, %next : memref<4xf32, 3> to memref<4xf32, 3>
    scf.yield %next : memref<4xf32, 3>
  }
  return %last : memref<4xf32, 3>
}

// -----

func.func private @allocate() -> memref<4xf32, 3> {
  // expected-error @below {{may still be in use when the op is executed again}}
  %buffer = memref.alloc() : memref<4xf32, 3>
  return %buffer : memref<4xf32, 3>
}

func.func @allocate_twice() {
  %first = func.call @allocate() : () -> memref<4xf32, 3>
  %second = func.call @allocate() : () -> memref<4xf32, 3>
  memref.copy %first, %second : memref<4xf32, 3> to memref<4xf32, 3>
  return
}

// -----

func.func @return_private_buffer() -> memref<4xf32, 5> {
  // expected-error @below {{must not outlive its function}}
  %buffer = memref.alloc() : memref<4xf32, 5>
  return %buffer : memref<4xf32, 5>
}

// -----

func.func @allocate_constant_memory() -> memref<4xf32, 4> {
  // expected-error @below {{cannot allocate in the memory space 4}}
  %buffer = memref.alloc() : memref<4xf32, 4>
  return %buffer : memref<4xf32, 4>
}

// -----

// expected-error @below {{no kernel of this module uses it}}
memref.global @counter : memref<i32, 3> = dense<1>

func.func @get_counter() -> memref<i32, 3> {
  %counter = memref.get_global @counter : memref<i32, 3>
  return %counter : memref<i32, 3>
}

// -----

// expected-error @below {{is not strided}}
func.func @take_tiles(%tiles: memref<4xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>) {
  return
}

// -----

func.func @broadcast_memref(%buffer: memref<4xf32>) -> memref<4xf32> {
  // expected-error @below {{cannot be lowered for the type 'memref<4xf32>'}}
  %result = gpu.subgroup_broadcast %buffer, first_active_lane : memref<4xf32>
  return %result : memref<4xf32>
}

// -----

func.func @update_row(%matrix: memref<4x4xi32>, %row: index) {
  // expected-error @below {{has 1 indices; expected 2}}
  %old = memref.generic_atomic_rmw %matrix[%row] : memref<4x4xi32> {
  ^update(%value: i32):
    memref.atomic_yield %value : i32
  }
  return
}
