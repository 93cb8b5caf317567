; Values and pointers of kinds that SPIR-V lacks.
; RUN: %run-shader %s '0=uint32([100000,2,3,4,5,6,7,8])' '1=zeros(12,int32)' | FileCheck %s
; CHECK: binding 1: 704982704 35 30 13 2 7 8 -3 252 4 3 32;

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%words = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
@name = private constant [2 x i8] c"a\00"

define internal void @store_result(i32 %index, i32 %value) noinline {
  %handle = call %words @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @name)
  %pointer = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %handle, i32 %index)
  store i32 %value, ptr addrspace(11) %pointer
  ret void
}

; The optimiser computes this sum in 33 bits.
define i32 @sum_below(i32 %limit) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new_sum, %loop ]
  %new_sum = add i32 %sum, %i
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %limit
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new_sum
}

define i32 @sum_range(ptr addrspace(11) %begin, ptr addrspace(11) %end) noinline {
entry:
  br label %loop
loop:
  %pointer = phi ptr addrspace(11) [ %begin, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new_sum, %loop ]
  %value = load i32, ptr addrspace(11) %pointer
  %new_sum = add i32 %sum, %value
  %next = getelementptr i32, ptr addrspace(11) %pointer, i32 1
  %more = icmp ne ptr addrspace(11) %next, %end
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new_sum
}

define i32 @look_up(i32 %key) noinline {
entry:
  switch i32 %key, label %exit [ i32 0, label %zero i32 1, label %one i32 2, label %two i32 3, label %three ]
zero:
  br label %exit
one:
  br label %exit
two:
  br label %exit
three:
  br label %exit
exit:
  %value = phi i32 [ 9, %entry ], [ 17, %zero ], [ 4, %one ], [ 30, %two ], [ 1, %three ]
  ret i32 %value
}

define { i32, [2 x i32] } @choose(i1 %condition, i32 %value) noinline {
  %built = insertvalue { i32, [2 x i32] } zeroinitializer, i32 %value, 1, 1
  %chosen = select i1 %condition, { i32, [2 x i32] } %built, { i32, [2 x i32] } { i32 1, [2 x i32] [i32 2, i32 3] }
  ret { i32, [2 x i32] } %chosen
}

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,3" {
  %handle = call %words @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %first = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %handle, i32 0)
  %second = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %handle, i32 1)
  %vector = load <8 x i32>, ptr addrspace(11) %first, align 4
  %limit = extractelement <8 x i32> %vector, i32 0
  %two = extractelement <8 x i32> %vector, i32 1
  %r0 = call i32 @sum_below(i32 %limit)
  call void @store_result(i32 0, i32 %r0)

  %count = add i32 %two, 6
  %end = getelementptr i32, ptr addrspace(11) %first, i32 %count
  %r1 = call i32 @sum_range(ptr addrspace(11) %second, ptr addrspace(11) %end)
  call void @store_result(i32 1, i32 %r1)
  %r2 = call i32 @look_up(i32 %two)
  call void @store_result(i32 2, i32 %r2)

  %large = icmp ugt <8 x i32> %vector, <i32 0, i32 9, i32 0, i32 0, i32 9, i32 9, i32 9, i32 9>
  %mask = bitcast <8 x i1> %large to i8
  %r3 = zext i8 %mask to i32
  call void @store_result(i32 3, i32 %r3)
  %r4 = call i32 @llvm.vector.reduce.umin(<8 x i32> %vector)
  call void @store_result(i32 4, i32 %r4)
  %reversed = shufflevector <8 x i32> %vector, <8 x i32> poison, <5 x i32> <i32 7, i32 5, i32 6, i32 0, i32 1>
  %r5 = extractelement <5 x i32> %reversed, i32 %two
  call void @store_result(i32 5, i32 %r5)

  %is_two = icmp eq i32 %two, 2
  %aggregate = call { i32, [2 x i32] } @choose(i1 %is_two, i32 %count)
  %r6 = extractvalue { i32, [2 x i32] } %aggregate, 1, 1
  call void @store_result(i32 6, i32 %r6)

  %r7 = call i32 @llvm.spv.dot4add.i8packed(i32 1, i32 %two, i32 254)
  call void @store_result(i32 7, i32 %r7)
  %r8 = call i32 @llvm.spv.dot4add.u8packed(i32 -256, i32 %two, i32 254)
  call void @store_result(i32 8, i32 %r8)

  %floats = uitofp <8 x i32> %vector to <8 x float>
  %tail = shufflevector <8 x float> %floats, <8 x float> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 4>
  %transposed = call <4 x float> @llvm.matrix.transpose(<4 x float> %tail, i32 2, i32 2)
  %element = extractelement <4 x float> %transposed, i32 1
  %r9 = fptoui float %element to i32
  call void @store_result(i32 9, i32 %r9)
  %r10 = call i32 @llvm.spv.workgroup.size.i32(i32 %two)
  call void @store_result(i32 10, i32 %r10)
  %pair = shufflevector <8 x i32> %vector, <8 x i32> poison, <2 x i32> <i32 3, i32 3>
  %r11 = call i32 @llvm.spv.udot(<2 x i32> %pair, <2 x i32> %pair)
  call void @store_result(i32 11, i32 %r11)
  ret void
}
