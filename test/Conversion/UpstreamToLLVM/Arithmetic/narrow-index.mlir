// The expansions of ops on `index` hold for a width of 32 bits too.

// RUN: gpusafe compile %s --target sm_80 -O0 -o %t.0.ptx
// RUN: gpusafe compile %s --target sm_80 -o %t.3.ptx
// RUN: %evaluate-ptx %s %t.0.ptx %t.3.ptx

module attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i32>} {
  // EVAL: get_width() == 32
  func.func @get_width() -> index {
    %result = index.sizeof
    return %result : index
  }

  // EVAL: divide_up(2**31, 7) == 2**32 - 306783378
  // EVAL: divide_up(2**31 - 1, 2**32 - 1) == 2**31 + 1
  func.func @divide_up(%n: index, %m: index) -> index {
    %result = index.ceildivs %n, %m
    return %result : index
  }

  // EVAL: divide_down(2**31 + 1, 2**32 - 1) == 2**31 - 1
  // EVAL: divide_down(2**32 - 7, 2) == 2**32 - 4
  func.func @divide_down(%n: index, %m: index) -> index {
    %result = index.floordivs %n, %m
    return %result : index
  }

  // EVAL: get_remainder(2**31, 2**32 - 1) == 0
  func.func @get_remainder(%n: index, %m: index) -> index {
    %result = index.rems %n, %m
    return %result : index
  }

  // EVAL: get_carry(2**32 - 1, 1) == 1
  func.func @get_carry(%a: index, %b: index) -> i32 {
    %sum, %carry = arith.addui_extended %a, %b : index, i1
    %result = arith.extui %carry : i1 to i32
    return %result : i32
  }

  // EVAL: get_high_half(2**31, 6) == 3
  func.func @get_high_half(%a: index, %b: index) -> index {
    %low, %high = arith.mului_extended %a, %b : index
    return %high : index
  }

  // EVAL: raise_integer(3, 21) == 3**21 % 2**32
  // EVAL: raise_integer(2**32 - 1, 2**32 - 3) == 2**32 - 1
  func.func @raise_integer(%base: index, %exponent: index) -> index {
    %result = math.ipowi %base, %exponent : index
    return %result : index
  }

  // EVAL: count_leading_zeros_of_one() == 31
  func.func @count_leading_zeros_of_one() -> index {
    %one = arith.constant 1 : index
    %result = math.ctlz %one : index
    return %result : index
  }

  // EVAL: halve_minus_two() == 2**31 - 1
  func.func @halve_minus_two() -> index {
    %minus_two = arith.constant -2 : index
    %two = arith.constant 2 : index
    %result = arith.divui %minus_two, %two : index
    return %result : index
  }
}
