; Inline PTX may have scopes, branches and registers that outlive it.

; DEFINE: %{run} = %launch %s --grid 1

; RUN: %{run} --block 1 --kernel forms float32[4] 2.5 | FileCheck %s --check-prefix FORMS
; FORMS: array: 2.0 3.5 1.0 8.0;

; RUN: %{run} --block 4 --kernel loop int32[4] | FileCheck %s --check-prefix LOOP
; LOOP: array: 100 101 103 106;
; LOOP-NEXT: exit 0

; RUN: %{run} --block 2 --kernel persistent uint32[2,3] | FileCheck %s --check-prefix PERSISTENT
; PERSISTENT: array: 4294967295 10 7 0 11 8;
; PERSISTENT-NEXT: exit 0

; RUN: %{run} --block 1 --kernel operands int64=1,2,0,0 | FileCheck %s --check-prefix OPERANDS
; OPERANDS: array: 2 1 -3 1234;
; OPERANDS-NEXT: exit 0

; RUN: %{run} --block 4 --kernel guarded_store int32[3] 3 | FileCheck %s --check-prefix GUARDED
; RUN: %{run} --block 4 --kernel guarded_store int32[3] 4 | FileCheck %s --check-prefix BOUNDS
; GUARDED: array: 0 1 2;
; GUARDED-NEXT: exit 0

; RUN: %{run} --block 1 --kernel unknown | FileCheck %s --check-prefix UNKNOWN
; RUN: %{run} --block 1 --kernel undefined int32[1] | FileCheck %s --check-prefix UNDEFINED

; RUN: %{run} --block 1 --kernel reflect int32[3] | FileCheck %s --check-prefix REFLECT
; RUN: %{run} --block 1 --kernel reflect int32[3] --target sm_120a | FileCheck %s --check-prefix TARGET
; REFLECT: array: 860 1 0;
; TARGET: array: 1200 1 0;

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @forms(ptr %results, float %value) {
  %rounded = call float asm "cvt.ftz.rni.f32.f32 $0, $1;", "=f,f"(float %value)
  %sum = call float asm "add.f32 $0, $1, 0d3FF0000000000000;", "=f,f"(float %value)
  %outer = call float asm "{ .reg .f32 t; mov.f32 t, 1.0; { .reg .f32 t; mov.f32 t, 2.0; } mov.f32 $0, t; }", "=f"()
  %half = call half asm "{.reg.b32 f, ULP; .reg.b16 r; cvt.f32.f16 f,$1; ex2.approx.ftz.f32 f,f; mov.b32 ULP, 0x33800000U; fma.rn.f32 f,f,ULP,f; cvt.rn.f16.f32 r,f; mov.b16 $0,r;}", "=h,h"(half 3.0)
  %power = fpext half %half to float
  %first = insertelement <4 x float> poison, float %rounded, i32 0
  %second = insertelement <4 x float> %first, float %sum, i32 1
  %third = insertelement <4 x float> %second, float %outer, i32 2
  %all = insertelement <4 x float> %third, float %power, i32 3
  store <4 x float> %all, ptr %results
  ret void
}

; The threads leave the loop in different iterations, and reconverge after it.
define ptx_kernel void @loop(ptr %results) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %sum = call i32 asm "{ .reg .pred p; .reg .b32 i; mov.u32 i, $1; next${:uid}: setp.eq.u32 p, i, 0; @p bra done; add.u32 $0, $0, i; sub.u32 i, i, 1; bra next${:uid}; done: }", "=r,r,0"(i32 %index, i32 85)
  %lanes = call i32 @llvm.nvvm.activemask()
  %total = add i32 %sum, %lanes
  %element = getelementptr i32, ptr %results, i32 %index
  store i32 %total, ptr %element
  ret void
}

define ptx_kernel void @persistent(ptr %results) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void asm sideeffect "{ .reg .b32 saved;", ""()
  call void asm sideeffect "add.u32 saved, $0, 7;", "r"(i32 %index)
  %low = call i32 asm sideeffect "add.cc.u32 $0, $1, -1;", "=r,r"(i32 %index)
  %high = call i32 asm sideeffect "addc.u32 $0, 10, 0;", "=r"()
  %saved = call i32 asm sideeffect "mov.u32 $0, saved;", "=r"()
  call void asm sideeffect "mov.u32 saved, 0; }", ""()
  %row = getelementptr [3 x i32], ptr %results, i32 %index
  call void asm sideeffect "st.u32 [$0], $1; st.u32 [$0+4], $2; st.u32 [$0+8], $3;", "l,r,r,r"(ptr %row, i32 %low, i32 %high, i32 %saved)
  ret void
}

@variable = addrspace(1) global i64 1234

define ptx_kernel void @operands(ptr %data) {
  %wide = load i128, ptr %data
  %halves = call {i64, i64} asm "mov.b128 {$1, $0}, $2;", "=l,=l,q"(i128 %wide)
  store {i64, i64} %halves, ptr %data
  call void asm sideeffect "st.u$1 [$0+$2], $3;", "l,n,n,n"(ptr %data, i32 64, i32 16, i32 -3)
  call void asm sideeffect "{ .reg .b64 t; ld.global.u64 t, [variable]; st.u64 [$0+24], t; }", "l"(ptr %data)
  ret void
}

define ptx_kernel void @guarded_store(ptr %data, i32 %count) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %isActive = icmp ult i32 %index, %count
  %element = getelementptr i32, ptr %data, i32 %index
  ; BOUNDS: inline-ptx.ll:[[@LINE+1]]:3: error: out-of-bounds write of 4 bytes by 'st.global.b32' at offset 12
  call void asm sideeffect "@$2 st.global.b32 [ $1 + 0 ], { $0 };", "r,l,b"(i32 %index, ptr %element, i1 %isActive)
  ret void
}

define ptx_kernel void @unknown() {
  ; UNKNOWN: inline-ptx.ll:[[@LINE+1]]:3: error: the interpreter does not support this inline assembly: {{.*}}'teleport
  call void asm sideeffect "teleport.b32;", ""()
  ret void
}

define ptx_kernel void @undefined(ptr %result) {
  ; UNDEFINED: inline-ptx.ll:[[@LINE+1]]:3: error: {{.*}} reads the undefined 'missing'
  call void asm sideeffect "st.u32 [$0], missing;", "l"(ptr %result)
  ret void
}

@architecture = private constant [12 x i8] c"__CUDA_ARCH\00"
@flushing = private constant [11 x i8] c"__CUDA_FTZ\00"
@other = private constant [6 x i8] c"OTHER\00"
declare i32 @__nvvm_reflect(ptr)

define ptx_kernel void @reflect(ptr %results) "target-cpu"="sm_86" {
  %first = call i32 @__nvvm_reflect(ptr @architecture)
  %second = call i32 @llvm.nvvm.reflect(ptr @flushing)
  %third = call i32 @__nvvm_reflect(ptr @other)
  call void asm sideeffect "st.u32 [$0], $1; st.u32 [$0+4], $2; st.u32 [$0+8], $3;", "l,r,r,r"(ptr %results, i32 %first, i32 %second, i32 %third)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
