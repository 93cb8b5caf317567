; The x86 back end drops the sign bits above a 16-bit product.

; RUN: %check-memory %s --stock llc --run x86-64:3

; MEMORY: shift_wide_products u16 [-4096, 4096] * 4 + [1024] * 8 -> u16 [-4, 4] * 4
define void @shift_wide_products(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %a = load <8 x i16>, ptr %p
  %b = load <8 x i16>, ptr %q
  %x = sext <8 x i16> %a to <8 x i64>
  %y = sext <8 x i16> %b to <8 x i64>
  %product = mul <8 x i64> %x, %y
  %shifted = lshr <8 x i64> %product, splat (i64 20)
  %result = trunc <8 x i64> %shifted to <8 x i16>
  store <8 x i16> %result, ptr %p
  ret void
}
