; An initializer may have wide integers, large arrays, and addresses of
; variables and functions.

; RUN: %launch %s --grid 1 --block 1 int64[4] 0 | FileCheck %s
; CHECK: array: -1 3 7 14;
; CHECK-NEXT: exit 0

; RUN: %launch %s --grid 1 --block 1 int64[4] 1 | FileCheck %s --check-prefix MISMATCH

@wide = constant [2 x i128] [i128 1, i128 -2]
@numbers = constant [3 x i64] [i64 1, i64 2, i64 3]
@record = constant {[10000 x i64], ptr, i64}
  {[10000 x i64] zeroinitializer, ptr getelementptr (i64, ptr @numbers, i64 2), i64 7}
@functions = constant [2 x ptr] [ptr @double, ptr @do_nothing]

define i64 @double(i64 %value) {
  %result = shl i64 %value, 1
  ret i64 %result
}

define void @do_nothing() {
  ret void
}

define ptx_kernel void @read_variables(ptr %results, i32 %index) {
  %high = load i64, ptr getelementptr (i64, ptr @wide, i64 3)
  %address = load ptr, ptr getelementptr (i64, ptr @record, i64 10000)
  %number = load i64, ptr %address
  %last = load i64, ptr getelementptr (i64, ptr @record, i64 10001)
  %entry = getelementptr ptr, ptr @functions, i32 %index
  %function = load ptr, ptr %entry
  ; MISMATCH: initializers.ll:[[@LINE+1]]:3: error: the target of the indirect call is not a function with a body and the type of the call
  %doubled = call i64 %function(i64 %last)
  %first = insertelement <4 x i64> poison, i64 %high, i32 0
  %second = insertelement <4 x i64> %first, i64 %number, i32 1
  %third = insertelement <4 x i64> %second, i64 %last, i32 2
  %all = insertelement <4 x i64> %third, i64 %doubled, i32 3
  store <4 x i64> %all, ptr %results, align 8
  ret void
}
