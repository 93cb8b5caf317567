// nvptx_integer_to_bf16_double_rounding: 16842753 is just above a tie between two bf16 values.

// RUN: gpusafe compile %s --target sm_80 -o %t.sm_80.ptx
// RUN: gpusafe compile %s --target sm_80 -O0 -o %t.sm_80.O0.ptx
// RUN: gpusafe compile %s --target sm_90 -o %t.sm_90.ptx
// RUN: %evaluate-ptx %s %t.sm_80.ptx %t.sm_80.O0.ptx %t.sm_90.ptx
// EVAL: convert_to_bf16(16842753) == bf16(16908288)

// RUN: gpusafe compile %s --target gfx942 | %evaluate-gcn - convert_to_bf16 16842753 \
// RUN:   | FileCheck %s --check-prefix=GCN
// GCN: v0=0x{{....}}4b81

// An integer that f32 holds exactly needs no extra instruction.
// RUN: FileCheck %s --input-file %t.sm_80.ptx
// CHECK-LABEL: convert_byte_to_bf16(
// CHECK-NOT: clz
// CHECK: ret;

func.func @convert_to_bf16(%input: i32) -> bf16 {
  %result = arith.sitofp %input : i32 to bf16
  return %result : bf16
}

func.func @convert_byte_to_bf16(%input: i32) -> bf16 {
  %c24 = arith.constant 24 : i32
  %byte = arith.shrsi %input, %c24 : i32
  %result = arith.sitofp %byte : i32 to bf16
  return %result : bf16
}
