; Loads and copies happen where the source has them, and completely.

; RUN: %evaluate-pipelines sm_90

target triple = "nvptx64-nvidia-cuda"

; EVAL: data = bytearray(range(136)); shift_vector(data)
; EVAL: data[8:] == bytes(range(128))
define void @shift_vector(ptr %source) {
  %value = load <32 x i32>, ptr %source, align 8
  %destination = getelementptr i8, ptr %source, i64 8
  store <32 x i32> %value, ptr %destination, align 8
  ret void
}

; This is too large for registers.
; EVAL: data = array("q", range(131)); shift_array(data)
; EVAL: list(data[1:]) == list(range(130))
define void @shift_array(ptr %source) {
  %value = load [130 x i64], ptr %source
  %destination = getelementptr i8, ptr %source, i64 8
  store [130 x i64] %value, ptr %destination
  ret void
}

; EVAL: source, copy = array("q", [7] * 130), array("q", [0] * 130); copy_then_clear(source, copy)
; EVAL: [source[0], copy[0], copy[129]] == [0, 7, 7]
define void @copy_then_clear(ptr %source, ptr %destination) {
  %value = load [130 x i64], ptr %source
  store i64 0, ptr %source
  store [130 x i64] %value, ptr %destination
  ret void
}

@staging = addrspace(3) global [8 x i8] undef

; EVAL: source, copy = bytearray(b"abcde"), bytearray(5); launch("move_through_shared", source, copy, 5)
; EVAL: copy == b"abcde"
define ptx_kernel void @move_through_shared(ptr %source, ptr %destination, i64 %size) {
  %generic = addrspacecast ptr addrspace(3) @staging to ptr
  call void @llvm.memmove.p0.p0.i64(ptr %generic, ptr %source, i64 %size, i1 false)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  call void @llvm.memmove.p0.p3.i64(ptr %destination, ptr addrspace(3) @staging, i64 %size, i1 false)
  ret void
}

; EVAL: data = bytearray(b"abcde"); move_from_global((data, 1), data, 4)
; EVAL: data == b"aabcd"
define void @move_from_global(ptr %destination, ptr addrspace(1) %source, i64 %size) {
  call void @llvm.memmove.p0.p1.i64(ptr %destination, ptr addrspace(1) %source, i64 %size, i1 false)
  ret void
}

; EVAL: flag, output = bytearray([1]), array("i", [0]); test_and_clear(flag, output, 5, 6)
; EVAL: [flag[0], output[0]] == [0, 5]
define void @test_and_clear(ptr %flag, ptr %output, i32 %a, i32 %b) {
  %value = load i1, ptr %flag
  store i1 false, ptr %flag
  %result = select i1 %value, i32 %a, i32 %b
  store i32 %result, ptr %output
  ret void
}

; EVAL: load_two_lanes(array("i", [1, 2, 3, 4]), pack(32, 5, 6, 7, 8)) == pack(32, 1, 6, 3, 8)
define <4 x i32> @load_two_lanes(ptr %source, <4 x i32> %other) {
  %result = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 16 %source, <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> %other)
  ret <4 x i32> %result
}

; nvptx_volatile_load_noncoherent: thread 0 waits for the store of thread 1.
; EVAL: "ld.volatile" in get_body("wait_for_flag") and ".nc" not in get_body("wait_for_flag")
define ptx_kernel void @wait_for_flag(ptr noalias readonly %flag, ptr %alias) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %thread, 0
  br i1 %is_first, label %wait, label %signal
wait:
  %value = load volatile i32, ptr %flag
  %is_clear = icmp eq i32 %value, 0
  br i1 %is_clear, label %wait, label %done
signal:
  store volatile i32 1, ptr %alias
  br label %done
done:
  ret void
}

; EVAL: get_body("touch_flag").count("ld.volatile.b8") == 1
define void @touch_flag(ptr %flag) {
  %unused = load volatile i1, ptr %flag
  ret void
}
