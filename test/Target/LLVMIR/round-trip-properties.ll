; Every property that MLIR's LLVM dialect lacks is in the output (import_drops_attributes).
; The script compares the output with `opt -S` of this file, line by line.
; RUN: opt -S %s -o %t.expected
; RUN: gpusafe compile %s --target x86-64 --emit llvm -O0 -o %t.actual
; RUN: %python %S/Inputs/compare_ir.py %t.expected %t.actual

target triple = "x86_64-unknown-linux-gnu"

module asm ".set answer, 42"

%pair = type { i32, i64 }
%packed = type <{ i8, i32 }>

$keyed = comdat any
$unique = comdat nodeduplicate

@large = global [4 x i32] zeroinitializer, code_model "large"
@small = external global i32, code_model "small"
@general = thread_local global i32 1
@dynamic = thread_local(localdynamic) global i32 1
@initial = thread_local(initialexec) global i32 1
@local = thread_local(localexec) global i32 1
@partitioned = global i32 1, section ".data.one", partition "part", align 64
@exported = dllexport global i32 1
@imported = external dllimport global i32
@unsanitized = global i32 1, no_sanitize_address, no_sanitize_hwaddress
@dynamically_initialized = global i32 1, sanitize_address_dyninit
@host_written = externally_initialized global i32 0
@keyed = linkonce_odr global i32 0, comdat
@unique = weak protected unnamed_addr constant i32 0, comdat
@absolute = external hidden global i8, !absolute_symbol !0
@dependent = global i32 0, section "meta", !associated !1
@excluded = private constant i8 0, section "gone", !exclude !2
@vtable = constant [2 x ptr] [ptr @callee, ptr null], !type !3, !type !4, !vcall_visibility !5
@attributed = global i32 0 "bss-section"="other"
@common = common global i32 0
@weak = extern_weak global i32
@wide = constant { i128, fp128, x86_fp80, bfloat, half } { i128 -2, fp128 0xL00000000000000018000000000000000, x86_fp80 0xK7FFFA000000000000001, bfloat 0xR7F81, half 0xH7C01 }
@signaling = constant [2 x float] [float 0x7FF0000020000000, float -0.0]
@negative_zeros = constant [2 x [2 x float]] [[2 x float] [float -0.0, float -0.0], [2 x float] [float -0.0, float -0.0]]
@zero_vectors = constant [2 x <2 x double>] [<2 x double> splat (double -0.0), <2 x double> splat (double -0.0)]
@flags = constant [3 x i1] [i1 true, i1 false, i1 true]
@odd = constant [2 x i24] [i24 -1, i24 5]
@partly_poison = constant <3 x i8> <i8 1, i8 poison, i8 undef>
@no_vectors = global [0 x <4 x float>] zeroinitializer
@no_rows = global [2 x [0 x i32]] zeroinitializer
@record = global %packed <{ i8 1, i32 2 }>
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @callee to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@table = constant [2 x ptr] [ptr @dispatched, ptr @dispatched_alias]
@llvm.used = appending global [1 x ptr] [ptr @excluded], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @callee, ptr @keyed }, { i32, ptr, ptr } { i32 2, ptr @callee, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @callee, ptr @keyed }]

@local_alias = dso_local thread_local(localexec) alias i32, ptr @local, partition "part"
@dispatched_alias = alias void (), ptr @dispatched
@dispatched = ifunc void (), ptr @resolve, partition "part"

define ptr @resolve() {
  ret ptr @callee
}

define void @callee() !kcfi_type !6 !prof !7 {
  ret void
}

declare void @placed() section "elsewhere"
declare i32 @personality(...)
declare preserve_nonecc void @preserves_none()
declare void @unprototyped()
declare nofpclass(nan) float @hinted(ptr captures(address) initializes((0, 4)) writable dead_on_unwind, ptr dead_on_return, i8 noext, float nofpclass(inf))

define swiftcc ptr @swift(ptr swiftself %self, ptr swiftasync %context, ptr swifterror %error, i32 "key"="value" %other) {
  ret ptr %self
}

define preserve_nonecc void @calls(ptr %pointer, i32 %value) prefix i32 123 prologue { i8, ptr } { i8 -112, ptr @large } personality ptr @personality {
  %error = alloca swifterror ptr
  %aligned = alloca i8, align 4294967296
  call void %pointer() [ "kcfi"(i32 42) ]
  call void @callee() [ "deopt"(i32 %value, ptr %aligned), "empty"(), "other"(i64 1) ]
  call preserve_nonecc void @preserves_none() nomerge nobuiltin "key"="value"
  %self = call swiftcc ptr %pointer(ptr swiftself %pointer, ptr swiftasync %pointer, ptr swifterror %error, i32 "key"="value" 1)
  call void @unprototyped(ptr byval(%pair) align 8 %pointer, i8 signext -1)
  call void asm sideeffect alignstack inteldialect unwind "nop", ""()
  call void asm sideeffect "", "=*m,r"(ptr elementtype(i32) %pointer, i32 %value)
  call void @llvm.x86.sse2.lfence() nomerge, !custom !6
  call void @llvm.assume(i1 true) [ "align"(ptr %pointer, i64 16) ]
  notail call void @callee()
  invoke void @callee() nomerge [ "deopt"(i32 %value) ] to label %normal unwind label %cleanup
normal:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup catch ptr @large filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %exception
}

define dllexport void @attributes() nocf_check sspstrong uwtable(sync) alignstack(32) "frame-pointer"="non-leaf-no-reserve" "probe-stack"="inline-asm" section ".text.one" partition "part" align 32 gc "shadow-stack" {
  ret void
}

define void @memory(ptr %pointer, float %value) {
  %a = load atomic volatile i32, ptr %pointer syncscope("singlethread") acquire, align 8, !custom !6
  %b = atomicrmw volatile fmaximum ptr %pointer, float %value syncscope("agent") release, align 16
  %c = atomicrmw usub_sat ptr %pointer, i32 %a monotonic
  %d = cmpxchg weak volatile ptr %pointer, i32 %a, i32 %c syncscope("wavefront") acq_rel seq_cst
  fence syncscope("singlethread") seq_cst, !mmra !8
  store atomic i32 %a, ptr %pointer unordered, align 4, !pcsections !9
  ret void
}

!llvm.ident = !{!9, !10}
!llvm.printf.fmts = !{!10}
!custom.list = !{!1}
!llvm.module.flags = !{!11, !12, !13, !14, !15}

!0 = !{i64 0, i64 256}
!1 = !{ptr @large}
!2 = !{}
!3 = !{i64 0, !"first"}
!4 = !{i64 8, !"second"}
!5 = !{i64 1}
!6 = !{i32 7}
!7 = !{!"synthetic_function_entry_count", i64 3}
!8 = !{!"prefix", !"suffix"}
!9 = !{!"one"}
!10 = !{!"two"}
!11 = !{i32 1, !"wide", i64 4294967297}
!12 = !{i32 5, !"list", !9}
!13 = !{i32 3, !"requirement", !{!"narrow", i8 1}}
!14 = !{i32 1, !"narrow", i8 1}
!15 = !{i32 2, !"Debug Info Version", i32 3}
