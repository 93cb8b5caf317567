; An integer is rounded to f32, and again to bf16: 0x1010001 gives 0x1000000.

; RUN: %check-memory %s --stock llc --run sm_80:3 gfx942:3 x86-64:3

; MEMORY: convert_i32_to_bf16 u32 [0x1010001] -> u16 [0x4B81]
define void @convert_i32_to_bf16(ptr %p) {
  %x = load i32, ptr %p
  %result = sitofp i32 %x to bfloat
  store bfloat %result, ptr %p
  ret void
}
