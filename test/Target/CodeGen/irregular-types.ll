; Operations on types that no GPU has registers for give the expected values.

; DEFINE: %{faults} = %root/test/UpstreamFaults
; RUN: %check-memory %s %{faults}/gpu-packed-vectors.ll %{faults}/gpu-wide-funnel-shift.ll \
; RUN:   %{faults}/amdgpu-bf16-remainder.ll %{faults}/constant-bitcast-element-ratio.ll \
; RUN:   %{faults}/dag-boolean-multiply-high.ll --run x86-64:3 sm_80:0 sm_80:3 gfx942:3 gfx1030:3

; MEMORY: store_low_bits u16 [1, 2, 3, 5, 0xFFFF, 0, 0, 7] -> u8 [0b01101010]
define void @store_low_bits(ptr %p) {
  %words = load <8 x i16>, ptr %p
  %sums = call <8 x i16> @llvm.uadd.sat(<8 x i16> %words, <8 x i16> <i16 1, i16 1, i16 1, i16 0, i16 0, i16 1, i16 1, i16 1>)
  %wrapped = add <8 x i16> %sums, <i16 0, i16 0, i16 0, i16 0, i16 1, i16 0, i16 0, i16 0>
  %bits = trunc <8 x i16> %wrapped to <8 x i1>
  store <8 x i1> %bits, ptr %p
  ret void
}

; MEMORY: invert_three_words u64 [1, 0xFFFF800000000000, 6] -> u64 [0xFFFFFFFFFFFE, 0x7FFFFFFFFFFF, 0xFFFFFFFFFFF9]
define void @invert_three_words(ptr %p) {
  %wide = load <3 x i64>, ptr %p
  %narrow = trunc <3 x i64> %wide to <3 x i48>
  %inverted = xor <3 x i48> %narrow, splat (i48 -1)
  %result = zext <3 x i48> %inverted to <3 x i64>
  store <3 x i64> %result, ptr %p
  ret void
}

; MEMORY: add_nibbles u16 [0x9F31] -> u16 [0x1779, 0b1100]
define void @add_nibbles(ptr %p) {
  %nibbles = load <4 x i4>, ptr %p
  %pair = call {<4 x i4>, <4 x i1>} @llvm.uadd.with.overflow(<4 x i4> %nibbles, <4 x i4> <i4 8, i4 4, i4 8, i4 8>)
  %sums = extractvalue {<4 x i4>, <4 x i1>} %pair, 0
  %carries = extractvalue {<4 x i4>, <4 x i1>} %pair, 1
  %bits = bitcast <4 x i4> %sums to i16
  store i16 %bits, ptr %p
  %q = getelementptr i16, ptr %p, i64 1
  %carry.bits = bitcast <4 x i1> %carries to i4
  %carry.word = zext i4 %carry.bits to i16
  store i16 %carry.word, ptr %q
  ret void
}

; The operands are 0.0, 1.5, -1.5 and a NaN.
; MEMORY: saturate_to_bits u32 [0, 0x3FC00000, 0xBFC00000, 0x7FC00000] -> u8 [0, 1, 0, 0, 0, 0, 1, 0]
define void @saturate_to_bits(ptr %p) {
  %floats = load <4 x float>, ptr %p
  %unsigned = call <4 x i1> @llvm.fptoui.sat(<4 x float> %floats)
  %signed = call <4 x i1> @llvm.fptosi.sat(<4 x float> %floats)
  %bits = shufflevector <4 x i1> %unsigned, <4 x i1> %signed,
      <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %bytes = zext <8 x i1> %bits to <8 x i8>
  store <8 x i8> %bytes, ptr %p
  ret void
}

; The export from MLIR folds this bitcast.
; MEMORY: regroup_constant u32 [0, 0, 0] -> u32 [0x01000001, 0x00010000, 0x00000100]
define void @regroup_constant(ptr %p) {
  %words = bitcast <4 x i24> splat (i24 1) to <3 x i32>
  store <3 x i32> %words, ptr %p
  ret void
}

; The conversion shifts by an amount that the back end folds to 0.
; MEMORY: convert_count_parity u32 [8, 0, 0, 0] -> u32 [0x3f800000, 0, 0, 0]
define void @convert_count_parity(ptr %p) {
  %wide = load i128, ptr %p
  %value = trunc i128 %wide to i104
  %count = call i104 @llvm.cttz(i104 %value, i1 false)
  %parity = and i104 %count, 1
  %converted = sitofp i104 %parity to float
  store float %converted, ptr %p
  ret void
}

; MEMORY: multiply_two_bits u8 [0, 1, 2, 3, 3, 2, 3, 1, 3, 2, 2, 3, 2, 3, 1, 1] -> u8 [0, 2, 0, 1, 2, 2, 3, 1]
define void @multiply_two_bits(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %lhs.bytes = load <8 x i8>, ptr %p
  %rhs.bytes = load <8 x i8>, ptr %q
  %lhs = trunc <8 x i8> %lhs.bytes to <8 x i2>
  %rhs = trunc <8 x i8> %rhs.bytes to <8 x i2>
  %product = mul <8 x i2> %lhs, %rhs
  %bytes = zext <8 x i2> %product to <8 x i8>
  store <8 x i8> %bytes, ptr %p
  ret void
}
