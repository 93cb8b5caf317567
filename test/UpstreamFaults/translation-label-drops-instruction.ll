; The import drops the store after a label whose scope it cannot translate, so main returns 1.
; RUN: mlir-translate --import-llvm %s | mlir-translate --mlir-to-llvmir -o %t.ll && not lli %t.ll
; RUN: not grep store %t.ll

@status = global i32 1
define i32 @main() {
  call void @clear_status()
  %status = load i32, ptr @status
  ret i32 %status
}
define void @clear_status() !dbg !3 {
    #dbg_label(!6, !7)
  store i32 0, ptr @status
  ret void
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Ada95, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.adb", directory: ".")
!3 = distinct !DISubprogram(name: "clear_status", scope: !2, file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{null, !5})
!5 = !DISubrangeType(name: "small", size: 8, baseType: !DIBasicType(name: "byte", size: 8, encoding: DW_ATE_unsigned))
!6 = !DILabel(scope: !3, name: "start", file: !2, line: 1)
!7 = !DILocation(line: 1, scope: !3)
