; The semantics are SequentiallyConsistent, without a storage class.
; RUN: llc -O0 %s -o - | FileCheck %s
; CHECK: [[SEMANTICS:%[0-9]+]] = OpConstant %{{[0-9]+}} 16
; CHECK: OpControlBarrier {{.*}} [[SEMANTICS]]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  call void @llvm.spv.group.memory.barrier.with.group.sync()
  ret void
}
