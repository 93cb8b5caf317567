; Properties that clang and Triton emit, and that MLIR's importer drops, reach the back end.
; RUN: gpusafe compile %s --target sm_90 | FileCheck %s
; RUN: gpusafe compile %s --target sm_90 --emit mlir | FileCheck %s --check-prefix=MLIR
; RUN: gpusafe compile %s --target sm_90 -O0 | FileCheck %s --check-prefix=DEBUG
; RUN: gpusafe compile %s --target sm_90 --emit bin -o %t.cubin

target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; CHECK: .target sm_90{{$}}
; DEBUG: .target sm_90, debug

; The host writes a __constant__ variable, so a load must not fold to its initializer.
; MLIR: llvm.mlir.global {{.*}} @weight{{.*}} externally_initialized
@weight = addrspace(4) externally_initialized constant i32 0
; CHECK-LABEL: .entry read_constant
; CHECK: ld.const.b32
define ptx_kernel void @read_constant(ptr %out) {
  %weight = load i32, ptr addrspace(4) @weight
  store i32 %weight, ptr %out
  ret void
}

; A tensor map must stay in the parameters, and not be copied to the stack.
; CHECK-LABEL: .entry tensor_map
; CHECK-NOT: .local
; CHECK: cvta.param
define ptx_kernel void @tensor_map(ptr byval([128 x i8]) align 64 "nvvm.grid_constant" %map) {
  call void asm sideeffect "prefetch.tensormap [$0];", "l"(ptr %map)
  ret void
}

; CHECK-LABEL: .entry short_pointers
; CHECK: st.global.b32 [%rd{{[0-9]+}}+4]
define ptx_kernel void @short_pointers(ptr addrspace(1) %table) !dbg !3 {
  %second = getelementptr ptr addrspace(3), ptr addrspace(1) %table, i64 1
  store i32 1, ptr addrspace(1) %second, !dbg !4
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, isOptimized: true, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "kernel.py", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "short_pointers", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 1, scope: !3)
