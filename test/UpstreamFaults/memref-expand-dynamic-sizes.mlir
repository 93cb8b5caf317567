// The expansion crashes on two dynamic sizes in one group.

// RUN: env LLVM_DISABLE_SYMBOLIZATION=1 not --crash mlir-opt %s --expand-strided-metadata

func.func @expand(%flat: memref<?xf32>, %rows: index, %columns: index) -> memref<?x?xf32> {
  %matrix = memref.expand_shape %flat [[0, 1]] output_shape [%rows, %columns]
      : memref<?xf32> into memref<?x?xf32>
  return %matrix : memref<?x?xf32>
}
