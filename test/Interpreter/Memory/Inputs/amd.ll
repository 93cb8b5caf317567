target triple = "amdgcn-amd-amdhsa"
@slots = internal addrspace(3) global [128 x i32] poison

; Bit 0 of %mode selects a fence before the store, and bit 1 a fence after it.
define amdgpu_kernel void @reverse(ptr addrspace(1) %output, i32 %mode) "target-cpu"="gfx942" {
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %early = trunc i32 %mode to i1
  %late = icmp uge i32 %mode, 2
  br i1 %early, label %early_fence, label %write
early_fence:
  fence syncscope("workgroup") release
  br label %write
write:
  %own = getelementptr i32, ptr addrspace(3) @slots, i32 %thread
  store i32 %thread, ptr addrspace(3) %own
  br i1 %late, label %late_fence, label %read
late_fence:
  fence syncscope("workgroup") release
  br label %read
read:
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %partner = xor i32 %thread, 127
  %other = getelementptr i32, ptr addrspace(3) @slots, i32 %partner
  %value = load i32, ptr addrspace(3) %other
  %result = getelementptr i32, ptr addrspace(1) %output, i32 %thread
  store i32 %value, ptr addrspace(1) %result
  ret void
}

define amdgpu_kernel void @swap_wide(ptr addrspace(1) %value, ptr addrspace(1) %results) {
  %first = cmpxchg ptr addrspace(1) %value, i128 1, i128 7 monotonic monotonic
  %first_ok = extractvalue { i128, i1 } %first, 1
  store i1 %first_ok, ptr addrspace(1) %results
  %second = cmpxchg ptr addrspace(1) %value, i128 u0x20000000000000001, i128 u0x40000000000000003 monotonic monotonic
  %second_ok = extractvalue { i128, i1 } %second, 1
  %next = getelementptr i8, ptr addrspace(1) %results, i32 1
  store i1 %second_ok, ptr addrspace(1) %next
  ret void
}

define amdgpu_kernel void @copy_vector(ptr addrspace(1) %values, i32 %index) {
  %source = getelementptr float, ptr addrspace(1) %values, i32 %index
  call void @llvm.memmove(ptr addrspace(1) align 16 %values, ptr addrspace(1) align 16 %source, i32 16, i1 false)
  ret void
}

define amdgpu_kernel void @masked_load(ptr addrspace(1) %values, i32 %index) {
  %source = getelementptr float, ptr addrspace(1) %values, i32 %index
  %pair = call <2 x float> @llvm.masked.load.v2f32.p1(ptr addrspace(1) align 8 %source, <2 x i1> <i1 false, i1 true>, <2 x float> zeroinitializer)
  ret void
}

; Each iteration allocates a slot, and reads that of the previous iteration.
define void @previous_slot(ptr %output) {
entry:
  %initial = alloca i32, addrspace(5)
  br label %loop
loop:
  %number = phi i32 [ 1, %entry ], [ %next, %loop ]
  %previous = phi ptr addrspace(5) [ %initial, %entry ], [ %slot, %loop ]
  %slot = alloca i32, addrspace(5)
  store i32 %number, ptr addrspace(5) %slot
  %value = load i32, ptr addrspace(5) %previous
  store i32 %value, ptr %output
  %next = add i32 %number, 1
  %continues = icmp ult i32 %number, 3
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}
