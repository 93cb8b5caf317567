; The back end's combines must keep the sign of a zero, and the result for a NaN or an infinity.

; RUN: %python %S/Inputs/compare_values.py %s
; RUN: %python %S/Inputs/compare_values.py %s --pipeline emit-llvm --chips gfx942

define float @scale_difference(float %a, float %b) {
  ; INPUT: 0 0x3f800000
  %difference = fsub float 0.0, %a
  %r = fmul float %difference, %b
  ret float %r
}

define half @scale_half_difference(half %a, half %b) {
  ; INPUT: 0 0x3c00
  %difference = fsub half 0.0, %a
  %r = fmul half %difference, %b
  ret half %r
}

define double @extend_negated_sum(float %a) {
  ; INPUT: 0
  %negated = fneg float %a
  %sum = fadd float %negated, 0.0
  %r = fpext float %sum to double
  ret double %r
}

define float @scale_negating_fma(float %a, float %b) {
  ; INPUT: 0 0x3f800000
  %sum = call float @llvm.fma(float %a, float -1.0, float 0.0)
  %r = fmul float %sum, %b
  ret float %r
}

define float @scale_sum_of_negative_multiple(float %a, float %b) {
  ; INPUT: 0 0x3f800000
  %multiple = fmul float %a, -2.0
  %sum = fadd float %multiple, 0.0
  %r = fmul float %sum, %b
  ret float %r
}

define float @scale_difference_lane(i64 %a, float %b) {
  ; INPUT: 0 0x3f800000
  %v = bitcast i64 %a to <2 x float>
  %difference = fsub <2 x float> <float 1.0, float 0.0>, %v
  %lane = extractelement <2 x float> %difference, i32 1
  %r = fmul float %lane, %b
  ret float %r
}

define float @select_unless_equal(float %a, float %b) {
  ; INPUT: 0x7fc00000 0
  %differs = fcmp one float %a, 3.5
  %r = select i1 %differs, float %b, float 3.5
  ret float %r
}

define double @select_if_equal_or_unordered(double %a, double %b) {
  ; INPUT: 0x7ff8000000000000 0
  %matches = fcmp ueq double 3.5, %a
  %r = select i1 %matches, double 3.5, double %b
  ret double %r
}

define half @select_if_less_or_greater(half %a, half %b) {
  ; INPUT: 0x7e00 0
  %less = fcmp olt half %a, 3.5
  %greater = fcmp ogt half %a, 3.5
  %differs = or i1 %less, %greater
  %r = select i1 %differs, half %b, half 3.5
  ret half %r
}

define i64 @select_lanes_unless_equal(i64 %a, i64 %b) {
  ; INPUT: 0x7fc000007fc00000 0
  %x = bitcast i64 %a to <2 x float>
  %y = bitcast i64 %b to <2 x float>
  %differs = fcmp one <2 x float> %x, <float 3.5, float 7.0>
  %selected = select <2 x i1> %differs, <2 x float> %y, <2 x float> <float 3.5, float 7.0>
  %r = bitcast <2 x float> %selected to i64
  ret i64 %r
}

define half @narrow_product(float %a, float %b) {
  ; INPUT: 0xbf800000 0
  %product = fmul float %a, %b
  %r = fptrunc float %product to half
  ret half %r
}

define half @narrow_quotient_by_constant(float %a) {
  ; INPUT: 0x80000000
  %quotient = fdiv float %a, 4.0
  %r = fptrunc float %quotient to half
  ret half %r
}

define half @narrow_product_through_bits(float %a, float %b) {
  ; INPUT: 0xbf800000 0
  %product = fmul float %a, %b
  %bits = bitcast float %product to i32
  %negated_bits = xor i32 %bits, -2147483648
  %negated = bitcast i32 %negated_bits to float
  %r = fptrunc float %negated to half
  ret half %r
}

define half @narrow_fma_with_negative_zero(float %a, float %b) {
  ; INPUT: 0xbf800000 0
  %product = call float @llvm.fma(float %a, float %b, float -0.0)
  %r = fptrunc float %product to half
  ret half %r
}

define float @negate_clamped(float %a) {
  ; INPUT: 0x7fc00000
  %low = call float @llvm.maxnum(float %a, float 0.5)
  %clamped = call float @llvm.minnum(float %low, float 2.0)
  %r = fneg float %clamped
  ret float %r
}

