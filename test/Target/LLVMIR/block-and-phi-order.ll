; The round trip preserves the order of blocks and of incoming values, on which the decisions of
; LLVM's passes depend, and it adds no debug location.
; RUN: gpusafe compile %s --target sm_90 -O0 --emit llvm | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: define void @reverse_layout
; CHECK: phi i32 [ 1, {{.*}} ], [ 2, {{.*}} ], [ 3, {{.*}} ]
; CHECK-NEXT: phi i32 [ 6, {{.*}} ], [ 4, {{.*}} ], [ 5, {{.*}} ]
; CHECK: store volatile i32 10
; CHECK: store volatile i32 20
define void @reverse_layout(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %early, label %join
join:
  %x = phi i32 [ 1, %late ], [ 2, %entry ], [ 3, %early ]
  %y = phi i32 [ 6, %early ], [ 4, %late ], [ 5, %entry ]
  store volatile i32 %x, ptr %p
  store volatile i32 %y, ptr %p
  ret void
late:
  store volatile i32 10, ptr %p
  br label %join
early:
  store volatile i32 20, ptr %p
  br i1 %d, label %late, label %join
}

; CHECK-LABEL: define void @lines
; CHECK-NEXT: store volatile i32 1, ptr %0, align 4{{$}}
; CHECK-NEXT: call void @llvm.nvvm.membar.cta(){{$}}
; CHECK-NEXT: ret void, !dbg
define void @lines(ptr %p) !dbg !3 {
  store volatile i32 1, ptr %p
  call void @llvm.nvvm.membar.cta()
  ret void, !dbg !4
}

; Two inlined call sites with the same line and column stay distinct.
; CHECK-LABEL: define void @distinct_call_sites
; CHECK-NEXT: store {{.*}} !dbg ![[FIRST:[0-9]+]]
; CHECK-NEXT: store {{.*}} !dbg ![[FIRST]]
; CHECK-NEXT: store {{.*}} !dbg ![[SECOND:[0-9]+]]
; CHECK: ![[FIRST]] = !DILocation(line: 2, {{.*}} inlinedAt: ![[CALL:[0-9]+]])
; CHECK: ![[CALL]] = distinct !DILocation(line: 6,
; CHECK: ![[SECOND]] = !DILocation(line: 2, {{.*}} inlinedAt: ![[OTHER:[0-9]+]])
; CHECK: ![[OTHER]] = distinct !DILocation(line: 6,
define void @distinct_call_sites(ptr %p) !dbg !5 {
  store volatile i32 1, ptr %p, !dbg !DILocation(line: 2, scope: !3, inlinedAt: !6)
  store volatile i32 2, ptr %p, !dbg !DILocation(line: 2, scope: !3, inlinedAt: !6)
  store volatile i32 3, ptr %p, !dbg !DILocation(line: 2, scope: !3, inlinedAt: !7)
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "lines.cu", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "lines", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
!5 = distinct !DISubprogram(name: "distinct_call_sites", file: !1, line: 5, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DILocation(line: 6, scope: !5)
!7 = distinct !DILocation(line: 6, scope: !5)
