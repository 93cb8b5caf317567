; Atomics keep their values, orderings and scopes.

; RUN: %evaluate-pipelines sm_75 sm_90
; RUN: FileCheck %s < %t.sm_90.O3.ptx

target triple = "nvptx64-nvidia-cuda"

; nvptx_atomic_ordering_dropped
; CHECK-LABEL: publish_value(
; CHECK:       st.global
; CHECK:       atom.release.sys.global.add.u32
define ptx_kernel void @publish_value(ptr %payload, ptr %counter) {
  store i32 1, ptr %payload
  %previous = atomicrmw add ptr %counter, i32 1 release
  ret void
}

@lock = addrspace(3) global i64 undef

; CHECK-LABEL: update_in_each_way(
; CHECK:       fence.sc.gpu;
; CHECK:       atom.acquire.gpu.global.add.u32
; CHECK:       atom.acq_rel.cta.shared.max.u64
; CHECK:       atom.relaxed.sys.global.min.s32
; CHECK:       atom.acquire.cluster.global.exch.b32
; CHECK:       atom.release.sys.global.add.noftz.f16
; CHECK:       atom.global.or.b32
; CHECK-NOT:   fence
; CHECK:       ret;
; EVAL: words = array("I", [10, 5, 0, f16(1), 1]); launch("update_in_each_way", words)
; EVAL: list(words) == [7, 2**32 - 4, f32(2), f16(2.5), 9]
define ptx_kernel void @update_in_each_way(ptr %words) {
  %second = getelementptr i32, ptr %words, i32 1
  %third = getelementptr i32, ptr %words, i32 2
  %fourth = getelementptr i32, ptr %words, i32 3
  %fifth = getelementptr i32, ptr %words, i32 4
  %1 = atomicrmw sub ptr %words, i32 3 syncscope("device") seq_cst
  store volatile i64 0, ptr addrspace(3) @lock
  %2 = atomicrmw umax ptr addrspace(3) @lock, i64 3 syncscope("block") acq_rel
  %3 = atomicrmw min ptr %second, i32 -4 monotonic
  %4 = atomicrmw xchg ptr %third, float 2.0 syncscope("cluster") acquire
  %5 = atomicrmw fadd ptr %fourth, half 1.5 release
  %6 = atomicrmw or ptr %fifth, i32 8 syncscope("device") monotonic
  ret void
}

; CHECK-LABEL: toggle_byte(
; CHECK-DAG:   fence.{{release|acq_rel}}.sys;
; CHECK-DAG:   atom.relaxed.sys.global.cas.b32
; CHECK-DAG:   fence.{{acquire|acq_rel}}.sys;
; EVAL: data = bytearray([1, 2, 3, 4]); launch("toggle_byte", data, block=3)
; EVAL: list(data) == [1, 0x82, 3, 4]
define ptx_kernel void @toggle_byte(ptr %data) {
  %address = getelementptr i8, ptr %data, i32 1
  %previous = atomicrmw xor ptr %address, i8 128 acq_rel
  ret void
}

; CHECK-LABEL: use_other_scopes(
; CHECK:       ld.acquire.cta
; CHECK:       fence.sc.gpu;
; CHECK:       st.release.sys
define void @use_other_scopes(ptr %word) {
  %value = load atomic i32, ptr %word syncscope("singlethread") acquire, align 4
  fence syncscope("agent") seq_cst
  store atomic i32 %value, ptr %word syncscope("one-as") release, align 4
  ret void
}

; EVAL: add = lambda old, addend: (sum := array("I", [old]), add_float(sum, addend))
; EVAL: values = [0, 2**31, 1, 2**31 + 1, 0x7FFFFF, 0x800000, 0x80800001, f32(2**-102), f32(2**-100), f32(-(2**-100)), f32(1)]
; EVAL: expect = lambda old, addend: (array("I", [f32(to_float(old, "f32") + to_float(addend, "f32"))]), old)
; EVAL: all(add(old, addend) == expect(old, addend) for old in values for addend in values)
; Adding zero to a number needs no atomic update, and adding one needs no loop.
; EVAL: count = lambda old, addend: count_atomics("add_float", array("I", [old]), addend)
; EVAL: [count(f32(5), 0), count(1, 0), count(f32(5), f32(1))] == [0, 0, 1]
; EVAL: "atom.global.add.f32" in get_body("add_float")
define float @add_float(ptr addrspace(1) %sum, float %addend) {
  %previous = atomicrmw fadd ptr addrspace(1) %sum, float %addend syncscope("device") monotonic
  ret float %previous
}

; Every exchange but one fails at first.
; EVAL: sum = array("I", [0]); launch("add_subnormals", sum, block=5)
; EVAL: sum[0] == 5
define ptx_kernel void @add_subnormals(ptr %sum) {
  %previous = atomicrmw fadd ptr %sum, float 0x36A0000000000000 seq_cst
  ret void
}

@shared_sum = addrspace(3) global float undef

; CHECK-LABEL: add_without_test(
; CHECK-NOT:   cas
; CHECK:       ret;
define void @add_without_test(ptr %sum, float %addend) {
  %1 = atomicrmw fadd ptr %sum, float 1.0 syncscope("device") monotonic
  %2 = atomicrmw fadd ptr addrspacecast (ptr addrspace(3) @shared_sum to ptr), float %addend monotonic
  ret void
}
