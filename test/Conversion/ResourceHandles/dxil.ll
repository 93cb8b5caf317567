; DirectX's back end loses a marker that is not directly before the handle.
; RUN: gpusafe compile %s --target dxil --emit llvm | FileCheck %s
; RUN: gpusafe compile %nonuniform/llvm_dx_handle.mlir --target dxil --emit llvm \
; RUN:   | FileCheck %s --check-prefix=MARKED
; RUN: not gpusafe compile %s --target dxil 2>&1 | FileCheck %s --check-prefix=ERROR

; MARKED:      %[[I:.*]] = call i32 @llvm.dx.resource.nonuniformindex
; MARKED-NEXT: handlefrombinding{{.*}}, i32 %[[I]], ptr
; ERROR: error: {{.*}}--emit llvm

target triple = "dxil-pc-shadermodel6.6-compute"
%buffer = type target("dx.RawBuffer", i32, 1, 0)
@a = private constant [2 x i8] c"a\00"

; CHECK-LABEL: define internal void @store_element
; CHECK-NEXT: %[[I:.*]] = call i32 @llvm.dx.resource.nonuniformindex(i32 %0)
; CHECK-NEXT: handlefrombinding{{.*}}, i32 %[[I]], ptr
define internal void @store_element(i32 %i) {
  %h = call %buffer @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %i, ptr @a)
  %p = call ptr @llvm.dx.resource.getpointer(%buffer %h, i32 0)
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: define void @main
; CHECK-NOT: nonuniformindex
; CHECK: %[[S:.*]] = select i1 %{{.*}}, i32 1, i32 2
; CHECK-NEXT: %[[I:.*]] = call i32 @llvm.dx.resource.nonuniformindex(i32 %[[S]])
; CHECK-NEXT: handlefrombinding{{.*}}, i32 %[[I]], ptr
; CHECK-NEXT: getpointer
; CHECK-NEXT: store
; CHECK-NEXT: handlefrombinding{{.*}}, i32 8, i32 3, ptr
define void @main() #0 {
  %t = call i32 @llvm.dx.thread.id(i32 0)
  %marked = call i32 @llvm.dx.resource.nonuniformindex(i32 %t)
  call void @store_element(i32 %marked)
  %c = icmp ult i32 %t, 4
  %one = call %buffer @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 1, ptr @a)
  %two = call %buffer @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 2, ptr @a)
  %h = select i1 %c, %buffer %one, %buffer %two
  %p = call ptr @llvm.dx.resource.getpointer(%buffer %h, i32 0)
  store i32 1, ptr %p
  %three = call %buffer @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 3, ptr @a)
  %q = call ptr @llvm.dx.resource.getpointer(%buffer %three, i32 %t)
  store i32 1, ptr %q
  ret void
}
attributes #0 = { "hlsl.shader"="compute" "hlsl.numthreads"="64,1,1" }
