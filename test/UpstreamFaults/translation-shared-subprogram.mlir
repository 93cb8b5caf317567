// The wrapper gets the location of the function, and so its DISubprogram.
// RUN: mlir-opt --convert-func-to-llvm --mlir-print-debuginfo %s -o %t.mlir
// RUN: not mlir-translate --mlir-to-llvmir %t.mlir 2>&1 | FileCheck %s
// CHECK: DISubprogram attached to more than one function

#file = #llvm.di_file<"f.py" in ".">
#unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = #file, isOptimized = true, emissionKind = LineTablesOnly>
#subprogram = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #unit, scope = #file, name = "f", file = #file, subprogramFlags = "Definition", type = #llvm.di_subroutine_type<>>
func.func @f() attributes {llvm.emit_c_interface} {
  return
} loc(fused<#subprogram>["f.py":1:1])
