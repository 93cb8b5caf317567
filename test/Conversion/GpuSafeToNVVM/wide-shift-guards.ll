; Each function must give 0 for n = 2^32, whatever form its guard has. Stock LLVM
; reads only the low word of n: its PTX has no test at all.
; RUN: opt -O3 %s | llc -mcpu=sm_90 | FileCheck %s --check-prefix=STOCK --implicit-check-not=setp

; RUN: gpusafe compile %s --target sm_90 -O1 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 -O2 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 --emit llvm | opt -O3 | llc -mcpu=sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 --emit mlir | mlir-translate --mlir-to-llvmir \
; RUN:   | opt -O3 | llc -mcpu=sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 -O0 | FileCheck %s --check-prefix=O0

target triple = "nvptx64-nvidia-cuda"

; STOCK-LABEL: .visible {{.*}} plain(
; CHECK-LABEL: .visible {{.*}} plain(
; CHECK: setp
; O0-LABEL: .visible {{.*}} plain(
; O0: setp.lt.u64
; O0: selp
; O0: ret
define i64 @plain(i64 %x, i64 %n) {
  %ok = icmp ult i64 %n, 64
  %v = shl i64 %x, %n
  %r = select i1 %ok, i64 %v, i64 0
  ret i64 %r
}

define internal i32 @shift(i32 %x, i32 %n) {
  %v = lshr i32 %x, %n
  ret i32 %v
}

; STOCK-LABEL: .visible {{.*}} in_callee(
; CHECK-LABEL: .visible {{.*}} in_callee(
; CHECK: setp
define i32 @in_callee(i32 %x, i64 %n) {
  %ok = icmp ult i64 %n, 32
  %low = trunc i64 %n to i32
  %v = call i32 @shift(i32 %x, i32 %low)
  %r = select i1 %ok, i32 %v, i32 0
  ret i32 %r
}

; STOCK-LABEL: .visible {{.*}} in_memory(
; CHECK-LABEL: .visible {{.*}} in_memory(
; CHECK: setp
define i64 @in_memory(i64 %x, i64 %n) {
  %slot = alloca i64
  store i64 0, ptr %slot
  %ok = icmp ult i64 %n, 64
  br i1 %ok, label %then, label %join
then:
  %v = shl i64 %x, %n
  store i64 %v, ptr %slot
  br label %join
join:
  %r = load i64, ptr %slot
  ret i64 %r
}

define internal i64 @arithmetic(i64 %x, i64 %n) {
  %v = ashr i64 %x, %n
  ret i64 %v
}

; LLVM makes the logical shift, from an arithmetic one of a positive value.
; STOCK-LABEL: .visible {{.*}} from_ashr(
; CHECK-LABEL: .visible {{.*}} from_ashr(
; CHECK: setp
define i64 @from_ashr(i32 %x, i64 %n) {
  %ok = icmp ult i64 %n, 64
  %wide = zext i32 %x to i64
  %v = call i64 @arithmetic(i64 %wide, i64 %n)
  %r = select i1 %ok, i64 %v, i64 0
  ret i64 %r
}

; LLVM makes the shift, from a division.
; STOCK-LABEL: .visible {{.*}} from_division(
; CHECK-LABEL: .visible {{.*}} from_division(
; CHECK-NOT: div.
; CHECK: setp
; CHECK-NOT: div.
define i64 @from_division(i64 %x, i64 %n) {
  %ok = icmp ult i64 %n, 64
  br i1 %ok, label %then, label %join
then:
  %power = shl i64 1, %n
  %v = udiv i64 %x, %power
  br label %join
join:
  %r = phi i64 [ %v, %then ], [ 0, %0 ]
  ret i64 %r
}

; LLVM makes the shift from a funnel shift, and the branch then removes its mask.
; STOCK-LABEL: .visible {{.*}} from_funnel(
; CHECK-LABEL: .visible {{.*}} from_funnel(
; CHECK: setp
define i64 @from_funnel(i64 %x, i64 %n) {
  %slot = alloca i64
  store i64 0, ptr %slot
  %ok = icmp ult i64 %n, 64
  br i1 %ok, label %then, label %join
then:
  %v = call i64 @llvm.fshl.i64(i64 %x, i64 0, i64 %n)
  store i64 %v, ptr %slot
  br label %join
join:
  %r = load i64, ptr %slot
  ret i64 %r
}

; The low word is in range, which lets the back end drop a freeze.
; STOCK-LABEL: .visible {{.*}} low_word_masked(
; CHECK-LABEL: .visible {{.*}} low_word_masked(
; CHECK: setp
; O0-LABEL: .visible {{.*}} low_word_masked(
; O0: setp
define i64 @low_word_masked(i64 %v) {
  %n = and i64 %v, u0xFF0000003F
  %ok = icmp ult i64 %n, 64
  %shifted = shl i64 5, %n
  %r = select i1 %ok, i64 %shifted, i64 0
  ret i64 %r
}
