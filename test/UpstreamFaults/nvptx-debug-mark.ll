; Optimised PTX is marked as built for a debugger.

; RUN: llc -O3 -mcpu=sm_90 %s -o - | FileCheck %s
; CHECK: .target sm_90, debug

target triple = "nvptx64-nvidia-cuda"

define void @do_nothing() !dbg !3 {
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, isOptimized: true, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "kernel.cu", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "do_nothing", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
