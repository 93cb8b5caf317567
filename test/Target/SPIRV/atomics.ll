; Atomics and fences of every ordering and scope, from 16 threads in two workgroups.
; RUN: %run-shader %s --groups 2 --disassemble '0=int32([0,0,-1,0,0,-99,99,0,-1,0,0,0,0,0,0])' \
; RUN:   '1=float32([0.5,100,-100,0])' '2=uint64([0,1])' | FileCheck %s
; CHECK: capabilities: Int64 Int64Atomics RoundingModeRTE Shader SignedZeroInfNanPreserve;
; CHECK: binding 0: 120 -120 -16 15 0 7 -8 -1 0 7 1 16 6 28 16;
; CHECK: binding 1: 120.5 0.0 15.0 2.5;
; CHECK: binding 2: 68719476736 2;
; CHECK: OpDecorate {{.*}} Coherent

target triple = "spirv1.6-unknown-vulkan1.3-compute"
%words = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
%floats = type target("spirv.VulkanBuffer", [0 x float], 12, 1)
%longs = type target("spirv.VulkanBuffer", [0 x i64], 12, 1)
@name = private constant [2 x i8] c"a\00"
@shared = addrspace(3) global i32 zeroinitializer
@own = internal addrspace(10) global i32 0

define internal ptr addrspace(11) @get_word(i32 %index) {
  %handle = call %words @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %pointer = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %handle, i32 %index)
  ret ptr addrspace(11) %pointer
}

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="8,1,1" {
  %thread = call i32 @llvm.spv.thread.id.i32(i32 0)
  %local = call i32 @llvm.spv.thread.id.in.group.i32(i32 0)
  %signed = sub i32 %thread, 8
  %inverted = xor i32 %thread, -1
  %p0 = call ptr addrspace(11) @get_word(i32 0)
  %p1 = getelementptr i32, ptr addrspace(11) %p0, i32 1
  %p2 = getelementptr i32, ptr addrspace(11) %p0, i32 2
  %p3 = getelementptr i32, ptr addrspace(11) %p0, i32 3
  %p4 = getelementptr i32, ptr addrspace(11) %p0, i32 4
  %p5 = getelementptr i32, ptr addrspace(11) %p0, i32 5
  %p6 = getelementptr i32, ptr addrspace(11) %p0, i32 6
  %p7 = getelementptr i32, ptr addrspace(11) %p0, i32 7
  %p8 = getelementptr i32, ptr addrspace(11) %p0, i32 8
  %p9 = getelementptr i32, ptr addrspace(11) %p0, i32 9
  %p10 = getelementptr i32, ptr addrspace(11) %p0, i32 10
  %p11 = getelementptr i32, ptr addrspace(11) %p0, i32 11
  %p12 = getelementptr i32, ptr addrspace(11) %p0, i32 12
  %p13 = getelementptr i32, ptr addrspace(11) %p0, i32 13
  %p14 = getelementptr i32, ptr addrspace(11) %p0, i32 14

  ; The scope is Device (1) or Workgroup (2). An ordering covers all storage classes (2368).
  ; CHECK: OpAtomicIAdd {{.*}} %uint_1 %uint_0
  atomicrmw add ptr addrspace(11) %p0, i32 %thread monotonic
  ; CHECK: OpAtomicISub {{.*}} %uint_1 %uint_2370
  atomicrmw sub ptr addrspace(11) %p1, i32 %thread syncscope("device") acquire
  ; CHECK: OpAtomicAnd {{.*}} %uint_1 %uint_2372
  atomicrmw and ptr addrspace(11) %p2, i32 %inverted release
  ; CHECK: OpAtomicOr {{.*}} %uint_1 %uint_2376
  atomicrmw or ptr addrspace(11) %p3, i32 %thread acq_rel
  ; CHECK: OpMemoryBarrier %uint_1 %uint_2376
  ; CHECK: OpAtomicXor {{.*}} %uint_1 %uint_2376
  atomicrmw xor ptr addrspace(11) %p4, i32 %thread seq_cst
  atomicrmw max ptr addrspace(11) %p5, i32 %signed monotonic
  atomicrmw min ptr addrspace(11) %p6, i32 %signed monotonic
  atomicrmw umax ptr addrspace(11) %p7, i32 %signed monotonic
  atomicrmw umin ptr addrspace(11) %p8, i32 %signed monotonic
  atomicrmw xchg ptr addrspace(11) %p9, i32 7 monotonic
  ; CHECK: OpAtomicCompareExchange {{.*}} %uint_1 %uint_2376 %uint_2370
  %pair = cmpxchg ptr addrspace(11) %p10, i32 0, i32 1 release acquire
  %succeeded = extractvalue { i32, i1 } %pair, 1
  %amount = select i1 %succeeded, i32 16, i32 0
  atomicrmw add ptr addrspace(11) %p11, i32 %amount monotonic
  atomicrmw uinc_wrap ptr addrspace(11) %p12, i32 9 monotonic

  ; CHECK: OpAtomicIAdd {{.*}} %uint_2 %uint_0
  atomicrmw add ptr addrspace(3) @shared, i32 %local syncscope("workgroup") monotonic
  ; CHECK: OpMemoryBarrier %uint_2 %uint_2372
  fence syncscope("workgroup") release
  call void @llvm.spv.group.memory.barrier.with.group.sync()
  ; CHECK: OpMemoryBarrier %uint_2 %uint_2370
  fence syncscope("subgroup") acquire
  ; CHECK: OpAtomicLoad {{.*}} %uint_2 %uint_2370
  %sum = load atomic i32, ptr addrspace(3) @shared syncscope("singlethread") acquire, align 4
  ; CHECK: OpAtomicStore {{.*}} %uint_1 %uint_2372
  store atomic i32 %sum, ptr addrspace(11) %p13 release, align 4
  atomicrmw add ptr addrspace(10) @own, i32 1 seq_cst
  %one = load atomic i32, ptr addrspace(10) @own seq_cst, align 4
  atomicrmw add ptr addrspace(11) %p14, i32 %one monotonic

  %floats = call %floats @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @name)
  %f0 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%floats %floats, i32 0)
  %f1 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%floats %floats, i32 1)
  %f2 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%floats %floats, i32 2)
  %f3 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%floats %floats, i32 3)
  %value = uitofp i32 %thread to float
  atomicrmw fadd ptr addrspace(11) %f0, float %value monotonic
  atomicrmw fmin ptr addrspace(11) %f1, float %value monotonic
  atomicrmw fmaximum ptr addrspace(11) %f2, float %value monotonic
  atomicrmw xchg ptr addrspace(11) %f3, float 2.5 monotonic

  %longs = call %longs @llvm.spv.resource.handlefrombinding(i32 0, i32 2, i32 1, i32 0, ptr @name)
  %l0 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%longs %longs, i32 0)
  %l1 = call ptr addrspace(11) @llvm.spv.resource.getpointer(%longs %longs, i32 1)
  atomicrmw add ptr addrspace(11) %l0, i64 4294967296 monotonic
  cmpxchg weak ptr addrspace(11) %l1, i64 1, i64 2 seq_cst seq_cst
  ret void
}
