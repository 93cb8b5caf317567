// product = max(a * b + bias, 0), with the sums of its rows and its convolution with a filter.

#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
!matrix = memref<?x?xf32>

func.func @matmul(%a: !matrix, %b: !matrix, %out: !matrix) {
  linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%out : !matrix)
  return
}

func.func @activate(%bias: memref<?xf32>, %out: !matrix) {
  linalg.generic {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bias : memref<?xf32>) outs(%out : !matrix) {
  ^bb0(%addend: f32, %old: f32):
    %zero = arith.constant 0.0 : f32
    %sum = arith.addf %old, %addend : f32
    %positive = arith.maximumf %sum, %zero : f32
    linalg.yield %positive : f32
  }
  return
}

func.func @reduce(%in: !matrix, %out: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%in : !matrix) outs(%out : memref<?xf32>) dimensions = [1]
  return
}

func.func @layer(%a: !matrix, %b: !matrix, %bias: memref<?xf32>, %filter: memref<2x2xf32>,
                 %product: !matrix, %sums: memref<?xf32>, %convolved: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %a, %c0 : !matrix
  %columns = memref.dim %b, %c1 : !matrix
  %scratch = memref.alloc(%rows, %columns) : !matrix
  linalg.fill ins(%zero : f32) outs(%scratch : !matrix)
  call @matmul(%a, %b, %scratch) : (!matrix, !matrix, !matrix) -> ()
  call @activate(%bias, %scratch) : (memref<?xf32>, !matrix) -> ()
  memref.copy %scratch, %product : !matrix to !matrix
  call @reduce(%scratch, %sums) : (!matrix, memref<?xf32>) -> ()
  linalg.conv_2d ins(%scratch, %filter : !matrix, memref<2x2xf32>) outs(%convolved : !matrix)
  memref.dealloc %scratch : !matrix
  return
}
