; Initializers have the layout of their types in memory.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

; nvptx_vector3_global_padding
; EVAL: load_first_coordinate(1) == 4
@points = addrspace(1) global [2 x <3 x i32>] [<3 x i32> <i32 1, i32 2, i32 3>, <3 x i32> <i32 4, i32 5, i32 6>]

define i32 @load_first_coordinate(i64 %index) {
  %address = getelementptr <3 x i32>, ptr addrspace(1) @points, i64 %index
  %result = load i32, ptr addrspace(1) %address
  ret i32 %result
}

; EVAL: get_bits = lambda name: int.from_bytes(read_variable(name), "little")

; EVAL: get_bits("odd_array") == pack(32, 1, 0xFFFFFE)
@odd_array = addrspace(1) global [2 x i24] [i24 1, i24 -2]

; EVAL: get_bits("odd_scalar") == 0xFFFFFE
@odd_scalar = addrspace(4) global i24 -2

; EVAL: get_bits("wide_scalar") == 2**64 + 1
@wide_scalar = addrspace(1) global i65 18446744073709551617

; EVAL: get_bits("nibbles") == 0x321
@nibbles = addrspace(1) global <3 x i4> <i4 1, i4 2, i4 3>

; EVAL: get_bits("mask") == 2**33 - 1
@mask = addrspace(1) global <33 x i1> splat (i1 true)

; EVAL: get_bits("flag") == 1
@flag = addrspace(1) global i1 true

; EVAL: get_bits("half_scalar") == f16(1.5)
@half_scalar = global half 1.5

; EVAL: get_bits("quadruple") == 0x3FFF << 112
@quadruple = addrspace(1) global [1 x fp128] [fp128 0xL00000000000000003FFF000000000000]

; EVAL: get_bits("padded_pointer") >> 64 == pack(64, 0, 7, 8)
; EVAL: is_stored_at("flag", "padded_pointer") == 1
@padded_pointer = addrspace(1) global {ptr addrspace(1), <2 x i64>} {ptr addrspace(1) @flag, <2 x i64> <i64 7, i64 8>}

define i32 @is_stored_at(ptr addrspace(1) %pointer, ptr addrspace(1) %address) {
  %stored = load ptr addrspace(1), ptr addrspace(1) %address
  %is_equal = icmp eq ptr addrspace(1) %stored, %pointer
  %result = zext i1 %is_equal to i32
  ret i32 %result
}

@external_flag = external addrspace(1) global i1

define i1 @load_external_flag() {
  %result = load i1, ptr addrspace(1) @external_flag
  ret i1 %result
}