define float @saturate_magnitude(float %a, float %b) {
  ; INPUT: 0xbf000000 0
  %x = fadd float %a, %b
  %negated = fneg float %x
  %magnitude = call float @llvm.maxnum(float %x, float %negated)
  %low = call float @llvm.maxnum(float %magnitude, float 0.0)
  %r = call float @llvm.minnum(float %low, float 1.0)
  ret float %r
}

define float @get_fraction(float %a) {
  ; INPUT: 0x7f800000
  %floor = call float @llvm.floor(float %a)
  %difference = fsub float %a, %floor
  %fraction = call float @llvm.minnum(float %difference, float 0x3FEFFFFFE0000000)
  %is_nan = fcmp uno float %a, 0.0
  %r = select i1 %is_nan, float %a, float %fraction
  ret float %r
}

define float @accumulate_half_products(i32 %a, i32 %b, float %c) {
  ; INPUT: 0 0 1
  %u = bitcast i32 %a to <2 x half>
  %v = bitcast i32 %b to <2 x half>
  %u_squared = fmul <2 x half> %u, %u
  %v_squared = fmul <2 x half> %v, %v
  %u0 = extractelement <2 x half> %u_squared, i32 0
  %u1 = extractelement <2 x half> %u_squared, i32 1
  %v0 = extractelement <2 x half> %v_squared, i32 0
  %v1 = extractelement <2 x half> %v_squared, i32 1
  %x0 = fpext half %u0 to float
  %x1 = fpext half %u1 to float
  %y0 = fpext half %v0 to float
  %y1 = fpext half %v1 to float
  %sum = call contract float @llvm.fma(float %x0, float %y0, float %c)
  %r = call contract float @llvm.fma(float %x1, float %y1, float %sum)
  ret float %r
}

define i32 @add_bits_of_negated_half(half %a, i32 %b) {
  ; INPUT: 0x3c00 0
  %negated = fneg half %a
  %bits = bitcast half %negated to i16
  %partial = insertelement <2 x i16> poison, i16 %bits, i32 0
  %x = insertelement <2 x i16> %partial, i16 %bits, i32 1
  %y = bitcast i32 %b to <2 x i16>
  %sum = add <2 x i16> %x, %y
  %r = bitcast <2 x i16> %sum to i32
  ret i32 %r
}

define i64 @negate_reinterpreted_lanes(float %a, float %b) {
  ; INPUT: 0x3c003c00 0x3f800000
  %product = fmul float %a, %b
  %partial = insertelement <2 x float> poison, float %a, i32 0
  %words = insertelement <2 x float> %partial, float %product, i32 1
  %halves = bitcast <2 x float> %words to <4 x half>
  %negated = fneg <4 x half> %halves
  %square = fmul <4 x half> %negated, splat (half 3.0)
  %r = bitcast <4 x half> %square to i64
  ret i64 %r
}

define float @multiply_legacy_by_constant(float %a) {
  ; INPUT: 0
  %r = call float @llvm.amdgcn.fmul.legacy(float %a, float -2.0)
  ret float %r
}

define float @negate_legacy_product(float %a, float %b) {
  ; INPUT: 0 0x3f800000
  %product = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
  %r = fneg float %product
  ret float %r
}

define float @get_median_with_infinity(float %a, float %b) {
  ; INPUT: 0x7fc00000 0x3f800000
  %r = call float @llvm.amdgcn.fmed3(float %a, float %b, float 0xFFF0000000000000)
  ret float %r
}

define float @negate_median(float %a, float %b, float %c) {
  ; INPUT: 0x7fc00000 0x3f800000 0x40000000
  %median = call float @llvm.amdgcn.fmed3(float %a, float %b, float %c)
  %r = fneg float %median
  ret float %r
}

define i64 @scale_negated_halves_as_float(i32 %a) {
  ; INPUT: 0x3c003c00
  %halves = bitcast i32 %a to <2 x half>
  %negated = fneg <2 x half> %halves
  %x = bitcast <2 x half> %negated to float
  %partial = insertelement <2 x float> poison, float %x, i32 0
  %pair = insertelement <2 x float> %partial, float %x, i32 1
  %product = fmul <2 x float> %pair, <float 3.0, float 5.0>
  %r = bitcast <2 x float> %product to i64
  ret i64 %r
}

define i32 @convert_to_unsigned_bit(float %a) {
  ; INPUT: 0x3fc00000
  %bit = fptoui float %a to i1
  %r = zext i1 %bit to i32
  ret i32 %r
}

define i32 @convert_to_signed_bit(float %a) {
  ; INPUT: 0xbfc00000
  %bit = fptosi float %a to i1
  %r = zext i1 %bit to i32
  ret i32 %r
}
