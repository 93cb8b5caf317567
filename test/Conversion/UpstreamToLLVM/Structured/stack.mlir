// Stack memory is released at the end of each iteration. Without that, each of these loops would
// need hundreds of megabytes.

// RUN: gpusafe compile %s --target host --emit llvm -O0 | lli

func.func private @get_rank(%buffer: memref<*xi64>) -> index {
  %rank = memref.rank %buffer : memref<*xi64>
  return %rank : index
}

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 2000000 : index
  %size = arith.constant 32 : index
  %sizes = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %c0) -> index {
    %dynamic = memref.alloca(%size) : memref<?xindex>
    memref.store %sum, %dynamic[%c1] : memref<?xindex>
    %loaded = memref.load %dynamic[%c1] : memref<?xindex>
    %next = arith.addi %loaded, %c1 : index
    scf.yield %next : index
  }
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %sizes) -> index {
    %static = memref.alloca() : memref<1x32xi64>
    %unranked = memref.cast %static : memref<1x32xi64> to memref<*xi64>
    %rank = func.call @get_rank(%unranked) : (memref<*xi64>) -> index
    %dimension = arith.subi %rank, %c1 : index
    %columns = memref.dim %static, %dimension : memref<1x32xi64>
    %next = arith.addi %sum, %columns : index
    scf.yield %next : index
  }
  %expected = arith.constant 66000000 : index
  %differs = arith.cmpi ne, %total, %expected : index
  %status = arith.extui %differs : i1 to i32
  return %status : i32
}
