; The freeze that protects a shift does not lengthen a test of one bit.
; RUN: gpusafe compile %s --target sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 --emit llvm -o %t.ll
; RUN: FileCheck %s --check-prefix=FROZEN < %t.ll
; RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.zeros((64, 2), 'i1'))"
; RUN: gpusafe run %s --against %t.ll --grid 1 --block 64 %t.npy 81985529216486895

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: .entry bits(
; CHECK: shr.u64
; CHECK: and.b{{.*}}, 1;
; CHECK: shl.b64
; CHECK: and.b64 {{.*}}, 80;
; FROZEN: %[[MOVED:.*]] = lshr i64
; FROZEN-NEXT: freeze i64 %[[MOVED]]
define ptx_kernel void @bits(ptr %out, i64 %seed) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %n = zext i32 %thread to i64
  %word = mul i64 %seed, %seed
  %up = shl i64 1, %n
  %one = and i64 %up, %word
  %clear = icmp eq i64 %one, 0
  %first = getelementptr [2 x i8], ptr %out, i64 %n
  %a = zext i1 %clear to i8
  store volatile i8 %a, ptr %first
  %down = lshr i64 80, %n
  %two = and i64 %seed, %down
  %set = icmp ne i64 %two, 0
  %second = getelementptr i8, ptr %first, i64 1
  %b = zext i1 %set to i8
  store volatile i8 %b, ptr %second
  ret void
}
