; IR as Triton and the AMD device libraries write it.
; RUN: %python %S/Inputs/check_findings.py %s %t

define ptx_kernel void @predicated(ptr addrspace(1) %p, i1 %u) "nvvm.reqntid"="128" {
  %n = call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 { $0 }, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %p, i1 %u)
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %divergent = icmp eq i32 %lane, 0
  %uniform = icmp eq i32 %n, 0
  call void asm sideeffect "@$0 bar.sync 0;", "b"(i1 %uniform)
  call void asm sideeffect "@$0 bar.sync 0;", "b"(i1 %divergent) ; FINDS: divergent-collective
  br i1 %divergent, label %vote, label %end
vote:
  %b = call i32 asm sideeffect "{ .reg .pred p; setp.ne.u32 p, $1, 0; vote.ballot.sync.b32 $0, p, 0xffffffff; }", "=r,r"(i32 %n) ; FINDS: divergent-collective
  br label %end
end:
  ret void
}

define ptx_kernel void @specialised(ptr addrspace(3) %roles) "nvvm.reqntid"="256" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %warp_id = lshr i32 %tid, 5
  %warp = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %warp_id, i32 0, i32 31)
  %first = icmp ult i32 %warp, 4
  br i1 %first, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 2, i32 128)
  call void @llvm.nvvm.barrier.cta.sync.all(i32 1) ; FINDS: unproven
  ret void
consumer:
  call void @llvm.nvvm.barrier.cta.sync.all(i32 1) ; FINDS: unproven
  call void @llvm.nvvm.barrier.cta.sync.all(i32 3) ; FINDS: divergent-collective
  ret void
}

define amdgpu_kernel void @size_from_implicit_arguments(i32 %n) "target-cpu"="gfx942" {
  %packet = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr i8, ptr addrspace(4) %packet, i64 12
  %narrow = load i16, ptr addrspace(4) %field
  %size = zext i16 %narrow to i32
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %start = mul i32 %block, %size
  %global = add i32 %start, %tid
  %wave = lshr i32 %global, 6
  %half = lshr i32 %global, 5
  %wave_uniform = icmp eq i32 %wave, %n
  %half_uniform = icmp eq i32 %half, %n
  br i1 %wave_uniform, label %convergent, label %next
convergent:
  %a = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 0.0, float 0.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  br label %next
next:
  br i1 %half_uniform, label %divergent, label %end
divergent:
  %b = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 0.0, float 0.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0) ; FINDS: divergent-collective
  br label %end
end:
  ret void
}
