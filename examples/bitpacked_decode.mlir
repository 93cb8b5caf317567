// Scans a bit-packed column of 64-bit integers, as a columnar database does:
// decodes each row and tests it against an `IN (...)` list, one thread a row.
//
//   gpusafe compile examples/bitpacked_decode.mlir --target sm_90
//
// A row is stored as its distance from `base`, in `width` bits (0 to 32, known
// only at run time). The rows are contiguous in 32-bit words, lowest bit first.
// Spare words at the end let any row read the word after its first.
//
// Shifting by a type's width or more is poison, so all three helpers guard
// their shifts. Stock LLVM 22 drops the guard in @is_member on NVPTX, and with
// it the high half of the amount: it reports 2^32 + 3 as a member of {3}.

gpu.module @column_scan {
  // The 32 bits that start `offset` bits (0 to 31) into `low`.
  func.func private @window(%low: i32, %high: i32, %offset: i32) -> i32 {
    %c0 = arith.constant 0 : i32
    %c32 = arith.constant 32 : i32
    %head = arith.shrui %low, %offset : i32
    %head_bits = arith.subi %c32, %offset : i32
    %shifted = arith.shli %high, %head_bits : i32
    %aligned = arith.cmpi eq, %offset, %c0 : i32
    %tail = arith.select %aligned, %c0, %shifted : i32
    %bits = arith.ori %head, %tail : i32
    return %bits : i32
  }

  // width >= 32 ? bits : bits & ((1 << width) - 1)
  func.func private @low_bits(%bits: i32, %width: i32) -> i32 {
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    %limit = arith.shli %c1, %width : i32
    %mask = arith.subi %limit, %c1 : i32
    %masked = arith.andi %bits, %mask : i32
    %whole = arith.cmpi uge, %width, %c32 : i32
    %result = arith.select %whole, %bits, %masked : i32
    return %result : i32
  }

  // A list whose members span a small range is a bitmap: bit k represents
  // `first + k`. The value may be any distance from `first`, on either side.
  func.func private @is_member(%value: i64, %first: i64, %bitmap: i64) -> i1 {
    %c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %c64 = arith.constant 64 : i64
    %distance = arith.subi %value, %first : i64
    %near = arith.cmpi ult, %distance, %c64 : i64
    %shifted = arith.shli %c1, %distance : i64
    %bit = arith.select %near, %shifted, %c0 : i64
    %common = arith.andi %bit, %bitmap : i64
    %member = arith.cmpi ne, %common, %c0 : i64
    return %member : i1
  }

  gpu.func @bitpacked_decode(%words: memref<?xi32>, %width: i32, %base: i64,
                             %list_first: i64, %list_bitmap: i64,
                             %values: memref<?xi64>, %matches: memref<?xi8>)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %block_size = arith.constant 256 : index
    %block = gpu.block_id x
    %thread = gpu.thread_id x
    %first_row = arith.muli %block, %block_size : index
    %row = arith.addi %first_row, %thread : index
    %rows = memref.dim %values, %c0 : memref<?xi64>
    %in_bounds = arith.cmpi ult, %row, %rows : index
    scf.if %in_bounds {
      %stride = arith.index_castui %width : i32 to index
      %position = arith.muli %row, %stride : index
      %word = arith.divui %position, %c32 : index
      %next_word = arith.addi %word, %c1 : index
      %remainder = arith.remui %position, %c32 : index
      %offset = arith.index_castui %remainder : index to i32

      %low = memref.load %words[%word] : memref<?xi32>
      %high = memref.load %words[%next_word] : memref<?xi32>
      %bits = func.call @window(%low, %high, %offset) : (i32, i32, i32) -> i32
      %code = func.call @low_bits(%bits, %width) : (i32, i32) -> i32
      %delta = arith.extui %code : i32 to i64
      %value = arith.addi %base, %delta : i64
      memref.store %value, %values[%row] : memref<?xi64>

      %member = func.call @is_member(%value, %list_first, %list_bitmap)
          : (i64, i64, i64) -> i1
      %flag = arith.extui %member : i1 to i8
      memref.store %flag, %matches[%row] : memref<?xi8>
    }
    gpu.return
  }
}
