// The sparse ops of the gpu dialect. Each format holds the matrix A = [[1, 0, 2, 0], [0, 3, 0, 0]].

// RUN: gpusafe run %s | FileCheck %s --match-full-lines
// RUN: %launch %s --kernel invalid_column | FileCheck %s --check-prefix INVALID

memref.global @positions : memref<3xi32> = dense<[0, 2, 3]>
memref.global @rows : memref<3xi32> = dense<[0, 0, 1]>
memref.global @columns : memref<3xi32> = dense<[0, 2, 1]>
memref.global @pairs : memref<6xi32> = dense<[0, 0, 0, 2, 1, 1]>
memref.global @values : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
memref.global @column_positions : memref<5xi32> = dense<[0, 1, 2, 3, 3]>
memref.global @column_rows : memref<3xi32> = dense<[0, 1, 0]>
memref.global @column_values : memref<3xf32> = dense<[1.0, 3.0, 2.0]>
memref.global @block_positions : memref<2xi32> = dense<[0, 2]>
memref.global @block_columns : memref<2xi32> = dense<[0, 1]>
memref.global @block_values : memref<8xf32> = dense<[1.0, 0.0, 0.0, 3.0, 2.0, 0.0, 0.0, 0.0]>
memref.global @unpruned : memref<8xf32> = dense<[1.0, 0.5, 2.0, 0.25, 0.0, 3.0, 0.0, 0.0]>
memref.global @x : memref<4xf32> = dense<[1.0, 10.0, 100.0, 1000.0]>

