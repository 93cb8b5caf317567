; RUN: split-file %s %t
; DEFINE: %{name} =
; DEFINE: %{check} = sed -n p %t/start %t/%{name} > %t/%{name}.ll && \
; DEFINE:   %python %S/Inputs/check_spirv.py %t/%{name}.spv %t/%{name}.ll \
; DEFINE:   | FileCheck %s --check-prefix=%{name} --implicit-check-not=binding

;--- start
target triple = "spirv1.6-unknown-vulkan1.3-compute"
%buffer = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
%image = type target("spirv.Image", float, 5, 2, 0, 0, 2, 3)
@a = private constant [2 x i8] c"a\00"
@b = private constant [2 x i8] c"b\00"
attributes #0 = { "hlsl.shader"="compute" "hlsl.numthreads"="64,1,1" }

;--- SELECT
; A select of handles becomes one of indices.
; REDEFINE: %{name} = SELECT
; RUN: %{check}
; SELECT: OpStore binding 0 marked
define void @main() #0 {
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %c = icmp ult i32 %t, 4
  %one = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 1, ptr @a)
  %two = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 2, ptr @a)
  %h = select i1 %c, %buffer %one, %buffer %two
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 %t)
  store i32 1, ptr addrspace(11) %p
  ret void
}

;--- BINDINGS
; An index cannot select between two bindings, so the access is duplicated for each.
; REDEFINE: %{name} = BINDINGS
; RUN: %{check}
; BINDINGS-DAG: OpStore binding 0 marked
; BINDINGS-DAG: OpStore binding 1 plain
define void @main() #0 {
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %c = icmp ult i32 %t, 4
  %one = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %t, ptr @a)
  %two = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @b)
  %h = select i1 %c, %buffer %one, %buffer %two
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 %t)
  store i32 1, ptr addrspace(11) %p
  ret void
}

;--- LOOP_CARRIED
; A value loaded from one buffer selects the next buffer, through a phi of handles.
; REDEFINE: %{name} = LOOP_CARRIED
; RUN: %{check}
; LOOP_CARRIED: OpLoad binding 0 marked
; LOOP_CARRIED: OpStore binding 0 marked
define void @main() #0 {
entry:
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %first = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 0, ptr @a)
  br label %loop
loop:
  %h = phi %buffer [ %first, %entry ], [ %next, %loop ]
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 %t)
  %i = load i32, ptr addrspace(11) %p
  %next = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %i, ptr @a)
  %more = icmp ne i32 %i, 0
  br i1 %more, label %loop, label %exit
exit:
  store i32 %t, ptr addrspace(11) %p
  ret void
}

;--- CALL
; REDEFINE: %{name} = CALL
; RUN: %{check}
; CALL: OpStore binding 0 marked
define internal void @store_element(ptr %variable) {
  %i = load i32, ptr %variable
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %i, ptr @a)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 0)
  store i32 1, ptr addrspace(11) %p
  ret void
}
define void @main() #0 {
  %variable = alloca i32
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %marked = call i32 @llvm.spv.resource.nonuniformindex(i32 %t)
  store i32 %marked, ptr %variable
  call void @store_element(ptr %variable)
  ret void
}

;--- COUNTER
; REDEFINE: %{name} = COUNTER
; RUN: %{check}
; COUNTER: capabilities:;
; COUNTER: OpStore binding 0 plain
define void @main() #0 {
entry:
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1021, i32 %i, ptr @a)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 %t)
  store i32 %i, ptr addrspace(11) %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 1021
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

;--- ATOMIC
; REDEFINE: %{name} = ATOMIC
; RUN: %{check}
; ATOMIC: OpAtomicIAdd binding 0 marked
define void @main() #0 {
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %t, ptr @a)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 0)
  %old = atomicrmw add ptr addrspace(11) %p, i32 1 syncscope("device") monotonic
  ret void
}

;--- IMAGE
; REDEFINE: %{name} = IMAGE
; RUN: %{check}
; IMAGE: capabilities: ShaderNonUniform StorageTexelBufferArrayNonUniformIndexing;
; IMAGE: OpLoad binding 0 marked
; IMAGE: OpImageWrite binding 0 marked
define void @main() #0 {
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %h = call %image @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %t, ptr @a)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%image %h, i32 0)
  store float 1.0, ptr addrspace(11) %p
  ret void
}

;--- HELPER
; Clang keeps handles in memory and creates all of them in one helper function. Only the
; access with a divergent handle needs the decoration.
; REDEFINE: %{name} = HELPER
; RUN: %{check}
; RUN: not gpusafe check %t/HELPER.ll 2>&1 | FileCheck %s --check-prefix=FINDING
; HELPER-DAG: OpStore binding 0 marked
; HELPER-DAG: OpStore binding 0 plain
; FINDING: HELPER.ll:{{[1-9][0-9]*}}:3: error: {{.*}} [nonuniform-index]
define internal void @create_handle(ptr %variable, i32 %i) {
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %i, ptr @a)
  store %buffer %h, ptr %variable
  ret void
}
define void @main() #0 {
entry:
  %variable = alloca %buffer
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  call void @create_handle(ptr %variable, i32 1)
  %first = load %buffer, ptr %variable
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %first, i32 %t)
  store i32 1, ptr addrspace(11) %p
  %c = icmp ult i32 %t, 4
  br i1 %c, label %other, label %join
other:
  call void @create_handle(ptr %variable, i32 2)
  br label %join
join:
  %h = load %buffer, ptr %variable
  %q = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 0)
  store i32 2, ptr addrspace(11) %q
  ret void
}

;--- LOCALS
; SPIR-V has no select of pointers into variables either.
; REDEFINE: %{name} = LOCALS
; RUN: %{check}
; LOCALS: OpStore binding 1 plain
define void @main() #0 {
  %x = alloca [4 x i32]
  %y = alloca [4 x i32]
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %i = call i32 @llvm.spv.thread.id.i32(i32 1)
  %j = call i32 @llvm.spv.thread.id.i32(i32 2)
  %xi = getelementptr [4 x i32], ptr %x, i32 0, i32 %i
  %yi = getelementptr [4 x i32], ptr %y, i32 0, i32 %i
  store i32 %t, ptr %xi
  store i32 %i, ptr %yi
  %c = icmp ult i32 %t, 4
  %either = select i1 %c, ptr %x, ptr %y
  %element = getelementptr [4 x i32], ptr %either, i32 0, i32 %j
  %value = load i32, ptr %element
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @b)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 %t)
  store i32 %value, ptr addrspace(11) %p
  ret void
}

;--- TOKENS
; REDEFINE: %{name} = TOKENS
; RUN: %{check}
; RUN: not gpusafe compile %t/TOKENS.ll --target vulkan --emit mlir 2>&1 | FileCheck %s --check-prefix=ERROR
; TOKENS: OpStore binding 0 marked
; ERROR: error: MLIR cannot hold this shader's convergence tokens
define void @main() convergent #0 {
  %token = call token @llvm.experimental.convergence.entry()
  %t = call i32 @llvm.spv.thread.id.i32(i32 0)
  %sum = call i32 @llvm.spv.wave.reduce.sum.i32(i32 %t) [ "convergencectrl"(token %token) ]
  %h = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 8, i32 %t, ptr @a)
  %p = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %h, i32 0)
  store i32 %sum, ptr addrspace(11) %p
  ret void
}