// Prints A * x + 0.5.
func.func @print_product(%a: !gpu.sparse.spmat_handle) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %half = arith.constant 0.5 : f32
  %x = memref.get_global @x : memref<4xf32>
  %y = memref.alloca() : memref<2xf32>
  gpu.memset %y, %half : memref<2xf32>, f32
  %dense_x = gpu.create_dn_tensor %x, %c4 : index into memref<4xf32>
  %dense_y = gpu.create_dn_tensor %y, %c2 : index into memref<2xf32>
  %size = gpu.spmv_buffer_size %a, %dense_x, %dense_y into f32
  %buffer = gpu.alloc (%size) : memref<?xi8>
  gpu.spmv %a, %dense_x, %dense_y, %buffer : memref<?xi8> into f32
  gpu.destroy_dn_tensor %dense_x
  %result = vector.load %y[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %result : vector<2xf32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %positions = memref.get_global @positions : memref<3xi32>
  %rows = memref.get_global @rows : memref<3xi32>
  %columns = memref.get_global @columns : memref<3xi32>
  %pairs = memref.get_global @pairs : memref<6xi32>
  %values = memref.get_global @values : memref<3xf32>
  %column_positions = memref.get_global @column_positions : memref<5xi32>
  %column_rows = memref.get_global @column_rows : memref<3xi32>
  %column_values = memref.get_global @column_values : memref<3xf32>
  %block_positions = memref.get_global @block_positions : memref<2xi32>
  %block_columns = memref.get_global @block_columns : memref<2xi32>
  %block_values = memref.get_global @block_values : memref<8xf32>
  %unpruned = memref.get_global @unpruned : memref<8xf32>
  %csr = gpu.create_csr %c2, %c4, %c3, %positions, %columns, %values : memref<3xi32>, memref<3xi32>, memref<3xf32>
  %coo = gpu.create_coo %c2, %c4, %c3, %rows, %columns, %values : memref<3xi32>, memref<3xi32>, memref<3xf32>
  %aos = gpu.create_coo_aos %c2, %c4, %c3, %pairs, %values : memref<6xi32>, memref<3xf32>
  %csc = gpu.create_csc %c2, %c4, %c3, %column_positions, %column_rows, %column_values : memref<5xi32>, memref<3xi32>, memref<3xf32>
  %bsr = gpu.create_bsr %c1, %c2, %c2, %c2, %c2, %block_positions, %block_columns, %block_values : memref<2xi32>, memref<2xi32>, memref<8xf32>
  %pruned = gpu.create_2to4_spmat {PRUNE_ONLY} %c2, %c4, %unpruned : memref<8xf32>
  // CHECK-COUNT-6: ( 201.5, 30.5 )
  call @print_product(%csr) : (!gpu.sparse.spmat_handle) -> ()
  call @print_product(%coo) : (!gpu.sparse.spmat_handle) -> ()
  call @print_product(%aos) : (!gpu.sparse.spmat_handle) -> ()
  call @print_product(%csc) : (!gpu.sparse.spmat_handle) -> ()
  call @print_product(%bsr) : (!gpu.sparse.spmat_handle) -> ()
  call @print_product(%pruned) : (!gpu.sparse.spmat_handle) -> ()

  // The transpose of A, times X = [[1, 10], [100, 1000]].
  // CHECK-NEXT: ( 1, 10, 300, 3000, 2, 20, 0, 0 )
  %buffer = gpu.alloc (%c0) : memref<?xi8>
  %x = memref.get_global @x : memref<4xf32>
  %y = memref.alloc() : memref<8xf32>
  %dense_x = gpu.create_dn_tensor %x, %c2, %c2 : index, index into memref<4xf32>
  %dense_y = gpu.create_dn_tensor %y, %c4, %c2 : index, index into memref<8xf32>
  gpu.spmm %csr {TRANSPOSE}, %dense_x, %dense_y, %buffer : memref<?xi8> into f32
  %product = vector.load %y[%c0] : memref<8xf32>, vector<8xf32>
  vector.print %product : vector<8xf32>

  // A times its transpose has the entries 5 and 9 on its diagonal.
  // CHECK-NEXT: 2
  // CHECK-NEXT: ( 0, 1, 2 )
  // CHECK-NEXT: ( 5, 9 )
  %new_positions = memref.alloc() : memref<3xi32>
  %new_columns = memref.alloc() : memref<2xi32>
  %new_values = memref.alloc() : memref<2xf32>
  %square = gpu.create_csr %c2, %c2, %c0, %new_positions, %columns, %values : memref<3xi32>, memref<3xi32>, memref<3xf32>
  %plan = gpu.spgemm_create_descr
  %size = gpu.spgemm_work_estimation_or_compute {COMPUTE} %csr, %csr {TRANSPOSE}, %square, %plan, %c0, %buffer : f32 into memref<?xi8>
  %height, %width, %count = gpu.spmat_get_size %square
  gpu.set_csr_pointers %square, %new_positions, %new_columns, %new_values : memref<3xi32>, memref<2xi32>, memref<2xf32>
  gpu.spgemm_copy %csr, %csr {TRANSPOSE}, %square, %plan : f32
  gpu.spgemm_destroy_descr %plan
  vector.print %count : index
  %starts = vector.load %new_positions[%c0] : memref<3xi32>, vector<3xi32>
  vector.print %starts : vector<3xi32>
  %diagonal = vector.load %new_values[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %diagonal : vector<2xf32>

  // The diagonal of X * X is added to it.
  // CHECK-NEXT: ( 1006, 1.00101e+06 )
  gpu.sddmm %dense_x, %dense_x, %square, %buffer : memref<?xi8> into f32
  %sampled = vector.load %new_values[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %sampled : vector<2xf32>
  gpu.destroy_sp_mat %square
  return
}

// INVALID: error: a sparse matrix of size 2 by 2 has an entry at (0, 2)
func.func @invalid_column() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %positions = memref.get_global @positions : memref<3xi32>
  %columns = memref.get_global @columns : memref<3xi32>
  %values = memref.get_global @values : memref<3xf32>
  %a = gpu.create_csr %c2, %c2, %c3, %positions, %columns, %values : memref<3xi32>, memref<3xi32>, memref<3xf32>
  call @print_product(%a) : (!gpu.sparse.spmat_handle) -> ()
  return
}
